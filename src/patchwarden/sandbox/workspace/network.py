"""The network of a workspace sandbox, which starts with a loopback of its own and nothing else.

slirp4netns gives it the outside and not the host's loopback. An opened port is a listener inside
whose connections this process relays, so it works with no other network too.
"""

import contextlib
import fcntl
import os
import select
import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from patchwarden.errors import CannotEvaluate
from patchwarden.limits.evidence import RELAYED_CONNECTIONS
from patchwarden.limits.sandbox import START_SECONDS
from patchwarden.sandbox.interface import NOBODY
from patchwarden.sandbox.kernel.calls import memory_file

RESOLV_CONF = b"nameserver 10.0.2.3\n"
"""Where slirp4netns answers for the host's resolver."""

_NS_GET_USERNS = 0xB701

_LISTEN = """
import ctypes, socket, sys
user, net, channel, port = map(int, sys.argv[1:])
libc = ctypes.CDLL(None, use_errno=True)
if libc.setns(user, 0) or libc.setns(net, 0):
    sys.exit(f"setns failed with errno {ctypes.get_errno()}")
listener = socket.create_server(("127.0.0.1", port))
socket.send_fds(socket.socket(fileno=channel), [b"."], [listener.fileno()])
"""
"""Run in a process of its own, since one with threads cannot enter a user namespace."""


class _Namespaces(NamedTuple):
    user: int
    net: int


def _find_slirp() -> str:
    if found := shutil.which("slirp4netns"):
        return found
    raise CannotEvaluate(
        "slirp4netns, which gives the sandbox its network, is not installed; install it "
        "(apt install slirp4netns), or do without: --no-agent-network, and no --build-network",
        code="sandbox_unavailable",
    )


@contextlib.contextmanager
def connected(pid: int, *, outside: bool, ports: Sequence[int]) -> Iterator[None]:
    """Connect the network namespace of the process `pid` while the block runs."""
    with contextlib.ExitStack() as stack:
        if outside or ports:
            net = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
            stack.callback(os.close, net)
            namespaces = _Namespaces(fcntl.ioctl(net, _NS_GET_USERNS), net)
            stack.callback(os.close, namespaces.user)
            if outside:
                stack.enter_context(_slirp(namespaces))
            for port in ports:
                stack.callback(_Relay(_listen(namespaces, port), port).close)
        yield


@contextlib.contextmanager
def _slirp(namespaces: _Namespaces) -> Iterator[None]:
    """It exits when its stdin closes, so it never outlives this process."""
    nobody = NOBODY if os.geteuid() == 0 else None
    ready, ready_end = os.pipe()
    argv = [
        *(_find_slirp(), "--configure", "--mtu=65520", "--disable-host-loopback"),
        *("--enable-seccomp", f"--ready-fd={ready_end}", "--exit-fd=0", "--netns-type=path"),
        f"--userns-path=/proc/self/fd/{namespaces.user}",
        *(f"/proc/self/fd/{namespaces.net}", "tap0"),
    ]
    with open(ready, "rb", 0) as signal, open(memory_file(), "rb") as said:
        with open(ready_end, "wb"):
            process = subprocess.Popen(
                argv,
                stdin=subprocess.PIPE,
                stdout=said,
                stderr=said,
                pass_fds=(ready_end, *namespaces),
                env={},
                cwd="/",
                user=nobody,
                group=nobody,
                extra_groups=[] if nobody else None,
                start_new_session=True,
            )
        try:
            poll = select.poll()
            poll.register(signal, select.POLLIN)
            if not (poll.poll(START_SECONDS * 1000) and signal.read(1)):
                words = os.pread(said.fileno(), 400, 0).decode(errors="replace").strip()
                raise CannotEvaluate(
                    f"slirp4netns did not start ({words}); it needs /dev/net/tun, open to "
                    "all users. Or do without the network: --no-agent-network",
                    code="sandbox_unavailable",
                )
            yield
        finally:
            process.kill()
            # The kernel is slow to remove the device. Python waits for this thread at exit.
            threading.Thread(target=process.communicate).start()


def _listen(namespaces: _Namespaces, port: int) -> socket.socket:
    ours, theirs = socket.socketpair()
    with ours, theirs:
        passed = (*namespaces, theirs.fileno())
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _LISTEN, *map(str, passed), str(port)],
            pass_fds=passed,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if done.returncode:
            words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise CannotEvaluate(f"cannot open port {port} in the sandbox: {words}")
        return socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])


class _Relay:
    """Passes each connection to `listener` on to the same port of the host's 127.0.0.1."""

    def __init__(self, listener: socket.socket, port: int) -> None:
        self._listener = listener
        self._port = port
        self._slots = threading.Semaphore(RELAYED_CONNECTIONS)
        self._open: set[socket.socket] = set()
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def close(self) -> None:
        _shut(self._listener, socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()
        for each in self._open.copy():
            _shut(each, socket.SHUT_RDWR)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                inside, _ = self._listener.accept()
                if self._slots.acquire(blocking=False):
                    threading.Thread(target=self._serve, args=(inside,), daemon=True).start()
                else:
                    inside.close()

    def _serve(self, inside: socket.socket) -> None:
        with inside, socket.socket() as host:
            self._open.update((inside, host))
            if host.connect_ex(("127.0.0.1", self._port)) == 0:
                back = threading.Thread(target=_copy, args=(host, inside), daemon=True)
                back.start()
                _copy(inside, host)
                back.join()
            self._open.difference_update((inside, host))
        self._slots.release()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    _shut(sink, socket.SHUT_WR)


def _shut(connection: socket.socket, how: int) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(how)
