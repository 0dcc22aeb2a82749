"""How the readers of test logs and event logs scale, and what the build sandbox costs."""

import json
import subprocess
import time
import tracemalloc
from collections.abc import Callable
from pathlib import PurePath

from patchwarden.evidence import check_commands
from patchwarden.evidence.compare import evidence_from_logs
from patchwarden.evidence.logs import read_files
from patchwarden.evidence.results import Recorder, Selection
from patchwarden.sandbox.workspace.run import Confinement, require_sandbox

USUAL = 10_000


def tap(count: int) -> str:
    return "".join(f"ok {n} - case {n}\n" for n in range(1, count + 1)) + f"1..{count}\n"


def junit(count: int) -> str:
    cases = "".join(f'<testcase classname="c" name="case {n}"/>\n' for n in range(count))
    return f"<testsuite>{cases}</testsuite>"


def ptest(count: int) -> str:
    cases = "".join(f"PASS: case {n}\n" for n in range(count))
    return f"START: ptest-runner\nBEGIN: /z/ptest\n{cases}END: /z/ptest\nSTOP: ptest-runner\n"


def testresults(count: int) -> str:
    result = {f"ptestresult.z.case_{n}": {"status": "PASSED"} for n in range(count)}
    return json.dumps({"run": {"result": result}})


def events(count: int) -> str:
    event = {"tool": "execute_command", "commandIdentity": "a" * 64, "isError": False}
    return "".join(
        json.dumps(event | {"type": kind, "callId": str(n)}) + "\n"
        for n in range(count // 2)
        for kind in ("tool_call", "tool_result")
    )


def read_log(data: bytes) -> None:
    read_files([(PurePath("log"), data)], recorder := Recorder(), "auto", Selection())
    log = recorder.finish()
    evidence_from_logs("tree", log, log)


def read_events(data: bytes) -> None:
    assert check_commands(data, ["a" * 64]).exit_code == 0


def best(work: Callable[[], object], clock: Callable[[], float]) -> float:
    def once() -> float:
        start = clock()
        work()
        return clock() - start

    return min(once() for _ in range(5))


def cost(read: Callable[[bytes], None], data: bytes) -> tuple[float, float]:
    """CPU time and peak memory, for each byte of input."""
    seconds = best(lambda: read(data), time.process_time)
    tracemalloc.start()
    read(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds / len(data), peak / len(data)


def main() -> None:
    print(f"cost per byte at {10 * USUAL:,} results over that at {USUAL:,} (target: about 1)")
    for make in (tap, junit, ptest, testresults, events):
        read = read_events if make is events else read_log
        small, large = (cost(read, make(count).encode()) for count in (USUAL, 10 * USUAL))
        seconds, memory = (after / before for before, after in zip(small, large, strict=True))
        print(f"  {make.__name__:12} time {seconds:.2f}  memory {memory:.2f}")
    node = best(lambda: subprocess.run(["node", "-e", "0"], check=True), time.perf_counter)
    print("an empty command in the sandbox, over the start of bare Node (no target)")
    for network in (False, True):
        confinement = Confinement(network=network)
        seconds = best(lambda each=confinement: require_sandbox(each), time.perf_counter)
        print(f"  network={network!s:5} {seconds / node:.2f}")


if __name__ == "__main__":
    main()
