"""Tests may be adapted. They may not be left out, hollowed out or weakened."""

import re
from collections import Counter
from collections.abc import Iterator

from patchwarden.backport.compare.expected import Versions
from patchwarden.backport.file_review import FileReview
from patchwarden.backport.path_classes import is_build_file
from patchwarden.backport.records import Finding
from patchwarden.syntax.code import Code
from patchwarden.syntax.diff import similarity
from patchwarden.syntax.structure import is_dead
from patchwarden.verdict import Status

_ASSERTION = re.compile(
    r"(?i)\w*assert\w*|expect(_\w+)?|fail(_\w+)?|(check|verify|require)(_\w+)?|should|raises"
    r"|errorf?|fatalf?|ok|is|equal|(deep|strict|not)\w*equal|throws|abort_(if|unless)"
)
_DISABLING = re.compile(
    r"(?i)\w*skip\w*|xfail|expectedfailure|ignored?|disabled?\w*|xit|xdescribe|todo|only|_?exit"
)
_KEPT_SHARE = 0.5


def carries_change(review: FileReview) -> bool:
    """Whether the file now has upstream's change to it, or at least half of what that adds."""
    case, versions = review.case, review.versions
    if not versions or not case.candidate:
        return case.candidate == case.fixed
    if all(each.code in ("same", "already_present") for each in review.outcomes if each.upstream):
        return True
    theirs = _telling(versions.fixed, _added(versions.parent, versions.fixed))
    ours = _telling(versions.candidate, _added(versions.baseline, versions.candidate))
    return review.changes_code and len(theirs & ours) >= _KEPT_SHARE * len(theirs)


def weakening(review: FileReview) -> Iterator[Finding]:
    """Findings about a test file that the candidate is entitled to change."""
    versions, path = review.versions, review.case.path
    if not versions or not review.changes_code:
        return
    if all(each.code in ("same", "already_present") for each in review.outcomes):
        return
    if review.case.baseline and not review.case.candidate and review.case.fixed:
        yield Finding(Status.NEEDS_REVIEW, "test_removed", "a test file was deleted", path)
    elif is_build_file(path):
        if _has_own_words(versions):
            message = "a test's build file changes in ways that upstream's does not"
            yield Finding(Status.NEEDS_REVIEW, "build_file_differs", message, path)
    else:
        yield from _lost_assertions(versions, path)
        yield from _disabling(versions, path)


def _lost_assertions(versions: Versions, path: str) -> Iterator[Finding]:
    parent, fixed = versions.parent, versions.fixed
    before, after = versions.baseline, versions.candidate
    dropped_upstream = list(_assertions(parent, _added(fixed, parent)))
    for unit in _assertions(before, _added(after, before)):
        is_kept_upstream = unit in fixed.units and unit not in dropped_upstream
        if is_kept_upstream or not any(similarity(unit, each) >= 0.7 for each in dropped_upstream):
            at = before.text.find(unit)
            message = "an assertion was removed or changed that upstream keeps"
            place = before.name_at(at, at + 1), before.line_of(at)
            yield Finding(Status.NEEDS_REVIEW, "assertion_removed", message, path, *place)
            return
    theirs = list(_assertions(fixed, _added(parent, fixed)))
    ours = list(_assertions(after, _added(before, after)))
    unmatched = Counter(theirs) - Counter(ours)
    spare = list((Counter(ours) - Counter(theirs)).elements())
    if any(not _pop_adapted(fixed, unit, spare) for unit in unmatched.elements()):
        message = "an assertion that upstream adds is missing or says something else"
        yield Finding(Status.NEEDS_REVIEW, "assertion_removed", message, path)


def _pop_adapted(code: Code, unit: str, spare: list[str]) -> bool:
    """Take the assertion that checks the same values, perhaps through another helper."""
    for other in sorted(spare[:200], key=lambda each: -similarity(unit, each))[:1]:
        if similarity(unit, other) >= 0.6 and _values(code, unit) == _values(code, other):
            spare.remove(other)
            return True
    return False


def _values(code: Code, unit: str) -> list[str]:
    spellings = map(code.lexicon.spell, unit)
    operators = ("==", "!=", "<", ">", "<=", ">=", "!", "not", "||", "or", "&&", "and")
    constants = ("true", "false", "True", "False", "TRUE", "FALSE")
    return [s for s in spellings if s[0].isdigit() or s in operators or s in constants]


def _disabling(versions: Versions, path: str) -> Iterator[Finding]:
    """Skips, early exits and dead code that upstream does not add."""
    code = versions.candidate
    theirs = Counter("".join(_added(versions.parent, versions.fixed)))
    ours = Counter("".join(_added(versions.baseline, code)))
    known = set(versions.fixed.units)
    for unit in _added(versions.baseline, code):
        words = [code.lexicon.spell(token) for token in unit if ours[token] > theirs[token]]
        at = code.text.find(unit)
        if (
            any(
                _DISABLING.fullmatch(word) or word in ("return", "except", "catch")
                for word in words
            )
            or (is_dead(code, at + len(unit)) and unit not in known)
            or (unit not in known and _is_never(code, unit))
        ):
            message = "the test gains a skip, an early exit or dead code that upstream's lacks"
            place = code.name_at(at, at + 1), code.line_of(at)
            yield Finding(Status.NEEDS_REVIEW, "test_weakened", message, path, *place)
            return


def _is_never(code: Code, unit: str) -> bool:
    bare = unit.replace("(", "")
    return any(code.lexicon.tokens(f"if {no}") in bare for no in ("0", "false", "False"))


def _has_own_words(versions: Versions) -> bool:
    """Whether the candidate adds or removes a word that upstream does not."""

    def net(old: Code, new: Code) -> set[str]:
        return _telling(new, ["".join(Counter(new.text) - Counter(old.text))])

    return bool(
        net(versions.baseline, versions.candidate) - net(versions.parent, versions.fixed)
        or net(versions.candidate, versions.baseline) - net(versions.fixed, versions.parent)
    )


def _added(old: Code, new: Code) -> list[str]:
    return list((Counter(new.units) - Counter(old.units)).elements())


def _assertions(code: Code, units: list[str]) -> Iterator[str]:
    for unit in units:
        words = [code.lexicon.spell(token) for token in unit if code.lexicon.is_word(token)]
        if any(_ASSERTION.fullmatch(word) for word in words[:3]):
            yield unit


def _telling(code: Code, units: list[str]) -> set[str]:
    """Words, numbers and literals."""
    spell = code.lexicon.spell
    return {t for t in set("".join(units)) if any(map(str.isalnum, spell(t)))}
