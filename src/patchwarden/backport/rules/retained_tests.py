"""Tests may be adapted. They may not be left out, hollowed out or weakened."""

from collections import Counter
from collections.abc import Iterator, Set
from itertools import islice

from patchwarden.backport.compare.expected import Versions
from patchwarden.backport.path_classes import is_build_file, is_code
from patchwarden.backport.rules.added_tests import commands, data, programs
from patchwarden.backport.rules.disabled_tests import added_units, first_disabling, is_assertion
from patchwarden.backport.rules.file_review import FileReview
from patchwarden.findings import Finding
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import similarity
from patchwarden.syntax.tokens.lexicon import DIRECTIVE

_KEPT_SHARE = 0.5


def carries_change(review: FileReview) -> bool:
    """Whether the file now has upstream's change to it, half of its words, or all its checks."""
    case, versions = review.case, review.versions
    if not versions or not case.candidate:
        return case.candidate == case.fixed
    if not case.upstream_path and not review.changes_code:
        return False  # touched in its layout or comments alone
    if all(each.code in ("same", "already_present") for each in review.outcomes if each.upstream):
        return True
    theirs = _telling(versions.fixed, added_units(versions.parent, versions.fixed))
    ours = _telling(versions.candidate, added_units(versions.baseline, versions.candidate))
    if is_build_file(case.path) and (new := _new_words(versions.parent, versions.fixed)):
        theirs, ours = new, _new_words(versions.baseline, versions.candidate)  # lists are re-flowed
    if not review.changes_code or len(theirs & ours) >= _KEPT_SHARE * len(theirs):
        return review.changes_code
    is_program = is_code(case.path) and not versions.candidate.language.has_commands
    return is_program and programs.keeps_checks(versions)


def gains_code(review: FileReview) -> bool:
    """Whether the candidate adds more to a test than comments and layout."""
    case, versions = review.case, review.versions
    if not case.candidate or not case.candidate.is_file:
        return False
    if not versions:
        return review.changes_code
    code = versions.candidate
    units = added_units(versions.baseline, code)
    texts = ("".join(map(code.lexicon.spell, unit)).strip() for unit in units)
    return any(text and not text.startswith(("#", "//", DIRECTIVE)) for text in texts)


def weakening(review: FileReview, modules: Set[str]) -> Iterator[Finding]:
    """Findings about a test file that the candidate is entitled to change.

    `modules` are the stems of the files that the fix changes.
    """
    versions, path = review.versions, review.case.path
    if not versions or not review.changes_code:
        return
    if all(each.code in ("same", "already_present") for each in review.outcomes):
        if versions.candidate.language.has_commands:
            yield from _lost_additions(versions, path, modules)  # ours may lack `set -e`
        return
    if review.case.baseline and not review.case.candidate and review.case.fixed:
        yield Finding.of("test_removed", "a test file was deleted", path)
    elif is_build_file(path):
        if _has_own_words(versions):
            message = "a test's build file changes in ways that upstream's does not"
            yield Finding.of("build_file_differs", message, path)
    else:
        yield from _lost_assertions(versions, path)
        yield from _lost_cases(review, versions)
        if (at := first_disabling(versions)) is not None:
            code = versions.candidate
            message = "the test gains a skip, an early exit or dead code that upstream's lacks"
            place = code.name_at(at, at + 1), code.line_of(at)
            yield Finding.of("test_weakened", message, path, *place)
        else:
            yield from _lost_additions(versions, path, modules)


def _lost_additions(versions: Versions, path: str, modules: Set[str]) -> Iterator[Finding]:
    """The first thing that upstream adds to a test, and the candidate does not."""
    ours = versions.candidate
    if ours.language.has_commands:
        losses = commands.losses(versions)
    elif ours.language.is_known or is_code(path):
        losses = programs.losses(versions, modules)
    else:
        losses = data.losses(versions, path)
    for reason, message, at in islice(losses, 1):
        place = () if at is None else (ours.name_at(at, at + 1), ours.line_of(at))
        yield Finding.of(reason, message, path, *place)


def _lost_assertions(versions: Versions, path: str) -> Iterator[Finding]:
    parent, fixed = versions.parent, versions.fixed
    before, after = versions.baseline, versions.candidate
    dropped_upstream = list(_assertions(parent, added_units(fixed, parent)))
    in_fixed = set(fixed.units)
    for unit in _assertions(before, added_units(after, before)):
        is_kept_upstream = unit in in_fixed and unit not in dropped_upstream
        if is_kept_upstream or not any(similarity(unit, each) >= 0.7 for each in dropped_upstream):
            at = before.text.find(unit)
            message = "an assertion was removed or changed that upstream keeps"
            place = before.name_at(at, at + 1), before.line_of(at)
            yield Finding.of("assertion_removed", message, path, *place)
            return


def _lost_cases(review: FileReview, versions: Versions) -> Iterator[Finding]:
    """In test data any line may be a case, so none that upstream keeps may simply go."""
    before = versions.baseline
    if before.language.is_known:
        return
    kept = set(versions.fixed.units) - set(versions.candidate.units)
    for each in review.outcomes:
        if each.code == "extra_change" and (span := each.ours) and span.b0 == span.b1:
            lost = [unit for unit in before.split(before.text[span.a0 : span.a1]) if unit in kept]
            if _telling(before, lost):
                message = "a line of test data was removed that upstream keeps"
                place = review.case.path, None, before.line_of(span.a0)
                yield Finding.of("assertion_removed", message, *place)
                return


def _has_own_words(versions: Versions) -> bool:
    """Whether the candidate adds or removes a word that upstream does not."""
    parent, fixed = versions.parent, versions.fixed
    before, after = versions.baseline, versions.candidate
    return bool(
        _new_words(before, after) - _new_words(parent, fixed)
        or _new_words(after, before) - _new_words(fixed, parent)
    )


def _new_words(old: Code, new: Code) -> set[str]:
    gained, lost = ("".join(added_units(*pair)) for pair in ((old, new), (new, old)))
    return _telling(new, ["".join(Counter(gained) - Counter(lost))])


def _assertions(code: Code, units: list[str]) -> Iterator[str]:
    return (unit for unit in units if is_assertion(code, unit))


def _telling(code: Code, units: list[str]) -> set[str]:
    """Words, numbers and literals."""
    spell = code.lexicon.spell
    return {t for t in set("".join(units)) if any(map(str.isalnum, spell(t)))}
