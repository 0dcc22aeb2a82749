"""Runs inside an OpenShell sandbox, as `python -c`, with any Python from 3.8.

It does what the gateway has no call for: unpack an upload, show the cgroup, and make the uploaded
files read-only, which a sandbox's one fixed policy cannot do.
"""

import json
import os
import sys

UPLOAD = "/sandbox/upload.tar"
INPUT = "/sandbox/stdin"

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _EVERY_WRITE = 1 << 1, 1 << 1 | 0b111_1111_1111 << 4
_SCOPE_SIGNALS = 1 << 1
_NO_NEW_PRIVILEGES = 38


def unpack(sha256: str) -> None:
    import hashlib
    import tarfile

    digest = hashlib.sha256()
    with open(UPLOAD, "rb") as file:
        while piece := file.read(1 << 16):
            digest.update(piece)
    if digest.hexdigest() != sha256:
        sys.exit("the upload arrived damaged")
    with tarfile.open(UPLOAD, encoding="utf-8") as archive:  # the host's own, sorted by name
        archive.extraction_filter = lambda member, _: member
        archive.extractall("/", [member for member in archive if "/" in member.name])
    os.unlink(UPLOAD)


def cgroup(*names: str) -> None:
    paths = {name: (name, f"{name.partition('.')[0]}/{name}") for name in names}
    found = {"swaps": _text("/proc/swaps")}
    for name, (unified, by_controller) in paths.items():
        found[name] = _text(f"/sys/fs/cgroup/{unified}") or _text(f"/sys/fs/cgroup/{by_controller}")
    json.dump(found, sys.stdout)


def start(*argv: str) -> None:
    """Become `argv`, with the input on a pipe and nothing writable but /tmp.

    It leads a process group, so that it can end what the program leaves and nothing else.
    """
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    reader, writer = os.pipe()
    with open(INPUT, "rb") as source:
        os.unlink(INPUT)
        if os.fork() == 0:
            for fd in (reader, 1, 2):
                os.close(fd)
            with open(writer, "wb") as pipe:
                while piece := source.read(1 << 16):
                    pipe.write(piece)
            os._exit(0)
    os.dup2(reader, 0)
    _forbid_writes({"/tmp": _EVERY_WRITE, "/dev/null": _WRITE_FILE})
    os.execve(argv[0], list(argv), {})


def _forbid_writes(allowed: "dict[str, int]") -> None:
    import ctypes
    import struct

    libc = ctypes.CDLL(None, use_errno=True)

    def call(number: int, *arguments: object) -> int:
        wide = [ctypes.c_long(a) if isinstance(a, int) else a for a in (number, *arguments)]
        if (answer := int(libc.syscall(*wide))) < 0:
            sys.exit(f"Landlock is not available: {os.strerror(ctypes.get_errno())}")
        return answer

    if (version := call(_CREATE_RULESET, None, 0, 1)) < 3:
        sys.exit("Landlock is too old to protect the source; it needs Linux 6.2")
    handled = struct.pack("=QQQ", _EVERY_WRITE, 0, _SCOPE_SIGNALS if version >= 6 else 0)
    ruleset = call(_CREATE_RULESET, handled, len(handled), 0)
    for path, rights in allowed.items():
        call(_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, os.open(path, os.O_PATH)), 0)
    libc.prctl(*map(ctypes.c_ulong, (_NO_NEW_PRIVILEGES, 1, 0, 0, 0)))
    call(_RESTRICT_SELF, ruleset, 0)


def _text(path: str) -> "str | None":
    try:
        with open(path) as file:
            return file.read()
    except OSError:
        return None


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
