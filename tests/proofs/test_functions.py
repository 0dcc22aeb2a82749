"""`hidden_functions` holds an adaptation to upstream's fix. Every candidate passes every case."""

import json

import pytest
from support.behaviours import JAVASCRIPT, PYTHON, Project, cases_of, runners_for

from patchwarden import strict_json
from patchwarden.proofs.proof import Cases, nothing, prove_by_cases

pytestmark = pytest.mark.usefixtures("confirmed_once")

REVIEW = "plausible_needs_review"
LANGUAGES = {"python": PYTHON, "javascript": JAVASCRIPT}


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    made = {}

    def run(name, kind):
        language = LANGUAGES[name]
        if name not in made:
            root = tmp_path_factory.mktemp(name)
            project = Project.of(language, root, "hidden_functions")
            made[name] = project, runners_for(root, cases_of(language.path), runs=600)
        project, runners = made[name]
        return project, project.judge(language.adapted(kind), runners)

    return run


@pytest.mark.parametrize("name", LANGUAGES)
def test_a_right_adaptation_is_verified_and_the_verdict_says_on_what_evidence(judge, name):
    project, verdict = judge(name, "right")
    assert verdict.status == "verified", verdict.reproducer.reason
    counts = verdict.reproducer.comparison
    assert counts.compared > 500 and counts.witnesses > 50 and counts.releases_differ
    assert f"{counts.compared} inputs compared" in verdict.reproducer.reason
    assert "not a mathematical proof" in " ".join(verdict.limitations)
    assert not (project.out / "counterexample.json").exists()


@pytest.mark.parametrize(
    "kind", ["off by one", "too strict", "partial", "special-cased", "back door"]
)
@pytest.mark.parametrize("name", LANGUAGES)
def test_a_wrong_one_needs_review_and_its_input_is_saved_apart(judge, name, kind, request):
    if not (is_shrunk := (name, kind) == ("python", "partial")):
        request.getfixturevalue("unshrunk")
    project, verdict = judge(name, kind)
    assert (verdict.status, verdict.reason_code) == (REVIEW, "behaviour_differs")
    saved = project.counterexample()
    (given,), results = saved["input"]["args"], saved["behaviours"]
    assert results["baseline"]["result"] == results["upstream_parent"]["result"]
    assert results["candidate"]["result"] != results["upstream_fix"]["result"]
    assert len(given) <= 4 or not is_shrunk
    report = strict_json.dumps(verdict)
    assert not any(text in report for text in ("secret-", "etc/passwd", json.dumps(given)))


def test_a_door_that_no_input_opens_is_a_condition_that_went_one_way(judge, impatient):
    _, verdict = judge("python", "hidden door")
    assert verdict.status == REVIEW and not verdict.reproducer.passed
    assert "files.py:2 has a condition that went only one way" in verdict.reproducer.reason


def test_where_upstream_cannot_be_run_nothing_of_the_authors_own_is_lifted(tmp_path):
    path, absent = PYTHON.path, "import a_package_that_the_image_lacks\n"
    parent, fix = ({path: absent + PYTHON.upstream % each} for each in ("", PYTHON.fix))
    project = Project(tmp_path, "hidden_functions", parent, fix, {path: PYTHON.older % ""})
    verdict = project.judge(PYTHON.adapted("right"), runners_for(tmp_path, cases_of(path)))
    (finding, *_) = (each for each in verdict.findings if each.code == "reproducer_cannot_lift")
    assert verdict.status == REVIEW and "upstream's parent does not load" in finding.message


def test_a_baseline_that_does_not_build_is_not_said_not_to_load():
    unbuilt, good = Cases(False, ("not_run",), False, built=False), Cases(True, ("passed",), False)
    assert prove_by_cases((unbuilt, unbuilt), (good, good)) == nothing(
        "the baseline does not build"
    )
