"""One file's findings: its hunks, judged by the file's class."""

from collections.abc import Iterator, Set
from dataclasses import dataclass

from patchwarden import progress, reasons
from patchwarden.backport.compare.expected import Versions
from patchwarden.backport.compare.long_units import require_alignable
from patchwarden.backport.compare.outcomes import CODES, HunkOutcome, compare
from patchwarden.backport.gather.blobs import language_for, texts_of
from patchwarden.backport.manifest import FileCase, Sources
from patchwarden.backport.path_classes import is_ci_setting, is_housekeeping, is_prose
from patchwarden.backport.records import Hunk, HunkKind, Lines, PathClass
from patchwarden.backport.rules import ci_settings, inline_tests
from patchwarden.source.objects import EXECUTABLE, FILE, Entry
from patchwarden.syntax.reader import Reader
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import Edit
from patchwarden.verdict import Status

_OUTSIDE_RUNTIME = {
    PathClass.BUILD: "build_file_differs",
    PathClass.DOCS: "docs_file_differs",
    PathClass.TEST: "test_file_differs",
    PathClass.UNCERTAIN: "uncertain_file_differs",
}
"""Only runtime code has near misses and adaptations."""


@dataclass(frozen=True)
class FileReview:
    case: FileCase
    versions: Versions | None
    """None where ids settle it: a version is not text, or a test is upstream's to the byte."""
    outcomes: tuple[HunkOutcome, ...] = ()
    lost_syntax: bool = False
    """Only the candidate's version cannot be read as its language."""
    is_document: bool = False
    """Its content is not compared."""
    is_upstreams_change: bool = False
    """Every hunk has a place, and the candidate's tokens are the expected ones."""
    script_lines: tuple[set[int], ...] = ()
    """Of a CI file, before and after upstream's change: the lines that may not be left out."""

    @property
    def changes_code(self) -> bool:
        if not self.versions or bool(self.case.baseline) != bool(self.case.candidate):
            return self.case.baseline != self.case.candidate
        return self.versions.baseline.text != self.versions.candidate.text

    @property
    def upstream_changes_code(self) -> bool:
        if not self.versions or bool(self.case.parent) != bool(self.case.fixed):
            return self.case.parent != self.case.fixed
        return self.versions.parent.text != self.versions.fixed.text


def review_file(
    reader: Reader, case: FileCase, sources: Sources, lacking: Set[str], *, strictly: bool
) -> FileReview:
    """With `strictly`, a document that upstream changes is compared as code would be."""
    texts = texts_of(sources, case.parent, case.fixed, case.baseline, case.candidate)
    if _is_document(case, texts) and not (strictly and case.upstream_path):
        return FileReview(case, None, is_document=True)
    is_copy = (case.baseline, case.candidate) == (case.parent, case.fixed) and case.is_whole
    if texts is None or (is_copy and case.path_class == PathClass.TEST):
        return FileReview(case, None)
    progress.report(f"comparing {case.path}")
    language = language_for(case.path, texts)
    versions = Versions(*reader.read_edited(texts, language))
    if (renamed := inline_tests.named_as_upstream(versions, texts[3])) != texts[3]:
        versions = Versions(*reader.read_edited([*texts[:3], renamed], language))
    require_alignable(versions, case.path)
    lost_syntax = versions.candidate.exact and all(
        reader.is_readable(text, language) for text in texts[:3]
    )
    outcomes, is_met = compare(versions, lacking)
    is_ci = case.path_class == PathClass.DOCS and is_ci_setting(case.path)
    scripts = tuple(ci_settings.script_lines(case.path, text) for text in texts[:2] if is_ci)
    return FileReview(
        case, versions, outcomes, lost_syntax, is_upstreams_change=is_met, script_lines=scripts
    )


def _is_document(case: FileCase, texts: list[bytes] | None) -> bool:
    """Prose, housekeeping, or what else is classed so and the candidate leaves alone."""
    if case.path_class != PathClass.DOCS:
        return False
    if case.baseline == case.candidate:
        return not (texts and ci_settings.changes_script(case.path, texts))
    if case.candidate and not case.candidate.is_file:
        return False
    if texts and case.upstream_path and is_housekeeping(case.path):
        return _new_lines(*texts[2:]) <= _new_lines(*texts[:2])
    return is_prose(case.path)


def _new_lines(old: bytes, new: bytes) -> set[bytes]:
    return set(new.splitlines()) - set(old.splitlines()) - {b""}


def hunks_of(review: FileReview, *, is_excused: bool) -> Iterator[Hunk]:
    """With `is_excused`, another rule answers for the file's content, as for an adapted test."""
    case = review.case
    for outcome in review.outcomes:
        assert review.versions
        kind, message = CODES[outcome.code]
        code = outcome.code
        is_accepted = (is_excused or _may_be_left_out(review, outcome)) and kind != HunkKind.SAME
        if not is_accepted and kind not in (HunkKind.SAME, HunkKind.EXTRA):
            code = _OUTSIDE_RUNTIME.get(case.path_class, code)
        if kind != HunkKind.SAME and case.used_by:
            message += f"; {case.used_by} uses this file, so it is no test or document"
        elif kind == HunkKind.MISSING and not is_accepted and is_ci_setting(case.path):
            message = "upstream changes a script, a step that runs one, or a job's rights here"
        status = Status.EQUIVALENT if is_accepted else reasons.status_of(code)
        yield _hunk(review.versions, case, outcome, kind, status, code, message)
    if found := _whole_file(review) or (None if is_excused else _unexplained(review)):
        kind, code, message = found
        is_left_out = kind == HunkKind.MISSING and is_excused
        yield Hunk(
            kind=kind,
            status=Status.EQUIVALENT if is_left_out else reasons.status_of(code),
            code=code,
            message=message,
            path_class=case.path_class,
            path=case.path,
            upstream_path=case.upstream_path,
        )


def _may_be_left_out(review: FileReview, outcome: HunkOutcome) -> bool:
    """A hunk of CI settings that changes no script."""
    span, versions = outcome.upstream, review.versions
    is_left_out = outcome.code in ("hunk_missing", "hunk_not_carried")
    if not (is_left_out and span and versions and review.script_lines):
        return False
    ours = outcome.ours
    if (
        ours
        and versions.baseline.text[ours.a0 : ours.a1] != versions.candidate.text[ours.b0 : ours.b1]
    ):
        return False
    sides = (versions.parent, span.a0, span.a1), (versions.fixed, span.b0, span.b1)
    return not any(
        lines.intersection(code.lines_of(start, end))
        for lines, (code, start, end) in zip(review.script_lines, sides, strict=True)
        if start < end
    )


def _unexplained(review: FileReview) -> tuple[HunkKind, str, str] | None:
    """The naming of near misses is not trusted: a file that it clears must meet the invariant."""
    is_cleared = all(CODES[each.code][0] == HunkKind.SAME for each in review.outcomes)
    if review.versions and is_cleared and not review.is_upstreams_change:
        return HunkKind.EXTRA, "difference_unexplained", "the result is not upstream's change"
    return None


def _whole_file(review: FileReview) -> tuple[HunkKind, str, str] | None:
    """What tokens do not show: modes, links, binaries, and whether the file is there at all."""
    case = review.case
    parent, fixed, before, after = case.parent, case.fixed, case.baseline, case.candidate
    is_untouched = before == after
    if after and after.mode not in _allowed_modes(case) and not is_untouched:
        return HunkKind.EXTRA, "file_mode_changed", f"mode {after.mode} is not upstream's or ours"
    if review.is_document:
        if case.upstream_path and after == fixed:
            return HunkKind.SAME, "same", "the same document"
        kind = HunkKind.MISSING if is_untouched else HunkKind.ADAPTED
        return kind if case.upstream_path else HunkKind.EXTRA, "document_differs", "a document"
    if not case.is_whole:
        kind = HunkKind.MISSING if is_untouched else HunkKind.ADAPTED
        return kind, "series_not_summed", "upstream changed these lines between the fix's commits"
    if review.lost_syntax:
        return HunkKind.EXTRA, "syntax_unreadable", "the result cannot be read as its language"
    if not review.versions:
        if case.upstream_path and after == fixed and before in (parent, fixed):
            return HunkKind.SAME, "same", "the same file"
        kind = HunkKind.MISSING if is_untouched else HunkKind.EXTRA
        return kind, "opaque_file_differs", "a binary, link or submodule differs from upstream's"
    should_exist = bool(before) if bool(parent) == bool(fixed) else bool(fixed)
    if bool(after) != should_exist and not any(each.code != "same" for each in review.outcomes):
        kind = HunkKind.MISSING if is_untouched else HunkKind.EXTRA
        return kind, "file_status_differs", "the file is added or removed, unlike upstream's"
    if parent and fixed and after and parent.mode != fixed.mode != after.mode:
        return HunkKind.MISSING, "file_mode_changed", "upstream's change of mode was left out"
    return None


def _allowed_modes(case: FileCase) -> set[str]:
    parent, fixed, before = case.parent, case.fixed, case.baseline
    modes = {before.mode} if before else set()
    if fixed and (not parent or not before or parent.mode != fixed.mode):
        modes.add(fixed.mode)
    is_new_test = case.path_class == PathClass.TEST and fixed and fixed.mode == EXECUTABLE
    return modes | {FILE} if not before and (not fixed or is_new_test) else modes


def _hunk(
    versions: Versions,
    case: FileCase,
    outcome: HunkOutcome,
    kind: HunkKind,
    status: Status,
    code: str,
    message: str,
) -> Hunk:
    theirs, ours = outcome.upstream, outcome.ours
    upstream = theirs and _lines(versions.parent, versions.fixed, theirs, case.parent, case.fixed)
    backport = ours and _lines(
        versions.baseline, versions.candidate, ours, case.baseline, case.candidate
    )
    function = (
        _function(versions.baseline, versions.candidate, ours)
        if ours
        else theirs and _function(versions.parent, versions.fixed, theirs)
    )
    return Hunk(
        kind=kind,
        status=status,
        code=code,
        message=message,
        path_class=case.path_class,
        path=case.path,
        function=function or None,
        line=backport.new_start if backport else None,
        upstream_path=case.upstream_path,
        upstream=upstream or None,
        backport=backport or None,
    )


def _function(old: Code, new: Code, span: Edit) -> str | None:
    if not old.language.is_known:
        return None  # its scopes are a guess, good enough only to refuse a place
    return (
        old.name_at(span.a0, span.a1)
        or new.name_at(span.b0, span.b1)
        or new.name_at(span.b0, min(span.b0 + 1, span.b1))
    )


def _lines(old: Code, new: Code, span: Edit, before: Entry | None, after: Entry | None) -> Lines:
    return Lines(
        before.id if before else None,
        *_line_range(old, span.a0, span.a1),
        after.id if after else None,
        *_line_range(new, span.b0, span.b1),
    )


def _line_range(code: Code, start: int, end: int) -> tuple[int, int]:
    if start < end:
        return code.line_of(start), code.line_of(end - 1) - code.line_of(start) + 1
    if not start:
        return 1, 0
    previous = code.line_of(start - 1)
    is_within_line = start < len(code.text) and code.line_of(start) == previous
    return (previous, 1) if is_within_line else (previous + 1, 0)
