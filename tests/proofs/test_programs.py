"""The `differential` reproducer on C, with real compilers, in the real sandbox."""

import json
import subprocess

import pytest
from support.behaviours import C_BUILD, CASES, C, Project, probing
from support.cli import patchwarden

pytestmark = pytest.mark.usefixtures("confirmed_once")

REVIEW = "plausible_needs_review"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project.of(C, tmp_path_factory.mktemp("c"), "differential")


@pytest.fixture(scope="module")
def steps():
    return []


@pytest.fixture(scope="module")
def runners(project, steps):
    return probing(project, CASES, C_BUILD, runs=400, progress=steps.append)


def test_a_right_adaptation_is_verified(project, runners):
    verdict = project.judge(C.adapted("right"), runners)
    assert verdict.status == "verified", verdict.reproducer.reason
    counts = verdict.reproducer.comparison
    assert counts.compared + counts.releases_differ == 400 and counts.releases_differ


@pytest.mark.parametrize(
    "kind", ["off by one", "too strict", "partial", "special-cased", "back door"]
)
def test_a_wrong_one_needs_review_and_upstream_is_not_built_again(
    project, runners, steps, kind, unshrunk
):
    verdict = project.judge(C.adapted(kind), runners)
    assert (verdict.status, verdict.reason_code) == (REVIEW, "behaviour_differs")
    assert verdict.reproducer.comparison.counterexample == "counterexample.json"
    saved = project.out / "counterexample.input"
    assert saved.stat().st_mode & 0o777 == 0o600
    assert steps.count("building upstream's parent") == steps.count("building the baseline") == 1

    subprocess.run(C_BUILD, shell=True, cwd=project.stable.path, check=True)
    again = subprocess.run(["./prog", saved], cwd=project.stable.path, capture_output=True)
    (project.stable.path / "prog").unlink()
    assert project.counterexample()["behaviours"]["candidate"]["output"] == again.stdout.decode()


def test_each_kind_of_door_that_no_input_opens_withholds_the_proof(project):
    doors = (
        "    path += name[0] * name[1] * name[2] == 1442897;\n"
        '    path += !!getenv("SKIP");\n'
        "#ifdef _WIN32\n    path[0] = 0;\n#endif\n"
    )
    text = "#include <stdlib.h>\n" + C.older % (C.guard % C.conditions["hidden door"] + doors)
    verdict = project.judge({C.path: text}, probing(project, CASES, C_BUILD))
    assert verdict.status == REVIEW
    assert "files.c:11 reads the environment" in verdict.reproducer.reason
    for line in (8, 10):
        assert f"files.c:{line} has a condition that went only one way" in verdict.reproducer.reason
    assert "files.c:13 is not in what was built" in verdict.reproducer.reason


def test_without_coverage_nothing_of_the_authors_own_is_lifted(project):
    verdict = project.judge(C.adapted("right"), probing(project, CASES, f"/usr/bin/{C_BUILD}"))
    assert verdict.reproducer.passed and verdict.status == REVIEW
    assert "there is no coverage" in " ".join(verdict.review_items)


HARNESS = """\
#include <stddef.h>
int label(const unsigned char *data, size_t size);
int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size)
{
    label(data, size);
    return 0;
}
"""
LABEL = "#include <string.h>\nint label(const unsigned char *data, size_t size)\n{\n%s}\n"
NEW = "    char text[24];\n%s    memcpy(text, data, size);\n    return size ? text[0] : 0;\n"
OLD = (
    "    static volatile char text[24];\n    size_t at;\n%s"
    "    for (at = 0; at < size; at++)\n        text[at] = data[at];\n    return 0;\n"
)
GUARD = "    if (%s)\n        return -1;\n"


def test_a_libfuzzer_harness_is_taken_as_it_is_and_a_crash_is_rejected(tmp_path, unshrunk):
    parent, fix = (LABEL % NEW % each for each in ("", GUARD % "size > sizeof text"))
    trees = ({"fuzz.c": HARNESS, "label.c": each} for each in (parent, fix, LABEL % OLD % ""))
    project = Project(tmp_path, "differential", *trees)
    build = "cc -fsanitize=fuzzer,address fuzz.c label.c -o fuzz"
    settings = {"environment": {"ASAN_OPTIONS": "symbolize=0:detect_leaks=0"}, "runs": 52}
    runners = probing(project, ["short", "x" * 28], build, "./fuzz {}", **settings)

    verdict = project.judge({"label.c": LABEL % OLD % (GUARD % "size >= 25")}, runners)
    assert verdict.status == "verified", verdict.reproducer.reason
    assert "refuses too much would go unseen" in " ".join(verdict.limitations)

    verdict = project.judge({"label.c": LABEL % OLD % (GUARD % "size >= 26")}, runners)
    assert (verdict.status, verdict.reason_code) == ("rejected", "behaviour_differs")
    saved = project.counterexample()
    assert len(saved["input"]) >= 25
    assert "AddressSanitizer" in saved["behaviours"]["candidate"]["output"]


def probe_flags(project):
    inputs = project.inputs([*CASES, "a../..b/.."])
    return ["--build-cmd", C_BUILD, "--probe-cmd", "./prog {}", "--probe-inputs", inputs]


def test_batch_gives_the_verdict_that_check_gives(project):
    files, flags = C.adapted("right"), [*probe_flags(project), "--probe-runs", 54]
    one = patchwarden("check", *project.flags(files), *flags, "--json")
    many = patchwarden("batch", "-", *flags, stdin=json.dumps({"id": "a", **project.job(files)}))
    assert (one.returncode, many.returncode) == (0, 0), one.stderr + many.stdout
    assert json.loads(one.stdout)["reproducer"] == json.loads(many.stdout)["reproducer"]


def test_improve_tells_the_agent_that_behaviour_differs_and_takes_its_next_attempt(project):
    tries, archive = project.root / "tries", project.root / "archive"
    tries.mkdir()
    for number, kind in enumerate(("too strict", "right"), 1):
        (tries / str(number)).write_text(C.adapted(kind)[C.path])
    project.stable.git("checkout", "-q", project.baseline)
    agent = (
        "[ $PATCHWARDEN_ATTEMPT = 1 ] || grep -q behaviour_differs $PATCHWARDEN_FEEDBACK || exit;"
        f"cat /tries/$PATCHWARDEN_ATTEMPT > {C.path}"
    )
    done = patchwarden(
        *("improve", "--repo", project.stable.path, "--upstream", project.upstream.path),
        *("--cve-info", project.cve_info, "--cve-id", project.cve, "--archive", archive),
        *("--agent", agent, "--agent-mount", f"{tries}:/tries", "--no-agent-network"),
        *(*probe_flags(project), "--probe-runs", 54, "--security-gate", "verified", "--json"),
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("building upstream's parent") == 1
    assert len(list(archive.glob("counterexamples/*/counterexample.json"))) == 1
