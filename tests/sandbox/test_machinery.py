"""When the machinery is missing, broken or unprivileged: nothing falls back silently."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from support.cli import patchwarden
from support.gateway import REPOSITORY, select_gateway, serving
from support.images import shared_image
from support.sandboxes import job

from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.sandbox import Limits, get_provider
from patchwarden.sandbox.interface import NOBODY
from patchwarden.sandbox.kernel.cgroup import open_cgroup
from patchwarden.sandbox.providers import bwrap
from patchwarden.sandbox.providers.openshell.gateway import require_private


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
        import mmap
        for attempt in (
            lambda: mmap.mmap(-1, 4096),
            lambda: os.memfd_create("x"),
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


@pytest.fixture
def gateway(tmp_path, monkeypatch):
    shared_image()
    with serving(tmp_path) as (gateway, variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield gateway


def test_openshell_is_asked_for_the_digest_the_limits_and_a_closed_policy(gateway):
    assert get_provider("openshell").check().provider == "openshell"
    assert get_provider("openshell").run(job("os.write(3, b'ok')")).result == b"ok"
    (spec,) = (request.spec for request in gateway.created)
    assert spec.template.image == f"{REPOSITORY}@{shared_image().digest}"
    assert dict(spec.template.resources["limits"]) == {"cpu": "1", "memory": "128Mi"}
    assert (spec.policy.version, spec.policy.landlock.compatibility) == (1, "hard_requirement")
    assert not spec.policy.network_policies and not spec.environment and not spec.providers
    assert all(request.no_login_shell for request in gateway.commands)
    assert not gateway.sandboxes


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("ignores limits", "does not have memory.*cpu"),
        ("global policy", "another policy"),
        ("no image", "error phase"),
        ("damages uploads", "arrived damaged"),
        ("drops the stream", "relay closed"),
    ],
)
def test_a_faulty_gateway_gives_no_outcome_and_keeps_no_sandbox(gateway, fault, message):
    gateway.fault = fault
    with pytest.raises(CannotEvaluate, match=message):
        get_provider("openshell").run(job("os.write(3, b'ok')"))
    assert gateway.created and not gateway.sandboxes


def test_openshell_must_be_set_up_and_private(tmp_path, monkeypatch):
    for name, value in select_gateway(tmp_path, "").items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("OPENSHELL_GATEWAY", "absent")
    with pytest.raises(CannotEvaluate, match="no gateway is usable"):
        get_provider("openshell").check()
    require_private("https://gateway.invalid")
    require_private("http://[::1]:8080")
    with pytest.raises(CannotEvaluate, match="plaintext"):
        require_private("http://gateway.invalid:8080")
