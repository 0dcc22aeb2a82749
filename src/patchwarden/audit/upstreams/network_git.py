"""The one place where git may use the network.

The operator's own configuration applies, for its proxies, mirrors and credentials, but it cannot
turn on hooks, helper protocols or redirects.
"""

import contextlib
import os
import re
import signal
import subprocess
import threading
from typing import Self

from patchwarden.audit.upstreams.fetch_list import PROTOCOLS
from patchwarden.errors import CannotEvaluate
from patchwarden.limits.audit import FETCH_SILENT_SECONDS
from patchwarden.source.catfile import read_some

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.alternateRefsCommand=true",
    "http.followRedirects=false",
    "transfer.bundleURI=false",
    "fetch.bundleURI=",
    "fetch.uriProtocols=",
    "fetch.unpackLimit=1",
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
)
_KEPT_VARIABLES = ("GIT_CONFIG_", "GIT_SSH", "GIT_SSL_", "GIT_PROXY_", "GIT_ASKPASS", "GIT_EXEC_")
_COMPLAINT = re.compile(r"^(?:fatal|error|ssh): (.+)(?:\n.*errno=(.+))?", re.M)
_LOCATION = re.compile(r"(?i)Recv header: location: (\S+?)(?:/info/refs\S*)?$", re.M)
_LAST_BYTES = 1 << 16
_GRACE_SECONDS = 5


class Redirected(CannotEvaluate):
    """The server points to another address, which nobody listed."""


class NetworkGit:
    """Runs git from any thread. Leaving the `with` ends every run, and refuses new ones."""

    def __init__(self) -> None:
        self._lock, self._is_closed = threading.Lock(), False
        self._running: set[subprocess.Popen[bytes]] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_closed = True
            running = list(self._running)
        for process in running:
            _end(process)

    def run(self, *arguments: str) -> None:
        """Raises CannotEvaluate with git's own words if it fails."""
        with self._start(arguments) as process:
            assert process.stderr
            said = b""
            while chunk := read_some(process.stderr, FETCH_SILENT_SECONDS):
                said = (said + chunk)[-_LAST_BYTES:]
            if chunk is None:
                _end(process)
        with self._lock:
            self._running.discard(process)
        if chunk is None:
            raise CannotEvaluate(f"nothing came for {FETCH_SILENT_SECONDS} seconds")
        if process.returncode:
            text = said.decode(errors="replace").replace("\r", "\n")
            if moved := _LOCATION.search(text):
                raise Redirected(f"it redirects to {moved[1][:300]}; list that, if you trust it")
            found = _COMPLAINT.search(text)
            why = " ".join(filter(None, found.groups())) if found else "git was stopped"
            raise CannotEvaluate(why.strip()[:400])

    def _start(self, arguments: tuple[str, ...]) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._is_closed:
                raise CannotEvaluate("interrupted")
            process = subprocess.Popen(
                ["git", *(word for each in _SETTINGS for word in ("-c", each)), *arguments],
                env=_environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                start_new_session=True,  # no terminal to ask for a password on
            )
            self._running.add(process)
            return process


def _environment() -> dict[str, str]:
    """Without the variables that point git at a repository, as they do inside a hook."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES)
    }
    own = {"GIT_ALLOW_PROTOCOL": ":".join(PROTOCOLS), "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    headers = {
        "GIT_TRACE_CURL": "2",
        "GIT_TRACE_CURL_NO_DATA": "1",
    }  # they say where a redirect leads
    return kept | own | headers


def _end(process: "subprocess.Popen[bytes]") -> None:
    """Asked first, so that git removes its lock files."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            if process.poll() is None:
                os.killpg(process.pid, number)
                process.wait(_GRACE_SECONDS)
