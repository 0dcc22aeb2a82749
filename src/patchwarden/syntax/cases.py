"""The test cases that a file declares, under the names that a test runner would report."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from patchwarden.syntax.languages.common.cases import TITLE
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import INDENT

_PIECE = re.compile(rf"{TITLE}|(?P<word>\w++)(?P<call>\s*+\()?|(?P<mark>[(){{}}\[\],\n])")
_PRINTED_RESULT = re.compile(r"(?:(?:not |%s)?ok|%s|PASS:|FAIL:)(?: (?:\d++|%d))?(?: -)? ")
_BRACKET = re.compile(r"[(){}]")
_ESCAPE = re.compile(r"""\\(["'`\\])""")
_TEST_FUNCTION = re.compile(r"(?i)test[_A-Z0-9]\w*")


class Case(NamedTuple):
    """`name` is an identifier or, with `is_title`, the text of a string."""

    name: str
    is_title: bool = False
    group: str = ""
    """The class, module or suite that it is in."""
    is_in_suite: bool = False
    """Its declaration names the group, which is then always reported with it."""
    kind: str = ""
    """Empty if a framework declares it. Else it may be a case, as may all others of its kind."""


def find_cases(code: Code) -> list[tuple[Case, str]]:
    """Each case of a test file, with its tokens."""
    spellings = code.lexicon.spell_all(code.text)
    if not code.exact:
        spellings = ["" if each.startswith(INDENT) else f"{each} " for each in spellings]
    text, starts = "".join(spellings), list(accumulate(map(len, spellings), initial=0))
    found: dict[int, re.Match[str]] = {}
    for pattern in code.language.cases.declarations:
        for match in pattern.finditer(text):
            at = bisect_left(starts, match.start())
            if match.lastgroup and starts[at] == match.start():  # else it is inside a literal
                found[bisect_left(starts, match.start(match.lastgroup))] = match
    places = sorted(found)
    declared = [
        case
        for at, end in zip(places, [*places[1:], len(code.text)], strict=False)
        if (case := _declared(code, found[at], at, end))
    ]
    names = {case.name for case, _ in declared}
    possible = [*_test_functions(code), *((case, "") for case in _strings(text))]
    return declared + [each for each in possible if each[0].name not in names]


def _declared(code: Code, match: re.Match[str], at: int, end: int) -> tuple[Case, str] | None:
    parts = match.groupdict()
    is_title = bool(parts.get("title"))
    name = _text_of(parts["title"]) if is_title else _decoded(parts["name"])
    scopes = code.scopes_around(at, at + 1)
    if not is_title and scopes and scopes[0].is_function and name in scopes[0].name:
        end, scopes = scopes[0].end, scopes[1:]
        if any(scope.is_function for scope in scopes):
            return None  # no runner finds a function within a function
    else:
        end = _end_of_call(code.text, at, end)
    around = re.findall(r"\w+", scopes[0].name) if scopes else []
    group = parts.get("suite") or "".join(around[-1:])
    return Case(name, is_title, group, is_in_suite=bool(parts.get("suite"))), code.text[at:end]


def _end_of_call(tokens: str, inside: int, limit: int) -> int:
    """Past the call that holds a position, and past a block that follows it."""
    depth = 1
    for bracket in _BRACKET.finditer(tokens, inside, limit):
        depth += 1 if bracket[0] in "({" else -1
        if not depth and tokens[bracket.end() : bracket.end() + 1] != "{":
            return bracket.end()
    return limit


def _test_functions(code: Code) -> Iterator[tuple[Case, str]]:
    """A harness of the project's own may report these."""
    for scope in code.scopes:
        if scope.is_function and _TEST_FUNCTION.fullmatch(scope.name):
            yield Case(scope.name, kind="function"), code.text[scope.start : scope.end]


def _strings(text: str) -> Iterator[Case]:
    """Any string may describe a case. Its kind is the call and the argument where it stands."""
    calls: list[tuple[str, int]] = []
    command = ""
    for piece in _PIECE.finditer(text):
        mark = piece["mark"]
        if piece["title"]:
            callee, position = calls[-1] if calls else (command, 0)
            title = _text_of(piece["title"]).removesuffix("\\n")
            result = _PRINTED_RESULT.match(title)
            kind = "printed" if result else f"{callee} {position}"
            yield Case(title[result.end() if result else 0 :], is_title=True, kind=kind)
        elif piece["call"] or mark in ("(", "{", "["):
            calls.append((piece["word"] or mark, 0))
        elif mark in (")", "}", "]"):
            del calls[-1:]
        elif mark == "," and calls and calls[-1][0] != "{":
            calls[-1] = calls[-1][0], calls[-1][1] + 1
        elif not calls:
            command = "" if mark == "\n" else command or piece["word"] or ""


def _text_of(literal: str) -> str:
    return _decoded(_ESCAPE.sub(r"\1", literal[1:-1])).strip()


def _decoded(spelling: str) -> str:
    return spelling.encode("latin-1", "replace").decode("utf-8", "replace")
