"""Finds arguments that the candidate spaces otherwise than upstream, and macros that quote them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from patchwarden.backport.gather.blobs import texts_of
from patchwarden.backport.gather.line_changes import changed_lines
from patchwarden.backport.gather.tree_search import files_named, texts_naming
from patchwarden.backport.manifest import FileCase, Sources
from patchwarden.errors import LimitExceeded
from patchwarden.limits.backport import MACROS_FOLLOWED
from patchwarden.source.tree import Tree
from patchwarden.syntax.language import Macro, Quoting
from patchwarden.syntax.languages import language_of

_TOKEN = re.compile(
    r"""((?:\s|\\\r?\n|/\*.*?(?:\*/|\Z)|//[^\n]*)*+)("(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)'|\w+|\S|\Z)""",
    re.S,
)
_CONSTANT = re.compile(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)[ \t]+((?:\\\r?\n|.)*)")
_DEPTHS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_LONGEST = 400
"""Tokens of one call that are read."""
_BODY = -1
"""In place of an argument's number: the body of a macro that takes none."""


class Argument(NamedTuple):
    """An argument's number is from 0. `text` has one space wherever it has any layout."""

    callee: str
    number: int
    text: str
    follows_space: bool


class Respaced(NamedTuple):
    """`is_inside` is false where only the space after the comma differs."""

    argument: Argument
    expected: str
    is_inside: bool


def _respaced(case: FileCase, sources: Sources) -> list[Respaced]:
    """The candidate's arguments that have the expected tokens and other spacing."""
    texts = texts_of(sources, case.parent, case.fixed, case.baseline, case.candidate)
    if not language_of(case.path).text.quoting or not texts or texts[:2] == texts[2:]:
        return []
    if not _has_other_gaps(texts):
        return []
    parent, fixed, baseline, candidate = (_all_arguments(text) for text in texts)
    expected = baseline + (fixed - parent) - (parent - fixed)
    forms: dict[tuple[str, int, str], list[Argument]] = defaultdict(list)
    for each in expected - candidate:
        forms[_glued(each)].append(each)
    return [
        Respaced(each, other.text, each.text != other.text)
        for each in candidate - expected
        for other in forms[_glued(each)][:1]
    ]


def quoted_respacing(tree: Tree, case: FileCase, sources: Sources) -> str | None:
    """Says which respaced argument a macro turns into text. None if there is none."""
    quoting = language_of(case.path).text.quoting
    found = _respaced(case, sources)
    if not found or not quoting or not case.candidate:
        return None
    text = sources[case.candidate.id]
    macros = _Macros(tree, quoting, text)
    for (callee, number, ours, _), theirs, is_inside in found:
        if number == _BODY:
            users = (
                each for each in _all_arguments(text) if callee in re.findall(r"\w+", each.text)
            )
            is_text = any(macros.quotes(each.callee, each.number) for each in users)
        else:
            is_text = macros.quotes(callee, number, with_comma=not is_inside)
        if is_text:
            return f"a macro turns the spacing in {callee} into text: `{ours}`, not `{theirs}`"
    return None


class _Macros:
    """Definitions are looked up in the file, and then in the tree's headers."""

    def __init__(self, tree: Tree, quoting: Quoting, text: bytes) -> None:
        self.tree, self.quoting = tree, quoting
        self.known: dict[str, list[Macro]] = defaultdict(list)
        self.asked: dict[tuple[str, int, bool], bool] = {}
        for macro in quoting.macros_in(text.decode("latin-1")):
            self.known[macro.name].append(macro)

    def quotes(self, name: str, number: int, *, with_comma: bool = False) -> bool:
        if name in self.quoting.built_in:
            return True
        key = name, number, with_comma
        if key not in self.asked:
            if len(self.asked) >= MACROS_FOLLOWED:
                raise LimitExceeded(
                    f"over {MACROS_FOLLOWED:,} arguments are spaced unlike upstream's"
                )
            self.asked[key] = False  # for a macro that names itself
            self.asked[key] = any(self._quotes(each, *key[1:]) for each in self._named(name))
        return self.asked[key]

    def _quotes(self, macro: Macro, number: int, with_comma: bool) -> bool:
        last = len(macro.parameters) - 1
        if not macro.takes_rest and (with_comma or number > last):
            return False
        if with_comma and number <= last:
            return False
        parameter = macro.parameters[min(number, last)]
        return parameter in macro.quoted or any(
            self.quotes(each.callee, each.number)
            for each in _arguments(macro.body)
            if re.search(rf"(?<!\w){re.escape(parameter)}(?!\w)", each.text)
        )

    def _named(self, name: str) -> list[Macro]:
        if name not in self.known:
            word = name.removesuffix("!")
            files = files_named(self.tree, self.quoting.headers)
            self.known[name] = [
                macro
                for _, data, _ in texts_naming(self.tree, [word], files)
                for macro in self.quoting.macros_in(data.decode("latin-1"))
                if macro.name == name
            ]
        return self.known[name]


def _has_other_gaps(texts: list[bytes]) -> bool:
    """A quick test on the changed lines: two tokens that touch on one side and not on the other."""
    (their_old, their_new), (our_old, our_new) = (
        changed_lines(*texts[:2]),
        changed_lines(*texts[2:]),
    )
    ours, theirs = [*our_new, *their_old], [*their_new, *our_old]
    bare = Counter(map(bytes.strip, ours)), Counter(map(bytes.strip, theirs))
    if not bare[0] - bare[1] or not bare[1] - bare[0]:
        return False
    gaps, other = _gaps(ours), _gaps(theirs)
    lost = other - gaps
    return any((first, not is_apart, second) in lost for first, is_apart, second in gaps - other)


def _gaps(lines: list[bytes]) -> Counter[tuple[str, bool, str]]:
    tokens = _TOKEN.findall(b"\n".join(lines).decode("latin-1"))
    return Counter((first, bool(gap), second) for (_, first), (gap, second) in pairwise(tokens))


def _glued(argument: Argument) -> tuple[str, int, str]:
    return argument.callee, argument.number, argument.text.replace(" ", "")


@lru_cache(maxsize=4)
def _all_arguments(data: bytes) -> Counter[Argument]:
    source = data.decode("latin-1")
    found = Counter(_arguments(source))
    for name, body in _CONSTANT.findall(source):
        found[Argument(name, _BODY, _spaced(_TOKEN.findall(body)), False)] += 1
    return found


def _arguments(source: str) -> Iterator[Argument]:
    tokens: list[tuple[str, str]] = _TOKEN.findall(source)
    for at in range(1, len(tokens)):
        callee, bracket = tokens[at - 1][1], tokens[at][1]
        if callee == "!" and at > 1 and bracket in ("(", "[", "{"):
            callee = tokens[at - 2][1] + "!"
        elif bracket != "(":
            continue
        if callee.removesuffix("!").isidentifier() and callee not in ("if", "while", "for"):
            yield from _split(callee, tokens, at + 1)


def _split(callee: str, tokens: list[tuple[str, str]], start: int) -> Iterator[Argument]:
    depth, number, last = 0, 0, min(start + _LONGEST - 1, len(tokens)) - 1
    for at in range(start, last + 1):
        token = tokens[at][1]
        depth += _DEPTHS.get(token, 0)
        if depth < 0 or (token == "," and not depth) or at == last:
            is_apart = bool(number and tokens[start][0])
            yield Argument(callee, number, _spaced(tokens[start:at]), is_apart)
            start, number = at + 1, number + 1
        if depth < 0:
            return


def _spaced(tokens: list[tuple[str, str]]) -> str:
    return "".join(" " * bool(gap) + token for gap, token in tokens).strip()
