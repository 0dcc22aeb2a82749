"""Upstream's versions of a file, with its local variables and labels under our names.

Only upstream's text is rewritten, and only where that cannot change what it does. The comparison
is then made afresh, so a pass still means that the candidate has exactly the expected tokens.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from patchwarden.backport.compare.differences import differences
from patchwarden.backport.compare.expected import Expected, Versions
from patchwarden.backport.compare.script_renaming import renamed_local
from patchwarden.syntax.local_names import Binding, bindings, uses_of
from patchwarden.syntax.names import names_in
from patchwarden.syntax.tokens.chunks import Chunk
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import diff, surplus
from patchwarden.syntax.tokens.scopes import Scope

_LARGEST = 20_000
"""Tokens in a function whose names are still paired."""
_MOST_NAMES = 50
_MOST_IN_A_SCRIPT = 4
_STATEMENTS = re.compile(r"[^;{}\n]*[;{}\n]")
_WRITES = re.compile(r"(?:[-+*/%&|^:]|<<|>>|//)?=|\+\+|--")
_ANY_NAME = "\0"


class Rename(NamedTuple):
    """A local's two names, the new tokens of upstream's versions, and its span in the fixed one."""

    theirs: str
    ours: str
    in_parent: dict[int, str]
    in_fixed: dict[int, str]
    start: int
    end: int


def with_our_names(versions: Versions) -> tuple[Expected, list[Rename]]:
    """What the candidate should be, under whichever names for locals bring that nearest to it."""
    expected = Expected(versions)
    renames: list[Rename] = []
    is_script = versions.parent.language.has_commands and not versions.parent.exact
    for find in (_in_a_script,) * _MOST_IN_A_SCRIPT if is_script else _FINDERS:
        if not expected.is_met and (found := find(expected)):
            other = Expected(_renamed(expected.versions, found))
            if _distance(other) <= _distance(expected):
                expected, renames = other, renames + found
    return expected, renames


def _distance(expected: Expected) -> tuple[int, int]:
    text, ours = expected.text, expected.versions.candidate.text
    pairs = [(text[a0:a1], ours[b0:b1]) for a0, a1, b0, b1 in expected.residue]
    return expected.unplaced, sum(surplus(a, b) + surplus(b, a) for a, b in pairs)


def _renamed(versions: Versions, renames: list[Rename]) -> Versions:
    """The versions with upstream's names replaced. Every token keeps its position."""
    parent = {at: token for each in renames for at, token in each.in_parent.items()}
    fixed = {at: token for each in renames for at, token in each.in_fixed.items()}
    return replace(
        versions, parent=_with(versions.parent, parent), fixed=_with(versions.fixed, fixed)
    )


def _by_the_baseline(expected: Expected) -> list[Rename]:
    """The locals of the functions that upstream changes which the baseline calls otherwise."""
    parent, aligner = expected.versions.parent, expected.placer.aligner
    functions = {
        scope
        for place in expected.places
        for scope in parent.scopes_around(*map(parent.units.start, place.edit[:2]))
        if scope.is_function and scope.end - scope.start <= _LARGEST
    }
    found: list[Rename] = []
    for function in sorted(functions):
        ours, fixed = aligner.twin(function), _later(expected.versions, function)
        if ours and fixed:
            taken = {at for each in found for at in each.in_parent}
            renames = _in_function(expected.versions, function, fixed, ours)
            found += [each for each in renames if taken.isdisjoint(each.in_parent)]
    return found


def _by_the_candidate(expected: Expected) -> list[Rename]:
    """The locals that upstream's hunks declare, and that the candidate declares by other names."""
    renames: dict[int, Rename] = {}
    code = expected.versions.candidate
    swaps = (
        (each, old, each.span.b0 + at)
        for each in differences(expected)
        if each.hunks and len(each.lost) == len(each.gained)
        for at, (old, new) in enumerate(zip(each.lost, each.gained, strict=True))
        if old != new and each.gained.find(new) == at and len(names_in(code, old + new)) == 2
    )
    for each, old, at in islice(swaps, _MOST_NAMES):
        for index in each.hunks:
            if rename := _introduced(expected, index, old, at):
                renames.setdefault(min(rename.in_fixed), rename)
    return list(renames.values())


_FINDERS = (_by_the_baseline, _by_the_candidate)


def _in_a_script(expected: Expected) -> list[Rename]:
    """One more local of each function, since a word of the shell may hold several."""
    versions, found = expected.versions, []
    fixed, lexicon = versions.fixed, versions.fixed.lexicon
    changed = (fixed.units.start(place.edit.b0) for place in expected.places)
    reached = {each for at in changed for each in fixed.scopes if each.start <= at < each.end}
    for function in sorted(reached):
        if renamed := renamed_local(versions, function):
            old, new, before, after = renamed
            found.append(Rename(lexicon[old], lexicon[new], before, after, *function[:2]))
    return found


def _introduced(expected: Expected, index: int, old: str, at: int) -> Rename | None:
    """The candidate declares a local at `at`, in the stead of the hunk's `old`."""
    versions, edit = expected.versions, expected.places[index].edit
    fixed, candidate, new = versions.fixed, versions.candidate, versions.candidate.text[at]
    added = range(fixed.units.start(edit.b0), fixed.units.start(edit.b1))
    function = _function_at(fixed, fixed.text.find(old, added.start, added.stop))
    host = _function_at(candidate, at)
    if not function or not host:
        return None
    theirs = [b for b in bindings(fixed, function, old) or () if not {*b.uses}.isdisjoint(added)]
    ours = [b for b in bindings(candidate, host, new) or () if at in b.uses]
    if len(theirs) != 1 or len(ours) != 1 or theirs[0].is_parameter or ours[0].is_parameter:
        return None
    their, our = theirs[0], ours[0]
    if their.declared not in added or _shape(their) != _shape(our):
        return None
    if _is_used_within(their, uses_of(fixed, function, new)):
        return None
    was_there = any(
        uses_of(versions.parent, each, old)
        for each in versions.parent.scopes_by_name.get(function.name, ())
    )
    if was_there and _is_used_within(our, uses_of(candidate, host, old)):
        return None  # a statement of the baseline's own still counts on the old name
    return Rename(old, new, {}, dict.fromkeys(their.uses, new), their.start, their.end)


def _shape(binding: Binding) -> tuple[int, int]:
    return len(binding.uses), binding.uses.index(binding.declared)


def _is_used_within(binding: Binding, uses: list[int]) -> bool:
    return any(binding.start <= at < binding.end for at in uses)


def _in_function(versions: Versions, old: Scope, new: Scope, twin: Scope) -> Iterator[Rename]:
    parent, fixed, baseline = versions.parent, versions.fixed, versions.baseline
    if not (their_names := _strangers(parent, old, baseline, twin)):
        return
    our_names = _strangers(baseline, twin, parent, old)
    theirs, ours = _Side(parent, old, their_names), _Side(baseline, twin, our_names)
    for their_name, our_name in _same_variables(theirs, ours).items():
        later = bindings(fixed, new, their_name)
        if later is not None and not uses_of(fixed, new, our_name):
            before, after = (
                dict.fromkeys(_all_uses(each), our_name)
                for each in (their_names[their_name], later)
            )
            yield Rename(their_name, our_name, before, after, new.start, new.end)


def _strangers(code: Code, function: Scope, other: Code, twin: Scope) -> dict[str, list[Binding]]:
    """A function's locals whose names its twin does not use."""
    names = sorted(names_in(code, code.text[function.start : function.end]))
    only_here = [name for name in names if not uses_of(other, twin, name)]
    if len(only_here) > 4 * _MOST_NAMES:
        return {}
    return {name: found for name in only_here if (found := bindings(code, function, name))}


@dataclass
class _Side:
    """A function's statements, with the locals that only this side has made anonymous."""

    code: Code
    function: Scope
    locals: dict[str, list[Binding]]

    def __post_init__(self) -> None:
        start, end = self.function[:2]
        tokens = list(self.code.text[start:end])
        for found in self.locals.values():
            for at in _all_uses(found):
                tokens[at - start] = _ANY_NAME
        matches = list(_STATEMENTS.finditer("".join(tokens)))
        self.statements = [each[0] for each in matches]
        self.slots = [
            [start + at for at in range(*each.span()) if tokens[at] == _ANY_NAME]
            for each in matches
        ]

    def is_shown(self, name: str, matched: set[int]) -> bool:
        """Whatever declares or sets the variable is in both, and so are most of its uses."""
        code, found = self.code, self.locals[name]
        uses = _all_uses(found)
        setters = [each.declared for each in found]
        setters += [at for at in uses if _WRITES.fullmatch(code.lexicon.spell(code.text[at + 1]))]
        shared = matched.intersection(uses)
        if not matched.issuperset(setters) or 2 * len(shared) <= len(uses):
            return False
        return len(shared) > 1 or self._has_a_telling_value(uses[0])

    def _has_a_telling_value(self, at: int) -> bool:
        statement = next(s for s, ats in zip(self.statements, self.slots, strict=True) if at in ats)
        value = re.split(f"[={self.code.lexicon[':=']}]", statement, maxsplit=1)[1:]
        return self.statements.count(statement) == 1 and bool(names_in(self.code, "".join(value)))


def _same_variables(theirs: _Side, ours: _Side) -> dict[str, str]:
    """Pairs of names that always stand in the same spots of otherwise equal statements."""
    pairs: list[tuple[int, int]] = []
    a = b = 0
    ends = (len(theirs.statements), 0, 0, 0)
    for a0, a1, _, b1 in (*diff(theirs.statements, ours.statements), ends):
        for offset in range(a0 - a):
            pairs += zip(theirs.slots[a + offset], ours.slots[b + offset], strict=True)
        a, b = a1, b1
    forward, backward = defaultdict(set), defaultdict(set)
    for a, b in pairs:
        forward[theirs.code.text[a]].add(ours.code.text[b])
        backward[ours.code.text[b]].add(theirs.code.text[a])
    their_spots, our_spots = {a for a, _ in pairs}, {b for _, b in pairs}
    return {
        old: new
        for old, (new, *others) in forward.items()
        if not others
        and len(backward[new]) == 1
        and theirs.is_shown(old, their_spots)
        and ours.is_shown(new, our_spots)
    }


def _all_uses(found: list[Binding]) -> list[int]:
    return [at for each in found for at in each.uses]


def _later(versions: Versions, function: Scope) -> Scope | None:
    """The fixed form of a function of upstream's parent."""
    before = versions.parent.scopes_by_name[function.name]
    after = versions.fixed.scopes_by_name.get(function.name, [])
    return after[before.index(function)] if len(before) == len(after) else None


def _function_at(code: Code, at: int) -> Scope | None:
    functions = (each for each in code.scopes_around(at, at + 1) if each.is_function)
    return next((each for each in functions if each.end - each.start <= _LARGEST), None)


def _with(code: Code, tokens: dict[int, str]) -> Code:
    if not tokens:
        return code
    chunks, start = [], 0
    for chunk in code.chunks:
        span = range(start, start := start + len(chunk.text))
        if any(at in span for at in tokens):
            text = "".join(tokens.get(at, code.text[at]) for at in span)
            chunks.append(Chunk(text, chunk.line_sizes, chunk.by_line))
        else:
            chunks.append(chunk)
    return Code(code.lexicon, code.language, chunks, lambda _: code.scopes)
