"""Upstream's added tests keep their inputs, expected values, annotations, subject and result.

Names, titles, messages, places and the framework may differ. Only running shows that a test tests.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from dataclasses import replace
from itertools import chain, filterfalse, pairwise

from patchwarden.backport.compare.expected import Versions
from patchwarden.backport.rules.added_tests.checks import RAISES
from patchwarden.backport.rules.added_tests.loss import Loss, shown
from patchwarden.backport.rules.added_tests.pairing import MOST_PAIRS, minus, nearest, net, without
from patchwarden.backport.rules.added_tests.statements import (
    MARKS,
    OWN,
    Statement,
    changed_units,
    is_import,
    own_names,
    words_of,
)
from patchwarden.backport.rules.added_tests.variables import (
    most_in_a_function,
    never_read,
    writes_in,
)
from patchwarden.limits.backport import REWORDED_STATEMENTS
from patchwarden.syntax.tokens.code import Code

_IDLE_ANNOTATION = re.compile(
    r"(?i)Override|DisplayName|SuppressWarnings|allow|derive|staticmethod|classmethod|Tag|Timeout"
    r"|\w*skip\w*|xfail|ignore|disabled\w*|should_panic|Nullable|NonNull|inline"
)
_SAME_ANNOTATION = {
    "BeforeEach": "Before",
    "AfterEach": "After",
    "BeforeAll": "BeforeClass",
    "AfterAll": "AfterClass",
    "ParameterizedTest": "Test",
    "test": "Test",
}
_LOOPED_ANNOTATION = re.compile(r"parametrize|\w+Source")
_ANNOTATION = re.compile(r"(?:@|# (?:! )?\[) (?:\w+ (?:\.|::) )*(\w+)|@(test) (?=.*function )")
"""The second form is of PHP's docblocks."""
_TALLIES = (["+="], ["|="], ["&="], ["&&="], ["||="])
_PROMISED = frozenset(("resolves", "rejects", "eventually"))
_HIDDEN_TEST = re.compile(r"@ Test (?:@ \w+ )*private ")


def losses(versions: Versions, modules: Set[str]) -> Iterator[Loss]:
    """What the candidate's test lacks of upstream's. `modules` are the fixed files, by stem."""
    change = _Change(versions)
    if change.is_too_large:
        message = f"over {REWORDED_STATEMENTS:,} statements of the test differ from upstream's"
        yield Loss("test_altered", message, None)
        return
    yield from change.lost_checks()
    yield from change.lost_inputs()
    yield from change.altered_inputs()
    yield from change.lost_calls()
    yield from change.lost_results()
    yield from change.lost_annotations()
    yield from _lost_imports(versions, modules)


def keeps_checks(versions: Versions) -> bool:
    """Whether upstream adds checks, and the candidate makes them all in whatever words."""
    change = _Change(versions)
    has_checks = any(each.claim for each in change.theirs)
    return has_checks and not change.is_too_large and not any(change.lost_checks())


class _Change:
    """`theirs` and `ours` are what each side adds; `lost` and `spare` are without what both do."""

    def __init__(self, versions: Versions) -> None:
        self.versions = versions
        parent, fixed = versions.parent, versions.fixed
        baseline, candidate = versions.baseline, versions.candidate
        self.their_names, self.our_names = own_names(parent, fixed), own_names(baseline, candidate)
        self.theirs, self.their_old = net(parent, fixed, self.their_names)
        self.ours, self.our_old = net(baseline, candidate, self.our_names)
        self.lost, self.spare = without(self.theirs, self.ours), without(self.ours, self.theirs)
        self.is_too_large = max(len(self.lost), len(self.spare)) > REWORDED_STATEMENTS
        if not self.is_too_large:
            absent = filterfalse(self._is_in_baseline, self.lost)
            self.lost = list(filter(None, map(self._beyond_drift, absent)))

    def _is_in_baseline(self, statement: Statement) -> bool:
        """The old branch has this very statement already, and upstream's parent has none."""
        fixed, versions = self.versions.fixed, self.versions
        unit = fixed.split(fixed.text[statement.position : statement.position + 2000])[0]
        is_kept = unit in versions.baseline.text and unit in versions.candidate.text
        return is_kept and unit not in versions.parent.text

    def _beyond_drift(self, statement: Statement) -> Statement | None:
        """Where upstream edits a statement that ours never had, only the edit is asked for."""
        old = nearest(statement, self.their_old)
        fixed, parent = self.versions.fixed, self.versions.parent
        if (
            not old
            or fixed.split(parent.text[old.position :][:2000])[0] in self.versions.baseline.text
        ):
            return statement
        gained = minus(statement.inputs, old.inputs)
        counterpart = nearest(statement, self.spare)
        if not counterpart and not statement.claim and minus(old.words, statement.words):
            return None
        if counterpart and (ours := nearest(counterpart, self.our_old)):
            self.spare[self.spare.index(counterpart)] = replace(
                counterpart,
                inputs=minus(counterpart.inputs, ours.inputs),
                expected=minus(counterpart.expected, ours.expected),
                calls=minus(counterpart.calls, ours.calls),
            )
            expected = minus(statement.expected, old.expected)
            calls = minus(statement.calls, old.calls)
            members = statement.members - old.members
            return replace(
                statement, inputs=gained, expected=expected, calls=calls, members=members
            )
        return statement

    def lost_checks(self) -> Iterator[Loss]:
        spare = [each for each in self.spare if each.claim]
        for each in (each for each in self.lost if each.claim):
            fits = (other for other in spare if _claims_alike(each, other))
            if (other := next(fits, None)) is None:
                message = f"upstream's check {shown(each.words)} is missing or says something else"
                yield Loss("assertion_removed", message, self._place(each))
            else:
                spare.remove(other)
        for each in spare:
            is_wrapper = each.words[0] in ("@", "#") or "AssertionError" in each.errors
            if each.claim and RAISES in each.claim.relations and is_wrapper:
                message = f"{shown(each.words)} expects a failure that upstream's test does not"
                yield Loss("test_weakened", message, each.position)
        ours = {name for each in self.ours for name in each.errors}
        known = ours | {name for each in self.their_old for name in each.errors}
        for each in self.theirs:
            is_expected = each.claim or each.words[-1] != "{"  # not a `throws` clause
            for name in sorted(each.errors - known) if is_expected else ():
                message = f"upstream's test expects {name}, and this one does not"
                yield Loss("assertion_removed", message, self._place(each))

    def lost_inputs(self) -> Iterator[Loss]:
        """Each statement's inputs must be there in their order, in one statement or in several."""
        ours = "".join(f"\n{value}\0" for each in self.spare for value in each.inputs)
        for each in sorted(self.lost, key=lambda each: -len(each.inputs)):
            if not set(each.inputs) - set(MARKS) and not each.calls:
                continue
            run = "".join(f"\n{value}\0" for value in each.inputs)
            if run not in ours:
                message = f"the input of upstream's {shown(each.words)} is missing or differs"
                yield Loss("test_altered", message, self._place(each))
            ours = ours.replace(run, "\n" if run else "", 1)

    def altered_inputs(self) -> Iterator[Loss]:
        """Upstream's input is there, but something is done to it, or nothing reads it."""
        own = Counter(_parts(self.spare)) - Counter(_parts(self.lost))
        for each in self.lost[:MOST_PAIRS]:
            other = nearest(each, self.spare)
            gained = other and (own.keys() - {OWN}).intersection(
                minus(_parts([other]), _parts([each]))
            )
            is_forced = any(self._is_forced(name, each) for name in each.calls)
            is_forced = is_forced and not (other and minus(other.inputs, each.inputs))
            if other and gained and (each.inputs or each.calls or each.claim) and not is_forced:
                message = f"{shown(other.words)} has more than upstream's {shown(each.words)}"
                yield Loss("test_altered", message, other.position)
        theirs, ours = writes_in(self.theirs), writes_in(self.ours)
        for name, statements in ours.items():
            is_input = any(each.inputs for each in theirs.get(name, ()))
            most = most_in_a_function(self.versions.fixed, theirs.get(name, []))
            is_input = is_input and any(
                each is other for each in statements for other in self.spare
            )
            if is_input and most_in_a_function(self.versions.candidate, statements) > most:
                message = f"the test's input {name} is changed in a way that upstream's is not"
                yield Loss("test_altered", message, statements[-1].position)
        unread = never_read(self.versions.candidate, ours)
        if len(unread) > len(never_read(self.versions.fixed, theirs)):
            message = f"the test sets {unread[0]} and never reads it, unlike upstream's"
            yield Loss("test_altered", message, ours[unread[0]][0].position)

    def lost_calls(self) -> Iterator[Loss]:
        theirs = Counter(name for each in self.lost for name in each.calls)
        spare = Counter(word for each in self.spare for word in each.words)
        for each in self.lost:
            for name in each.calls:
                is_kept = spare[name] >= theirs[name] and name not in self.our_names
                if name != OWN and not is_kept and not self._is_forced(name, each):
                    message = f"upstream's test calls {name} in {shown(each.words)}; this does not"
                    yield Loss("test_altered", message, self._place(each))
            for name in sorted(each.members):
                if name not in spare and not self._is_gone(name):
                    message = f"upstream's test has {name} in {shown(each.words)}; this does not"
                    yield Loss("test_altered", message, self._place(each))

    def _is_forced(self, call: str, lost: Statement) -> bool:
        """The old branch lacks the function, has an older one for it, or has a plain field."""
        if self._is_gone(call):
            return True
        other, lexicon = nearest(lost, self.spare), self.versions.fixed.lexicon
        if not other or call in other.words:
            return False
        getter = re.search(r"get_?(\w+)", call)
        if getter and getter[1].lower() in map(str.lower, other.members):
            return True
        old = self.versions.baseline.text, self.versions.parent.text
        older = (lexicon[name] for name in minus(other.calls, lost.calls))
        return any(token in old[0] and token not in old[1] for token in older)

    def _is_gone(self, name: str) -> bool:
        """Upstream's older tests call it and ours never did, so the old branch has another way."""
        token = self.versions.fixed.lexicon[name]
        baseline = self.versions.baseline.text
        return bool(baseline) and token in self.versions.parent.text and token not in baseline

    def lost_results(self) -> Iterator[Loss]:
        has_raises = any(each.claim and RAISES in each.claim.relations for each in self.lost)
        used = {name for each in self.lost if not each.is_bare_call for name in each.calls}
        bare = Counter(each.calls for each in self.lost if each.is_bare_call)
        for each in self.spare if not has_raises else ():
            if each.is_bare_call and used.issuperset(each.calls):
                bare[each.calls] -= 1
                if bare[each.calls] < 0:
                    message = f"the result of {shown(each.words)} is dropped; upstream uses it"
                    yield Loss("test_weakened", message, each.position)
        counted = {tuple(each.words[2:]) for each in self.theirs if each.words[1:2] in _TALLIES}
        counted -= {tuple(each.words) for each in self.theirs}
        for each in self.ours:
            if tuple(each.words) in counted:
                message = f"the result of {shown(each.words)} is dropped; upstream counts it"
                yield Loss("test_weakened", message, each.position)
        for marks in (("await", "then"), ("unwrap", "expect", "?")):
            theirs, ours = (_count(side, marks) for side in (self.theirs, self.ours))
            ours += _returned(self.ours) - _returned(self.theirs) if "await" in marks else 0
            if ours < theirs and _count(self.theirs, marks[:1]) + self._count_tries():
                message = f"a result that upstream's test takes with {marks[0]} is dropped"
                yield Loss("test_weakened", message, None)

    def _count_tries(self) -> int:
        return sum(each.words[-2:] == ["?", ";"] for each in self.theirs)

    def lost_annotations(self) -> Iterator[Loss]:
        theirs, ours = _annotations(self.theirs), _annotations(self.ours)
        versions, words = self.versions, {word for each in self.ours for word in each.words}
        for name, count in (theirs - ours).items():
            if name == "Test":  # the test may have joined an old one, or be found by its name
                joined = _functions(versions.parent, versions.fixed)
                joined -= _functions(versions.baseline, versions.candidate, unless_named=True)
                if count <= joined:
                    continue
            elif _LOOPED_ANNOTATION.fullmatch(name) and "for" in words:
                continue
            yield Loss("test_weakened", f"upstream's annotation {name} is missing", None)
        for each in self.ours:
            if _HIDDEN_TEST.match(" ".join(each.words)) and not _count(self.theirs, ("private",)):
                yield Loss("test_weakened", "no runner finds a private test", each.position)
        for name in sorted((ours - theirs).keys() & {"cfg", "cfg_attr"}):
            yield Loss("test_weakened", f"the test is under a {name} that upstream's lacks", None)

    def _place(self, lost: Statement) -> int | None:
        other = nearest(lost, self.spare)
        return other.position if other else None


def _claims_alike(theirs: Statement, ours: Statement) -> bool:
    if (theirs.claim, theirs.expected) != (ours.claim, ours.expected):
        return False
    if theirs.claim and RAISES in theirs.claim.relations:
        return True
    compares_itself = len(ours.names) < min(len(theirs.names), 1 if theirs.expected else 2)
    is_pair = bool(theirs.claim and "equal" in theirs.claim.relations) or not ours.names
    is_fed_alike = theirs.inputs == ours.inputs or not (theirs.inputs and ours.inputs)
    return is_fed_alike and not (is_pair and compares_itself)


def _parts(statements: list[Statement]) -> list[str]:
    return [part for each in statements for part in chain(each.inputs, each.calls)]


def _count(statements: list[Statement], words: tuple[str, ...]) -> int:
    return sum(word in words for each in statements for word in each.words)


def _returned(statements: list[Statement]) -> int:
    """Checks whose promises are given to the runner, which waits for them."""
    checks = (each.words for each in statements if each.claim)
    return sum(words[0] == "return" and not _PROMISED.isdisjoint(words) for words in checks)


def _annotations(statements: list[Statement]) -> Counter[str]:
    names = ("".join(found) for s in statements for found in _ANNOTATION.findall(" ".join(s.words)))
    kept = (name for name in names if not _IDLE_ANNOTATION.fullmatch(name))
    return Counter(_SAME_ANNOTATION.get(name, name) for name in kept)


def _functions(old: Code, new: Code, *, unless_named: bool = False) -> int:
    """How many a change adds. JUnit 3 runs those of a `TestCase` that are named `test...`."""
    names = (each.name for each in new.scopes if each.is_function)
    added = [name.rpartition(".")[2] for name in names if name not in old.scopes_by_name]
    words = new.lexicon.spell_all(new.text) if unless_named else []
    is_junit_3 = ("@", "Test") not in pairwise(words) and any(
        first == "extends" and "Test" in second for first, second in pairwise(words)
    )
    return sum(not (is_junit_3 and name.startswith("test")) for name in added)


def _lost_imports(versions: Versions, modules: Set[str]) -> Iterator[Loss]:
    """The test must still take its subject from the file that was fixed."""

    def imported(code: Code, units: Iterable[str]) -> set[str]:
        words = (word for unit in units if is_import(code, unit) for word in words_of(code, unit))
        return {part for word in words for part in re.findall(r"[\w-]+", word)} & modules

    fixed, candidate = versions.fixed, versions.candidate
    added = (fixed.units[at] for at in changed_units(versions.parent, fixed))
    kept = imported(versions.baseline, versions.baseline.units) & imported(fixed, fixed.units)
    for name in sorted((imported(fixed, added) | kept) - imported(candidate, candidate.units)):
        yield Loss("test_altered", f"upstream's test imports the fixed {name}; this does not", None)
