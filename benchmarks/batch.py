"""How `batch` compares with the peer, with itself on two workers, and with bare Node.

    python benchmarks/batch.py CORPUS -- PEER_VENV/bin/python peer.py

CORPUS holds jobs.jsonl and labels.jsonl. The peer's command is given a jobs file. Every figure
is a ratio of runs made in turn, each in fresh processes; times are the best of --rounds. If the
labels name languages, each is also timed alone. With --by-language, nothing else is.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

PATCHWARDEN = [sys.executable, "-m", "patchwarden"]
HIDDEN_CANDIDATES = 100


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    """The peak of the largest single process."""
    cpu_seconds: float = 0


def measure(command, rows=None, **settings) -> Cost:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL, **settings)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        answered = sum(json.loads(line)["status"] != "error" for line in output)
    if answered < 0.99 * rows if rows else process.returncode:
        sys.exit(f"{command} exited {process.returncode} with {answered} answers")
    return Cost(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def best(rounds, *runs) -> list[Cost]:
    return [
        min(costs) for costs in zip(*([run() for run in runs] for _ in range(rounds)), strict=True)
    ]


def write_jobs(path: Path, jobs) -> Path:
    path.write_text("".join(json.dumps(job) + "\n" for job in jobs))
    return path


def batch(path: Path, processes: int, *options):
    rows = len(path.read_text().splitlines())
    command = [*PATCHWARDEN, "batch", path, "--no-build", "--jobs", str(processes), *options]
    return lambda: measure(command, rows)


def show(name: str, figure: str, target: str, detail: str) -> None:
    print(f"{name:38}{figure:>10}  {target:16}{detail}", flush=True)


def read(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def by_language(corpus: Path, peer: list[str], scratch: Path, rounds: int) -> None:
    labels = {label["id"]: label for label in read(corpus / "labels.jsonl")}
    languages = defaultdict(list)
    for job in read(corpus / "jobs.jsonl"):
        label = labels[job["id"]]
        if label["kind"] == "shipped" and "language" in label:
            languages[label["language"]].append(job)
    for language, jobs in sorted(languages.items()):
        path = write_jobs(scratch / "language.jsonl", jobs)
        ours, theirs = best(rounds, batch(path, 1), partial(measure, [*peer, path], len(jobs)))
        times = (
            f"{theirs.seconds:.1f} s and {ours.seconds:.1f} s for {len(jobs)} shipped cases; "
            f"CPU {theirs.cpu_seconds:.1f} s and {ours.cpu_seconds:.1f} s"
        )
        ratio = f"{theirs.seconds / ours.seconds:.2f}x"
        show(f"{language} against the peer", ratio, "at least 1.5", times)


def backports(corpus: Path, peer: list[str], scratch: Path, rounds: int) -> None:
    kinds = {label["id"]: label["kind"] for label in read(corpus / "labels.jsonl")}
    jobs = [job for job in read(corpus / "jobs.jsonl") if kinds[job["id"]] == "shipped"]
    shipped = write_jobs(scratch / "shipped.jsonl", jobs)
    others = [lambda: measure([*peer, shipped], len(jobs))] if peer else []
    one, two, *peers = best(rounds, batch(shipped, 1), batch(shipped, 2), *others)
    for theirs in peers:
        times = f"{theirs.seconds:.1f} s and {one.seconds:.1f} s for {len(jobs)} shipped cases"
        show(
            "--jobs 1 against the peer", f"{theirs.seconds / one.seconds:.2f}x", "at least 3", times
        )
    times = f"{one.seconds:.1f} s and {two.seconds:.1f} s"
    show("two workers against one", f"{one.seconds / two.seconds:.2f}x", "at least 1.7", times)

    whole = batch(corpus / "jobs.jsonl", 1)()
    show("peak memory", f"{whole.mebibytes:.0f} MiB", "under 400", f"all {len(kinds)} cases")

    tenfold = [job | {"id": f"{job['id']}-{copy}"} for copy in range(10) for job in jobs]
    many = batch(write_jobs(scratch / "tenfold.jsonl", tenfold), 2)()
    times = f"{two.seconds:.1f} s and {many.seconds:.1f} s"
    show("ten times the jobs: time", f"{many.seconds / two.seconds:.2f}x", "at most 10", times)
    peaks = f"{two.mebibytes:.0f} MiB and {many.mebibytes:.0f} MiB"
    show(
        "ten times the jobs: memory", f"{many.mebibytes / two.mebibytes:.2f}x", "at most 10", peaks
    )


def say(*command, **settings) -> str:
    done = subprocess.run(command, check=True, capture_output=True, text=True, **settings)
    return done.stdout.strip()


def candidates(repo: Path) -> list[dict]:
    git = ("git", "-C", repo, "-c", "user.name=Benchmark", "-c", "user.email=b@example.org")
    say("git", "init", "-q", repo)
    jobs = []
    for number in range(HIDDEN_CANDIDATES):
        (repo / "twice.js").write_text(f"exports.twice = (n) => n * 2; // attempt {number}\n")
        say(*git, "add", ".")
        say(*git, "commit", "-qm", "Try again")
        jobs.append({"id": number, "repo": str(repo), "commit": say(*git, "rev-parse", "HEAD")})
    return jobs


def hidden_options(folder: Path) -> list[str]:
    say(*PATCHWARDEN, "hidden", "init", folder)
    suite = folder / "hidden-suite.json"
    call = {"modulePath": "twice.js", "exportName": "twice"}
    cases = [call | {"id": f"case-{n}", "input": n, "expected": 2 * n} for n in range(16)]
    suite.write_text(json.dumps(json.loads(suite.read_text()) | {"cases": cases}))
    options = {
        "suite": suite,
        "suite-sha256": say(*PATCHWARDEN, "hidden", "digest", suite),
        "public-key": folder / "hidden-verifier-public.pem",
        "private-key": folder / "hidden-verifier-private.pem",
        "nonce-store": folder / "hidden-nonces.db",
        "image-digest": json.loads(say(*PATCHWARDEN, "image", "build", "--json"))["digest"],
    }
    return [f"--hidden-{name}={value}" for name, value in options.items()]


def hidden(scratch: Path, rounds: int) -> None:
    jobs = write_jobs(scratch / "hidden.jsonl", candidates(scratch / "app"))
    options = [*hidden_options(scratch / "operator"), "--out", scratch / "reports"]
    script = "const {twice} = require('./twice.js'); for (let n = 0; n < 16; n++) twice(n);"

    def bare() -> Cost:
        runs = (
            measure(["node", "-e", script], cwd=scratch / "app", env=plain)
            for _ in range(HIDDEN_CANDIDATES)
        )
        return Cost(sum(run.seconds for run in runs), 0)

    plain = {"PATH": os.environ["PATH"]}  # NODE_EXTRA_CA_CERTS and the like would slow Node down
    node, ours = best(rounds, bare, batch(jobs, 1, *options))
    each = [f"{1000 * cost.seconds / HIDDEN_CANDIDATES:.0f} ms" for cost in (ours, node)]
    detail = f"{each[0]} and {each[1]} a candidate, start-up and signed report included"
    show(
        "hidden jobs against bare Node",
        f"{ours.seconds / node.seconds:.2f}x",
        "at most 2.5",
        detail,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", type=Path, nargs="?", help="without it, only hidden jobs are run")
    parser.add_argument("peer", nargs="*", help="the peer's command")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--by-language", action="store_true")
    arguments = parser.parse_args()
    if arguments.by_language and not arguments.peer:
        parser.error("--by-language needs a corpus and the peer's command")
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("PATCHWARDEN_IMAGE_STORE", f"{folder}/images")
        if arguments.peer:
            by_language(arguments.corpus, arguments.peer, Path(folder), arguments.rounds)
        if arguments.by_language:
            return
        if arguments.corpus:
            backports(arguments.corpus, arguments.peer, Path(folder), arguments.rounds)
        hidden(Path(folder), arguments.rounds)


if __name__ == "__main__":
    main()
