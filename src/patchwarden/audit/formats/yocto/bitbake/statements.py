"""A recipe's text as statements."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from patchwarden.errors import InputError


class Assign(NamedTuple):
    """A flag is kept as a variable named `NAME[flag]`, if it bears on patches or CVEs."""

    name: str
    operator: str
    value: str


class Directive(NamedTuple):
    """A keyword such as `require`, `inherit` or `deltask`, and its unexpanded argument."""

    keyword: str
    argument: str


class Function(NamedTuple):
    """Anonymous Python has no name. `body` is without the first line and the comments."""

    name: str
    is_python: bool
    body: str


Statement = Assign | Directive | Function

NO_PATCHING = "do_patch[noexec]"
"""A recipe that sets it applies nothing."""

_ASSIGN = re.compile(
    r"(?:export\s++)?(?P<name>(?:[\w\-${}/~@]|[+.:](?!=))++)(?P<flag>\[[^\]]*+\])?\s*+"
    r"(?P<operator>:=|\?\?=|\?=|\+=|=\+|=\.|\.=|=)\s*+(?P<quote>['\"])(?P<value>.*)(?P=quote)"
)
_KEPT_FLAG = re.compile(r"CVE_STATUS\[|CVE_CHECK_STATUSMAP\[|.*\[(?:noexec|status)\]")
_DIRECTIVE = re.compile(
    r"(include(?:_all)?|require|inherit(?:_defer)?|unset|addtask|deltask|addhandler)\s++(.+)"
)
_IGNORED = re.compile(r"(?:export|addpylib|addfragments|EXPORT_FUNCTIONS)\s")
_FUNCTION = re.compile(r"((?:(?:python|fakeroot)\b\s*+)*+)([\w.\-+{}$:/]*+)\s*+\(\s*+\)\s*+\{")
_DEF = re.compile(r"def\s++(\w++)")
_EXTENDS_PYTHON = re.compile(r"do_(?:fetch|unpack|patch):(?:append|prepend)")
_OLD_OPERATION = re.compile(r"_(append|prepend|remove)(?:_|$)")
_OLD_OVERRIDE = re.compile(r"_(?=(?:class|libc|pn|toolchain)-)")


def parse(text: str, name: str) -> list[Statement]:
    """Refuses what BitBake would refuse. An error never quotes the file, which may be any file."""
    return list(_statements([line.rstrip() for line in re.split(r"\r\n?|\n", text)], name))


def _statements(lines: list[str], name: str) -> Iterator[Statement]:
    at = 0
    while at < len(lines):
        first, line = at, lines[at]
        at += 1
        if line.endswith("\\"):
            while lines[at - 1].endswith("\\") and at < len(lines):
                at += 1
            if line.lstrip().startswith("#"):
                _require_comment(lines, first, at, name)
            line = "".join(part.removesuffix("\\") for part in lines[first:at])
        line = line.strip()
        if not line or line[0] == "#":
            continue
        if found := _ASSIGN.fullmatch(line):
            if not found["flag"]:
                yield Assign(_modern(found["name"]), found["operator"], found["value"])
            elif _KEPT_FLAG.match(found["name"] + found["flag"]):
                yield Assign(found["name"] + found["flag"], found["operator"], found["value"])
        elif found := _FUNCTION.fullmatch(line):
            try:
                at = lines.index("}", at) + 1
            except ValueError:
                raise _unreadable(name, first, "starts a function that never ends") from None
            function = "" if found[2] == "__anonymous" else _modern(found[2])
            is_python = "python" in found[1] or bool(_EXTENDS_PYTHON.match(function))
            yield Function(function, is_python, _code(lines[first + 1 : at - 1]))
        elif found := _DEF.match(line):
            while at < len(lines) and lines[at][:1] in ("", " ", "\t", "#"):
                at += 1
            yield Function(found[1], True, _code(lines[first + 1 : at]))
        elif found := _DIRECTIVE.fullmatch(line):
            yield Directive(found[1], found[2])
        elif not _IGNORED.match(line):
            raise _unreadable(name, first, "is not a BitBake statement (is a quote or \\ missing?)")


def _require_comment(lines: list[str], first: int, end: int, name: str) -> None:
    if any(line and not line.lstrip().startswith("#") for line in lines[first:end]):
        raise _unreadable(name, first, "is a comment that continues into a statement")


def _code(lines: list[str]) -> str:
    return "\n".join(line for line in lines if not line.lstrip().startswith("#"))


def _modern(name: str) -> str:
    """`SRC_URI_append_class-native`, as written before Yocto 3.4, with colons."""
    if ":" in name:
        return name
    if found := _OLD_OPERATION.search(name):
        overrides = re.sub(r"_(?!64)", ":", name[found.end() :])
        name = f"{name[: found.start()]}:{found[1]}:{overrides}".rstrip(":")
    return _OLD_OVERRIDE.sub(":", name)


def _unreadable(name: str, index: int, problem: str) -> InputError:
    return InputError(
        f"{name}: line {index + 1} {problem}; correct it there", code="recipe_unreadable"
    )
