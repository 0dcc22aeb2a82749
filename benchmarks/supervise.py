"""The supervisor's own time and memory, beside an agent that takes ten seconds.

    python benchmarks/supervise.py

Everything but the agent's sleep counts as overhead: start-up, the baseline, the checkout, the
sandboxes, both gates, the archive, the branch and the signature. Python's bytecode is cached, as
it is in an installed package. A run of six attempts shows what one more attempt costs.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.cli import COMMAND
from support.runs import BUGGY, FIXED, Run

AGENT_SECONDS = 10
ROUNDS = 3


def project(root: Path, files: int) -> Run:
    filler = {
        f"src/{number // 50}/module{number}.js": f"exports.value = {number};\n" * 200
        for number in range(files)
    }
    run = Run(root, {"lib.js": BUGGY, **filler}).with_suite()
    run.with_reference({"lib.js": FIXED}, "--no-build").repo.git("gc", "-q")
    return run


def measure(run: Run, archive: Path, seconds: int, attempts: int = 1) -> tuple[float, float, float]:
    """Seconds beyond the agent's, the peak MiB of the largest process, and seconds of CPU."""
    last = f"git checkout -q upstream -- lib.js; sleep {seconds}"
    earlier = 'echo "// $PATCHWARDEN_ATTEMPT" >> lib.js'
    agent = f'if [ "$PATCHWARDEN_ATTEMPT" = {attempts} ]; then {last}; else {earlier}; fi'
    arguments = run.arguments(agent, "--archive", archive, "--attempts", attempts)
    arguments.remove("--no-agent-network")
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen([*COMMAND, *arguments], stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - began
        output.seek(0)
        assert status == 0 and json.load(output)["gate_met"]
    return elapsed - seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


def median_of(run: Run, seconds: int) -> tuple[float, float, float]:
    measure(run, run.root / "warm-up", 0)
    rounds = [measure(run, run.root / f"run-{each}", seconds) for each in range(ROUNDS)]
    wall, memory, cpu = zip(*rounds, strict=True)
    return statistics.median(wall), max(memory), statistics.median(cpu)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(folder, "bytecode"))
        run = project(Path(folder, "usual"), 200)
        usual = median_of(run, AGENT_SECONDS)
        each = (measure(run, run.root / "six-attempts", 0, attempts=6)[0] - usual[0]) / 5
        tenfold = median_of(project(Path(folder, "tenfold"), 2000), 0)
    print(f"200 files: whole run / agent {usual[0] / AGENT_SECONDS:7.3f}  (target: under 0.1)")
    print(f"200 files: each further attempt {each / AGENT_SECONDS:4.3f}  (target: under 0.1)")
    print(f"200 files: CPU / agent       {usual[2] / AGENT_SECONDS:7.3f}  (outside the sandboxes)")
    print(f"200 files: peak MiB          {usual[1]:7.0f}  (target: under 300)")
    print(f"10 times the files: time     {tenfold[0] / usual[0]:7.1f}x (target: at most 10)")
    print(f"10 times the files: memory   {tenfold[1] / usual[1]:7.1f}x (target: at most 10)")


if __name__ == "__main__":
    main()
