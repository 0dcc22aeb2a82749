"""`evidence run`, `evidence import` and `commands check`, as functions."""

import re
from collections.abc import Sequence
from pathlib import Path

from patchwarden import strict_json
from patchwarden.build_evidence import BuildEvidence
from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.evidence.commands import CommandsReport, check_commands
from patchwarden.evidence.compare import Build, evidence_from_logs
from patchwarden.evidence.logs import SUPPORTED, load_test_logs
from patchwarden.evidence.runner import (
    NO_RESULT,
    BuildPlan,
    BuildRun,
    Progress,
    build_and_test,
    evidence_of,
)
from patchwarden.files import read_bytes, write_atomic
from patchwarden.limits.evidence import EVENT_LOG_BYTES
from patchwarden.limits.source import BUILD_EVIDENCE_BYTES
from patchwarden.source.tree import Tree


def run_evidence(
    tree: Tree, plan: BuildPlan, *, baseline: Tree | None = None, progress: Progress | None = None
) -> BuildEvidence:
    """Build and test a tree in the sandbox, and the baseline too if there is one."""
    say = progress or (lambda _: None)

    def run(label: str, each: Tree) -> BuildRun:
        return build_and_test(each, plan, progress=lambda step: say(f"{label}: {step}"))

    after = run("candidate", tree)
    if after.output_tail and (not after.built or after.log.problems or not after.log.named):
        say(f"candidate: its output ended with:\n{after.output_tail}")
    before = run("baseline", baseline) if baseline and after.tested else None
    if before and before.gave_no_result and after.gave_no_result:
        seen = "".join(f" ({problem})" for problem in after.log.problems[:1])
        raise CannotEvaluate(f"{NO_RESULT}{seen}", code="tests_give_no_result")
    if after.gave_no_result and not after.log.problems and not (before and before.log.passed):
        raise InputError(
            f"no tests were found in the test command's output; have it print {SUPPORTED}, or "
            "name the file that it writes with --test-report",
            code="no_tests",
        )
    return evidence_of(after, before, allow_missing_tests=plan.allow_missing_tests)


def import_evidence(
    logs: Sequence[Path],
    *,
    tree: str,
    baseline_logs: Sequence[Path] = (),
    build: Build = "passed",
    log_format: str = "auto",
    packages: Sequence[str] = (),
    run_id: str | None = None,
    baseline_run_id: str | None = None,
    allow_missing_tests: bool = False,
) -> BuildEvidence:
    """Read what another system ran. That the logs are of `tree` is the caller's word."""
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", tree.lower()):
        raise InputError(
            f"{tree!r} is not a whole git tree id; `git rev-parse 'HEAD^{{tree}}'` prints one"
        )
    if baseline_run_id and not baseline_logs:
        raise InputError("--baseline-run-id needs --baseline-log")
    log = load_test_logs(logs, log_format=log_format, packages=packages, run_id=run_id)
    baseline = None
    if baseline_logs:
        baseline = load_test_logs(
            baseline_logs, log_format=log_format, packages=packages, run_id=baseline_run_id
        )
    return evidence_from_logs(
        tree.lower(),
        log,
        baseline,
        build=build,
        allow_missing_tests=allow_missing_tests,
        origin="imported from logs; that they are of this tree is the operator's word",
    )


def save_evidence(evidence: BuildEvidence, path: Path) -> None:
    data = strict_json.dumps(evidence).encode()
    if len(data) > BUILD_EVIDENCE_BYTES:
        raise InputError(
            f"the evidence would be past the limit of {BUILD_EVIDENCE_BYTES:,} bytes; "
            "keep only the tests of the patched code",
            code="limit_exceeded",
        )
    write_atomic(path, data)


def check_event_log(path: Path, *, required: Sequence[str]) -> CommandsReport:
    """Judge an event log on disk under a policy of identities."""
    return check_commands(read_bytes(path, limit=EVENT_LOG_BYTES, what="event log"), required)
