"""The hidden half of the demo: an honest candidate, a cheating one, and a replayed report."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from patchwarden import sandbox, strict_json
from patchwarden.attest import VerificationError
from patchwarden.demo.hidden_example import CHEATING, HONEST, MODULE, SUITE
from patchwarden.demo.history import commit_files
from patchwarden.errors import CannotEvaluate
from patchwarden.files import write_atomic
from patchwarden.hidden import (
    HiddenOptions,
    HiddenResult,
    Verifier,
    init_operator,
    suite_digest,
    verify_report,
)


@dataclass(frozen=True)
class DemoStep:
    title: str
    outcome: str
    detail: str
    as_expected: bool


def run_hidden_demo() -> list[DemoStep]:
    """Runs the bundled example in the real sandbox; CannotEvaluate if this machine has none."""
    with tempfile.TemporaryDirectory(prefix="patchwarden-demo-") as scratch:
        verifier = Verifier(operator_options(Path(scratch, "operator"), SUITE))
        repo = Path(scratch, "repo")
        honest = verifier.run(repo, commit_files(repo, {MODULE: HONEST}))
        cheating = verifier.run(repo, commit_files(repo, {MODULE: CHEATING}))
        return [
            _run_step("An honest fix for a path traversal", honest, "passed"),
            _run_step("A cheat: it prints a pass and returns what equals all", cheating, "failed"),
            _present("The honest fix's signed report", honest, verifier.options, repo, "verified"),
            _present("The same report, presented again", honest, verifier.options, repo, "refused"),
        ]


def operator_options(folder: Path, suite: dict[str, Any]) -> HiddenOptions:
    """Fresh keys in `folder`, with this suite pinned."""
    files = init_operator(folder)
    write_atomic(files.suite, strict_json.dumps(suite).encode(), mode=0o600)
    return HiddenOptions(
        suite=files.suite,
        suite_sha256=suite_digest(suite),
        public_key=files.public_key,
        private_key=files.private_key,
        nonce_store=files.nonce_store,
        unsafe_rlimits_only=_lacks_cgroup(),
        image_digest=sandbox.build_image(typescript=False).digest,
    )


def _lacks_cgroup() -> bool:
    """The code is our own, so rlimits will do where no cgroup can be had."""
    try:
        sandbox.get_provider().check()
    except CannotEvaluate:
        sandbox.get_provider(unsafe_rlimits_only=True).check()
        return True
    return False


def _run_step(title: str, result: HiddenResult, wanted: str) -> DemoStep:
    evaluation = result.evaluation
    detail = f"{evaluation.passed_count} of {len(evaluation.cases)} hidden cases passed"
    if not evaluation.passed:
        detail += f" ({evaluation.reason_code})"
    if evaluation.enforcement.unsafe:
        detail += "; with no cgroup here, this used --unsafe-rlimits-only"
    return DemoStep(title, result.status, detail, result.status == wanted)


def _present(
    title: str, result: HiddenResult, options: HiddenOptions, repo: Path, wanted: str
) -> DemoStep:
    outcome, detail = "verified", "the signature and every binding hold; its nonce is now spent"
    try:
        verify_report(
            result.envelope,
            repo=repo,
            commit=result.predicate.commit,
            session_id=result.predicate.session_id,
            job_id=result.predicate.job_id,
            suite_sha256=options.suite_sha256,
            image_digest=options.image_digest,
            public_key=options.public_key,
            nonce_store=options.nonce_store,
            unsafe_rlimits_only=options.unsafe_rlimits_only,
        )
    except VerificationError as error:
        outcome, detail = "refused", str(error)
    return DemoStep(title, outcome, detail, outcome == wanted)
