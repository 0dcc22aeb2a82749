"""A probe that cannot show anything says why, and bad options are refused before anything runs."""

import pytest
from support.behaviours import Project, probing
from support.cli import patchwarden

from patchwarden.errors import InputError
from patchwarden.supervise import ProbePlan

SCRIPT = 'read -r name < "$1"\n%secho "$name"\n'
FIX = 'case "$name" in *..*) exit 1 ;; esac\n'
ADAPTED = {"serve.sh": SCRIPT % '[ "${name#*..}" = "$name" ] || exit 1\n'}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    trees = {"serve.sh": SCRIPT % "", "new": ""}, {"serve.sh": SCRIPT % FIX}
    return Project(tmp_path_factory.mktemp("sh"), "differential", *trees, {"serve.sh": SCRIPT % ""})


@pytest.mark.parametrize(
    ("build", "command", "words"),
    [
        ("true", "sleep 60", "hangs"),
        ("true", "yes", "floods its output"),
        ("true", "echo the same", "ignores its input"),
        ("true", "./no-such-program {}", "does not start"),
        ("true", "cat {}", "there is no witness"),
        ("true", "sh serve.sh {}; od -N8 /dev/urandom", "is not steady"),
        ("test ! -e new", "sh serve.sh {}", "upstream's parent does not build"),
        ("true", "sh serve.sh {}", "too few inputs"),
    ],
)
def test_it_proves_nothing_and_says_which(project, build, command, words):
    seconds = 0.2 if words == "hangs" else 20
    runners = probing(project, ["a", "../b"], build, command, runs=10, seconds=seconds)
    verdict = project.judge(ADAPTED, runners)
    assert not verdict.gate_met and not verdict.reproducer.passed
    assert "reproducer_inconclusive" in {each.code for each in verdict.findings}
    assert words in verdict.reproducer.reason


def test_without_a_probe_the_reproducer_names_its_options(project):
    done = patchwarden("check", *project.flags(ADAPTED), "--build-cmd", "true")
    assert done.returncode in (1, 3) and "give --probe-cmd" in done.stderr
    done = patchwarden("check", *project.flags(ADAPTED), "--probe-runs", 5)
    assert done.returncode == 2 and "need --probe-cmd" in done.stderr


def test_bad_options_are_refused(tmp_path):
    for fields, words in (
        ({"command": " "}, "must be a command"),
        ({"runs": 0}, "--probe-runs must be from 1"),
        ({"seconds": float("nan")}, "--probe-timeout"),
        ({"inputs": tmp_path / "absent"}, "is not a folder"),
        ({"inputs": tmp_path}, "is empty"),
    ):
        with pytest.raises(InputError, match=words):
            ProbePlan(**{"command": "./prog {}"} | fields)
    (tmp_path / "large").write_bytes(bytes(2 << 20))
    with pytest.raises(InputError, match="larger than the limit"):
        ProbePlan(command="./prog {}", inputs=tmp_path)
