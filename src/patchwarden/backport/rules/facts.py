"""What the ladder's rules read: facts worked out once from the frozen records."""

from dataclasses import dataclass
from functools import cached_property, partial

from msgspec.structs import replace

from patchwarden import reasons
from patchwarden.backport.gather.blobs import surveyed_language, texts_of
from patchwarden.backport.manifest import Capture, FileCase, Manifest
from patchwarden.backport.path_classes import is_build_file, is_code, is_prose
from patchwarden.backport.records import (
    UNSHIPPED,
    BuildStatus,
    Circumstances,
    ContextDifference,
    Hunk,
    HunkKind,
    PathClass,
    ReproducerResult,
)
from patchwarden.backport.rules import (
    builds,
    documents,
    inline_tests,
    lifting,
    moved_tests,
    retained_tests,
    reworked,
    split_files,
)
from patchwarden.backport.rules.file_review import FileReview, hunks_of, review_file
from patchwarden.backport.rules.required_tests import Outcome, required_test
from patchwarden.build_evidence import BuildEvidence, TestResults
from patchwarden.findings import Finding
from patchwarden.syntax.reader import Reader
from patchwarden.verdict import Status


@dataclass(frozen=True)
class Facts:
    reader: Reader
    manifest: Manifest
    capture: Capture
    build: BuildEvidence | None
    no_build: bool
    reproducer: ReproducerResult | None
    circumstances: Circumstances

    @cached_property
    def reviews(self) -> list[FileReview]:
        lacking = {each.name for each in self.manifest.lacking_names}
        lacking.update(self.capture.lacking_forms)
        review = partial(review_file, self.reader, sources=self.capture.sources, lacking=lacking)
        cases = list(map(self._by_content, self.capture.files))
        reviews = [review(case, strictly=False) for case in cases]
        if any(each.is_document for each in reviews) and not _with_code(reviews):
            reviews = [review(case, strictly=True) for case in cases]
        if not self.manifest.equivalent_tests and _with_code(reviews):
            reviews = moved_tests.paired(reviews, partial(review, strictly=False))
        return reworked.reconsidered(split_files.reconciled(reviews))

    def _by_content(self, case: FileCase) -> FileCase:
        """A template or an access rule is no document, whatever its folder is called."""
        is_named = {case.path, case.upstream_path} & self.manifest.explicit_classes.keys()
        if case.path_class != PathClass.DOCS or is_named:
            return case
        is_other = documents.only_looks_like_prose(case, self.capture.sources)
        return replace(case, path_class=PathClass.UNCERTAIN) if is_other else case

    @cached_property
    def _code_files(self) -> list[FileReview]:
        return _with_code(self.reviews)

    @cached_property
    def is_codeless(self) -> bool:
        """Upstream changes only tests and documents, so no code in those may differ."""
        return not self._code_files

    @cached_property
    def ships_no_change(self) -> bool:
        """As `is_codeless`, or all else that upstream changes is a test among runtime code."""
        return all(inline_tests.are_all_that_changes(each.versions) for each in self._code_files)

    @cached_property
    def needs_context(self) -> bool:
        """Upstream changes runtime code, or a script in a language that is read."""
        sources = self.capture.sources
        return bool(self.fix_files) or any(
            surveyed_language(each.case.path, texts_of(sources, each.case.fixed) or []).is_known
            for each in self._code_files
        )

    @cached_property
    def fix_files(self) -> list[FileReview]:
        """Runtime files whose code upstream changes."""
        return [
            review
            for review in self.reviews
            if review.case.path_class == PathClass.RUNTIME and review.upstream_changes_code
        ]

    @cached_property
    def leaves_code_alone(self) -> bool:
        return not any(review.changes_code for review in self.fix_files)

    @cached_property
    def has_fix_already(self) -> bool:
        """The baseline has the metadata's symbols, or every one of upstream's hunks in place."""
        if not self.leaves_code_alone:
            return False
        if self.manifest.preexisting_fix_proven:
            return not set(self.manifest.preexisting_fix_evidence) & {*self.capture.absent_symbols}
        is_seen = any(review.case.baseline for review in self.fix_files)  # absence proves nothing
        return is_seen and all(map(_is_in_baseline, self.fix_files))

    @cached_property
    def holds_the_reference(self) -> bool:
        """Upstream's change is there with no work of the candidate's, and no symbol proves it."""
        if self.is_codeless or self.manifest.preexisting_fix_proven:
            return False
        is_idle = not any(each.changes_code for each in self._code_files) and self.is_same_change
        return is_idle or self.has_fix_already

    @cached_property
    def is_inherited(self) -> bool:
        """The baseline had the fix once. Its hunks are gone, but the flawed code is not back."""
        if not (self.manifest.fix_in_history and self.leaves_code_alone) or self.has_fix_already:
            return False
        return not all(map(_is_as_before_the_fix, self.fix_files))

    @cached_property
    def hunks(self) -> list[Hunk]:
        """Every hunk with its final status."""
        return [self._inherited(hunk) or self._lifted(hunk) for hunk in self._hunks_by_source]

    @cached_property
    def _hunks_by_source(self) -> list[Hunk]:
        return [
            hunk
            for review in self.reviews
            for hunk in hunks_of(review, is_excused=self._is_excused(review))
        ]

    @cached_property
    def missing_tests(self) -> list[str]:
        by_path = {review.case.upstream_path: review for review in self.reviews}
        by_path = {review.case.path: review for review in self.reviews} | by_path
        if self.stand_ins:
            return []
        return [
            path
            for path in self.manifest.required_tests
            if (path in self.capture.absent_tests and path not in self._moved_tests)
            or (path in by_path and not retained_tests.carries_change(by_path[path]))
        ]

    @cached_property
    def _moved_tests(self) -> dict[str, str]:
        """From upstream's path to the other file that the candidate put the test in."""
        cases = (review.case for review in self.reviews)
        ours = {case.upstream_path: case.path for case in cases if case.upstream_path}
        return {path: to for path, to in ours.items() if to != self.manifest.our_path(path)}

    @cached_property
    def stand_ins(self) -> list[str]:
        """The equivalent tests to which the candidate really adds."""
        return [
            review.case.path
            for review in self.reviews
            if review.case.path in self.manifest.equivalent_tests
            and retained_tests.gains_code(review)
        ]

    @cached_property
    def _required_tests(self) -> dict[str, bool]:
        """By our paths, each with whether it must run: a stand-in may take its place."""
        used = {review.case.upstream_path for review in self.reviews if review.case.used_by}
        return {
            self._moved_tests.get(path) or self.manifest.our_path(path): not self.stand_ins
            or self.manifest.our_path(path) in self.capture.file_statuses
            for path in self.manifest.required_tests
            if path not in used
        } | dict.fromkeys(self.stand_ins, True)

    @cached_property
    def tests_to_run(self) -> list[str]:
        return [path for path, must_run in self._required_tests.items() if must_run]

    @cached_property
    def build_status(self) -> BuildStatus:
        if self.no_build:
            return "not_run"
        outcomes = list(self._outcomes.values())  # a replaced test need not run, but may not fail
        return builds.status_of(self.build, self.capture.candidate_tree, outcomes)

    @cached_property
    def test_outcomes(self) -> list[Outcome]:
        """What the build evidence shows about each test that had to run."""
        return [self._outcomes[path] for path in self.tests_to_run]

    @cached_property
    def _outcomes(self) -> dict[str, Outcome]:
        results = (self.build and self.build.tests) or TestResults()
        files = {review.case.path: review.case for review in self.reviews}

        def outcome(path: str) -> Outcome:
            case = files.get(path)
            entries = (case.parent, case.fixed, case.baseline, case.candidate) if case else ()
            texts = texts_of(self.capture.sources, *entries) or [b""] * 4
            return Outcome(required_test(self.reader, path, texts), results)

        return {path: outcome(path) for path in self._required_tests}

    @cached_property
    def is_same_change(self) -> bool:
        """All code is upstream's, in upstream's places."""
        return all(
            hunk.kind == HunkKind.SAME for hunk in self.hunks if hunk.path_class not in UNSHIPPED
        )

    @cached_property
    def is_exact(self) -> bool:
        return (
            self.manifest.diff.exact_fingerprint == self.capture.diff.exact_fingerprint
            and self.is_same_change
            and all(h.kind == HunkKind.SAME for h in self.hunks if h.path_class == PathClass.TEST)
        )

    @cached_property
    def is_reproduced(self) -> bool:
        result = self.reproducer
        return bool(
            result
            and result.passed
            and not result.failed
            and (result.name, result.tree)
            == (self.manifest.reproducer, self.capture.candidate_tree)
        )

    @cached_property
    def lifted_context(self) -> list[ContextDifference]:
        """The differences whose code ran in a passing comparison of behaviour."""
        comparison = self.reproducer.comparison if self.reproducer and self.is_reproduced else None
        lifted = comparison.context_lifted if comparison else ()
        return [each for at, each in enumerate(self.capture.context or ()) if at in lifted]

    @cached_property
    def obstacles_to_lifting(self) -> list[Finding]:
        if not self.reproducer or not self.is_reproduced:
            return []
        return list(lifting.obstacles(self.reproducer, self.reviews, self._hunks_by_source))

    def may_change(self, review: FileReview) -> bool:
        """A test that upstream touches, or that the metadata names."""
        case = review.case
        is_named = bool(case.upstream_path) or case.path in self.manifest.equivalent_tests
        return case.path_class == PathClass.TEST and is_named

    def is_named_document(self, review: FileReview) -> bool:
        """The metadata calls it documentation, and its name does not say code."""
        case, named = review.case, self.manifest.explicit_classes
        is_named = case.path in named or case.upstream_path in named
        is_program = is_code(case.path) or is_build_file(case.path)
        return case.path_class == PathClass.DOCS and is_named and not is_program

    def _inherited(self, hunk: Hunk) -> Hunk | None:
        """What later upstream work did to the fix is no near miss of the candidate's."""
        if not self.is_inherited or hunk.status != Status.DIVERGENT:
            return None
        code, message = "hunk_rewritten", "the baseline had this hunk, and has changed since"
        return replace(hunk, status=reasons.status_of(code), code=code, message=message)

    def _lifted(self, hunk: Hunk) -> Hunk:
        """The one place where a passing reproducer answers for an adaptation."""
        is_lifted = self.is_reproduced and not self.obstacles_to_lifting
        is_lifted = is_lifted and lifting.is_adaptation(hunk)
        return replace(hunk, status=Status.VERIFIED) if is_lifted else hunk

    def _is_excused(self, review: FileReview) -> bool:
        case = review.case
        if case.upstream_path and not review.changes_code and self.has_fix_already:
            return self.manifest.preexisting_fix_proven or _is_shown_by_hunks(case)
        if self.is_named_document(review) and not self.is_codeless:
            return True
        if not self.is_codeless or not case.upstream_path:
            return self.may_change(review)
        if not review.changes_code:
            return not case.baseline and bool(case.parent)  # the baseline has no such file
        return not is_code(case.path) and (self.may_change(review) or is_prose(case.path))


def _with_code(reviews: list[FileReview]) -> list[FileReview]:
    """The shipped files whose code upstream changes."""
    return [
        review
        for review in reviews
        if review.case.path_class not in UNSHIPPED and review.upstream_changes_code
    ]


def _is_shown_by_hunks(case: FileCase) -> bool:
    """Runtime hunks in the baseline say nothing of the fix's settings, build files or modes."""
    changes_mode = case.parent and case.fixed and case.parent.mode != case.fixed.mode
    return not changes_mode and case.path_class not in (PathClass.BUILD, PathClass.UNCERTAIN)


def _is_as_before_the_fix(review: FileReview) -> bool:
    if not review.versions:
        return review.case.baseline == review.case.parent
    return review.versions.baseline.text == review.versions.parent.text


def _is_in_baseline(review: FileReview) -> bool:
    case, outcomes = review.case, review.outcomes
    if not review.versions or not case.is_whole:
        return case.is_whole and case.baseline == case.fixed
    exists_alike = bool(case.baseline) == bool(case.fixed)
    return exists_alike and all(each.code == "already_present" for each in outcomes)
