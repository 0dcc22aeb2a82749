"""A C project, built with gcc in the sandbox, whose backport has to be adapted."""

import json

import pytest
from support.cli import patchwarden
from support.repos import Repo
from support.runs import FIXED, Run, writes

CVE = "CVE-2099-0001"
MAKEFILE = """\
run-tests: record.c tests/test_record.c
\tgcc -Wall -o $@ $^
"""
UPSTREAM = """\
#include <string.h>

enum { MALFORMED = -1 };

int read_name(const unsigned char *packet, int size, char *name, int room)
{
    int length;

    if (size < 1)
        return MALFORMED;
    length = packet[0];
%s    memcpy(name, packet + 1, length);
    name[length] = 0;
    return length;
}
"""
UPSTREAM_CHECK = "    if (length >= room || length > size - 1)\n        return MALFORMED;\n"
STABLE = UPSTREAM.replace("MALFORMED", "BAD_RECORD")
OUR_CHECK = UPSTREAM_CHECK.replace("MALFORMED", "BAD_RECORD")
ADAPTED = STABLE % OUR_CHECK
OFF_BY_ONE = STABLE % OUR_CHECK.replace(">=", ">")
TESTS = """\
#include <stdio.h>

int read_name(const unsigned char *, int, char *, int);
static int count, failures;

static void expect(const char *what, int ok)
{
    printf("%%sok %%d - test_record: %%s\\n", ok ? "" : "not ", ++count, what);
    failures += !ok;
}

int main(void)
{
    const unsigned char packet[64] = "\\4name";
    char name[64];

    expect("reads a name", read_name(packet, 5, name, 64) == 4);
%s    printf("1..%%d\\n", count);
    return failures != 0;
}
"""
NEW_CASES = """\
    expect("refuses a cut packet", read_name(packet, 3, name, 64) == -1);
    expect("leaves room for the NUL", read_name(packet, 5, name, 4) == -1);
"""
TEST_FILE = "tests/test_record.c"
COMMANDS = ("--build-cmd", "make", "--test-cmd", "./run-tests")


class Project:
    def __init__(self, root, new_cases=NEW_CASES):
        common = {"Makefile": MAKEFILE, ".gitignore": "run-tests\n", TEST_FILE: TESTS % ""}
        self.tests = TESTS % new_cases
        self.run = Run(root, {**common, "record.c": STABLE % ""})
        upstream = Repo(root / "upstream")
        upstream.commit({**common, "record.c": UPSTREAM % ""})
        fix = upstream.commit({"record.c": UPSTREAM % UPSTREAM_CHECK, TEST_FILE: self.tests})
        entry = {"hashes": [fix], "semantic_validation": {"reproducer": "reference_tests"}}
        (root / "cve.json").write_text(json.dumps({CVE: entry}))
        self.gates = ["--upstream", upstream.path, "--cve-info", root / "cve.json", "--cve-id", CVE]

    def check(self, files, *options):
        repo = self.run.repo
        candidate = repo.commit({TEST_FILE: self.tests, **files}, on=self.run.base)
        revisions = ("--repo", repo.path, "--baseline", self.run.base, "--candidate", candidate)
        done = patchwarden("check", *revisions, *self.gates, *options, "--json")
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_a_wrong_adaptation_is_rejected_and_the_right_one_is_verified(project):
    agent = f"""
        git checkout $PATCHWARDEN_REFERENCE -- tests
        if grep -q 'room for the NUL' "$PATCHWARDEN_PROMPT"; then {writes({"record.c": ADAPTED})}
        else {writes({"record.c": OFF_BY_ONE})}; fi
        make
    """
    options = (*project.gates, *COMMANDS, "--security-gate", "verified", "--attempts", 2)
    result = project.run.improve(agent, *options, exits=0)
    wrong, right = (attempt["verdicts"]["backport"] for attempt in result["attempts"])
    assert (wrong["status"], wrong["reproducer"]["failed"]) == ("rejected", True)
    assert (right["status"], right["reproducer"]["passed"]) == ("verified", True)
    assert any("runs the candidate's code" in text for text in right["limitations"])
    changed = project.run.repo.git("diff", "--name-only", "main", result["branch"])
    assert changed.split() == ["record.c", TEST_FILE]


def test_check_takes_the_same_options(project):
    code, verdict = project.check({"record.c": ADAPTED}, *COMMANDS)
    assert (code, verdict["status"], verdict["build_status"]) == (0, "verified", "passed")
    code, verdict = project.check({"record.c": OFF_BY_ONE}, *COMMANDS)
    assert (code, verdict["status"]) == (1, "rejected")


def test_a_check_for_only_what_the_tests_try_passes_them_and_is_not_lifted(project):
    suited = STABLE % "    if (size == 3 || room == 4)\n        return BAD_RECORD;\n"
    code, verdict = project.check({"record.c": suited}, *COMMANDS)
    assert code != 0 and verdict["reproducer"]["passed"]
    assert "reproducer_cannot_lift" in {finding["code"] for finding in verdict["findings"]}


def test_with_no_build_a_pass_gives_equivalent_and_with_no_test_command_review(project):
    code, verdict = project.check({"record.c": ADAPTED}, *COMMANDS, "--no-build")
    assert (code, verdict["status"]) == (0, "equivalent")
    code, verdict = project.check({"record.c": ADAPTED}, "--build-cmd", "make")
    assert code == 3 and "--test-cmd" in verdict["reproducer"]["reason"]


def test_the_candidates_own_version_of_the_tests_is_not_what_runs(project):
    weakened = project.tests.replace("name, 4) == -1", "name, 3) == -1")
    code, verdict = project.check({"record.c": OFF_BY_ONE, TEST_FILE: weakened}, *COMMANDS)
    assert (code, verdict["status"], verdict["build_status"]) == (1, "rejected", "passed")


def test_an_early_exit_passes_nothing(project):
    leaves = "#include <stdlib.h>\n" + STABLE % "    if (length > size - 1)\n        exit(0);\n"
    code, verdict = project.check({"record.c": leaves}, *COMMANDS)
    assert code != 0 and not verdict["reproducer"]["passed"]


def test_tests_with_no_names_prove_nothing(project):
    silent = ("--build-cmd", "make", "--test-cmd", "./run-tests > /dev/null")
    code, verdict = project.check({"record.c": ADAPTED}, *silent)
    assert code == 3 and "named no test" in verdict["reproducer"]["reason"]


def test_no_result_on_the_baseline_either_is_no_refusal_of_the_agent(tmp_path):
    run = Run(tmp_path).with_suite()
    result = run.improve(writes({"lib.js": FIXED}), "--test-cmd", "no-such-runner", exits=4)
    assert result["reason_code"] == "tests_give_no_result"


def test_a_baseline_that_crashes_has_failed(tmp_path):
    crash = '    expect("writes nothing if there is no room", read_name(packet, 5, 0, 0) == -1);\n'
    code, verdict = Project(tmp_path, crash).check({"record.c": ADAPTED}, *COMMANDS)
    assert (code, verdict["status"]) == (0, "verified")
