"""When the machinery is missing, broken or unprivileged: nothing falls back silently."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from support.cli import patchwarden
from support.images import shared_image
from support.sandboxes import job

from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.sandbox import Limits, diagnose, get_provider
from patchwarden.sandbox.interface import NOBODY
from patchwarden.sandbox.kernel.cgroup import open_cgroup
from patchwarden.sandbox.providers import bwrap
from patchwarden.sandbox.workspace.run import Confinement, require_sandbox


@pytest.fixture
def bare(tmp_path):
    """An environment with no provider on its PATH and no gateway."""
    (tmp_path / "bin").mkdir()
    return {
        "PATH": str(tmp_path / "bin"),
        "PATCHWARDEN_IMAGE_STORE": str(tmp_path / "store"),
        "PATCHWARDEN_OPENSHELL_REPOSITORY": "",
    }


def install(folder, name, script):
    (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bin" / name).chmod(0o755)


def test_doctor_exits_0_with_bubblewrap_and_names_the_cure_for_the_rest(bare, tmp_path):
    (tmp_path / "bin/bwrap").symlink_to(shutil.which("bwrap"))
    done = patchwarden("doctor", "--json", env=bare)
    details = {item["name"]: item["detail"] for item in json.loads(done.stdout)["providers"]}
    assert done.returncode == 0
    assert details["bwrap"].startswith("cgroup-v")
    assert "apt-get install podman" in details["podman"]


def test_doctor_exits_4_without_bubblewrap(bare):
    done = patchwarden("doctor", env=bare)
    assert done.returncode == 4
    assert "apt-get install bubblewrap" in done.stdout
    assert "apt-get install slirp4netns" in done.stdout


def test_doctor_is_not_ready_if_a_sandbox_starts_and_runs_no_command(monkeypatch):
    monkeypatch.setattr(bwrap, "seccomp_filter", lambda **_: b"no filter")
    monkeypatch.setattr("patchwarden.sandbox.doctor.PROVIDERS", ("bwrap",))
    get_provider().check()
    diagnosis = diagnose()
    assert not diagnosis.ready and "did not start the sandbox" in diagnosis.providers[0].detail


def test_doctor_reports_what_a_run_would_crash_on(monkeypatch):
    monkeypatch.setattr("patchwarden.sandbox.workspace.run.open_process", None)
    monkeypatch.setattr("patchwarden.sandbox.doctor.PROVIDERS", ("bwrap",))
    diagnosis = diagnose()
    assert not diagnosis.ready and "TypeError" in diagnosis.providers[0].detail


def test_a_python_that_was_built_against_old_headers_runs_both_sandboxes(monkeypatch):
    for name in ("os.memfd_create", "os.pidfd_open", "signal.pidfd_send_signal"):
        monkeypatch.delattr(name, raising=False)
    monkeypatch.setattr("patchwarden.sandbox.doctor.PROVIDERS", ("bwrap",))
    assert diagnose().ready
    require_sandbox(Confinement(network=True))


def test_doctor_names_apparmors_cure(monkeypatch):
    monkeypatch.setattr(bwrap, "read_text", lambda path: "1\n" if "apparmor" in path else None)
    monkeypatch.setattr(bwrap, "find_bwrap", lambda: "/bin/false")
    with pytest.raises(CannotEvaluate, match="apparmor_restrict_unprivileged_userns=0"):
        get_provider().check()


def test_a_bubblewrap_that_exits_without_starting_is_no_outcome(monkeypatch):
    monkeypatch.setattr(bwrap, "find_bwrap", lambda: "/bin/true")
    with pytest.raises(CannotEvaluate, match="did not start the sandbox"):
        get_provider().run(job(""))


def test_a_snapshot_that_the_sandbox_cannot_read_is_no_outcome(tmp_path):
    (tmp_path / "source").mkdir(mode=0o700)
    with pytest.raises(CannotEvaluate, match="snapshot is not readable"):
        get_provider().run(job("", source=tmp_path / "source"))


@pytest.mark.parametrize(
    ("info", "message"),
    [
        ({"ServerErrors": ["no daemon"]}, "does not answer.*no daemon"),
        (
            {"CgroupVersion": "2", "MemoryLimit": True, "PidsLimit": True, "CpuCfsQuota": False},
            "cannot limit cpu",
        ),
    ],
)
def test_an_engine_that_cannot_enforce_runs_nothing(bare, tmp_path, monkeypatch, info, message):
    nothing = job("")
    install(tmp_path, "docker", f"echo '{json.dumps(info)}'")
    monkeypatch.setenv("PATH", bare["PATH"])
    with pytest.raises(CannotEvaluate, match=message):
        get_provider("docker").run(nothing)


def test_bad_choices_and_jobs_are_refused():
    with pytest.raises(InputError, match="choose one of"):
        get_provider("chroot")
    with pytest.raises(InputError, match="for the bwrap provider"):
        get_provider("podman", unsafe_rlimits_only=True)
    for change in (
        {"limits": Limits(wall_ms=1000, memory_mb=64, scratch_mb=0)},
        {"files": {"../x": b""}},
        {"argv": ("node",)},
        {"environment": {"-u": ""}},
    ):
        with pytest.raises(InputError):
            get_provider().run(replace(job(""), **change))


def test_rlimits_only_closes_the_ways_past_them():
    code = """
        import ctypes, mmap
        def memory_file():
            if ctypes.CDLL(None, use_errno=True).memfd_create(b"x", 0) < 0:
                raise OSError(ctypes.get_errno(), "")
        for attempt in (
            lambda: mmap.mmap(-1, 4096),
            memory_file,
            lambda: os.sched_setaffinity(0, os.sched_getaffinity(0)),
            lambda: bytearray(400_000_000),
        ):
            try: attempt()
            except (PermissionError, MemoryError): os.write(3, b"refused ")
    """
    outcome = get_provider(unsafe_rlimits_only=True).run(job(code, memory_mb=64))
    assert outcome.result == b"refused " * 4


AS_NOBODY = """
import json, os, sys
from pathlib import Path
from patchwarden.errors import CannotEvaluate
from patchwarden.sandbox import Image, Job, Limits
from patchwarden.sandbox.providers.bwrap import Bubblewrap
digest, folder, python = sys.argv[1:]
os.chdir(folder); os.setgroups([]); os.setgid(65534); os.setuid(65534)
image = Image(digest=digest, folder=Path(folder), programs={})
answers = []
for unsafe in (False, True):
    for megabytes in (1, 100):
        code = f"import os, time; x = b'x' * ({megabytes} << 20); time.sleep({megabytes} // 20)"
        limits = Limits(wall_ms=30_000, memory_mb=64)
        job = Job(image=image, argv=(python, "-c", code), limits=limits)
        try:
            outcome = Bubblewrap(unsafe_rlimits_only=unsafe).run(job)
            answers.append(outcome.limit or outcome.exit_code)
        except CannotEvaluate as error:
            answers.append(str(error))
print(json.dumps(answers))
"""


def as_nobody(wrap):
    """Runs two jobs with a cgroup and two without, as a user who can see only the image."""
    image = shared_image()
    prefix, (folder,) = bwrap.unprivileged([image.folder])
    mounts = prefix[:-4]  # the script itself changes user, once it has imported what it needs
    script = [sys.executable, "-c", AS_NOBODY, image.digest, folder, image.programs["python"]]
    return json.loads(subprocess.check_output(wrap([*mounts, *map(str, script)])))


def test_an_unprivileged_user_with_a_cgroup_of_their_own_gets_every_limit():
    with open_cgroup(memory_mb=1024, processes=200, cpus=None) as cgroup:
        for folder in cgroup.folders.values():
            os.chown(folder, NOBODY, NOBODY)
        assert as_nobody(cgroup.wrap) == [0, "memory", 0, "memory"]


def test_an_unprivileged_user_without_one_must_opt_in():
    answers = as_nobody(lambda argv: argv)
    assert all("--unsafe-rlimits-only" in answer for answer in answers[:2])
    assert answers[2:] == [0, "memory"]
