"""Other copies of the code that the fix mends, which upstream no longer has."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from rapidfuzz import fuzz

from patchwarden.backport.context.sides import Side, Spot
from patchwarden.backport.context.sites import Mismatch, Site
from patchwarden.syntax.names import call_of
from patchwarden.syntax.outline.expressions import is_name, is_text
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.shapes import VARIABLE, shape
from patchwarden.syntax.outline.source_lines import Sought
from patchwarden.syntax.outline.statements import opens_a_function
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import Edit
from patchwarden.syntax.tokens.lexicon import spelt
from patchwarden.syntax.tokens.scopes import Scope

_AROUND = 24
"""Tokens on each side of a hunk that belong to its pattern."""
_LEAST, _MOST = 12, 400
"""A shorter pattern says too little, and a longer one is cut."""
_LEAST_TELLING = 6
"""Less will do if the fix rewrites it, or in a script, whose tokens are whole arguments."""
_ALIKE = 88
_NAMES = 4
_MANY_FILES = 8
"""If more files have the longest names of a pattern, a copy must have twice as many."""
_FEWEST_KEPT = 2
"""Names that a namesake must share with the fixed function."""
_NEAR_BYTES = 750


class _Flaw(NamedTuple):
    """The shapes of the code around a hunk before the fix and after it, and its telling names."""

    before: str
    after: str
    names: tuple[str, ...]
    more_names: tuple[str, ...]


def no_second_copy(site: Site) -> Iterator[Mismatch]:
    """Variables may have other names in a copy, as in a bundle; what is called and read may not."""
    theirs, ours = site.theirs, site.ours
    family, upstream = ours.code.language.idioms.family, theirs.side.files
    for edit in site.edits if theirs.scope or _runs_outside_functions(site) else ():
        flaw = _flaw(site, edit)
        if flaw is None:
            continue
        others = list(ours.side.files.naming(flaw.names, family, ours.path, upstream))
        if len(others) > _MANY_FILES:
            others = list(ours.side.files.naming(flaw.more_names, family, ours.path, upstream))
        others = [path for path in others if path != ours.path]
        for path in (ours.path, *_with_own_passage(ours.side, theirs.side, others, flaw)):
            if spot := _own_copy(site, flaw, path):
                why = "another copy of the code that this mends is here, without the fix"
                yield copy_found(site, edit, why, spot)


def _runs_outside_functions(site: Site) -> bool:
    """The fix is in a script, or in a function that has no name."""
    heads = (head for each in site.added for head in each.heads())
    return site.ours.code.language.has_commands or any(map(opens_a_function, heads))


def namesakes_are_fixed(site: Site) -> Iterator[Mismatch]:
    """A compiler rewrites a function's statements, but keeps its name and what it calls."""
    theirs, ours, parent = site.theirs, site.ours, site.file.parent
    olds = parent.scopes_by_name.get(theirs.scope.name, []) if theirs.scope else []
    if not (theirs.scope and len(olds) == 1 and ours.name):
        return
    before, after = _telling(parent, olds[0]), _telling(theirs.code, theirs.scope)
    kept = sorted(word for word in before & after if is_name(word) and word != theirs.name)
    if len(kept) < _FEWEST_KEPT or after <= before:
        return
    family, upstream = ours.code.language.idioms.family, theirs.side.files
    for path in ours.side.files.naming((ours.name, *kept), family, ours.path, upstream):
        is_shared = upstream.id_of(path) or path == ours.path
        if is_shared or not (code := ours.side.code(path, ours.code)):
            continue
        for scope in code.scopes:
            if scope.is_function and scope.name.rpartition(".")[2] == ours.name:
                has = _telling(code, scope)
                if has.issuperset(kept) and has.isdisjoint(after - before):
                    lines = code.lines_of(scope.start, scope.end)
                    why = f"another {ours.name} that works alike is here, without the fix"
                    yield copy_found(site, site.edits[0], why, Spot(path, lines))


def _telling(code: Code, scope: Scope) -> set[str]:
    """The calls, members, constants and texts of a function."""
    tokens = set(shape(code.lexicon, code.text[scope.start : scope.end])) - {VARIABLE}
    return {word for word in map(code.lexicon.spell, tokens) if is_name(word) or is_text(word)}


def copy_found(site: Site, edit: Edit, why: str, copy: Spot) -> Mismatch:
    code = site.theirs.code
    lines = code.lines_of(edit.b0, edit.b1)
    fixed = Spot(site.theirs.path, lines, is_witness=False)
    near = [*(change.ours for change in site.changes), *site.ours.statements[:1]]
    hunk = site.ours.spot(near[0]) if near else copy
    return Mismatch("context_second_copy", why, fixed, copy, hunk, site.function)


def _flaw(site: Site, edit: Edit) -> _Flaw | None:
    parent, fixed = site.file.parent, site.file.fixed
    script = Scope(0, len(parent.text), "", False)
    scope = parent.scope_at(edit.a0, edit.a1) or script
    header = site.theirs.header
    is_in_header = header and edit.b0 < edit.b1 <= header.end
    if is_in_header or not (scope.is_function or _runs_outside_functions(site)):
        return None
    floor = scope.start + (header.end - header.start if header else 0)
    lead = parent.text[max(edit.a0 - _AROUND, floor) : edit.a0]
    tail = parent.text[edit.a1 : min(edit.a1 + _AROUND, scope.end)]
    old, new = parent.text[edit.a0 : edit.a1][:_MOST], fixed.text[edit.b0 : edit.b1][:_MOST]
    before, after = (shape(parent.lexicon, lead + each + tail) for each in (old, new))
    words = set(filter(is_name, map(parent.lexicon.spell, set(before) - {VARIABLE})))
    names = sorted(words - parent.scopes_by_name.keys(), key=lambda word: (-len(word), word))
    is_telling = (old and words) or parent.language.has_commands
    return (
        _Flaw(before, after, tuple(names[:_NAMES]), tuple(names[: 2 * _NAMES]))
        if len(before) >= (_LEAST_TELLING if is_telling else _LEAST) and before != after
        else None
    )


def _own_copy(site: Site, flaw: _Flaw, path: str) -> Spot | None:
    """A function of a file that has the flaw, and that upstream has dropped or merged."""
    is_own = path == site.ours.path
    code = site.ours.side.code(path, site.ours.code)
    if not code:
        return None
    upstream = partial(
        site.theirs.side.code, site.theirs.path if is_own else path, site.theirs.code
    )

    def is_suspect(scope: Scope) -> bool:
        if _is_mixed(code, scope):
            return True
        is_fixed = is_own and (scope == site.ours.scope or not (scope.name or site.ours.scope))
        if is_fixed or not (known := upstream()):
            return not is_fixed
        twins = known.scopes_by_name.get(scope.name, [])
        if len(code.scopes_by_name.get(scope.name, ())) > len(twins):  # an overload of our own?
            twins = [each for each in twins if _head(known, each) == _head(code, scope)]
        is_merged = all(_calls(known, each, site.theirs.name) for each in twins)
        return (
            bool(scope.name) and is_merged and not (twins and _calls(code, scope, site.ours.name))
        )

    def is_upstreams_own(scope: Scope) -> bool:
        return _is_mixed(code, scope) or scope.name not in code.scopes_by_name

    copies = list(_copies(code, flaw, is_suspect))
    known = upstream() if copies else None
    if not copies or (known and len(list(_copies(known, flaw, is_upstreams_own))) >= len(copies)):
        return None  # upstream has only renamed it
    scope, at = copies[0]
    last = code.line_of(min(at + len(flaw.before), scope.end - 1))
    return Spot(path, range(code.line_of(at), last + 1))


def _is_mixed(code: Code, scope: Scope) -> bool:
    """A file, class or table may hold any number of nameless functions. Its copies are counted."""
    has_none = code.language.has_commands or code.language.idioms.reach == Reach.HEADERS
    return not (scope.is_function or has_none)


def _head(code: Code, scope: Scope) -> str:
    return code.text[scope.start : scope.end].partition(")")[0]


def _calls(code: Code, scope: Scope, name: str) -> bool:
    return code.has(call_of(code, spelt(name)), scope.start, scope.end)


def _with_own_passage(ours: Side, theirs: Side, paths: list[str], flaw: _Flaw) -> list[str]:
    """Where the names lie close together, and the rarest more often than in upstream's file."""
    if not flaw.names:
        return [path for path in paths if not theirs.files.id_of(path)]
    names = [name.encode("latin-1") for name in flaw.names]
    rarest: dict[str, tuple[int, str]] = {}

    def has_passage(path: str) -> bool:
        name = min(flaw.names, key=partial(ours.count, path))
        rarest[path] = ours.count(path, name), name
        if len(names) == 1:
            return ours.has(path, Sought(name))
        data = ours.files.read(path) or b""
        places = Sought(name).places(data)
        passages = (data[max(at - _NEAR_BYTES, 0) : at + _NEAR_BYTES] for _, at in places)
        return any(all(map(passage.__contains__, names)) for passage in passages)

    def is_own(path: str) -> bool:
        count, name = rarest[path]
        return count > theirs.count(path, name)

    return list(theirs.fitting(ours.fitting(paths, has_passage), is_own))


def _copies(
    code: Code, flaw: _Flaw, is_suspect: Callable[[Scope], bool]
) -> Iterator[tuple[Scope, int]]:
    """Each suspect function that is more like the flaw than like the fix, and about where."""
    tokens, reach = [code.lexicon[name] for name in flaw.names], len(flaw.before) * 2
    functions = (scope.start for scope in code.scopes if scope.is_function)
    places = code.occurrences(min(tokens, key=code.text.count)) if tokens else functions
    cleared: set[Scope] = set()
    done = 0
    for at in places:
        scope = code.scope_at(at, at + 1) or Scope(0, len(code.text), "", False)
        if scope in cleared or at < done:
            continue
        start = max(at - reach, scope.start)
        end = min(at + reach + len(flaw.after), scope.end) if tokens else scope.end
        if _is_mixed(code, scope):
            start, end = _between_functions(code, start, at, end)
        text = code.text[start:end]
        if not all(map(text.__contains__, tokens)):
            continue
        if not is_suspect(scope):
            cleared.add(scope)
            continue
        words = shape(code.lexicon, text)
        if len(words) < 0.9 * len(flaw.before):
            continue
        match = fuzz.partial_ratio_alignment(flaw.before, words, score_cutoff=_ALIKE)
        if match and _distance(flaw.before, words) < _distance(flaw.after, words):
            cleared.update(() if _is_mixed(code, scope) else (scope,))
            done = min(start + match.dest_end + reach, scope.end)
            yield scope, min(start + match.dest_start, scope.end - 1)


def _between_functions(code: Code, start: int, at: int, end: int) -> tuple[int, int]:
    """The part of a span around a position that reaches into no named function."""
    near = (*code.scopes_around(start, start + 1), *code.scopes_starting(start, end))
    functions = [each for each in near if each.is_function]
    start = max([start, *(each.end for each in functions if each.end <= at)])
    return start, min([end, *(each.start for each in functions if each.start > at)])


def _distance(pattern: str, words: str) -> float:
    """How many of a pattern's tokens the best stretch lacks."""
    return (100 - fuzz.partial_ratio(pattern, words.ljust(len(pattern), "\0"))) * len(pattern)
