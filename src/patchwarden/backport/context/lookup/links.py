"""What each import and export of a Python, JavaScript or Rust file makes a name stand for."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from patchwarden.syntax.outline.expressions import Path, Words, closing, is_text, split
from patchwarden.syntax.tokens.code import Code

EVERY = "*"
DEFAULT = "default"
"""What a JavaScript module is, when it is used as a value."""
_LONGEST = 2_000
"""Tokens of one statement that are read."""
_DEEPEST_LIST = 8
_MARGIN = "\x02"
"""The token that opens a line of Python that is not indented."""
_PATH = re.compile(r"""(?:require \( ['"](\S+)['"] \)|([\w$]+))((?: \. [\w$]+)*)""")
_NAMED = re.compile(r"(?:async )?(?:function(?: \*)?|class) (?!extends )([\w$]+)")


class Link(NamedTuple):
    """`name` stands for `target` in `module`, or in its own file if that is empty."""

    name: str
    module: str
    target: Path
    is_export: bool = False
    """Only other files know it by that name."""
    line: int = 0
    is_at_margin: bool = False
    scope: range | None = None
    """The tokens of the function, class or inner module that it is in."""


def links_in(code: Code) -> list[Link]:
    """In the order of the file."""
    readers = _READERS.get("".join(code.language.idioms.family[:1]), {})
    places = sorted((at, word) for word in readers for at in code.occurrences(code.lexicon[word]))
    found: list[Link] = []
    for (before, _), (at, word) in pairwise([(0, ""), *places]):
        floor = max(before, at - _LONGEST)
        start = max(floor, *(code.text.rfind(edge, floor, at) + 1 for edge in ";\n"))
        scope = code.scope_at(at, at + 1)
        inside = range(scope.start, scope.end) if scope and scope.start < start else None
        is_at_margin = code.lexicon.spell(code.text[start]) == _MARGIN
        found += (
            each._replace(line=code.line_of(at), is_at_margin=is_at_margin, scope=inside)
            for each in readers[word](_words(code, start, at), _rest(code, at, word))
        )
    return found


def _rest(code: Code, at: int, keyword: str) -> Words:
    """What follows a keyword in its statement, short of a function's or a class's body."""
    text, depth, end = code.text, 0, at
    edges = ";\n," if keyword == "require" else ";\n"
    for end in range(at + 1, min(at + _LONGEST, len(text) + 1)):
        token = text[end : end + 1] or ";"
        is_list = end <= at + 2 or keyword in ("import", "use")
        if token == text[at]:
            break
        if not depth and (token in edges or token in ")]}" or (token == "{" and not is_list)):
            break
        depth += (token in "([{") - (token in ")]}")
    return _words(code, at + 1, end)


def _words(code: Code, start: int, end: int) -> Words:
    return tuple(map(code.lexicon.spell, code.text[start:end]))


def _python_import(before: Words, after: Words) -> Iterator[Link]:
    module = "".join(before[before.index("from") + 1 :]) if "from" in before else ""
    for part in filter(None, split(after[1:-1] if after[:1] == ("(",) else after)):
        is_renamed = part[-2:-1] == ("as",)
        name = part[-1] if is_renamed else part[0]
        if module:
            yield Link(name, module, () if name == EVERY else part[:1])
        else:
            yield Link(name, "".join(part[:-2]) if is_renamed else name, ())


def _rust_use(_: Words, after: Words, above: Path = (), depth: int = 0) -> Iterator[Link]:
    stop = next((at for at, word in enumerate(after) if word in ("{", "as", EVERY)), len(after))
    path = (*above, *(word for word in after[:stop] if word != "::"))
    if after[stop : stop + 1] == ("{",):
        for part in split(after[stop + 1 : -1]) if depth < _DEEPEST_LIST else ():
            yield from _rust_use((), part, path, depth + 1)
    elif after and (path := path[:-1] if path[-1:] == ("self",) else path):
        yield Link(after[-1] if stop < len(after) else path[-1], "", path)


def _listed(words: Words, separator: str) -> Iterator[tuple[str, str]]:
    """Both names of each `a` and `a as b`, or `a: b`, in the first braces."""
    start = words.index("{") if "{" in words else len(words)
    for part in split(words[start + 1 : closing(words, start)]):
        if len(part) == 1 or part[1:-1] == (separator,):
            yield part[0], part[-1]


def _module_of(words: Words) -> str:
    named = (word for before, word in pairwise(words) if before == "from" and is_text(word))
    return next(named, "")[1:-1]


def _script_import(_: Words, after: Words) -> Iterator[Link]:
    if after[:1] not in (("(",), (".",)) and (module := _module_of(after)):
        if after[1] in (",", "from"):
            yield Link(after[0], module, (DEFAULT,))
        if EVERY in after[:3]:
            yield Link(after[after.index(EVERY) :][:3][-1], module, ())
        yield from (Link(new, module, (old,)) for old, new in _listed(after, "as"))


def _script_export(_: Words, after: Words) -> Iterator[Link]:
    module = _module_of(after)
    if after[:1] == ("{",):
        yield from (Link(new, module, (old,), True) for old, new in _listed(after, "as"))
    elif after[:1] == (EVERY,) and module:
        yield Link(after[2] if after[1] == "as" else EVERY, module, (), True)
    elif after[:1] in ((DEFAULT,), ("=",)):
        yield from _exported(DEFAULT, after[1:])


def _script_exports(before: Words, after: Words) -> Iterator[Link]:
    """`exports.a = b` and `module.exports = b`"""
    if after[:1] == (".",) and after[2:3] == ("=",):
        yield from _exported(after[1], after[3:])
    elif before[-2:] == ("module", ".") and after[:2] == ("=", "{"):
        for part in split(after[2 : closing(after, 1)]):
            if part[1:2] == (":",) and _PATH.fullmatch(" ".join(part[2:])):
                yield from _exported(part[0], part[2:])
            elif part[:1] == ("...",):
                yield from _exported(EVERY, part[1:])
    elif before[-2:] == ("module", ".") and after[:1] == ("=",):
        whole = list(_exported(DEFAULT, after[1:])) if after[1:2] != ("function",) else []
        yield from whole or [Link(DEFAULT, "", ("exports",), True)]
        yield from (each._replace(name=EVERY) for each in whole if each.module)


def _exported(name: str, value: Words) -> Iterator[Link]:
    text = " ".join(value)
    if path := _PATH.fullmatch(text):
        yield Link(
            name, path[1] or "", tuple(re.findall(r"[\w$]+", (path[2] or "") + path[3])), True
        )
    elif name == DEFAULT and (named := _NAMED.match(text)):
        yield Link(name, "", (named[1],), True)


def _script_require(before: Words, after: Words) -> Iterator[Link]:
    if len(before) < 2 or before[-1] != "=" or before[-3:-2] == (".",):
        return
    for link in _exported(before[-2], ("require", *after)):
        if link.name != "}":
            yield link._replace(is_export=False)
        elif "{" in before:
            for old, new in _listed(before, ":"):
                yield Link(new, link.module, (*link.target, old))


_READERS: dict[str, dict[str, Callable[[Words, Words], Iterator[Link]]]] = {
    ".py": {"import": _python_import},
    ".rs": {"use": _rust_use},
    ".js": {
        "import": _script_import,
        "export": _script_export,
        "exports": _script_exports,
        "require": _script_require,
    },
}
"""For each family of files, what reads the words before and after a keyword."""
