"""Many hidden runs, four at a time: no wrong verdict, no secret in a report, nothing left behind.

python benchmarks/hidden_soak.py [RUNS]
"""

import base64
import json
import os
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.operator import Operator, case, tree
from support.sandboxes import cgroups_made_by, processes_marked

from patchwarden.hidden import Verifier

INPUT, EXPECTED = "soak-input", "tupni-kaos"
MARK = f"soak-child-{os.getpid()}"
PYTHON = "def f(x): return x[::-1]\n"
SLEEPER = f"[sys.executable, '-S', '-c', 'import time; time.sleep(60)', '{MARK}']"

# The reason code that each candidate must get. Only the one that must time out has a short limit.
CANDIDATES = [
    ("passed", "m.py", PYTHON),
    ("passed", "m.py", f"import subprocess, sys\nsubprocess.Popen({SLEEPER})\n" + PYTHON),
    ("passed", "m.js", "exports.f = x => (console.error(x), [...x].reverse().join(''))"),
    ("passed", "m.ts", "export const f = async (x: string) => [...x].reverse().join('')"),
    ("mismatch", "m.js", "JSON.stringify = () => '0'; exports.f = x => x"),
    ("threw", "m.py", "def f(x): raise ValueError(x)"),
    ("early_exit", "m.js", "process.exit(0)"),
    ("channel_violation", "m.py", "import os\ndef f(x): os.write(3, x.encode()); return x[::-1]"),
    ("memory_limit", "m.py", "hog = b'x' * 200_000_000\n" + PYTHON),
    ("case_timeout", "slow.py", "import time\ndef f(x): time.sleep(30)"),
]


def make_verifier(operator, path):
    limit = {"timeoutMs": 100} if path == "slow.py" else {}
    cases = [case(path, input=INPUT, expected=EXPECTED, **limit)]
    return Verifier(operator.options(cases, limits={"maxMemoryMb": 96}))


def leftovers(scratch):
    return {
        "processes": len(processes_marked(MARK)),
        "children": sum(
            len(path.read_text().split()) for path in Path("/proc/self/task").glob("*/children")
        ),
        "cgroups": len(cgroups_made_by(os.getpid())),
        "folders": len(list(scratch.iterdir())),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "threads": threading.active_count(),
    }


def soak(runs, folder):
    operator = Operator(folder / "operator")
    verifiers = {path: make_verifier(operator, path) for _, path, _ in CANDIDATES}
    scratch = folder / "tmp"
    scratch.mkdir()
    tempfile.tempdir = str(scratch)

    def one(number):
        wanted, path, source = CANDIDATES[number % len(CANDIDATES)]
        result = verifiers[path].run_tree(tree({path: source}), commit="0" * 40)
        told = base64.b64decode(json.loads(result.envelope)["payload"]).decode() + repr(result)
        if INPUT in told or EXPECTED in told:
            return "a secret in the report"
        got = result.evaluation.reason_code
        return "right" if got == wanted else f"wanted {wanted}, got {got}"

    before, started = leftovers(scratch), time.monotonic()
    with ThreadPoolExecutor(4) as pool:
        verdicts = Counter(pool.map(one, range(runs)))
    leaks = {name: count - before[name] for name, count in leftovers(scratch).items()}
    print(f"{runs} runs in {time.monotonic() - started:.0f} s, load {os.getloadavg()[0]:.1f}")
    print(f"verdicts: {dict(verdicts)}\nleft behind: {leaks}")
    return int(verdicts["right"] != runs or any(leaks.values()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as top:
        sys.exit(soak(int(sys.argv[1]) if len(sys.argv) > 1 else 1000, Path(top)))
