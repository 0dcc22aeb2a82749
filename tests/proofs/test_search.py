"""The rule and the search, on four functions in this process."""

import itertools
import random

import pytest

from patchwarden.proofs.conclusion import Coverage, conclude
from patchwarden.proofs.proof import Shown
from patchwarden.proofs.search.hints import Hints, hints_of
from patchwarden.proofs.search.inputs import Group, Input
from patchwarden.proofs.search.rule import Behaviour, Ending, Outcome, Row, outcome_of
from patchwarden.proofs.search.run import Budget, search
from patchwarden.proofs.search.trees import Seen, Trees

ENDINGS = {"!": Ending.CRASHED, "z": Ending.HUNG, "-": Ending.NOT_RUN}


def behaviour(result):
    ending = ENDINGS.get(result)
    return Behaviour(ending) if ending else Behaviour(Ending.FINISHED, str(result))


@pytest.mark.parametrize(
    ("results", "outcome"),
    [
        ("aaaa", Outcome.AGREES),
        ("abab", Outcome.WITNESS),
        ("!b!b", Outcome.WITNESS),
        ("zbzb", Outcome.WITNESS),
        ("abaa", Outcome.DISAGREES),
        ("aaab", Outcome.DISAGREES),
        ("aaaz", Outcome.DISAGREES),
        ("abcc", Outcome.RELEASES_DIFFER),
        ("abcb", Outcome.RELEASES_DIFFER),
        ("abca", Outcome.DISAGREES),
        ("!b!!", Outcome.CRASHES),
        ("abc!", Outcome.CRASHES),
        ("!!!!", Outcome.AGREES),
        ("!!!a", Outcome.DISAGREES),
        ("zzzz", Outcome.LEFT_OUT),
        ("-b-b", Outcome.LIKE_THE_FIX),
        ("-b-a", Outcome.DISAGREES),
    ],
)
def test_the_rule_on_parent_fix_baseline_and_candidate(results, outcome):
    assert outcome_of(Row(*map(behaviour, results))) is outcome


class Function:
    def __init__(self, function):
        self.function, self.given = function, []

    def run(self, inputs, carefully=False):
        self.given += inputs
        return [Seen(behaviour(self.function(each.value))) for each in inputs]


def prove(flawed, fixed, candidate, seeds, hints=None):
    subjects = tuple(map(Function, (flawed, fixed, flawed, candidate)))
    inputs = [Input("", each) for each in seeds]
    result = search(Trees(subjects), inputs, hints or Hints(), Budget(2000, 250))
    return result, conclude(result, Coverage(True, [], []), "it"), subjects[0].given


def over(limit, measure=len):
    return lambda value: "refused" if measure(value) > limit else "ok"


def ok(_):
    return "ok"


@pytest.mark.parametrize(
    ("seeds", "measure", "limit"),
    [
        (["a", "a" * 9000], len, 5431),
        ([7, 10**9], abs, 77_123_456),
        ([b"size=5;", b"size=900000;"], lambda data: int(data[5:-1]) * data.endswith(b";"), 86_421),
        ([Group("array", (1,) * n, resizable=True) for n in (1, 700)], lambda g: len(g.items), 333),
    ],
    ids=["length", "number", "digits", "items"],
)
def test_it_closes_in_on_a_limit_that_no_literal_gives(seeds, measure, limit):
    def measured(value):
        try:
            return measure(value)
        except ValueError:
            return 0

    result, _, _ = prove(ok, over(limit, measured), over(limit + 1, measured), seeds)
    assert measured(result.counterexample.input.value) == limit + 1


def test_the_same_trees_get_the_same_inputs():
    first, second = (prove(ok, over(9), over(9), ["a", "b" * 20]) for _ in range(2))
    assert first == second and first[1].shown is Shown.FIXED and first[0].compared == 2000


def test_it_goes_on_only_while_the_evidence_has_gaps():
    trees = Trees(tuple(map(Function, (ok, over(9), ok, over(9)))))
    seeds, budget = [Input("", "b" * 20)], Budget(100, 50, 400)
    for has_gaps, runs in ((lambda _: False, 100), (lambda _: True, 400)):
        assert search(trees, seeds, Hints(), budget, has_gaps=has_gaps).compared == runs


def test_an_input_on_which_upstream_varies_is_left_out():
    def noisy(function):
        return lambda text: random.random() if text.startswith("n") else function(text)

    result, proof, _ = prove(noisy(ok), noisy(over(9)), noisy(over(9)), ["a", "n", "b" * 20])
    assert proof.shown is Shown.FIXED and result.left_out[None]


def test_a_candidate_cannot_hide_a_disagreement_by_not_repeating_it():
    calls = itertools.count()

    def once_in_a_while(text):
        return "leaked" if next(calls) == 700 else over(9)(text)

    _, proof, _ = prove(ok, over(9), once_in_a_while, ["a", "b" * 20])
    assert proof.shown is Shown.NOTHING and "the candidate is not steady" in proof.reason


def test_where_the_flaw_is_a_crash_the_search_goes_on_for_one():
    def flawed(text):
        return "!" if "%" in text or len(text) > 99 else "ok"

    def fixed(text):
        return "refused" if flawed(text) == "!" else "ok"

    def partial(text):
        return "other" if text == "a" else "refused" if len(text) > 99 else flawed(text)

    result, proof, _ = prove(flawed, fixed, partial, ["a", "b" * 200])
    assert proof.comparison.crashes and result.counterexample.input.value == "%"


def test_hints_have_literals_patterns_and_the_values_of_names():
    ours = rb"""if (/^0x7f\./.test(s) || s == "a\x00" "b" || n > LIMIT)"""
    hints = hints_of(ours, b"n > LIMIT", b"", [b"#define LIMIT (4 * 1024)\n"], [])
    assert {b"0x7f.", b"a\0b"} <= {*hints.words} and {4095, 4096, 4097} <= {*hints.numbers}
