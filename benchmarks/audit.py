"""A whole layer's audit beside the peer's run over the corpus, and reruns with one changed patch.

python benchmarks/audit.py LAYER --clones DIR --peer 'PEER_PYTHON peer.py CORPUS/jobs.jsonl'

The layer is copied, and the changed patches are drawn at random from those that were compared.
Each has one added line indented, so that every later baseline of its recipe is new. Every rerun
starts from the cache that the whole audit left, and must agree with an audit that has no cache.
"""

import argparse
import json
import os
import random
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

OPTIONS = {"plain": [], "--since": ["--since", "HEAD"]}


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float
    output: str


def resident_kib(pid: int) -> int:
    """Of a process and all its descendants; shared pages count once for each."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for each in lists for child in each.read_text().split()]
    except OSError:
        return 0
    return pages * os.sysconf("SC_PAGESIZE") // 1024 + sum(map(resident_kib, children))


def measure(command: list[object], environment: dict[str, str] | None = None) -> Run:
    with tempfile.TemporaryFile("w+") as output:
        before, start, peak = os.times(), time.perf_counter(), 0
        process = subprocess.Popen(list(map(str, command)), stdout=output, env=environment)
        while process.poll() is None:
            peak = max(peak, resident_kib(process.pid))
            time.sleep(0.02)
        seconds, after = time.perf_counter() - start, os.times()
        output.seek(0)
        return Run(seconds, sum(after[2:4]) - sum(before[2:4]), peak / 1024, output.read())


def verdicts(run: Run) -> set[str]:
    rows = (row for row in json.loads(run.output)["patches"] if row["validation"])
    return {
        repr((row["sha256"], row["status"], row["reason_code"], row["validation"]["hunks"]))
        for row in rows
    }


def commit_all(layer: Path) -> None:
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org")
    for arguments in (("init", "-q"), ("add", "-Af"), (*identity, "commit", "-qm", "Layer")):
        subprocess.run(["git", "-C", layer, *arguments], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layer", type=Path)
    parser.add_argument("--clones", type=Path, required=True)
    parser.add_argument("--peer", help="the command that runs the peer over the corpus")
    parser.add_argument("--reruns", type=int, default=7)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        layer = Path(scratch, "layer")
        shutil.copytree(args.layer, layer, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        commit_all(layer)
        environment = {**os.environ, "XDG_CACHE_HOME": scratch}
        audit = [sys.executable, "-m", "patchwarden", "audit", layer, "--upstreams", args.clones]
        whole = measure([*audit, "--json"], environment)
        rows = json.loads(whole.output)["patches"]
        compared = sorted(row["path"] for row in rows if row["validation"])
        print(f"whole layer: {len(rows)} rows, {len(compared)} compared, {whole.seconds:.1f} s")
        print(f"memory of all its processes: {whole.peak_mib:.0f} MiB (target under 1024)")
        reruns: dict[str, list[Run]] = {name: [] for name in OPTIONS}
        cache, filled = Path(scratch, "patchwarden"), Path(scratch, "filled")
        shutil.copytree(cache, filled)
        for path in random.Random(0).sample(compared, min(args.reruns, len(compared))):
            original = (layer / path).read_bytes()
            (layer / path).write_bytes(
                re.sub(rb"(?m)^\+(?!\+\+ )(?=.*\w)", b"+ ", original, count=1)
            )
            for name, runs in reruns.items():
                shutil.rmtree(cache)
                shutil.copytree(filled, cache)
                runs.append(measure([*audit, "--json", *OPTIONS[name]], environment))
                assert path in [row["path"] for row in json.loads(runs[-1].output)["patches"]]
            recipe = (layer / path).parents[1]
            afresh = [*audit[:4], recipe, *audit[5:], "--json", "--no-cache"]
            assert verdicts(measure(afresh)) <= verdicts(reruns["plain"][-1]), path
            (layer / path).write_bytes(original)
    peer = measure([*shlex.split(args.peer)]) if args.peer else None
    if peer:
        print(
            f"audit / peer ({peer.seconds:.1f} s): {whole.seconds / peer.seconds:.2f} (target < 1)"
        )
    for name, runs in reruns.items():
        times = [run.seconds for run in runs]
        for label, seconds in (("median", statistics.median(times)), ("worst", max(times))):
            line = (
                f"{name} rerun, {label} {seconds:.1f} s: {seconds / whole.seconds:.2f} of the audit"
            )
            print(line + (f", {seconds / peer.seconds:.3f} of the peer" if peer else ""))
        share = statistics.median(run.cpu_seconds for run in runs) / whole.cpu_seconds
        print(
            f"{name} rerun, median CPU time: {share:.2f} of the audit's {whole.cpu_seconds:.0f} s"
        )
    print("target for a rerun: 0.10")


if __name__ == "__main__":
    main()
