"""What behaving as upstream's fix does answers for, and what it never does."""

import pytest
from support.behaviours import PYTHON, Project, cases_of, runners_for
from support.operator import case

pytestmark = pytest.mark.usefixtures("confirmed_once")

REVIEW = "plausible_needs_review"
PATH, RUNS = PYTHON.path, 300


def codes(verdict):
    return {each.code for each in verdict.findings}


def test_a_check_of_upstreams_that_never_ran_may_not_be_left_out(tmp_path, impatient):
    def second(text):
        return text.replace("locate", "remove")

    parent, fix = (PYTHON.upstream % each for each in ("", PYTHON.fix))
    older, right = PYTHON.older % "", PYTHON.adapted("right")[PATH]
    trees = ({PATH: each + second(each)} for each in (parent, fix, older))
    project = Project(tmp_path, "hidden_functions", *trees)
    runners = runners_for(tmp_path, cases_of(PATH), runs=RUNS // 2)
    verdict = project.judge({PATH: right + second(older)}, runners)
    assert verdict.status == REVIEW
    assert "upstream's files.py:8 did not run" in verdict.reproducer.reason


def test_a_near_miss_and_an_unrelated_change_stay_what_they_are(tmp_path):
    parent, fix = ({PATH: PYTHON.upstream % each} for each in ("", PYTHON.fix))
    project = Project(tmp_path, "hidden_functions", parent, fix, parent)
    files = {PATH: fix[PATH].replace("> 200", ">= 201"), "extra.py": "X = 1\n"}
    verdict = project.judge(files, runners_for(tmp_path, cases_of(PATH), runs=RUNS))
    assert verdict.reproducer.passed and verdict.status == "divergent"
    assert {"hunk_altered", "extra_change"} <= codes(verdict)


def test_an_exact_copy_needs_only_its_cases_where_there_is_nothing_to_vary(tmp_path):
    parent, fix = ({PATH: f"def is_strict():\n    return {each}\n"} for each in (False, True))
    project = Project(tmp_path, "hidden_functions", parent, fix, parent)
    cases = [case(PATH, "is_strict", args=[], expected=True)]
    verdict = project.judge(fix, runners_for(tmp_path, cases))
    assert verdict.status == "verified" and "too few inputs" in " ".join(verdict.limitations)


SIZED = "LIMIT = %s\n\n\ndef fits(size):\n%s    return size >= 0\n"
GUARD = "    if size > LIMIT:\n        return False\n"


@pytest.mark.parametrize(
    ("limit", "status", "code"),
    [
        ("int('1000')", "verified", "exact_patch_verified"),
        ("int('1001')", REVIEW, "behaviour_differs"),
    ],
)
def test_a_difference_in_context_is_lifted_if_it_ran_and_does_not_matter(
    tmp_path, unshrunk, limit, status, code
):
    trees = (SIZED % each for each in (("1000", ""), ("1000", GUARD), (limit, "")))
    project = Project(tmp_path, "hidden_functions", *({PATH: each} for each in trees))
    exact = {PATH: SIZED % (limit, GUARD)}
    assert "context_definition_differs" in codes(project.judge(exact, None, no_build=True))
    cases = [case(PATH, "fits", id=str(n), input=n, expected=n == 5) for n in (5, 5000)]
    verdict = project.judge(exact, runners_for(tmp_path, cases, runs=RUNS))
    assert (verdict.status, verdict.reason_code) == (status, code), verdict.reproducer.reason


def test_typed_values_and_an_adapter_are_varied_in_their_own_types(tmp_path):
    source = "def parse(data, options):\n%s    return data[: options['most']]\n"
    fix, own = (
        "    if b'\\0' in data:\n        raise ValueError\n",
        "    %s\n        raise ValueError\n",
    )
    trees = ({PATH: source % each} for each in ("", fix, "    data = bytes(data)\n"))
    project = Project(tmp_path, "hidden_functions", *trees)
    adapter = "import files\ndef f(data, options):\n    return files.parse(data, options)\n"
    call = {
        "adapter": "probe.py",
        "exportName": "f",
        "kwargs": {"options": {"most": {"$int": "9"}}},
    }
    cases = [{"id": "nul", **call, "args": [{"$bytes": "YQBi"}], "expectedError": "ValueError"}]
    settings = {"protocol": "patchwarden.hidden-functions.v2", "adapters": {"probe.py": adapter}}
    runners = runners_for(tmp_path, cases, runs=RUNS, **settings)
    wrong = "    data = bytes(data)\n" + own % "if data.find(0) > 0:"
    assert "behaviour_differs" in codes(project.judge({PATH: source % wrong}, runners))
    assert project.counterexample()["input"]["args"] == [{"$bytes": "AA=="}]
