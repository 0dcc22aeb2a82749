"""Hidden runs beside bare Node, the host's memory under a flood, and growth at ten times the size.

python benchmarks/hidden.py [ROUNDS]
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.cli import COMMAND
from support.operator import V2, Operator, adapted, case
from support.repos import Repo

from patchwarden.attest import NonceStore
from patchwarden.hidden import Verifier
from patchwarden.source.repository import Repository

NODE = shutil.which("node")  # run with no variables: NODE_EXTRA_CA_CERTS alone slows its start
MODULE = "export const f = (x) => ({ sum: x + 1, text: `n${x}` });"
BARE = """
import { readFileSync } from 'node:fs';
import { f } from './repo/m.mjs';
const { cases } = JSON.parse(readFileSync(process.argv[2]));
const outputs = [];
for (const { input } of cases) outputs.push(await f(input));
console.log(JSON.stringify(outputs));
"""
ADAPTER = "export { f } from '/source/m.mjs';"
FLOOD = "import os\ndef f(x):\n    for _ in range(2048): os.write(2, b'x' * 2**20)"
PEAK = """
import atexit, sys
from patchwarden.cli import main
peak = lambda: next(row.split()[1] for row in open("/proc/self/status") if "VmHWM" in row)
atexit.register(lambda: print(peak(), file=sys.stderr))
main()
"""
WIDE = {"maxCases": 100_000, "maxInputBytes": 10**7, "maxOutputBytes": 10**7, "timeoutMs": 600_000}


def cases(count):
    return [
        case("m.mjs", id=f"c{n}", input=n, expected={"sum": n + 1, "text": f"n{n}"})
        for n in range(count)
    ]


def medians(rounds, *works):
    """Each work's median seconds, taken in turns after a round to warm up."""
    samples = [[] for _ in works]
    for _ in range(rounds + 1):
        for work, taken in zip(works, samples, strict=True):
            started = time.perf_counter()
            work()
            taken.append(time.perf_counter() - started)
    return [statistics.median(taken[1:]) for taken in samples]


def run(*command, env=None):
    return subprocess.run(command, check=True, capture_output=True, text=True, env=env)


def peak_mib(*arguments):
    return int(run(sys.executable, "-c", PEAK, *arguments).stderr.split()[-1]) / 1024


def against_node(folder, operator, repo, rounds):
    (folder / "bare.mjs").write_text(BARE)
    flags = ["--repo", repo.path, "--out", folder / "report.json", *operator.flags(cases(256))]
    verifier = Verifier(operator.options(cases(256)))

    through = [
        adapted("a.mjs", id=c["id"], input=c["input"], expected=c["expected"]) for c in cases(256)
    ]
    other = Operator(folder / "adapters")
    adapting = Verifier(other.options(through, protocol=V2, adapters={"a.mjs": ADAPTER}))

    def in_process(verifier):
        assert verifier.run(repository).status == "passed"

    with Repository(repo.path) as repository:
        bare, whole, each, each_adapted = medians(
            rounds,
            lambda: run(NODE, folder / "bare.mjs", operator.files.suite, env={}),
            lambda: run(*COMMAND, "hidden", "run", *flags),
            lambda: in_process(verifier),
            lambda: in_process(adapting),
        )
    print(f"bare Node, 256 calls: {bare * 1000:.0f} ms")
    for name, took, target in (
        ("hidden run", whole, 6),
        ("each of many", each, 2.5),
        ("each of many, through an adapter", each_adapted, 2.5),
    ):
        print(f"{name}, signed: {took * 1000:.0f} ms, {took / bare:.2f}x (target <= {target}x)")


def flood(folder, operator):
    repo = Repo(folder / "flood")
    repo.commit({"m.py": FLOOD})
    flags = operator.flags([case("m.py")], limits=WIDE)
    peak = peak_mib("hidden", "run", "--repo", repo.path, *flags)
    print(f"host while the candidate prints 2 GiB: {peak:.0f} MiB (target < 200)")


def growth(name, arguments_for, size):
    costs = []
    for count in (size, 10 * size):
        arguments, started = arguments_for(count), time.perf_counter()
        costs.append((peak_mib("hidden", "run", *arguments), time.perf_counter() - started))
    memory, seconds = (large / small for small, large in zip(*costs, strict=True))
    print(
        f"{size:,} to {10 * size:,} {name}: time {seconds:.1f}x, memory {memory:.1f}x "
        f"(target <= 10x; {costs[1][1]:.1f} s, {costs[1][0]:.0f} MiB)"
    )


def scaling(folder, operator, repo):
    def with_cases(count):
        return ["--repo", repo.path, *operator.flags(cases(count), limits=WIDE)]

    def with_files(count):
        files = {f"d{n // 100}/{n}.txt": f"{n}\n" * 100 for n in range(count)}
        repo.commit(files)
        return with_cases(1)

    def with_nonces(count):
        store = folder / f"nonces-{count}.json"
        store.touch(0o600)
        store.write_text(json.dumps([f"{n:064x}" for n in range(count)]))
        NonceStore(store).check()
        return [*with_cases(1), "--hidden-nonce-store", store]

    growth("cases", with_cases, 10_000)
    growth("nonces in a JSON store", with_nonces, 20_000)
    growth("files", with_files, 1_000)


def main(rounds):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
        operator, repo = Operator(folder / "operator"), Repo(folder / "repo")
        repo.commit({"m.mjs": MODULE})
        against_node(folder, operator, repo, rounds)
        flood(folder, operator)
        scaling(folder, operator, repo)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 21)
