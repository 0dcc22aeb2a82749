"""Statements that the fix removes, and that the candidate still runs from another place."""

from collections.abc import Iterator
from itertools import pairwise

from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.lookup.owners import Use
from patchwarden.backport.context.lookup.resolution import resolve_anywhere
from patchwarden.backport.context.reach.copies import copy_found
from patchwarden.backport.context.sides import Spot
from patchwarden.backport.context.sites import Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.expressions import Words, is_text
from patchwarden.syntax.outline.shapes import VARIABLE
from patchwarden.syntax.structure import live_occurrences
from patchwarden.syntax.tokens.code import Code

_FILLERS = frozenset("return self new const".split())


def removed_code_is_gone(site: Site) -> Iterator[Mismatch]:
    """A statement that upstream removes survives neither in our function nor in a helper of it."""
    parent = site.file.parent
    for edit in site.edits:
        for old in parent.language.idioms.outline(parent, edit.a0, edit.a1):
            if (
                old.opens
                or only_reports(old.key)
                or not (_is_telling(old.key) or _sets_a_field(old.key))
            ):
                continue
            is_kept = any(each.key == old.key for each in site.theirs.statements)
            is_deleted = edit.b0 == edit.b1
            spot = None if is_kept or site.is_alike else _survivor(site, old.key)
            if spot := spot or (_elsewhere_in_the_file(site, old.key) if is_deleted else None):
                why = "a statement that upstream removes is still run here, from another place"
                yield copy_found(site, edit, why, spot)


def _is_telling(words: Words) -> bool:
    return len(words) > 3 and (bool(expressions.callees(words)) or any(map(is_text, words)))


def _sets_a_field(words: Words) -> bool:
    """To a plain value: `session.verify = False`."""
    return words[-2:-1] == ("=",) and any(len(path) > 1 for path in expressions.written(words))


def _elsewhere_in_the_file(site: Site, key: Words) -> Spot | None:
    """A line with all that a deleted statement calls, sets and spells out, where upstream's fixed
    file has no such line."""
    kept = [word for word in _unnamed(key) if word != VARIABLE]
    telling = {word for word in kept if word[0].isalnum() or word[0] == "_"} - _FILLERS
    upstream = site.theirs.code
    if not any(map(expressions.is_name, telling)) or _line_with(upstream, telling):
        return None
    is_gone = len(telling) > 1 or upstream.lexicon[min(telling)] not in upstream.text
    line = _line_with(site.ours.code, telling) if is_gone else None
    return Spot(site.ours.path, range(line, line + 1)) if line else None


def _line_with(code: Code, words: set[str]) -> int | None:
    """Of a statement that can run."""
    lines = (
        {
            code.line_of(at)
            for at in live_occurrences(code, code.lexicon[word])
            if code.scope_at(at, at + 1) or not code.language.idioms.types.is_checked
        }
        for word in words
    )
    return min(set.intersection(*lines), default=None)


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
            yield copy_found(site, edit, why, site.ours.spot(found[-1]))
