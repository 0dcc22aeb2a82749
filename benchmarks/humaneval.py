"""HumanEval's 164 tasks in one batch: every canonical solution must pass, and no stub.

    python benchmarks/humaneval.py [BATCH OPTION...]

The tasks come from the `human-eval` package. Each task's own `check` is run here on its canonical
solution, and every call that it makes becomes a hidden case, with the answer that `check` accepted.
A stub is the prompt alone. Each candidate is a plain folder, and each job names its own suite.
"""

import contextlib
import copy
import gzip
import io
import json
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.batches import as_lines, by_id
from support.cli import patchwarden
from support.operator import V2, Operator, suite
from support.registry import pypi_files

from patchwarden.hidden import pin_suite, suite_digest
from patchwarden.hidden.typed_values import from_python

TASKS = 164
LIMITS = {"maxCases": 10_000, "maxInputBytes": 10_000_000, "maxOutputBytes": 10_000_000}
TOLERANCE = 1e-6


def load_tasks() -> list[dict]:
    packed = pypi_files("human-eval", "1.0.3")["human_eval/data/HumanEval.jsonl.gz"]
    return [json.loads(line) for line in gzip.decompress(packed).splitlines()]


def cases_of(task: dict) -> list[dict]:
    names: dict = {}
    exec(task["prompt"] + task["canonical_solution"] + "\n" + task["test"], names)
    cases = []

    def candidate(*args):
        given = from_python(copy.deepcopy(args))
        result = names[task["entry_point"]](*args)
        where = {"modulePath": "solution.py", "exportName": task["entry_point"]}
        cases.append(
            {"id": str(len(cases)), **where, "args": given, "expected": from_python(result)}
        )
        return result

    random.seed(0)
    with contextlib.redirect_stdout(io.StringIO()):
        names["check"](candidate)
    return cases


def jobs_of(task: dict, cases: list[dict], root: Path) -> list[dict]:
    number = task["task_id"].partition("/")[2]
    path = root / f"suite-{number}.json"
    path.touch(0o600)
    path.write_text(json.dumps(suite(cases, protocol=V2, limits=LIMITS, tolerance=TOLERANCE)))
    own = {"hidden_suite": str(path), "hidden_suite_sha256": suite_digest(path)}
    jobs = []
    for kind, body in (("canonical", task["canonical_solution"]), ("stub", "")):
        folder = root / kind / number
        folder.mkdir(parents=True)
        (folder / "solution.py").write_text(task["prompt"] + body)
        jobs.append({"id": f"{kind}/{number}", "folder": str(folder), **own})
    return jobs


def main(options: list[str]) -> int:
    tasks = [(task, cases_of(task)) for task in load_tasks()]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        operator = Operator(root / "operator")
        pin_suite(operator.folder, image_digest=operator.image)
        jobs = as_lines(job for task, cases in tasks for job in jobs_of(task, cases, root))
        began = time.perf_counter()
        arguments = ("batch", "-", "--hidden-config", operator.folder, *options)
        rows = by_id(patchwarden(*arguments, stdin=jobs, timeout=3600).stdout)
        seconds = time.perf_counter() - began
    print(f"{len(tasks)} tasks loaded, with {sum(len(cases) for _, cases in tasks):,} cases")
    print(f"one batch of {len(rows)} jobs: {seconds:.1f} s")
    counts = Counter((id.partition("/")[0], row["status"]) for id, row in rows.items())
    for (kind, status), count in sorted(counts.items()):
        print(f"{kind}: {count} {status}")
    wanted = {("canonical", "passed"): TASKS, ("stub", "failed"): TASKS}
    for id, row in sorted(rows.items()):
        if (id.partition("/")[0], row["status"]) not in wanted:
            print(
                f"unexpected: {id} {row['status']} ({row['reason_code']}) {row.get('reason', '')}"
            )
    return int(counts != wanted)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
