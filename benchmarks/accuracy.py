"""What Patchwarden and the peer say of each kind of case, and why shipped ones are not accepted.

python benchmarks/accuracy.py CORPUS [-- PEER_PYTHON peer.py]

CORPUS holds jobs.jsonl and labels.jsonl. Exits 1 if an altered or faulty case is accepted.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

OUTCOMES = {
    "verified": "accepted",
    "equivalent": "accepted",
    "plausible_needs_review": "review",
    "divergent": "refused",
    "rejected": "refused",
}
COLUMNS = ("accepted", "review", "refused", "no answer")


def judge(command: list[str]) -> dict[str, dict]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        rows = {row["id"]: row for row in map(json.loads, process.stdout)}
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    print(f"({len(rows)} answers; largest process {usage.ru_maxrss // 1024} MiB)")
    return rows


def table(kinds: dict[str, str], rows: dict[str, dict]) -> int:
    """Prints the table, and gives the number of wrong passes."""
    counts: dict[str, Counter] = defaultdict(Counter)
    for case, kind in kinds.items():
        outcome = OUTCOMES.get(rows.get(case, {}).get("status"), "no answer")
        counts[kind][outcome] += 1
        if not kind.startswith("shipped") and kind != "extra_change":
            counts["~altered but extra_change"][outcome] += 1
    print(f"{'':26}{'cases':>6}" + "".join(f"{column:>14}" for column in COLUMNS))
    for kind in sorted(counts, key=lambda kind: (not kind.startswith("shipped"), kind)):
        row, total = counts[kind], counts[kind].total()
        cells = "".join(f"{row[column]:7}{row[column] / total:7.1%}" for column in COLUMNS)
        print(f"{kind.lstrip('~'):26}{total:6}{cells}")
    right = {"shipped", "shipped_no_code"}
    return sum(counts[kind]["accepted"] for kind in set(kinds.values()) - right)


def by_language(labels: list[dict], rows: dict[str, dict]) -> None:
    """The shipped cases again, if the corpus names their languages."""
    shipped = (label for label in labels if label["kind"] == "shipped" and "language" in label)
    if kinds := {label["id"]: f"shipped, {label['language']}" for label in shipped}:
        table(kinds, rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("peer", nargs="*")
    args = parser.parse_args()
    labels = list(map(json.loads, (args.corpus / "labels.jsonl").read_text().splitlines()))
    kinds = {label["id"]: label["kind"] for label in labels}
    jobs = str(args.corpus / "jobs.jsonl")
    wrong = 0
    for tests in ("required", "optional"):
        print(f"\nPatchwarden, --tests {tests}")
        batch = [sys.executable, "-m", "patchwarden", "batch", jobs, "--no-build", "--tests", tests]
        rows = judge(batch)
        wrong += table(kinds, rows)
        by_language(labels, rows)
        shipped = (row for case, row in rows.items() if kinds[case] == "shipped")
        causes = Counter(
            r["reason_code"] for r in shipped if OUTCOMES.get(r["status"]) != "accepted"
        )
        print(
            "shipped, not accepted:", ", ".join(f"{n} {code}" for code, n in causes.most_common())
        )
    if args.peer:
        print("\nThe peer")
        rows = judge([*args.peer, jobs])
        table(kinds, rows)
        by_language(labels, rows)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
