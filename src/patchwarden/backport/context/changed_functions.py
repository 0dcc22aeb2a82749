"""Finds the functions that a fix changes, and the candidate's counterpart of each."""

from collections.abc import Iterator

from patchwarden.backport.compare.aligner import Aligner
from patchwarden.backport.context.sites import Body, FixedFile, Site
from patchwarden.errors import LimitExceeded
from patchwarden.limits.backport import CONTEXT_FILE_WORK
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.structure import live_occurrences
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import Edit, diff
from patchwarden.syntax.tokens.lexicon import DIRECTIVE, END
from patchwarden.syntax.tokens.scopes import Scope


def sites_of(file: FixedFile) -> Iterator[Site]:
    """A function that the candidate lacks has no site; the comparison of hunks reports that."""
    fixed, ours = file.fixed, file.ours
    by_function: dict[Scope, list[Edit]] = {}
    loose: list[Edit] = []
    for edit in file.edits:
        around = _function_at(fixed, edit.b0, edit.b1)
        reached = [s for s in fixed.scopes_starting(edit.b0, edit.b1) if s.is_function]
        first = _function_at(fixed, edit.b0, edit.b0 + 1) if edit.b0 < edit.b1 else None
        for scope in [around] if around else dict.fromkeys(filter(None, (first, *reached))):
            by_function.setdefault(scope, []).append(edit)
        if not around:
            loose.append(edit)
    size = max(len(fixed.text), len(ours.text))
    if len(by_function) * size > CONTEXT_FILE_WORK:
        raise LimitExceeded(
            f"the fix changes {len(by_function):,} functions of {file.path}, and the limit for a "
            f"file of its size is {CONTEXT_FILE_WORK // size:,}; if it is generated, judge its "
            "source and generate it again"
        )
    aligner = Aligner(fixed, ours)
    for scope, edits in by_function.items():
        if twin := aligner.twin(scope) or _host(file, edits):
            theirs = Body(file.upstream, file.upstream_path, fixed, scope, range(0))
            yield Site(file, theirs, Body(file.candidate, file.path, ours, twin, range(0)), edits)
    yield from _outside_functions(file, loose)


def _outside_functions(file: FixedFile, edits: list[Edit]) -> Iterator[Site]:
    fixed, ours = file.fixed, file.ours
    if fixed.language.idioms.reach != Reach.HEADERS:
        if edits:
            theirs = Body(file.upstream, file.upstream_path, fixed, None, range(0))
            yield Site(file, theirs, Body(file.candidate, file.path, ours, None, range(0)), edits)
        return
    for edit in edits:
        yield from _in_macro(file, edit)
        for start, end in _between_functions(fixed, edit.b0, edit.b1):
            if (at := next(live_occurrences(ours, fixed.text[start:end]), None)) is not None:
                theirs = Body(file.upstream, file.upstream_path, fixed, None, range(start, end))
                body = Body(file.candidate, file.path, ours, None, range(at, at + end - start))
                yield Site(file, theirs, body, [edit])


def _in_macro(file: FixedFile, edit: Edit) -> Iterator[Site]:
    """The statements of a macro are compared as a function's are."""
    parent, fixed, ours = file.parent, file.fixed, file.ours
    opening = DIRECTIVE + fixed.lexicon["define"] + fixed.text[edit.b0 + 2 : edit.b0 + 3] + "("
    if not (fixed.text.startswith(opening, edit.b0) and parent.text.startswith(opening, edit.a0)):
        return
    if (start := next(live_occurrences(ours, opening), None)) is None:
        return
    old, new, own = _text_of(parent, edit.a0), _text_of(fixed, edit.b0), _text_of(ours, start)
    before = parent.chunk(parent.text[old.start : old.stop])
    after = fixed.chunk(fixed.text[new.start : new.stop])
    a, b = before.starts(), after.starts()
    edits = [
        Edit(old.start + a[a0], old.start + a[a1], new.start + b[b0], new.start + b[b1])
        for a0, a1, b0, b1 in diff(before.units(), after.units())
    ]
    theirs = Body(file.upstream, file.upstream_path, fixed, None, new)
    yield Site(file, theirs, Body(file.candidate, file.path, ours, None, own), edits)


def _text_of(code: Code, macro: int) -> range:
    """What follows the parameters."""
    end = code.text.find(END, macro)
    return range(code.text.find(")", macro, end) + 1 or end, end)


def _between_functions(code: Code, start: int, end: int) -> Iterator[tuple[int, int]]:
    if first := _function_at(code, start, start + 1):
        start = first.end
    for scope in code.scopes_starting(start, end):
        if scope.is_function and scope.start >= start:
            if start < scope.start:
                yield start, scope.start
            start = scope.end
    if start < end:
        yield start, end


def _function_at(code: Code, start: int, end: int) -> Scope | None:
    return next((scope for scope in code.scopes_around(start, end) if scope.is_function), None)


def _host(file: FixedFile, edits: list[Edit]) -> Scope | None:
    """The function of ours that holds the hunk, where none has upstream's name."""
    texts = sorted((file.fixed.text[edit.b0 : edit.b1] for edit in edits), key=len)
    units = sorted(file.fixed.split(texts[-1]), key=len, reverse=True)
    for text in (texts[-1], *units[:3]):
        for at in live_occurrences(file.ours, text):
            if scope := _function_at(file.ours, at + len(text) - 1, at + len(text)):
                return scope
    return None
