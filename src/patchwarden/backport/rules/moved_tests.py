"""Pairs a test that the candidate seems to leave out with the other file that it put it in."""

import re
from collections.abc import Callable
from itertools import islice
from posixpath import basename, dirname, splitext

from msgspec.structs import replace

from patchwarden.backport.manifest import FileCase
from patchwarden.backport.path_classes import in_test_folder, is_code
from patchwarden.backport.records import PathClass
from patchwarden.backport.rules.file_review import FileReview
from patchwarden.backport.rules.retained_tests import carries_change
from patchwarden.syntax.languages import language_of

_TEST_WORD = re.compile(r"(?i)^tests?[-_]?|[-_.]?(?:tests?|spec)$")
_MOST_PAIRS = 64
"""Past so many, the rest stay as they are: a test left out, and a change of the candidate's own."""


def paired(reviews: list[FileReview], review: Callable[[FileCase], FileReview]) -> list[FileReview]:
    """The reviews, with one for each moved test in place of the two that it would have."""
    tests = [each.case for each in reviews if each.case.path_class == PathClass.TEST]
    left_out = [
        case
        for case in tests
        if case.upstream_path and case.fixed and case.candidate in (None, case.baseline)
    ]
    hosts = [case for case in tests if not case.upstream_path and case.candidate]
    pairs = ((case, host) for case in left_out for host in hosts if _would_run(case, host))
    moved: dict[str, FileReview | None] = {}
    for case, host in islice(pairs, _MOST_PAIRS):
        is_renamed = bool(case.baseline) and not case.candidate
        if case.path in moved or host.path in moved or (is_renamed and host.baseline):
            continue
        before = case.baseline if is_renamed else host.baseline
        joint = review(replace(case, path=host.path, baseline=before, candidate=host.candidate))
        if joint.changes_code and carries_change(joint):
            moved |= {case.path: joint, host.path: None}
    return list(filter(None, (moved.get(each.case.path, each) for each in reviews)))


def _would_run(case: FileCase, host: FileCase) -> bool:
    """As far as names show, whatever runs upstream's file would run this one."""
    language, theirs, ours = language_of(case.path), case.path, host.path
    is_alike = language.is_known or splitext(theirs)[1] == splitext(ours)[1]
    if not is_code(theirs) or not is_alike or language_of(ours) != language:
        return False
    if in_test_folder(theirs) and not in_test_folder(ours) and not host.baseline:
        return False
    if case.parent and host.baseline and not case.baseline and _has_older_name(theirs, ours):
        return True
    found = language.disabling.found_files
    if found and found.search(theirs):
        return bool(found.search(ours)) and (bool(host.baseline) or _top(theirs) == _top(ours))
    is_listed = not found and bool(case.parent)  # a new file would have to join some list
    return dirname(theirs) == dirname(ours) and (bool(host.baseline) or not is_listed)


def _has_older_name(theirs: str, ours: str) -> bool:
    """`tests/Wash.php` for `tests/WashTest.php`."""
    stem = splitext(basename(ours))[0]
    return dirname(theirs) == dirname(ours) and stem == _TEST_WORD.sub(
        "", splitext(basename(theirs))[0]
    )


def _top(path: str) -> str:
    return dirname(path).partition("/")[0]
