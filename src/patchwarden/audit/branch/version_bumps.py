"""Whether a change only raises the project's own version number.

A dependency's version, a protocol's, and a comparison with a version all change what runs. So
each changed line must be a declaration, and something must show that the version is the project's.
"""

import re
from collections.abc import Iterator, Mapping
from posixpath import basename, splitext
from typing import NamedTuple

from patchwarden.backport.path_classes import is_build_file
from patchwarden.source.repository import Repository

ReleaseLine = tuple[int, ...]
"""The first two numbers of the branch's releases; empty if no tag tells."""

_STAGE = r"(?:dev|git|rc|alpha|beta|pre|post|snapshot|final|unreleased|release|[abmp])"
_SUFFIX = rf"(?:[-+._~]?{_STAGE}(?:[-._]?\d{{1,8}})?){{0,3}}"
_VALUE = rf"(?P<value>v?\.?(?:\d{{1,8}}(?:(?:\.|, ?)\d{{1,8}}){{0,4}})?{_SUFFIX})"
_KEYWORD = (
    r"(?:export|pub|public|private|static|final|const|constexpr|var|let|val|our|my|readonly|char"
    r"|string|int|unsigned|(?:m4_)?define|set|#[ \t]*define)"
)
_END = r"""["'\]]?(?:\.freeze|</\w+>|\))?[,;]?"""
_DECLARATIONS = tuple(
    re.compile(pattern, re.I)
    for pattern in (
        rf"(?:{_KEYWORD}[ \t*(]+){{0,5}}"
        rf"""["'\[<$]?(?P<name>[a-z_][\w.-]{{0,60}})(?:\[\]|["'\]>])?"""
        r"""(?:: ?&?(?:'static )?\w+| string)?"""
        rf"""[ \t]*(?:[:?]?=|[:,])?[ \t]*["'\[]?{_VALUE}{_END}""",
        rf"(?P<name>AC_INIT)\([^,]{{1,80}}, *\[?{_VALUE}\]?(?:[,)].*)?",
        rf"(?P<name>project) ?\([^()]{{1,80}}\bVERSION(?: |: ?')" rf"{_VALUE}(?:[ ')].*)?",
        rf"(?:\||\*|//|#)[ \t]+(?P<name>Version):? {_VALUE}[ \t|]*",
        rf"(?P<name>){_VALUE}",
    )
)
_GENERAL = frozenset(
    "version package product project app release current full string str spec s gem ac init "
    "number resource info".split()
)
_PARTS = frozenset("major minor patch micro tiny build patchlevel suffix pre extra".split())
_OF_SOMETHING_ELSE = frozenset(
    "min max minimum maximum lowest oldest required supported default compat protocol proto tls "
    "ssl dtls http api abi schema format wire".split()
)
_OWN_FILES = ("__init__", "build", "build.properties", "gradle")
_NESTED = (".json", ".xml", ".yaml", ".yml", ".toml", ".lock")
_DEPENDENCIES = re.compile(
    rb"""(?im)^\s*(?:\[[^\]\n]*|["'<]?\w*)(?:dependenc|requires"?:|parent>|plugins?>|package\]\])"""
)
_TOML_SECTION = re.compile(rb"(?m)^\[.*")


class _Bump(NamedTuple):
    """One changed declaration. `is_own` says that its name and place make it the project's.

    Among dependencies, it may only follow the project's own.
    """

    old: str
    new: str
    is_own: bool = False
    is_part: bool = False
    is_among_dependencies: bool = False


def release_line(repository: Repository, tip: str) -> ReleaseLine:
    """Read the release line from the nearest tag with a version in its name."""
    name = repository.git("describe", "--tags", "--abbrev=0", "--match=*[0-9]*", tip, ok=(0, 128))
    numbers = re.search(r"(\d{1,8})[._](\d{1,8})", name.decode("latin-1"))
    return tuple(map(int, numbers.groups())) if numbers else ()


def is_version_bump(files: Mapping[str, tuple[bytes, bytes]], line: ReleaseLine) -> bool:
    """`files` has each text before and after, with as many lines in one as in the other."""
    bumps = []
    for path, (before, after) in files.items():
        for bump in _bumps(path, before, after):
            if not bump:
                return False
            bumps.append(bump)
    own = {(each.old, each.new) for each in bumps if each.is_own}
    has_carry = any(_numbers(each.new) > _numbers(each.old) for each in bumps if each.is_own)

    def is_the_projects(bump: _Bump) -> bool:
        old, new = _numbers(bump.old), _numbers(bump.new)
        if bump.is_part:
            return bump.is_own and (has_carry or new >= old or not new)
        shared = min(len(old), len(new))
        is_on_the_line = bool(line) and old[:2] == new[:2] == line and max(len(old), len(new)) > 2
        is_on_the_line = is_on_the_line and not bump.is_among_dependencies
        return new[:shared] >= old[:shared] and ((bump.old, bump.new) in own or is_on_the_line)

    return all(map(is_the_projects, bumps))


def _bumps(path: str, before: bytes, after: bytes) -> Iterator[_Bump | None]:
    """None for a changed line that is not the same declaration with another version."""
    offset = 0
    for old, new in zip(before.split(b"\n"), after.split(b"\n"), strict=True):
        if old != new:
            yield _bump(path, old.decode("latin-1"), new.decode("latin-1"), before[:offset])
        offset += len(old) + 1


def _bump(path: str, old_line: str, new_line: str, above: bytes) -> _Bump | None:
    old, new = _declaration(old_line), _declaration(new_line)
    indent = old_line[: -len(old_line.lstrip())]
    if not (old and new and _frame(old) == _frame(new) and new_line.startswith(indent + new[0])):
        return None
    stem, suffix = splitext(basename(path).lower())
    is_version_file = stem.strip("._") in ("version", "about") or stem.endswith("_version")
    if basename(path) == "Cargo.lock":
        return _Bump(old["value"], new["value"], is_among_dependencies=True)
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", old["name"]).lower()))
    is_named = bool(words & {"version", "project"}) or old["name"] == "AC_INIT"
    is_named = is_named or (is_version_file and words <= {"release", *_PARTS})
    if not is_named or (words | set(re.findall("[a-z]+", stem))) & _OF_SOMETHING_ELSE:
        return None
    has_own_file = is_version_file or is_build_file(path) or stem in _OWN_FILES
    is_part = bool(words & _PARTS)
    digits = [len(_numbers(each["value"])) for each in (old, new)]
    if not is_part and min(digits) < 2:
        return None
    is_own = words <= _GENERAL | _PARTS or (is_part and is_version_file)
    is_own = is_own and (has_own_file or (not is_part and min(digits) > 2))
    if suffix in _NESTED and _is_among_dependencies(suffix, above):
        return _Bump(old["value"], new["value"], False, is_part, is_among_dependencies=True)
    return _Bump(old["value"], new["value"], is_own, is_part)


def _is_among_dependencies(suffix: str, above: bytes) -> bool:
    if suffix in (".toml", ".lock"):
        above = b"".join(_TOML_SECTION.findall(above)[-1:])
    return bool(_DEPENDENCIES.search(above))


def _declaration(line: str) -> re.Match[str] | None:
    matches = (each.fullmatch(line.strip()) for each in _DECLARATIONS if len(line) <= 300)
    return next(filter(None, matches), None)


def _frame(declaration: re.Match[str]) -> tuple[str, list[str]]:
    """The line around the value. A boxed comment is padded anew when the value grows."""
    text = declaration[0]
    return text[: declaration.start("value")], text[declaration.end("value") :].split()


def _numbers(value: str) -> tuple[int, ...]:
    leading = re.match(r"v?[\d., ]*", value)
    return tuple(map(int, re.findall(r"\d+", leading[0] if leading else "")))
