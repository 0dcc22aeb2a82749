"""Reads an assertion into a form that is the same in every test framework.

`assertFalse(f(x))`, `assert not f(x)`, `expect(f(x)).toBe(false)` and `if f(x) { t.Fatal() }` all
claim one thing. A word that is not known here stays in the claim, so it must be kept.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from patchwarden.syntax.names import parts_of

RAISES = "raises"

_OPENER = re.compile(
    r"(?i:\w*assert(?!ion_|ionError|ionFailed)\w*|expect(_\w+)?|refute\w*|(fail|abort)_(if|unless))"
    r"|raises|(\w+_)?(CHECK|REQUIRE|VERIFY)(_\w+)?|(?i:(not)?(deep|strict|deepstrict)equal)"
)
_METHOD_OF_T = re.compile(r"is|not|ok|notOk|true|false|truthy|falsy|same|\w*[eE]qual|throws\w*")
_FLUENT = re.compile(r"expect|assertThat\w*")
_JOINTS = (".", "::", "->")
_NOISE = frozenset(
    """assert asserts assertions expect require check verify to be that have been self this t g ck
    test boost cu pytest true truthy ok strict deep int uint str string ptr array unless does with
    is than fail abort by a an msg message of junit org cmpint cmpuint cmpstr
    expression exp""".split()
)
_MEANINGS = {
    word: meaning.split()
    for meaning, words in {
        "!": "not false falsy refute no if",
        "equal": "eq eql equal equals same streq",
        "! equal": "ne strne",
        "null": "null nil none",
        "! null": "nonnull error",
        "! undefined": "defined",
        "in": "in contain contains include includes",
        "match": "matches regex regexp reg regular",
        "<": "less lt below",
        ">": "greater gt above",
        "! <": "ge",
        "! >": "le",
        RAISES: "raises throw throws thrown panics",
        f"{RAISES} later": "rejects",
    }.items()
    for word in words.split()
}
_OPERATORS = {
    word: meaning.split()
    for meaning, words in {
        "": "true True TRUE",
        "!": "! not false False FALSE",
        "equal": "== === is equals equalTo DeepEqual Equal",
        "! equal": "!= !==",
        "null": "null NULL nullptr nil None is_none",
        "! null": "is_some",
        "undefined": "undefined",
        "in": "in includes contains Contains",
        "<": "<",
        ">": ">",
        "! <": ">=",
        "! >": "<=",
        "and": "&& and",
        "or": "|| or",
    }.items()
    for word in words.split()
}
_CONSTANTS = frozenset(
    "true True TRUE false False FALSE null NULL nullptr nil None undefined".split()
)
_TEXT = re.compile(r"""\0|[A-Za-z0-9]{0,3}#*["'`]""")


class Claim(NamedTuple):
    """What must hold of the operands."""

    is_negated: bool
    relations: tuple[str, ...]


class Check(NamedTuple):
    claim: Claim
    operands: list[str]
    """The statement's words, without the framework's, the operators and any message."""


def is_text(word: str) -> bool:
    """Whether a token is a string or character literal, or a line of one."""
    return len(word) > 1 and bool(_TEXT.match(word))


def opener_in(words: list[str]) -> int | None:
    """Where an assertion starts."""
    for at, word in enumerate(words[:-1]):
        before, after = words[max(at - 2, 0) : at], words[at + 1]
        if (before == ["t", "."] and _METHOD_OF_T.fullmatch(word)) or (
            word == "require" and after == "."
        ):
            return at
        is_used = after in ("(", "!", *_JOINTS) or (not at and after not in ("=", ":", ","))
        is_other = before[:1] == ["console"] or (word == "expect" and before[-1:] == ["."])
        if is_used and not is_other and _OPENER.fullmatch(word):
            return at
    return None


def read_assertion(words: list[str], at: int, *, is_keyword: bool) -> Check | None:
    """None for an `expect(x)` that says nothing of x. A keyword takes no brackets of its own."""
    end = at + 1
    while words[end : end + 1] and words[end] in _JOINTS:
        end += 2
    names, rest = words[at:end:2], words[end:]
    rest = rest[1:] if rest[:2] == ["!", "("] and not is_keyword else rest
    close = _closing(rest) if rest[:1] == ["("] and not is_keyword else None
    if _FLUENT.fullmatch(names[-1]) and close is not None:
        matchers, operands = _chain(rest[close + 1 :])
        if not matchers and len(_arguments(rest[1:close])) == 1 and names[-1] == "expect":
            return None
        meanings = _meanings(matchers)
        if operands and not set(meanings) - {"!"}:
            meanings.append("equal")  # toBe, is
        rest = [*rest[1:close], ",", *operands]
    else:
        meanings = _meanings(names)
        if names[-1] in ("assertIs", "assertIsNot", "is", "not"):
            meanings.append("equal")
        inner, after = (rest, []) if close is None else (rest[1:close], rest[close + 1 :])
        is_whole = RAISES in meanings or "cmp" in names[-1] or len(after) > 1
        rest = inner + after if is_whole else _without_message(inner, meanings)
    if "later" in meanings and {"await", "return"}.isdisjoint(words[:at]):
        meanings.append("not awaited")
    return _check(meanings, rest)


def read_guard(condition: list[str]) -> Check:
    """The check made by failing under a condition."""
    return _check(["!"], condition)


def _check(meanings: list[str], words: list[str]) -> Check:
    if RAISES in meanings:
        kept = tuple(each for each in (RAISES, "not awaited") if each in meanings)
        return Check(Claim(meanings.count("!") % 2 == 1, kept), words)
    operands: list[str] = []
    in_calls: list[bool] = []
    has_constant = False
    for previous, word in pairwise(["", *words]):
        is_macro = word == "!" and previous.isidentifier() and previous not in _OPERATORS
        if word in _OPERATORS and not any(in_calls) and not is_macro:
            meanings = meanings + _OPERATORS[word]
            has_constant = has_constant or word in _CONSTANTS
            operands.append(",")
            continue
        if word in ("(", "[", "{"):
            in_calls.append(word != "(" or (previous.isidentifier() and previous not in _OPERATORS))
        elif word in (")", "]", "}"):
            del in_calls[-1:]
        operands.append(word)
    relations = {each for each in meanings if each != "!"}
    if has_constant:
        relations.discard("equal")
    if "equal" in relations and len(relations & {"<", ">"}) == 1:  # assertLessEqual
        relations ^= {"equal", "<", ">"}
        meanings = [*meanings, "!"]
    if relations & {"and", "or"}:  # which part is negated matters
        relations.add(" ".join(meanings))
    return Check(Claim(meanings.count("!") % 2 == 1, tuple(sorted(relations))), operands)


def _meanings(names: list[str]) -> list[str]:
    parts = [part for name in names for part in parts_of(name)]
    if not {"throw", "throws", "raises"}.isdisjoint(parts):
        parts = [part for part in parts if part != "error"]
    said = (part for part in parts if part not in _NOISE and part != "or")
    return [meaning for part in said for meaning in _MEANINGS.get(part, [part])]


def _chain(words: list[str]) -> tuple[list[str], list[str]]:
    """The names in `.not.toBe(1)`, and their arguments."""
    names: list[str] = []
    arguments: list[str] = []
    at = 0
    while at < len(words):
        if words[at] == "(":
            close = at + _closing(words[at:])
            arguments += words[at + 1 : close]
            at = close
        elif words[at].isidentifier():
            names.append(words[at])
        at += 1
    return names, arguments


def _without_message(words: list[str], meanings: list[str]) -> list[str]:
    arguments = [each for each in _arguments(words) if each != ["t"]]
    count = 2 if set(meanings) - {"!", "null"} else 1
    extra = (
        at
        for at, each in enumerate(arguments)
        if at >= count and each and (is_text(each[0]) or each[:2] == ["msg", "="])
    )
    if (first := next(extra, None)) is not None:
        del arguments[first:]
    elif len(arguments) == count + 1 and arguments[0] and is_text(arguments[0][0]):
        del arguments[0]  # JUnit 4 puts it first
    return [word for each in arguments for word in (*each, ",")]


def _arguments(words: list[str]) -> list[list[str]]:
    arguments: list[list[str]] = [[]]
    depth = 0
    for word in words:
        depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
        if word == "," and not depth:
            arguments.append([])
        else:
            arguments[-1].append(word)
    return arguments


def _closing(words: list[str]) -> int:
    """Where the bracket that opens the words is closed."""
    depth = 0
    for at, word in enumerate(words):
        depth += (word == "(") - (word == ")")
        if not depth:
            return at
    return len(words)
