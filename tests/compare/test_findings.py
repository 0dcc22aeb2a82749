"""Through the whole gate, in each language: the status, the function and the line."""

import random

import pytest
from support.programs import DIALECTS, source
from support.repos import Repo

from patchwarden.gate import CheckRequest, check
from patchwarden.verdict import Status

CHECK = ("if", "size", [("leave", "", 99)])
LOCK, COPY, DONE = ("call", "lock", 1), ("call", "copy", 2), ("leave", "", 0)
BODY = [LOCK, COPY, DONE]


@pytest.mark.parametrize("suffix", DIALECTS)
def test_a_check_passes_in_its_place_and_is_shown_in_the_twin(suffix, tmp_path):
    repo, path = Repo(tmp_path), f"src/box.{suffix}"
    fixed, ours = [LOCK, CHECK, COPY, DONE], {"old": [DONE], "read": BODY, "peek": BODY}
    repo.commit({path: source(suffix, {"read": BODY, "peek": BODY})})
    reference = repo.commit({path: source(suffix, {"read": fixed, "peek": BODY})})
    baseline = repo.commit({path: source(suffix, ours)})

    def judge(text):
        request = CheckRequest(
            repo=str(tmp_path),
            baseline=baseline,
            candidate=repo.commit({path: text}, on=baseline),
            reference_commits=(reference,),
            no_build=True,
        )
        return check(request).validation

    reformatted = source(suffix, ours | {"read": fixed}, random.Random(suffix))
    assert judge(reformatted).status == Status.EQUIVALENT

    in_twin = source(suffix, ours | {"peek": fixed})
    validation = judge(in_twin)
    finding = validation.findings[0]
    assert (validation.status, finding.code) == (Status.DIVERGENT, "hunk_misplaced")
    assert finding.function.endswith("peek")
    assert "size" in in_twin.split("\n")[finding.line - 1]
