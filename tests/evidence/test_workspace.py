"""The sandbox of agents and builds. Every test aims only at files and ports that it made."""

import fcntl
import http.server
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest

from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.sandbox.workspace import layout
from patchwarden.sandbox.workspace.run import (
    Confinement,
    Mount,
    read_left_file,
    require_sandbox,
    run_in_workspace,
    throwaway_folder,
)


@pytest.fixture
def checkout():
    with throwaway_folder() as folder:
        yield folder


@pytest.fixture
def run(checkout):
    return lambda command, **granted: run_in_workspace(command, checkout, Confinement(**granted))


@pytest.fixture
def tools(tmp_path):
    folder = tmp_path / "tools"
    (folder / "keys").mkdir(parents=True)
    for name in ("tool", "keys/suite.json", "keys/readme"):
        (folder / name).write_text(f"content of {name}\n")
    return folder


class Hello(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nhello")


@pytest.fixture
def ports():
    servers = [http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hello) for _ in range(2)]
    for server in servers:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield [server.server_port for server in servers]
    for server in servers:
        server.shutdown()
        server.server_close()


def get(port):
    script = f"exec 3<>/dev/tcp/127.0.0.1/{port} && printf 'GET / HTTP/1.0\\n\\n' >&3 && cat <&3"
    return f"bash -c {shlex.quote(script)}"


def is_locked(path):
    with open(path) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_command_gets_its_checkout_input_and_files(checkout):
    (checkout / "a").write_text("old")
    outcome = run_in_workspace(
        "cat - /patchwarden/task >>a; echo out >/dev/stdout; echo err >/dev/stderr; exit 7",
        checkout,
        Confinement(),
        stdin=b" input",
        files={"/patchwarden/task": b" task"},
    )
    assert (outcome.exit_code, outcome.stdout, outcome.stderr) == (7, b"out\n", b"err\n")
    assert (checkout / "a").read_text() == "old input task"
    assert (checkout / "a").stat().st_uid != 0


def test_it_has_nothing_of_the_operators(run, tools, monkeypatch):
    monkeypatch.setenv("OPERATOR_TOKEN", "private")
    assert b"private" not in run("env; cat /proc/1/environ").stdout
    assert run(f"test ! -e {tools} -a ! -e /run -a ! -e /root -a ! -e /etc/shadow").ok
    assert run("ls /home").stdout == b"sandbox\n"
    assert run("echo /proc/[0-9]*").stdout == b"/proc/1 /proc/2\n"
    assert b"\t0000000000000000" in run("grep CapEff /proc/self/status").stdout
    assert run("test ! -w /usr -a ! -w /etc -a ! -w / -a -w /tmp -a -w $HOME").ok


def test_named_mounts_and_variables(run, tools):
    (tools / "tool").chmod(0o666)
    (tools / "keys").chmod(0o777)
    mounts = (Mount(tools / "tool", "/opt/tool"), Mount(tools / "keys", "/state", writable=True))
    outcome = run(
        "cat /opt/tool; echo $A >/state/new; ! echo >/opt/tool",
        mounts=mounts,
        environment={"A": "b"},
    )
    assert (outcome.ok, outcome.stdout) == (True, b"content of tool\n")
    assert (tools / "keys/new").read_text() == "b\n"


def test_hidden_files_are_absent_from_a_mounted_folder(run, tools, tmp_path):
    (tmp_path / "alias").symlink_to(tools / "keys")
    (tools / "link").symlink_to("keys/suite.json")
    (tools / "keys/suite.json-journal").write_text("a part")
    (tools / "archive").mkdir()
    outcome = run(
        "cat /t/link; find /t ! -type l | sort",
        mounts=(Mount(tools, "/t"),),
        hidden=(tmp_path / "alias/suite.json", tools / "archive"),
    )
    assert outcome.stdout.split() == [b"/t", b"/t/keys", b"/t/keys/readme", b"/t/tool"]


def test_hidden_files_are_absent_from_the_system_folders(run):
    assert run("test -d /usr/include").ok
    assert run("test ! -e /usr/include -a -d /usr/lib", hidden=(Path("/usr/include"),)).ok


@pytest.mark.parametrize(
    ("source", "target", "writable", "said"),
    [
        ("absent", "/t", False, "does not exist"),
        ("keys/suite.json", "/t", False, "must stay hidden"),
        ("keys", "/t", True, "holds a private file"),
        ("tool", "/workspace/t", False, "outside /workspace"),
        ("tool", "/tmp/..", False, "outside /workspace"),
        ("tool", "relative", False, "absolute"),
    ],
)
def test_mounts_that_are_refused(tools, source, target, writable, said):
    mounts, hidden = (Mount(tools / source, target, writable),), (tools / "keys/suite.json",)
    with pytest.raises(InputError, match=said):
        layout.visible(Confinement(mounts=mounts, hidden=hidden))


def test_by_default_there_is_no_network(run, ports):
    assert not run(get(ports[0])).ok
    assert b"tap0" not in run("cat /proc/net/dev").stdout


@pytest.mark.parametrize("network", [True, False])
def test_only_an_opened_port_of_the_loopback_answers(run, ports, network):
    opened, closed = ports
    outcome = run(
        f"{get(opened)} && {get(opened)} && ! {get(closed)} && cat /proc/net/route",
        network=network,
        host_ports=(opened,),
    )
    assert (outcome.ok, outcome.stdout.count(b"hello")) == (True, 2)
    assert (b"tap0\t00000000" in outcome.stdout) == network


def test_an_opened_port_with_no_server_fails_the_client_alone(run):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        assert run(f"{get(port)}; echo on", host_ports=(port,)).stdout == b"on\n"


@pytest.mark.parametrize(("then", "seconds"), [("true", 100), ("sleep 100", 2)])
def test_no_process_outlives_the_command(run, checkout, then, seconds):
    command = f"exec 9>lock; flock 9; setsid sleep 100 >/dev/null 2>&1 & {then}"
    assert run(command, seconds=seconds).timed_out == (then != "true")
    assert not is_locked(checkout / "lock")


def test_the_sandbox_dies_with_its_parent(checkout):
    script = (
        "import sys, pathlib; from patchwarden.sandbox.workspace.run import *; run_in_workspace("
        "'exec 9>lock; flock 9; touch held; sleep 100', pathlib.Path(sys.argv[1]), "
        "Confinement(network=True))"
    )
    with subprocess.Popen([sys.executable, "-c", script, checkout]) as parent:
        eventually((checkout / "held").exists)
        assert is_locked(checkout / "lock")
        parent.kill()
    eventually(lambda: not is_locked(checkout / "lock"))


def test_output_is_bounded(checkout):
    outcome = run_in_workspace(
        "head -c 5000000 /dev/zero; echo end", checkout, Confinement(), keep=9
    )
    assert (outcome.stdout, outcome.truncated) == (b"\0\0\0\0\0end\n", True)


def test_a_memory_limit_fails_a_command_that_exits_zero(run):
    outcome = run("head -c 200000000 /dev/zero | tail -n 1 >/dev/null; true", memory_mb=32)
    assert not outcome.ok
    assert "memory" in outcome.describe()


def test_a_missing_sandbox_is_not_the_commands_failure(monkeypatch):
    monkeypatch.setenv("PATH", "/nonexistent")
    with pytest.raises(CannotEvaluate, match="bubblewrap"):
        require_sandbox(Confinement())


def test_only_regular_files_are_read_back(run, checkout, tools):
    run(f"mkdir d; echo text >d/file; mkfifo pipe; ln -s {tools}/tool link; ln -s {tools} folder")
    assert read_left_file(checkout, "d/file", limit=5) == b"text\n"
    for name in ("pipe", "link", "folder/tool", "d", "d/../d/file", "absent"):
        assert read_left_file(checkout, name, limit=100) is None
    with pytest.raises(InputError, match="limit"):
        read_left_file(checkout, "d/file", limit=4)


UNPRIVILEGED = """
import ctypes, os, sys
from patchwarden.sandbox.workspace.run import *
if os.geteuid() == 0:
    require_sandbox(Confinement())  # import everything while it can still be read
    os.setgroups([]); os.setgid(65534); os.setuid(65534)
    ctypes.CDLL(None).prctl(4, 1)  # dumpable, as a process that this user started would be
    sys.executable = "/usr/bin/python3"
with throwaway_folder() as folder:
    granted = Confinement(network=True, host_ports=(int(sys.argv[2]),))
    print(run_in_workspace(sys.argv[1], folder, granted).stdout.decode())
"""


def test_an_ordinary_user_can_run_it(ports):
    command = f"mkdir -p a/b && chmod 0 a && {get(ports[0])} && grep -c tap0 /proc/net/dev"
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        os.chmod(scratch, 0o777)
        done = subprocess.run(
            [sys.executable, "-c", UNPRIVILEGED, command, str(ports[0])],
            env={**os.environ, "TMPDIR": scratch},
            cwd="/",
            capture_output=True,
            text=True,
        )
        assert "hello1" in done.stdout, done.stderr
        assert not os.listdir(scratch)
