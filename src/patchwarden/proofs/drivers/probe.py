"""Runs the operator's probe on each input, inside one tree's sandbox.

It reads a line of JSON and then the inputs' bytes, and writes one JSON object. It never learns
what another tree did, so a candidate that takes it over can claim only what it could have done.
"""

import contextlib
import hashlib
import importlib
import json
import os
import re
import select
import shutil
import signal
import sys
import time
from typing import Any

REPORT = re.compile(
    rb"(?:ERROR|WARNING|SUMMARY): \w+Sanitizer|:\d+: runtime error: "
    rb"|(?m:^(?:Segmentation fault|Aborted|Bus error|Illegal instruction|Floating point exception))"
)
FATAL = ("ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "SEGV", "SYS")
SHELL_CODES = {128 + getattr(signal, f"SIG{name}") for name in FATAL}
TICK_MS = 50


class Probe:
    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request
        self.environment = dict(os.environb)

    def run(self, suffix: str, data: bytes) -> tuple[str, str, str]:
        """How it ended, what counts of its result, and what to show a person."""
        request, path = self.request, f"/tmp/input{suffix}"
        with contextlib.suppress(OSError):
            os.unlink(path)
        with open(path, "wb") as file:
            file.write(data)
        argv = [each.replace("{}", path) for each in request["argv"]]
        (out, out_end), (errors, errors_end) = os.pipe(), os.pipe()
        stdin = path if argv == request["argv"] else os.devnull
        actions: list[tuple[Any, ...]] = [
            (os.POSIX_SPAWN_OPEN, 0, stdin, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, out_end, 1),
            (os.POSIX_SPAWN_DUP2, errors_end, 2),
        ]
        ignored = (signal.SIGPIPE, signal.SIGXFSZ)
        pid = os.posix_spawnp(
            argv[0], argv, self.environment, file_actions=actions, setpgroup=0, setsigdef=ignored
        )
        os.close(out_end)
        os.close(errors_end)
        printed = {out: bytearray(), errors: bytearray()}
        stall = self.follow(pid, printed)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        os.close(out)
        os.close(errors)
        if stall:
            return stall, "", ""
        most, report = request["shown"], REPORT.search(printed[errors])
        if code < 0 or report or (argv[0] == "/bin/sh" and code in SHELL_CODES):
            said = printed[errors][report.start() if report else 0 :][:most]
            return "CRASHED", "", f"status {code}\n{said.decode(errors='replace')}"
        digest = hashlib.sha256(printed[out]).hexdigest()
        shown = printed[out][:most].decode(errors="backslashreplace")
        return "FINISHED", f"exit status {code}, output {digest}", shown

    def follow(self, pid: int, printed: dict[int, bytearray]) -> str | None:
        """Read until the process has ended and its pipes are empty; else say how it stalled."""
        request, poll, handle = self.request, select.poll(), os.pidfd_open(pid)
        deadline, has_ended = time.monotonic() + request["seconds"], False
        for each in (*printed, handle):
            poll.register(each, select.POLLIN)
        try:
            while (events := poll.poll(0 if has_ended else TICK_MS)) or not has_ended:
                for each, _ in events:
                    piece = b"" if each == handle else os.read(each, 1 << 16)
                    has_ended |= each == handle
                    if piece:
                        printed[each] += piece
                    else:
                        poll.unregister(each)
                if max(map(len, printed.values())) > request["output"]:
                    return "FLOODED"
                if not events and resident_bytes(pid) > request["memory"]:
                    return "EXHAUSTED"
                if not has_ended and time.monotonic() > deadline:
                    return "HUNG"
            return None
        finally:
            os.close(handle)


def resident_bytes(pid: int) -> int:
    with open(f"/proc/{pid}/statm", "rb") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def take_marks(path: str | None) -> int:
    """Those that rewritten Python and JavaScript left."""
    marks = 0
    if path:
        with contextlib.suppress(OSError, ValueError), open(path, "rb") as file:
            os.unlink(path)
            for line in file:
                marks |= int(line, 16)
    return marks


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    sys.path.append(os.path.dirname(__file__))
    if not shutil.which(request["argv"][0]):  # a builtin, or a program that the shell will miss
        request["argv"] = ["/bin/sh", "-c", request["command"]]
    coverage = importlib.import_module("gcov").Coverage(os.getcwd(), request["compiled"])
    probe, stalls, answers = Probe(request), 0, []
    for suffix, size in request["inputs"]:
        if stalls >= request["stalls"]:
            break
        ending, result, shown = probe.run(suffix, sys.stdin.buffer.read(size))
        marks = coverage.take() << request["first"] | take_marks(request["marks"])
        answers.append((ending, result, shown, f"{marks:x}"))
        stalls += ending not in ("FINISHED", "CRASHED")
    points = [] if request["inputs"] else coverage.points
    sys.stdout.write(json.dumps({"answers": answers, "points": points}))


if __name__ == "__main__":
    main()
