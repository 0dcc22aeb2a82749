"""How often `audit --range` finds the corpus's reference, and what a long range costs.

python benchmarks/branch.py origins CORPUS/labels.jsonl branches.json --clones DIR
python benchmarks/branch.py scale CLONE TIP --upstream-branch main [--commits 1000]

`origins` runs the audit's own search over each branch, from the oldest commit that the corpus
takes of it, and judges nothing. `scale` runs the command on a terminal, with no cache, for the
last tenth of the commits and then for all of them.
"""

import argparse
import contextlib
import json
import os
import pty
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from audit import resident_kib

from patchwarden.audit.branch.commit_range import find_mainline, read_range
from patchwarden.audit.branch.origins import Origin, OriginFinder
from patchwarden.claims.references import Upstream
from patchwarden.source.repository import Repository


def origins_on(clone: Path, tip: str, main: str, wanted: set[str]) -> dict[str, Origin]:
    with contextlib.ExitStack() as stack:
        repository = stack.enter_context(Repository(clone))
        base = repository.git("merge-base", "--octopus", *wanted).decode().strip()
        audited = read_range(repository, f"{base}^..{tip}")
        mainline = find_mainline(audited, [main], None, stack)
        upstream = Upstream(repository, tips=mainline.tips)
        return OriginFinder(audited, mainline, upstream).find_all()


def count_origins(arguments: argparse.Namespace) -> bool:
    references: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for case in map(json.loads, arguments.labels.read_text().splitlines()):
        if case["kind"].startswith("shipped"):
            branch = references[case["project"], case["branch"]]
            branch[case["backport"]] = case["reference_commits"][0]
    total: Counter[str] = Counter()
    for project in json.loads(arguments.projects.read_text()):
        name, tally = project["github"], Counter[str]()
        clone = next(arguments.clones.glob(f"*{name.partition('/')[2]}*"))
        clone = clone / "repo" if (clone / "repo").is_dir() else clone
        for branch_name, tip in project["branches"].items():
            wanted = references[name, branch_name]
            found = origins_on(clone, tip, project["main"], set(wanted)) if wanted else {}
            for commit, reference in wanted.items():
                origin = found[commit]
                outcome = "with others" if reference in origin.commits else "missed"
                outcome = "found" if origin.commits == (reference,) else outcome
                tally.update([outcome, f"by {origin.found_by}"])
                if outcome != "found":
                    print(f"  {outcome}: {commit[:12]} is {reference[:12]}; got {origin}")
        print(name, dict(tally), flush=True)
        total += tally
    count = total["found"] + total["with others"] + total["missed"]
    print(f"found {total['found']} of {count} ({total['found'] / count:.1%}); {dict(total)}")
    return total["found"] >= 0.9 * count


def audit_last(arguments: argparse.Namespace, count: int) -> tuple[float, float, int]:
    """CPU seconds, the peak in MiB with git's processes, and how often the bar was drawn."""
    span = f"{arguments.tip}~{count}..{arguments.tip}"
    command = [sys.executable, "-m", "patchwarden", "audit", arguments.clone, "--range", span]
    command += ["--upstream-branch", arguments.upstream_branch, "--no-cache", "--json"]
    screen, terminal = pty.openpty()
    with tempfile.TemporaryFile() as output:
        before, peak, drawn = os.times(), 0, 0
        process = subprocess.Popen(command, stdout=output, stderr=terminal)
        os.close(terminal)
        with contextlib.suppress(OSError):  # the terminal is closed at the end
            while shown := os.read(screen, 65536):
                peak, drawn = max(peak, resident_kib(process.pid)), drawn + shown.count(b"%")
        peak = max(peak, os.wait4(process.pid, 0)[2].ru_maxrss)
        seconds = sum(os.times()[2:4]) - sum(before[2:4])
        output.seek(0)
        text = output.read()
    if arguments.keep:
        (arguments.keep / f"{count}.json").write_bytes(text)
    audit = json.loads(text)
    print(
        f"{len(audit['patches']):,} commits: {seconds:.1f} s of CPU, {peak / 1024:.0f} MiB, "
        f"bar drawn {drawn:,} times; {audit['summary']}",
        flush=True,
    )
    return seconds, peak / 1024, drawn


def scale(arguments: argparse.Namespace) -> bool:
    few, _, _ = audit_last(arguments, arguments.commits // 10)
    many, peak, drawn = audit_last(arguments, arguments.commits)
    print(f"ten times the commits cost {many / few:.1f} times as much")
    return many <= 10 * few and peak < 1024 and drawn > 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    finding = commands.add_parser("origins")
    finding.add_argument("labels", type=Path)
    finding.add_argument("projects", type=Path)
    finding.add_argument("--clones", type=Path, required=True)
    finding.set_defaults(run=count_origins)
    scaling = commands.add_parser("scale")
    scaling.add_argument("clone")
    scaling.add_argument("tip")
    scaling.add_argument("--upstream-branch", default="main")
    scaling.add_argument("--commits", type=int, default=1000)
    scaling.add_argument("--keep", type=Path, help="a folder for the two audits' JSON")
    scaling.set_defaults(run=scale)
    arguments = parser.parse_args()
    sys.exit(0 if arguments.run(arguments) else 1)


if __name__ == "__main__":
    main()
