"""The parts that providers share: the watch, the cgroup's files, and leftovers."""

import os
import random
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from patchwarden.errors import CannotEvaluate
from patchwarden.sandbox import Enforcement, Image, Job, Limit, Limits
from patchwarden.sandbox.cleanup import fresh_name, is_stale, private_folder, uninterrupted
from patchwarden.sandbox.kernel import cgroup_files
from patchwarden.sandbox.kernel.cgroup_files import V1, V2, Quota
from patchwarden.sandbox.launch import READY, Watch
from patchwarden.sandbox.process import STDOUT

IMAGE = Image(digest="", folder=Path(), programs={})
ENFORCEMENT = Enforcement(provider="none", mechanism=V2)
QUOTA = Quota(memory_mb=64, processes=8, cpu_seconds=2)


def watch_of(**options):
    limits = Limits(wall_ms=60_000, memory_mb=64)
    return Watch(Job(image=IMAGE, argv=("/p",), limits=limits, **options), reports_exit=True)


def test_the_result_and_exit_code_survive_any_cutting_of_the_stream():
    rng = random.Random(1)
    for _ in range(500):
        watch = watch_of()
        mark = b"\0" + re.search(r"\\000([0-9a-f]{32})", watch.launcher()[2])[1].encode()
        lookalikes = [b"\0", b"x", READY, mark[:9], mark + b"x", mark + b"1x"]
        result = b"".join(rng.choices(lookalikes, k=rng.randrange(6)))
        stream = READY + result + mark + b"042" + b"from a straggler"
        while stream:
            size = rng.randrange(1, 50)
            watch.feed(STDOUT, stream[:size], on_ready=lambda: None)
            stream = stream[size:]
        outcome = watch.outcome(None, None, ENFORCEMENT)
        assert (outcome.result, outcome.exit_code) == (result, 42)


def test_a_stalled_host_reads_once_more_before_a_deadline_counts():
    watch = watch_of(pace=lambda piece: 1e-9)
    watch.feed(STDOUT, READY, on_ready=lambda: None)
    watch.look(lambda: None)
    assert watch.limit is None
    assert watch.wait() <= 0
    watch.look(lambda: None)
    assert watch.limit == Limit.WALL_TIME


def test_a_pace_of_zero_ends_the_run():
    watch = watch_of(pace=lambda piece: 0 if piece else None)
    for piece in (READY, b"first", b"second"):
        watch.feed(STDOUT, piece, on_ready=lambda: None)
    assert watch.outcome(None, None, ENFORCEMENT).result == b"first" and watch.over


def test_cgroups_are_found_under_joint_mounts_and_inside_containers():
    mounts = (
        "1 0 0:1 /outer /sys/fs/cgroup/cpu,cpuacct rw shared:1 - cgroup cgroup rw,cpu,cpuacct\n"
        "2 0 0:2 / /my\\040groups rw - cgroup cgroup rw,memory\n"
        "3 0 0:3 / /unified rw - cgroup2 none rw\n"
        "4 0 0:4 /elsewhere /pids rw - cgroup cgroup rw,pids\n"
    )
    found = cgroup_files.folders_of(
        "3:cpu,cpuacct:/outer/a\n2:memory:/b:c\n1:pids:/d\n0::/e", mounts
    )
    assert {name: str(path) for name, path in found.items()} == {
        "cpu": "/sys/fs/cgroup/cpu,cpuacct/a",
        "cpuacct": "/sys/fs/cgroup/cpu,cpuacct/a",
        "memory": "/my groups/b:c",
        "": "/unified/e",
    }


def test_a_v2_limit_that_was_not_delegated_is_noticed():
    held = {"memory.max": "67108864\n", "pids.max": "8\n"}
    assert cgroup_files.unenforced(QUOTA, V2, held.get, has_swap=False) == ["cpu.max"]
    held["cpu.max"] = "100000 100000\n"
    assert cgroup_files.unenforced(QUOTA, V2, held.get, has_swap=True) == ["memory.swap.max"]


QUIET = {
    "memory.events": "low 0\nhigh 0\nmax 9\noom 0\noom_kill 0\n",
    "pids.events": "max 0\n",
    "cpu.stat": "usage_usec 1999999\n",
}


@pytest.mark.parametrize(
    ("counters", "limit"),
    [
        ({}, None),
        ({"memory.events": "oom 1\noom_kill 1\n"}, Limit.MEMORY),
        ({"pids.events": "max 3\n"}, Limit.PROCESSES),
        ({"cpu.stat": "usage_usec 2000000\n"}, Limit.CPU_TIME),
    ],
)
def test_v2_counters_name_the_limit(counters, limit):
    assert cgroup_files.reached(QUOTA, V2, (QUIET | counters).get) == limit


@pytest.mark.parametrize(
    ("mechanism", "counters", "message"),
    [
        (V2, {"memory.events": "oom 0\noom_kill 1\n"}, "host ran out of memory"),
        (V1, {"memory.oom_control": "oom_kill 1", "memory.max_usage_in_bytes": "9"}, "host ran"),
        (V2, {"pids.events": None}, "cannot read max"),
    ],
)
def test_the_hosts_shortage_or_a_lost_counter_is_not_blamed_on_the_program(
    mechanism, counters, message
):
    with pytest.raises(CannotEvaluate, match=message):
        cgroup_files.reached(QUOTA, mechanism, (QUIET | counters).get)


def test_only_what_an_ended_process_made_here_is_swept(tmp_path):
    code = "from patchwarden.sandbox.cleanup import fresh_name; print(fresh_name())"
    dead = subprocess.check_output([sys.executable, "-c", code], text=True).strip()
    prefix, scope, pid, birth, unique = fresh_name().split("-")
    reused_pid = "-".join([prefix, scope, pid, str(int(birth) - 1), unique])
    kept = [fresh_name(), dead.replace(scope, "0" * 8), "patchwarden-notes", "target"]
    for name in (dead, reused_pid, *kept):
        (tmp_path / name / "inner").mkdir(parents=True)
    (link := tmp_path / (dead[:-8] + "f" * 8)).symlink_to(tmp_path / "target")
    (tmp_path / dead / "link").symlink_to(tmp_path / "target")
    assert is_stale(link.name)
    with private_folder(tmp_path) as folder:
        assert folder.stat().st_mode & 0o777 == 0o700
    assert sorted(os.listdir(tmp_path)) == sorted([*kept, link.name])
    assert (tmp_path / "target/inner").is_dir()


def test_a_signal_waits_for_the_clean_up():
    steps = []
    previous = signal.signal(signal.SIGTERM, lambda *_: steps.append("signal"))
    try:
        with uninterrupted():
            signal.raise_signal(signal.SIGTERM)
            steps.append("cleaned")
    finally:
        signal.signal(signal.SIGTERM, previous)
    assert steps == ["cleaned", "signal"]
