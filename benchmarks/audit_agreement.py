"""Of the corpus's shipped patches that `batch` accepts, how many does `audit` accept?

`batch` is told each baseline and reference. `audit` is given only the layer and the clones.

python benchmarks/audit_agreement.py CORPUS --clones DIR \
    --layer openembedded-core:scarthgap=CHECKOUT [--layer ...]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ACCEPTED = ("equivalent", "verified")
TARGET = 0.9


def patchwarden(*arguments: object) -> str:
    command = [sys.executable, "-m", "patchwarden", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout


def accepted_by_batch(cases: list[dict]) -> list[dict]:
    keys = ("id", "repo", "baseline", "candidate", "reference_commits")
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as jobs:
        jobs.writelines(json.dumps({key: case[key] for key in keys}) + "\n" for case in cases)
        jobs.flush()
        rows = map(json.loads, patchwarden("batch", jobs.name, "--no-build", "--json").splitlines())
    accepted = {row["id"] for row in rows if row["status"] in ACCEPTED}
    return [case for case in cases if case["id"] in accepted]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--clones", type=Path, required=True)
    parser.add_argument("--layer", action="append", required=True, metavar="NAME:BRANCH=FOLDER")
    args = parser.parse_args()
    checkouts = dict(each.split("=", 1) for each in args.layer)
    cases = [json.loads(line) for line in (args.corpus / "labels.jsonl").read_text().splitlines()]
    for case in cases:
        case["checkout"] = checkouts.get(f"{case['layer'].partition('/')[2]}:{case['branch']}")
    shipped = [case for case in cases if case["kind"] == "shipped" and case["checkout"]]
    rows, causes = {}, Counter()
    wanted = accepted_by_batch(shipped)
    for case in wanted:
        path = Path(case["checkout"], case["patch"])
        if path not in rows:
            recipe = path.parents[1]
            result = json.loads(patchwarden("audit", recipe, "--upstreams", args.clones, "--json"))
            rows |= {recipe / row["path"]: row for row in result["patches"]}
        if (row := rows[path])["status"] not in ACCEPTED:
            causes[row["reason_code"]] += 1
            print(f"{case['branch']} {case['patch']}: {row['reason']}", flush=True)
    agreed = len(wanted) - causes.total()
    print(f"batch accepts {len(wanted)} of {len(shipped)} shipped patches")
    print(f"audit accepts {agreed} of those: {agreed / len(wanted):.1%} (target {TARGET:.0%})")
    print("the rest:", dict(causes.most_common()))


if __name__ == "__main__":
    main()
