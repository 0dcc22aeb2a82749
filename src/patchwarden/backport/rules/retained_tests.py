"""Tests may be adapted. They may not be left out, hollowed out or weakened."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from patchwarden.backport.compare.expected import Versions
from patchwarden.backport.path_classes import is_build_file
from patchwarden.backport.rules.disabled_tests import added_units, first_disabling, is_assertion
from patchwarden.backport.rules.file_review import FileReview
from patchwarden.findings import Finding
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import similarity
from patchwarden.syntax.tokens.lexicon import DIRECTIVE

_SENSE = re.compile(r"(?i)(?:assert|expect|check|require)_?(?:not|false|ne$)|not\w*equal")
_EQUALITY = re.compile(r"(?i)equals?$|_(str)?eq$|^to(Be|Equal)$")
_COMPARISONS = ("==", "!=", "===", "!==", "<", ">", "<=", ">=")
_LOGIC = (
    "!",
    "not",
    "||",
    "or",
    "&&",
    "and",
    "-",
    "true",
    "false",
    "True",
    "False",
    "TRUE",
    "FALSE",
)
_KEPT_SHARE = 0.5


def carries_change(review: FileReview) -> bool:
    """Whether the file now has upstream's change to it, or at least half of what that adds."""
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
    return review.changes_code and len(theirs & ours) >= _KEPT_SHARE * len(theirs)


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


def weakening(review: FileReview) -> Iterator[Finding]:
    """Findings about a test file that the candidate is entitled to change."""
    versions, path = review.versions, review.case.path
    if not versions or not review.changes_code:
        return
    if all(each.code in ("same", "already_present") for each in review.outcomes):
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
    theirs = list(_assertions(fixed, added_units(parent, fixed)))
    ours = list(_assertions(after, added_units(before, after)))
    unmatched = Counter(theirs) - Counter(ours)
    spare = list((Counter(ours) - Counter(theirs)).elements())
    if any(not _pop_adapted(fixed, unit, spare) for unit in unmatched.elements()):
        message = "an assertion that upstream adds is missing or says something else"
        yield Finding.of("assertion_removed", message, path)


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


def _pop_adapted(code: Code, unit: str, spare: list[str]) -> bool:
    """Take the assertion that checks the same values, perhaps through another helper."""
    for other in sorted(spare[:200], key=lambda each: -similarity(unit, each))[:1]:
        if similarity(unit, other) >= 0.6 and _values(code, unit) == _values(code, other):
            spare.remove(other)
            return True
    return False


def _values(code: Code, unit: str) -> list[str]:
    """What an assertion claims: its numbers, operators and sense, and the text that it expects."""
    spellings = [code.lexicon.spell(token) for token in unit]
    values, depth, comparing = [], 0, None
    for previous, each in pairwise(["", *spellings]):
        depth += (each == "(") - (each == ")")
        if each == "(" and _EQUALITY.search(previous):
            comparing = depth
        is_text = len(each) > 1 and each[-1] in "\"'"
        if is_text and (previous in _COMPARISONS or depth == comparing):
            values.append(each[1:-1])
        elif each[0].isdigit() or each in _COMPARISONS or each in _LOGIC:
            values.append(each[:2] if each in _COMPARISONS else each)
        elif _SENSE.match(each):
            values.append("!")
    return ["!" if each == "not" else each for each in values]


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
