"""A run split between a coordinator and a worker."""

import json

import pytest
from support.operator import Operator, case
from support.repos import Repo

from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.hidden import Verifier, execute_order

CASES = [
    case("m.py", id="named-a", input=20, expected=987_654),
    case("m.py", id="named-b", input=None, expectedError="TypeError"),
]


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    folder = tmp_path_factory.mktemp("split")
    repo = Repo(folder / "repo")
    repo.commit({"m.py": "def f(x): return x + 987_634", "\udcff.bin": b"\0\xff"})
    verifier = Verifier(Operator(folder / "operator").options(CASES))
    pending = verifier.prepare(repo.path)
    outputs = json.dumps(execute_order(json.loads(json.dumps(pending.order))))
    return verifier, repo, pending, outputs


def test_a_worker_gives_the_local_result_and_is_named(split):
    verifier, repo, pending, outputs = split
    result = verifier.conclude(pending, json.loads(outputs), worker="w1")
    assert result.status == "passed"
    assert result.evaluation == verifier.run(repo.path).evaluation
    assert result.predicate.enforcement.worker == "w1"
    assert "limits are as that worker reported them" in result.predicate.limitations[-1]


def test_an_order_holds_nothing_that_stays_with_the_coordinator(split):
    _, _, pending, _ = split
    private = ("987654", "TypeError", "named-", pending.identity.nonce, "operator")
    assert not any(word in json.dumps(pending.order) for word in private)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"order_id": "', '"order_id": "0'),
        ('"source_digest": "', '"source_digest": "0'),
        ('{"value": "987654"}, ', ""),
        ('"987654"', "987654"),
        ('"mechanism": "cgroup-v', '"mechanism": "rlimits", "other": "'),
        ('"bwrap"', '"podman"'),
    ],
)
def test_outputs_that_are_malformed_or_for_another_order_are_not_judged(split, old, new):
    verifier, _, pending, outputs = split
    with pytest.raises(CannotEvaluate, match="worker's outputs"):
        verifier.conclude(pending, json.loads(outputs.replace(old, new)), worker="w1")


@pytest.mark.parametrize("answer", ['{"fault": "passed"}', "{}", '{"value": "NaN"}'])
def test_a_worker_cannot_claim_a_pass(split, answer):
    verifier, _, pending, outputs = split
    claimed = json.loads(outputs.replace('{"value": "987654"}', answer))
    claimed["answers"]["stopped_by"] = "passed"
    result = verifier.conclude(pending, claimed, worker="w1")
    assert (result.status, result.evaluation.passed_count) == ("failed", 1)


def test_a_worker_refuses_a_newer_or_unbounded_order(split):
    order = split[2].order
    unbounded = order["limits"] | {"maxMemoryMb": 10**9}
    for change in ({"schema_version": 2}, {"limits": unbounded}, {"calls": []}):
        with pytest.raises(InputError):
            execute_order(order | change)
