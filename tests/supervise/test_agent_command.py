"""The script and the commits that `--agent` itself names."""

import pytest
from support.runs import FIXED, HALF, Run, writes

from patchwarden.supervise.agent_command import script_path


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("/opt/fix.sh --fast; /opt/other", "/opt/fix.sh"),
        ("MODEL=x exec '/opt/my agent'", "/opt/my agent"),
        ("/usr/bin/python3.11 -u /opt/fix.py /opt/data", "/opt/fix.py"),
        ("\n  sh -eu /opt/fix.sh 'an open\nquote'", "/opt/fix.sh"),
        ("cat /opt/secret", None),
        ("sh -c /opt/secret", None),
        ("python3 - <<END\n/opt/secret\nEND", None),
        ("sh < /opt/secret", None),
        ("X='a\n/opt/secret' true", None),
        ("./fix.sh", None),
    ],
)
def test_only_what_the_command_starts_by_running_is_its_script(command, path):
    assert script_path(command) == path


@pytest.mark.parametrize("interpreter", ["", "sh "])
def test_a_script_runs_by_its_absolute_path_and_its_neighbours_stay_hidden(tmp_path, interpreter):
    run = Run(tmp_path).with_reference({"lib.js": FIXED}, "--no-build")
    script = tmp_path / "agent.sh"
    text = f"#!/bin/sh\nls {tmp_path}\n{writes({'lib.js': FIXED})}\necho : >> $0\n"
    script.write_text(text)
    script.chmod(0o700)
    run.improve(f"{interpreter}{script}", exits=0)
    assert "agent.sh\n" in run.agent_log() and "repo" not in run.agent_log().split()
    assert script.read_text() == text


def test_a_private_file_is_no_script(tmp_path):
    run = Run(tmp_path).with_suite()
    (tmp_path / "link").symlink_to(run.operator.files.suite)
    done = run.call(f"sh {tmp_path}/link")
    assert done.returncode == 2 and "must stay hidden" in done.stderr
    assert not run.archive.exists()


@pytest.mark.parametrize("picked", ["{first} {second}", "-x main..fix"])
def test_commits_that_the_command_picks_are_there_and_no_others(tmp_path, picked):
    run = Run(tmp_path).with_suite()
    first, second = (
        run.repo.commit({"lib.js": HALF}, on=run.base),
        run.repo.commit({"lib.js": FIXED}),
    )
    run.repo.git("branch", "fix")
    later = run.repo.commit({"answers.txt": "42\n"})
    run.repo.git("branch", "later")
    run.repo.git("checkout", "-q", "main")
    picked = picked.format(first=first, second=second)
    run.improve(f"git cherry-pick {picked}; git cat-file -e {later} || echo absent", exits=0)
    assert run.agent_log().endswith("absent\n")
