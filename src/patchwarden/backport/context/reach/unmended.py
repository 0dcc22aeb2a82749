"""Callers that only the candidate has, where upstream mends all of its own."""

from collections.abc import Iterator

from patchwarden.backport.context.data.variables import uses_after
from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.lookup.owners import Use
from patchwarden.backport.context.lookup.resolution import meanings, use_of
from patchwarden.backport.context.reach.calls import (
    MAY_CALL,
    callers_in,
    calling_form,
    files_to_ask,
)
from patchwarden.backport.context.sides import Spot
from patchwarden.backport.context.sites import Change, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.definitions import Kind
from patchwarden.syntax.outline.statements import Statement

_FEW_FILES = 5
"""If more files name a function than these and the fix's, upstream has not changed them all."""


def callers_are_all_mended(site: Site) -> Iterator[Mismatch]:
    """Where upstream changes every caller of a function, we have no other caller of it."""
    fixed = site.file.fixed
    spans = ((edit.b0, min(edit.b1, edit.b0 + 1)) for edit in site.file.edits)
    changed = {scope.name for span in spans for scope in fixed.scopes_around(*span)}
    family, most_users = (
        site.ours.code.language.idioms.family,
        len(site.file.fix_paths) + _FEW_FILES,
    )
    seen: set[str] = set()
    for change in site.changes:
        yield from _unmended_here(site, change)
        for statement, mention in _mended_calls(site, change):
            name, use = mention.path[-1], use_of(site, statement, mention.path, is_call=True)
            if name in seen or not use or name not in site.old_words:
                continue
            seen.add(name)
            if not changed.issuperset(callers_in(site.theirs, site.theirs.path, name)):
                continue
            if not site.ours.side.is_in_more_than(most_users, name, family, site.ours.path):
                yield from _other_callers(site, change, use)


def _unmended_here(site: Site, change: Change) -> Iterator[Mismatch]:
    """The fix wraps the argument of each such call in its function, and we have one more."""
    calls = expressions.callees(change.theirs.key) if not site.is_alike else []
    cures = {name for name in calls[1:] if name not in site.old_words}
    if not cures or calls[0] not in site.old_words or only_reports(change.theirs.key):
        return
    unmended = [
        [each for each in body.naming(calls[0]) if cures.isdisjoint(each.key)]
        for body in (site.theirs, site.ours)
    ]
    for each in unmended[1][:1] if not unmended[0] else ():
        why = (
            f"upstream changes every call of {calls[0]} in this function, and there is another here"
        )
        yield site.mismatch("context_caller_differs", why, change, change.theirs, each)


def _mended_calls(site: Site, change: Change) -> Iterator[tuple[Statement, expressions.Mention]]:
    """Calls that the fix rewrites, or puts a guard before."""
    statement = change.theirs
    uses = uses_after(site.theirs, statement, site.guarded(statement))
    for each in (statement, *[use for use in uses if use not in site.new][:1]):
        if each is not site.theirs.header and not only_reports(each.key):
            yield from ((each, call) for call in expressions.mentions(each.key) if call.is_call)


def _other_callers(site: Site, change: Change, use: Use) -> Iterator[Mismatch]:
    theirs, ours, name = site.theirs, site.ours, use.name
    new_words = site.written_words - site.old_words
    telling = (word for word in new_words if expressions.is_name(word) or word in ("true", "false"))
    cure = [ours.code.lexicon[word] for word in telling]
    family, calling = ours.code.language.idioms.family, calling_form(site, name, MAY_CALL)
    for their_path, path in files_to_ask(site, name, False, calling):
        if their_path not in site.file.fix_paths and callers_in(theirs, their_path, name):
            return  # upstream has a caller that it did not change
        code, known = ours.side.code(path, ours.code), callers_in(theirs, their_path, name)
        for caller, scope in callers_in(ours, path, name).items():
            is_cured = (
                cure and code and all(code.has(each, scope.start, scope.end) for each in cure)
            )
            if (
                not code
                or is_cured
                or caller in known
                or (path == ours.path and scope == ours.scope)
            ):
                continue
            others = theirs.side.files.naming((name,), family, theirs.path)
            if not any(
                each.definition.kind == Kind.FUNCTION for each in meanings(site, use).ours
            ) or any(
                each not in site.file.fix_paths and callers_in(theirs, each, name)
                for each in others
            ):
                return
            line = code.line_of(next(code.occurrences(code.lexicon[name], scope.start, scope.end)))
            why = f"upstream changes every caller of {name}, and there is another here"
            shown = theirs.spot(change.theirs, is_witness=False)
            yield site.mismatch(
                "context_caller_differs", why, change, shown, Spot(path, range(line, line + 1))
            )
