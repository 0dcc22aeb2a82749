"""The contract that every provider meets, on the real thing: isolation, limits and clean-up.

To run it on Docker too, start a daemon and set PATCHWARDEN_TEST_PROVIDERS=docker.
"""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from support.gateway import serving
from support.images import shared_image
from support.sandboxes import cgroups_made_by, eventually, job, podman_storage, processes_marked

from patchwarden.errors import CannotEvaluate
from patchwarden.sandbox import Limit, get_provider

NAMES = os.environ.get("PATCHWARDEN_TEST_PROVIDERS", "bwrap rlimits podman openshell").split()


def on(*, but=""):
    return pytest.mark.parametrize("name", [name for name in NAMES if name not in but.split()])


@pytest.fixture(scope="module", autouse=True)
def gateway(tmp_path_factory):
    shared_image()
    folder = tmp_path_factory.mktemp("p")
    with (
        pytest.MonkeyPatch.context() as patch,
        podman_storage(folder) as storage,
        serving(folder) as (gateway, selection),
    ):
        for variable, value in (storage | selection).items():
            patch.setenv(variable, value)
        yield gateway


@cache
def provider(name):
    if name == "rlimits":
        return get_provider("bwrap", unsafe_rlimits_only=True)
    return get_provider(name)


def run(name, code, **options):
    return provider(name).run(job(code, **options))


@on()
def test_the_result_travels_apart_from_what_is_printed(name, tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/é.txt").write_text("snapshot")
    payload = bytes(range(256)) * 5000
    code = """
        print("out"); print("err", file=sys.stderr)
        with open(3, "wb") as result:
            result.write(open("é.txt", "rb").read() + open("/driver/b/c/link", "rb").read())
            result.write(sys.stdin.buffer.read())
        sys.exit(7)
    """
    files = {"files": {"a/d.txt": b"driver"}, "links": {"b/c/link": "/driver/a/d.txt"}}
    outcome = run(name, code, source=tmp_path / "source", stdin=payload, **files)
    assert (outcome.exit_code, outcome.limit) == (7, None)
    assert outcome.result == b"snapshotdriver" + payload
    assert sorted(outcome.printed.split()) == ([] if name == "openshell" else [b"err", b"out"])
    assert outcome.enforcement.unsafe == (name == "rlimits")


@on()
def test_the_program_sees_nothing_of_the_host_and_can_write_only_to_scratch(
    name, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOST_MARK", "1")
    (source := tmp_path / "source").mkdir()
    (source / "open.txt").write_text("anyone may write this")
    (source / "open.txt").chmod(0o666)
    code = """
        import glob, json, socket
        def works(action):
            try: action()
            except OSError: return False
            return True
        def environ(path):
            return open(path, "rb").read() if works(lambda: open(path).read()) else b""
        folder, port = json.load(sys.stdin)
        targets = "/x /usr/x /source/x /source/open.txt /driver/x /dev/x /dev/shm/x /run/x /tmp/x"
        status = dict(line.split(":") for line in open("/proc/self/status"))
        os.write(3, json.dumps({
            "environment": open("/proc/self/environ").read(),
            "mark": any(b"HOST_MARK" in environ(p) for p in glob.glob("/proc/[0-9]*/environ")),
            "folder": os.path.exists(folder),
            "port": works(lambda: socket.create_connection(("127.0.0.1", port), 1)),
            "scratch": os.listdir("/tmp"),
            "writable": [p for p in targets.split() if works(lambda: open(p, "a"))],
            "root": os.getuid() == 0,
            "capabilities": int(status["CapEff"], 16),
            "no_new_privileges": int(status["NoNewPrivs"]),
        }).encode())
    """
    with socket.create_server(("127.0.0.1", 0)) as server:
        stdin = json.dumps([str(tmp_path), server.getsockname()[1]]).encode()
        outcome = run(name, code, source=source, stdin=stdin, environment={"ONLY": "this"})
    assert json.loads(outcome.result) == {
        "environment": "ONLY=this\0",
        "mark": False,
        "folder": False,
        "port": False,
        "scratch": [],
        "writable": ["/tmp/x"],
        "root": False,
        "capabilities": 0,
        "no_new_privileges": 1,
    }


HEAP = "const kept = []; for (let i = 0; i < 400; i++) kept.push(new Array(131072).fill(i + 0.5))"
BUFFERS = "const kept = []; for (let i = 0; i < 40; i++) kept.push(Buffer.alloc(1e7, 1))"
CHILDREN = """
    for _ in range(5):
        if os.fork() == 0:
            kept = b"x" * 30_000_000
            time.sleep(3)
            os._exit(0)
    for _ in range(5): os.wait()
"""


@on()
@pytest.mark.parametrize("code", [HEAP, BUFFERS], ids=["heap", "buffers"])
def test_memory_is_limited(name, code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = run(name, code + "; fs.writeSync(3, 'done')", program="node", memory_mb=64)
    assert outcome.result == b""
    assert outcome.limit == Limit.MEMORY or (name == "rlimits" and outcome.exit_code != 0)
    assert os.listdir(tmp_path) == []


@on()
def test_memory_is_limited_across_children_though_the_parent_exits_0(name):
    assert run(name, CHILDREN, memory_mb=64).limit == Limit.MEMORY


@on()
def test_cpu_time_is_limited(name):
    outcome = run(name, "while True: pass", limits={"cpu_seconds": 1})
    assert outcome.limit == Limit.CPU_TIME


@on(but="podman docker")
def test_cpu_time_is_limited_across_children(name):
    code = """
        for _ in range(6):
            if os.fork() == 0:
                while time.process_time() < 0.25: pass
                os._exit(0)
            os.wait()
    """
    assert run(name, code, limits={"cpu_seconds": 1}).limit == Limit.CPU_TIME


@on(but="podman docker openshell")
def test_two_busy_processes_share_one_cpu(name):
    code = """
        began = time.monotonic()
        child = os.fork()
        while time.process_time() < 0.5: pass
        if child:
            os.wait()
            os.write(3, str(sum(os.times()[:4]) / (time.monotonic() - began)).encode())
    """
    assert float(run(name, code).result) < 1.4


@on()
def test_wall_time_is_limited_and_the_result_so_far_is_kept(name):
    def pace(piece):
        return 0.3 if piece else None

    outcome = run(name, "os.write(3, b'first'); os.close(3); time.sleep(20)", pace=pace)
    assert (outcome.limit, outcome.result) == (Limit.WALL_TIME, b"first")
    assert run(name, "time.sleep(20)", wall_ms=200).limit == Limit.WALL_TIME


@on()
def test_processes_are_limited(name):
    code = """
        made = 0
        try:
            while made < 100:
                if os.fork() == 0:
                    time.sleep(5); os._exit(0)
                made += 1
        except OSError:
            os.write(3, b"refused")
    """
    outcome = run(name, code, limits={"processes": 16})
    if name == "rlimits":
        assert outcome.result == b"refused"
    else:
        assert outcome.limit == Limit.PROCESSES


@on()
def test_scratch_space_is_limited(name):
    code = """
        with open("/tmp/big", "wb", buffering=0) as file:
            try:
                for _ in range(20): file.write(bytes(1 << 20))
            except OSError:
                os.write(3, b"%d" % file.tell())
    """
    assert run(name, code, limits={"scratch_mb": 4}).result == b"%d" % (4 << 20)


@on()
def test_the_result_is_limited(name):
    code = "for _ in range(1000): os.write(3, b'x' * 65536)"
    outcome = run(name, code, limits={"result_bytes": 1000})
    assert (outcome.limit, outcome.result) == (Limit.OUTPUT, b"x" * 1000)


@on()
def test_printing_fails_nothing_and_is_not_kept(name):
    code = "for _ in range(1000): os.write(1, b'x' * 65536)\nos.write(3, b'done')"
    tracemalloc.start()
    try:
        outcome = run(name, code, limits={"result_bytes": 4})
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (outcome.limit, outcome.exit_code, outcome.result) == (None, 0, b"done")
    assert peak < 1000 * 65536 / 2


@on()
def test_a_program_cannot_pass_for_broken_machinery(name):
    code = """
        import signal
        print("bwrap: Creating new namespace failed\\nError: OCI runtime error", flush=True)
        for number in (signal.SIGINT, signal.SIGTERM):
            os.kill(os.getppid(), number)
        os._exit(125)
    """
    outcome = run(name, code)
    assert (outcome.exit_code, outcome.limit) == (125, None)


@on(but="podman docker")
def test_death_by_signal_is_an_outcome(name):
    outcome = run(name, "os.kill(os.getpid(), 9)")
    assert (outcome.exit_code, outcome.limit) == (137, None)


@on()
def test_a_program_that_the_image_lacks_is_the_machinerys_fault(name):
    with pytest.raises(CannotEvaluate, match="no program /usr/bin/absent"):
        provider(name).run(replace(job(""), argv=("/usr/bin/absent",)))


@on()
def test_runs_at_once_keep_their_own_results_and_leave_nothing(name, gateway):
    mark = secrets.token_hex(8)
    code = f"""
        os.write(3, sys.stdin.buffer.read())
        if os.fork() == 0:  # {mark}
            os.setsid(); time.sleep(30)
    """
    inputs = [b"%d" % number for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(lambda stdin: run(name, code, stdin=stdin), inputs))
    assert [(o.result, o.limit) for o in outcomes] == [(stdin, None) for stdin in inputs]
    eventually(lambda: not processes_marked(mark), seconds=10)
    assert not cgroups_made_by(os.getpid())
    assert not sandboxes(name, gateway)


OPERATOR = """
import os, signal, sys
from patchwarden.sandbox import Job, Limits, get_provider, open_image, private_folder
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGTERM, signal.default_int_handler)
name, digest = sys.argv[1:]
provider = get_provider(name.replace("rlimits", "bwrap"), unsafe_rlimits_only=name == "rlimits")
def pass_on(piece):
    os.write(1, piece)
with private_folder():
    argv, limits = ("/bin/sh", "-c", os.environ["SCRIPT"]), Limits(wall_ms=60_000, memory_mb=64)
    provider.run(Job(image=open_image(digest), argv=argv, limits=limits, pace=pass_on))
"""


def operator(name, folder, script):
    """A process of its own that runs `script` in a sandbox, and passes its result on."""
    return subprocess.Popen(
        [sys.executable, "-u", "-c", OPERATOR, name, shared_image().digest],
        env=os.environ | {"TMPDIR": str(folder), "SCRIPT": script},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def sandboxes(name, gateway):
    if name in ("podman", "docker"):
        return subprocess.check_output([name, "ps", "--all", "--quiet"]).split()
    return list(gateway.sandboxes)


@on()
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "sigterm"])
def test_an_interrupted_run_leaves_nothing(name, number, tmp_path, gateway):
    mark = secrets.token_hex(8)
    with operator(name, tmp_path, f"echo up >&3; /bin/sleep 50; : {mark}") as process:
        assert process.stdout.readline() == b"up\n"
        assert processes_marked(mark)
        for _ in range(3):  # an impatient user
            process.send_signal(number)
    assert process.returncode != 0
    eventually(lambda: not processes_marked(mark), seconds=10)
    assert not cgroups_made_by(process.pid)
    assert not list(tmp_path.iterdir())
    assert not sandboxes(name, gateway)


@on()
def test_a_second_signal_as_the_clean_up_starts_does_not_skip_it(name, gateway):
    mark = secrets.token_hex(8)

    def again(frame, event, _):
        if event == "call" and frame.f_code.co_name == "uninterrupted":
            sys.setprofile(None)
            signal.raise_signal(signal.SIGINT)

    def interrupt(piece):
        if piece:
            sys.setprofile(again)
            signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            run(name, f"os.write(3, b'up'); time.sleep(20)  # {mark}", pace=interrupt)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        sys.setprofile(None)
        signal.signal(signal.SIGINT, previous)
    assert not isinstance(caught.value.__context__, KeyboardInterrupt)
    eventually(lambda: not processes_marked(mark), seconds=10)
    assert not sandboxes(name, gateway)


@on(but="rlimits")
def test_the_next_run_sweeps_up_after_a_sigkill_and_spares_a_live_run(name, tmp_path, gateway):
    dead, live = secrets.token_hex(8), secrets.token_hex(8)
    with (
        operator(name, tmp_path, f"echo up >&3; /bin/sleep 50; : {dead}") as killed,
        operator(name, tmp_path, f"echo up >&3; /bin/sleep 50; : {live}") as running,
    ):
        assert killed.stdout.readline() == running.stdout.readline() == b"up\n"
        killed.kill()
        killed.wait()
        assert list(tmp_path.glob(f"*-{killed.pid}-*"))
        with operator(name, tmp_path, "echo up >&3") as later:
            assert later.wait() == 0
        eventually(lambda: not processes_marked(dead), seconds=10)
        assert not cgroups_made_by(killed.pid)
        assert not list(tmp_path.glob(f"*-{killed.pid}-*"))
        assert processes_marked(live)
        assert list(tmp_path.glob(f"*-{running.pid}-*"))
        running.terminate()
    assert not sandboxes(name, gateway)


@on(but="openshell")
def test_a_sandbox_killed_from_outside_is_the_machinerys_fault(name):
    mark = secrets.token_hex(8)

    def kill_our_child(piece):
        for pid in sorted(processes_marked(mark)) if piece else []:
            if f"\nPPid:\t{os.getpid()}\n" in Path(f"/proc/{pid}/status").read_text():
                return os.kill(pid, signal.SIGKILL)

    with pytest.raises(CannotEvaluate, match="on the host killed"):
        run(name, f"os.write(3, b'up'); time.sleep(20)  # {mark}", pace=kill_our_child)
