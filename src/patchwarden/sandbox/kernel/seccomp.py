"""System call filters for bubblewrap, as classic BPF."""

import errno
import mmap
import os
import struct

_MACHINES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}

_NEVER = {  # kernel surface that no function under test needs: numbers on x86_64 and aarch64
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "perf_event_open": (298, 241),
    "bpf": (321, 280),
    "userfaultfd": (323, 282),
    "io_uring_setup": (425, 425),
}
_DEBUGGING = {"ptrace": (101, 117), "process_vm_writev": (311, 271)}
_PAST_RLIMITS = {  # ways to a second CPU, or to memory that RLIMIT_DATA does not count
    "sched_setaffinity": (203, 122),
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
}
_MMAP = (9, 222)
_SOCKET = (41, 198)
_AF_VSOCK = 40  # reaches a virtual machine's host from any network namespace

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _FOURTH_ARGUMENT = 0, 4, 16, 40
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EPERM
_X32_CALLS = 0x40000000


def seccomp_filter(*, rlimits_only: bool, debuggers: bool = False) -> bytes | None:
    """The filter for this machine, or None if its system call numbers are not known."""
    if (machine := _MACHINES.get(os.uname().machine)) is None:
        return None
    architecture, column = machine
    refuse = _step(_RETURN, _REFUSE)
    steps = [_step(_LOAD, _ARCHITECTURE), _step(_IF_EQUAL, architecture, yes=1), refuse]
    steps += [_step(_LOAD, _NUMBER), _step(_IF_AT_LEAST, _X32_CALLS, no=1), refuse]
    refused = _NEVER | ({} if debuggers else _DEBUGGING) | (_PAST_RLIMITS if rlimits_only else {})
    for numbers in refused.values():
        steps += [_step(_IF_EQUAL, numbers[column], no=1), refuse]
    steps += _refuse_if(_SOCKET[column], _FIRST_ARGUMENT, mask=0xFFFFFFFF, value=_AF_VSOCK)
    if rlimits_only:
        shared = mmap.MAP_SHARED | mmap.MAP_ANONYMOUS
        steps += _refuse_if(_MMAP[column], _FOURTH_ARGUMENT, mask=shared, value=shared)
    return b"".join([*steps, _step(_RETURN, _ALLOW)])


def _refuse_if(call: int, argument: int, *, mask: int, value: int) -> list[bytes]:
    return [
        _step(_LOAD, _NUMBER),
        _step(_IF_EQUAL, call, no=4),
        _step(_LOAD, argument),
        _step(_AND, mask),
        _step(_IF_EQUAL, value, no=1),
        _step(_RETURN, _REFUSE),
    ]


def _step(operation: int, operand: int, *, yes: int = 0, no: int = 0) -> bytes:
    """One instruction; `yes` and `no` are how many to skip after a comparison."""
    return struct.pack("=HBBI", operation, yes, no, operand)
