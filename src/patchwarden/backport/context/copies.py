"""Other copies of the code that the fix mends, which upstream no longer has."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz import fuzz

from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.lookup import Use, resolve_anywhere
from patchwarden.backport.context.sides import Side, Spot
from patchwarden.backport.context.sites import Mismatch, Site
from patchwarden.syntax.names import call_of
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.expressions import Words, is_name, is_text
from patchwarden.syntax.outline.shapes import VARIABLE, shape
from patchwarden.syntax.outline.source_lines import Sought
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import Edit
from patchwarden.syntax.tokens.lexicon import spelt
from patchwarden.syntax.tokens.scopes import Scope

_AROUND = 24
"""Tokens on each side of a hunk that belong to its pattern."""
_LEAST, _MOST = 12, 400
"""A shorter pattern says too little, and a longer one is cut."""
_ALIKE = 88
_NAMES = 4
_NEAR_BYTES = 750


class _Flaw(NamedTuple):
    """The shapes of the code around a hunk before the fix and after it, and its telling names."""

    before: str
    after: str
    names: tuple[str, ...]


def no_second_copy(site: Site) -> Iterator[Mismatch]:
    """Variables may have other names in a copy, as in a bundle; what is called and read may not."""
    theirs, ours = site.theirs, site.ours
    family, upstream = ours.code.language.idioms.family, theirs.side.files
    for edit in site.edits if theirs.scope else ():
        flaw = _flaw(site, edit)
        if flaw is None:
            continue
        suspects = (
            path
            for path in ours.side.files.naming(flaw.names, family, ours.path, upstream)
            if path != ours.path and _has_own_passage(ours.side, theirs.side, path, flaw)
        )
        for path in (ours.path, *suspects):
            if spot := _own_copy(site, flaw, path):
                why = "another copy of the code that this mends is here, without the fix"
                yield _mismatch(site, edit, why, spot)


def _mismatch(site: Site, edit: Edit, why: str, copy: Spot) -> Mismatch:
    code = site.theirs.code
    lines = range(code.line_of(edit.b0), code.line_of(max(edit.b1 - 1, edit.b0)) + 1)
    fixed = Spot(site.theirs.path, lines, is_witness=False)
    hunk = site.ours.spot(site.changes[0].ours if site.changes else site.ours.statements[0])
    return Mismatch("context_second_copy", why, fixed, copy, hunk, site.function)


def _flaw(site: Site, edit: Edit) -> _Flaw | None:
    parent, fixed = site.file.parent, site.file.fixed
    scope = parent.scope_at(edit.a0, edit.a1)
    header = site.theirs.header
    if not scope or not scope.is_function or (header and edit.b0 < edit.b1 <= header.end):
        return None
    floor = scope.start + (header.end - header.start if header else 0)
    lead = parent.text[max(edit.a0 - _AROUND, floor) : edit.a0]
    tail = parent.text[edit.a1 : min(edit.a1 + _AROUND, scope.end)]
    old, new = parent.text[edit.a0 : edit.a1][:_MOST], fixed.text[edit.b0 : edit.b1][:_MOST]
    before, after = (shape(parent.lexicon, lead + each + tail) for each in (old, new))
    words = set(filter(is_name, map(parent.lexicon.spell, set(before) - {VARIABLE})))
    names = sorted(words - parent.scopes_by_name.keys(), key=lambda word: (-len(word), word))
    return (
        _Flaw(before, after, tuple(names[:_NAMES]))
        if len(before) >= _LEAST and before != after
        else None
    )


def _own_copy(site: Site, flaw: _Flaw, path: str) -> Spot | None:
    """A function of a file that has the flaw, and that upstream has dropped or merged."""
    is_own = path == site.ours.path
    code = site.ours.side.code(path, site.ours.code)
    known = site.theirs.side.code(site.theirs.path if is_own else path, site.theirs.code)

    def is_suspect(scope: Scope) -> bool:
        is_fixed = is_own and scope == site.ours.scope
        if is_fixed or not (code and known):
            return not is_fixed
        twins = known.scopes_by_name.get(scope.name, ())
        is_merged = all(_calls(known, each, site.theirs.name) for each in twins)
        return (
            bool(scope.name) and is_merged and not (twins and _calls(code, scope, site.ours.name))
        )

    def is_upstreams_own(scope: Scope) -> bool:
        return not code or scope.name not in code.scopes_by_name

    copies = list(_copies(code, flaw, is_suspect)) if code else []
    if not (code and copies) or (
        known and len(list(_copies(known, flaw, is_upstreams_own))) >= len(copies)
    ):
        return None  # upstream has only renamed it
    scope, at = copies[0]
    last = code.line_of(min(at + len(flaw.before), scope.end - 1))
    return Spot(path, range(code.line_of(at), last + 1))


def _calls(code: Code, scope: Scope, name: str) -> bool:
    return code.has(call_of(code, spelt(name)), scope.start, scope.end)


def _has_own_passage(ours: Side, theirs: Side, path: str, flaw: _Flaw) -> bool:
    """Whether the names lie close together, and the rarest more often than in upstream's file."""
    data, names = ours.files.read(path) or b"", [name.encode("latin-1") for name in flaw.names]
    if not names:
        return not theirs.files.id_of(path)
    rarest = min(names, key=data.count)
    places = [end for _, end in Sought(rarest.decode("latin-1")).places(data)]
    passages = (data[max(at - _NEAR_BYTES, 0) : at + _NEAR_BYTES] for at in places)
    if not any(all(name in passage for name in names) for passage in passages):
        return False
    return data.count(rarest) > (theirs.files.read(path) or b"").count(rarest)


def _copies(
    code: Code, flaw: _Flaw, is_suspect: Callable[[Scope], bool]
) -> Iterator[tuple[Scope, int]]:
    """Each suspect function that is more like the flaw than like the fix, and about where."""
    tokens, reach = [code.lexicon[name] for name in flaw.names], len(flaw.before) * 2
    functions = (scope.start for scope in code.scopes if scope.is_function)
    places = code.occurrences(min(tokens, key=code.text.count)) if tokens else functions
    cleared: set[Scope] = set()
    for at in places:
        scope = code.scope_at(at, at + 1) or Scope(0, len(code.text), "", False)
        if scope in cleared or not is_suspect(scope):
            cleared.add(scope)
            continue
        start = max(at - reach, scope.start)
        text = code.text[
            start : min(at + reach + len(flaw.after), scope.end) if tokens else scope.end
        ]
        words = shape(code.lexicon, text) if all(token in text for token in tokens) else ""
        if len(words) < 0.9 * len(flaw.before):
            continue
        match = fuzz.partial_ratio_alignment(flaw.before, words, score_cutoff=_ALIKE)
        if match and _distance(flaw.before, words) < _distance(flaw.after, words):
            cleared.add(scope)
            yield scope, min(start + match.dest_start, scope.end - 1)


def _distance(pattern: str, words: str) -> float:
    """How many of a pattern's tokens the best stretch lacks."""
    return (100 - fuzz.partial_ratio(pattern, words.ljust(len(pattern), "\0"))) * len(pattern)


def removed_code_is_gone(site: Site) -> Iterator[Mismatch]:
    """A statement that upstream removes survives neither in our function nor in a helper of it."""
    parent = site.file.parent
    for edit in site.edits if not site.is_alike else ():
        for old in parent.language.idioms.outline(parent, edit.a0, edit.a1):
            if old.opens or only_reports(old.key) or not _is_telling(old.key):
                continue
            is_kept = any(each.key == old.key for each in site.theirs.statements)
            if not is_kept and (spot := _survivor(site, old.key)):
                why = "a statement that upstream removes is still run here, from another place"
                yield _mismatch(site, edit, why, spot)


def _is_telling(words: Words) -> bool:
    return len(words) > 3 and (bool(expressions.callees(words)) or any(map(is_text, words)))


def _survivor(site: Site, key: Words) -> Spot | None:
    ours = site.ours
    own = [
        each
        for each in ours.statements
        if each not in site.twins or site.twins[each].words != each.words
    ]
    kept = {word for each in site.theirs.statements for word in each.key}
    for each in own:
        if each.key == key or _says_the_same(key, each.key, kept):
            return ours.spot(each)
    called = {name for each in own for name in expressions.callees(each.words)}
    for name in sorted(called - site.pairing.their_words):
        here = ours.side.defined_in(ours.path, name, ours.code)
        for path, helper in here or resolve_anywhere(ours, Use(name, None, True)):
            for each, line in zip(helper.body, helper.body_lines, strict=False):
                if _says_the_same(key, each.key, set()) or _unnamed(key) == _unnamed(each.key):
                    return Spot(path, range(line, line + 1))
    return None


def _says_the_same(removed: Words, words: Words, known: set[str]) -> bool:
    """It has each literal of the removed statement, none of which upstream's function keeps."""
    texts = {word for word in removed if is_text(word)}
    return (
        bool(texts) and texts <= set(words) and texts.isdisjoint(known) and not only_reports(words)
    )


def _unnamed(words: Words) -> Words:
    roots = {
        each.start for each in expressions.mentions(words) if len(each.path) > 1 or not each.is_call
    }
    return tuple(VARIABLE if at in roots else word for at, word in enumerate(words))


def the_gap_is_closed(site: Site) -> Iterator[Mismatch]:
    """The two statements that the fix parts are not side by side elsewhere in our function."""
    theirs, ours = site.theirs.statements, site.ours.statements
    for edit in site.edits if site.theirs.scope and not site.is_alike else ():
        before = next((each for each in reversed(theirs) if each.end <= edit.b0), None)
        after = next((each for each in theirs if each.start >= edit.b1), None)
        if edit.a0 < edit.a1 or not (before and after):
            continue
        pair = before.key, after.key
        if not all(_is_telling(key) and not only_reports(key) for key in pair):
            continue
        known, found = (
            [two for one, two in pairwise(side) if (one.key, two.key) == pair]
            for side in (theirs, ours)
        )
        if len(found) > len(known) and any(each.theirs.start >= edit.b0 for each in site.changes):
            why = "the function has the code that this mends once more, without the fix"
            yield _mismatch(site, edit, why, site.ours.spot(found[-1]))
