"""`patchwarden hidden`: init, pin, digest, schema, record, run and verify."""

import functools
import os
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import click
import msgspec

from patchwarden import hidden as library
from patchwarden.attest import VerificationError, require_private
from patchwarden.cli.build_options import build_step_options
from patchwarden.cli.candidate_options import NamedCandidate, candidate_options
from patchwarden.cli.hidden_options import complete, pinned_options, provider_options
from patchwarden.cli.output import PATH, json_option, print_json, say
from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.files import write_atomic
from patchwarden.hidden.options import RECEIVER_OPTIONS, gather
from patchwarden.hidden.verifier import DEFAULT_ID

_SHOWN_FAILURES = 20

_repo = click.option("--repo", type=PATH, metavar="DIR", required=True, help="The repository.")


@click.group("hidden")
def command() -> None:
    """Judge code on cases that it never saw, and sign the result.

    \b
    Example:
      patchwarden hidden init ~/operator
      patchwarden hidden pin ~/operator
      patchwarden hidden run --repo ip --hidden-config ~/operator
    """


@command.command()
@click.argument("folder", metavar="DIR", type=PATH)
@json_option
def init(folder: Path, as_json: bool) -> None:
    """Make a key pair, a nonce store, an example suite and the configuration.

    Keep DIR outside every repository that it will judge.

    \b
    Example:
      patchwarden hidden init ~/operator
    """
    files = library.init_operator(folder)
    if as_json:
        print_json(files)
        return
    say("\n".join(f"wrote {path}" for path in vars(files).values()))
    say("Next: write your cases into the suite, and run")
    say(f"  patchwarden hidden pin {shlex.quote(str(folder))}")


@command.command()
@click.argument("config", metavar="DIR|CONFIG", type=PATH)
@click.option(
    "--hidden-suite",
    "suite",
    type=PATH,
    metavar="FILE",
    help="The suite to approve.  [default: the configuration's]",
)
@click.option(
    "--hidden-image-digest",
    "image_digest",
    metavar="sha256:HEX",
    help="The evaluator image.  [default: the configuration's, else what `image build` makes]",
)
@json_option
def pin(config: Path, suite: Path | None, image_digest: str | None, as_json: bool) -> None:
    """Approve a suite and an image: write their digests into the configuration.

    Name the folder that `hidden init` made, or a configuration file. Run it again after each
    change of the suite that you have reviewed.

    \b
    Example:
      patchwarden hidden pin ~/operator
    """
    progress = functools.partial(say, err=True)
    pinned = library.pin_suite(config, suite=suite, image_digest=image_digest, progress=progress)
    if as_json:
        print_json(pinned)
        return
    say(f"suite {pinned.suite_sha256}: {pinned.cases} case(s) in {pinned.suite}")
    say(f"image {pinned.image_digest}")
    say(f"Next: patchwarden hidden run --repo DIR --hidden-config {shlex.quote(str(config))}")


@command.command()
@click.argument("suite", type=PATH)
@json_option
def digest(suite: Path, as_json: bool) -> None:
    """Validate a suite and print its canonical SHA-256.

    \b
    Example:
      patchwarden hidden digest ~/operator/hidden-suite.json
    """
    frozen = library.load_suite(suite)
    if as_json:
        print_json(
            {"digest": frozen.digest, "protocol": frozen.protocol, "cases": len(frozen.cases)}
        )
    else:
        say(frozen.digest)


@command.command()
@json_option
def schema(as_json: bool) -> None:
    """Print the JSON Schema of a suite.

    \b
    Example:
      patchwarden hidden schema > hidden-suite.schema.json
    """
    print_json(library.suite_schema())


@command.command()
@click.argument("suite", type=PATH)
@_repo
@click.option("--commit", metavar="REV", required=True, help="The code that you trust.")
@click.option(
    "--hidden-image-digest",
    "image_digest",
    metavar="sha256:HEX",
    help="The evaluator image.  [default: what `image build` makes]",
)
@provider_options
@build_step_options
@json_option
def record(
    suite: Path,
    repo: Path,
    commit: str,
    image_digest: str | None,
    provider: str,
    unsafe_rlimits_only: bool,
    build_step: library.BuildStep | None,
    as_json: bool,
) -> None:
    """Fill in a suite's expected values from trusted code.

    The code runs twice in the sandbox. If both runs agree, SUITE is rewritten and its new digest
    is printed.

    \b
    Example:
      patchwarden hidden record ~/operator/hidden-suite.json --repo ip --commit v1.1.9
    """
    recording = library.record_suite(
        suite,
        repo=repo,
        commit=commit,
        image_digest=image_digest,
        provider=provider,
        unsafe_rlimits_only=unsafe_rlimits_only,
        build=build_step,
    )
    say(f"recorded {recording.cases} case(s) from commit {recording.commit[:12]}", err=True)
    if recording.changed:
        say(f"changed: {', '.join(recording.changed)}", err=True)
    if recording.raising:
        say(f"expecting an error: {', '.join(recording.raising)}", err=True)
    for case_id, error in recording.errors.items():
        say(f"  {case_id}: {error}", err=True)
    if as_json:
        print_json(recording)
    else:
        say(recording.digest)


@command.command()
@candidate_options
@click.option("--session-id", default=DEFAULT_ID, show_default=True, help="Bound by the report.")
@click.option("--job-id", default=DEFAULT_ID, show_default=True, help="Bound by the report.")
@click.option("--nonce", help="A nonce that the receiver chose.  [default: a random one]")
@click.option("--out", type=PATH, metavar="REPORT", help="Write the signed report here.")
@click.option("--explain", is_flag=True, help="If a module does not load, show its error.")
@pinned_options()
@provider_options
@build_step_options
@json_option
def run(
    named: NamedCandidate,
    session_id: str,
    job_id: str,
    nonce: str | None,
    out: Path | None,
    explain: bool,
    pinned: Mapping[str, str | None],
    hidden_config: Path | None,
    provider: str,
    unsafe_rlimits_only: bool,
    build_step: library.BuildStep | None,
    as_json: bool,
) -> int:
    """Run a hidden suite on a commit, a folder or a patch, and sign the result.

    Exits 0 if the suite passed, 1 if the candidate failed it, and 4 if the machinery failed.

    \b
    Example:
      patchwarden hidden run --repo ip --hidden-config ~/operator \\
          --session-id s1 --job-id j1 --out report.json
    """
    options = complete(pinned, hidden_config, provider, unsafe_rlimits_only)
    options = replace(options, build=build_step)
    try:
        with named.open(warn=True) as candidate:
            verifier = library.Verifier(options, outside=candidate.folders)
            if out:
                _require_replaceable(out, verifier.private_paths)
            result = verifier.run(candidate, session_id=session_id, job_id=job_id, nonce=nonce)
            if explain and not result.evaluation.imported:
                say(verifier.explain_imports(candidate.tree), err=True)
    except CannotEvaluate as error:
        if as_json:
            print_json(library.error_json(error))
        raise
    if out:
        write_atomic(out, result.envelope)
    if result.evaluation.build and result.evaluation.build.log:
        say(result.evaluation.build.log, err=True)
    if as_json:
        print_json(result.as_json())
    else:
        say(_describe(result, hint=not explain))
    return result.exit_code


@command.command()
@click.argument("report", type=PATH)
@candidate_options
@click.option("--session-id", required=True, help="The session that the report must be for.")
@click.option("--job-id", required=True, help="The job that the report must be for.")
@click.option("--nonce", help="The nonce that you chose for the run.")
@click.option("--max-age", type=float, metavar="SECONDS", help="Refuse an older report.")
@click.option("--build-cmd", metavar="COMMAND", help="The build that the run must have had.")
@pinned_options(unused=("hidden-suite", "hidden-private-key"))
@click.option("--unsafe-rlimits-only", is_flag=True, help="Accept a report made with no cgroup.")
@json_option
def verify(
    report: Path,
    named: NamedCandidate,
    session_id: str,
    job_id: str,
    nonce: str | None,
    max_age: float | None,
    build_cmd: str | None,
    pinned: Mapping[str, str | None],
    hidden_config: Path | None,
    unsafe_rlimits_only: bool,
    as_json: bool,
) -> None:
    """Accept a signed report of a passed suite, once.

    Exits 1 on any mismatch, on a report of a failed suite, and on a second presentation.

    \b
    Example:
      patchwarden hidden verify report.json --repo ip --session-id s1 --job-id j1 \\
          --hidden-config ~/receiver/config.json
    """
    given = gather(pinned, hidden_config, required=RECEIVER_OPTIONS)
    try:
        with named.open() as candidate:
            if hidden_config:
                require_private(hidden_config, what="--hidden-config", outside=candidate.folders)
            predicate = library.verify_report(
                report,
                repo=candidate,
                session_id=session_id,
                job_id=job_id,
                nonce=nonce,
                max_age=max_age,
                build_command=build_cmd,
                suite_sha256=given["hidden-suite-sha256"],
                image_digest=given["hidden-image-digest"],
                public_key=Path(given["hidden-public-key"]),
                nonce_store=Path(given["hidden-nonce-store"]),
                unsafe_rlimits_only=unsafe_rlimits_only,
            )
    except (VerificationError, CannotEvaluate) as error:
        if as_json:
            status = "refused" if isinstance(error, VerificationError) else "error"
            print_json(library.error_json(error) | {"status": status, "verified": False})
        raise
    if as_json:
        print_json({"verified": True} | msgspec.to_builtins(predicate))
    else:
        say(f"verified: commit {predicate.commit[:12]} passed {len(predicate.cases)} case(s)")
        say("\n".join(predicate.limitations))


def _require_replaceable(out: Path, private_paths: Iterable[Path]) -> None:
    if out.exists() and not out.is_file():
        raise InputError(f"--out {out} is not a regular file; name a file for the report")
    if Path(os.path.realpath(out)) in private_paths:
        raise InputError(f"--out {out} is one of the operator's files; name another")


def _describe(result: library.HiddenResult, *, hint: bool) -> str:
    evaluation, signed = result.evaluation, result.predicate
    unbuilt = evaluation.reason_code == library.Reason.BUILD_FAILED
    failed = [case for case in evaluation.cases if not case.passed and not unbuilt]
    verdict = "passed" if evaluation.passed else f"failed ({evaluation.reason_code})"
    lines = [f"{verdict}: {evaluation.passed_count} of {len(evaluation.cases)} cases passed"]
    lines += [f"  {case.id}: {case.outcome}" for case in failed[:_SHOWN_FAILURES]]
    if len(failed) > _SHOWN_FAILURES:
        lines.append(f"  and {len(failed) - _SHOWN_FAILURES} more; --json lists all")
    if hint and not evaluation.imported:
        lines.append("  --explain shows why a module does not load")
    lines.append(f"commit {signed.commit[:12]}, session {signed.session_id}, job {signed.job_id}")
    if signed.built_digest:
        lines.append(f"built tree {signed.built_digest}")
    lines.append(
        f"limits enforced by {signed.enforcement.provider}, {signed.enforcement.mechanism}"
    )
    return "\n".join([*lines, *signed.limitations])
