"""`patchwarden improve`, and `improve verify` for its statement."""

import functools
from pathlib import Path
from typing import Any

import click

from patchwarden.attest import VerificationError
from patchwarden.cli.build_options import agent_options, build_options, require_option
from patchwarden.cli.hidden_options import hidden_options
from patchwarden.cli.output import PATH, json_option, print_json, say
from patchwarden.cli.probe_options import probe_options
from patchwarden.errors import CannotEvaluate
from patchwarden.evidence import required_identities
from patchwarden.limits.supervise import DEFAULT_ATTEMPTS, FEEDBACK_ITEMS
from patchwarden.supervise import RunRequest, RunResult, improve, verify_statement
from patchwarden.supervise.records import Verdicts
from patchwarden.supervise.scoring import final_attempt
from patchwarden.supervise.summary import failed, one_line
from patchwarden.verdict import Gate


class _Improve(click.Command):
    """A command with options of its own that has one subcommand too."""

    def make_context(
        self,
        info_name: str | None,
        args: list[str],
        parent: click.Context | None = None,
        **extra: Any,
    ) -> click.Context:
        if args[:1] == ["verify"]:
            return verify.make_context(f"{info_name} verify", args[1:], parent, **extra)
        return super().make_context(info_name, args, parent, **extra)


@click.command("improve", cls=_Improve)
@click.option("--repo", type=PATH, metavar="DIR", required=True, help="The repository.")
@click.option("--agent", metavar="COMMAND", required=True, help="Shell command: one attempt.")
@click.option("--archive", type=PATH, metavar="DIR", required=True, help="Where the run is kept.")
@click.option("--task", type=PATH, metavar="FILE", help="What to do; sent to the agent's stdin.")
@click.option(
    "--attempts", type=int, default=DEFAULT_ATTEMPTS, show_default=True, help="At most, in all."
)
@click.option("--resume", is_flag=True, help="Go on with the run in the archive.")
@click.option("--baseline", metavar="REV", default="HEAD", show_default=True, help="Start here.")
@click.option("--worktree-dir", type=PATH, metavar="DIR", help="Where checkouts are made.")
@click.option(
    "--signing-key",
    type=PATH,
    metavar="FILE",
    help="Ed25519 key for the statement.  [default: the hidden suite's]",
)
@click.option(
    "--reference", "references", metavar="REV", multiple=True, help="The upstream fix. Repeatable."
)
@click.option("--upstream", type=PATH, metavar="DIR", help="A second clone that has the fix.")
@click.option("--cve-info", type=PATH, metavar="FILE", help="A cve-metadata.json.")
@click.option("--cve-id", metavar="ID", help="The entry of it to use.")
@click.option(
    "--tests",
    type=click.Choice(["required", "optional"]),
    default="required",
    show_default=True,
    help="Whether upstream's tests must be kept.",
)
@click.option(
    "--security-gate",
    type=click.Choice([gate.value for gate in Gate]),
    default=Gate.EQUIVALENT.value,
    show_default=True,
    help="The worst status that meets the gate.",
)
@click.option("--no-build", is_flag=True, help="Review the source alone: at best equivalent.")
@click.option(
    "--protect",
    metavar="PATH",
    multiple=True,
    help="A file, folder or pattern that no attempt may change. Repeatable.",
)
@click.option(
    "--must-pass",
    metavar="TEST",
    multiple=True,
    help="A test of --test-cmd that fails on the baseline and must pass. Repeatable.",
)
@click.option(
    "--test-overlay",
    type=PATH,
    metavar="DIR",
    help="Those tests' files: laid over each tree, and never shown to the agent.",
)
@build_options
@probe_options
@hidden_options
@agent_options
@click.option(
    "--agent-ref",
    "agent_refs",
    metavar="REV",
    multiple=True,
    help="Let the agent read this commit too. Repeatable.",
)
@click.option(
    "--agent-history",
    type=int,
    default=1,
    metavar="N",
    show_default=True,
    help="Let the agent read this many commits of the baseline's history.",
)
@click.option("--event-log", metavar="PATH", help="Where the agent logs its commands.")
@require_option
@json_option
def command(security_gate: str, require: tuple[str, ...], as_json: bool, **options: Any) -> int:
    """Run an agent, in a sandbox, until its work meets every gate.

    The gates are any of a hidden suite, a reference fix and --must-pass, with any build and tests.
    The winner becomes the branch patchwarden/<run>; your branch and work tree are not touched. The
    run ends with one signed statement, which `patchwarden improve verify` checks.

    The agent runs in a throwaway clone. Its stdin, and the file $PATCHWARDEN_PROMPT, hold the task
    and the feedback on earlier attempts; $PATCHWARDEN_FEEDBACK names the feedback as JSON, and
    $PATCHWARDEN_ATTEMPT is the attempt's number. What it writes in $PATCHWARDEN_TRAJECTORY is
    archived. It sees none of your files and variables but those
    named with --agent-mount and --agent-env.

    \b
    Example:
      patchwarden improve --repo zlib --archive runs/1 --reference eff308af \\
          --agent 'git cherry-pick $PATCHWARDEN_REFERENCE' \\
          --build-cmd './configure && make' --test-cmd 'make test'
    """
    request = RunRequest(
        security_gate=Gate(security_gate),
        required_commands=required_identities(require),
        command_texts=require,
        **options,
    )
    try:
        result = improve(request, progress=functools.partial(say, err=True))
    except CannotEvaluate as error:
        result = failed(error)
    if as_json:
        print_json(result)
    if result.workflow_status == "failed":
        raise CannotEvaluate(result.reason)
    if not as_json:
        say(_describe(result))
    return result.exit_code


def _describe(result: RunResult) -> str:
    lines = [one_line(attempt) for attempt in result.attempts]
    lines.append(f"gate {'met' if result.gate_met else 'not met'}: {result.reason}")
    if result.branch:
        lines.append(f"branch: {result.branch}")
    else:
        lines += _shortfalls(final_attempt(result.attempts).verdicts)
    lines.append(f"statement: {result.statement} ({'signed' if result.signed else 'unsigned'})")
    return "\n".join([*lines, *(f"note: {text}" for text in result.limitations)])


def _shortfalls(verdicts: Verdicts) -> list[str]:
    lines = (
        [f"  review: {item}" for item in verdicts.backport.review_items]
        if verdicts.backport
        else []
    )
    if named := verdicts.must_pass:
        lines += [f"  problem: {text}" for text in named.problems]
        lines += [f"  not passed: {name}" for name in named.not_passed]
    if len(lines) > FEEDBACK_ITEMS:
        lines[FEEDBACK_ITEMS:] = [f"  and {len(lines) - FEEDBACK_ITEMS} more; --json lists them"]
    return lines


@click.command("verify")
@click.argument("statement", type=PATH)
@click.option(
    "--public-key",
    "--hidden-public-key",
    "public_key",
    type=PATH,
    metavar="FILE",
    required=True,
    help="The signer's Ed25519 public key, in PEM.",
)
@click.option("--repo", type=PATH, metavar="DIR", required=True, help="The repository.")
@click.option("--commit", metavar="REV", help="What will ship.  [default: the run's branch]")
@click.option("--hidden-suite-sha256", "suite_sha256", metavar="HEX", help="Demand this suite.")
@click.option(
    "--hidden-image-digest", "image_digest", metavar="sha256:HEX", help="Demand this image."
)
@click.option("--manifest-sha256", metavar="HEX", help="Demand this reference manifest.")
@click.option(
    "--build-cmd",
    "build_command",
    metavar="COMMAND",
    help="Demand that the suite ran on its output.",
)
@click.option(
    "--hidden-nonce-store",
    "nonce_store",
    type=PATH,
    metavar="FILE",
    help="Spend the nonce here, so that the statement is accepted once.",
)
@click.option(
    "--unsafe-rlimits-only",
    "accept_unsafe_rlimits",
    is_flag=True,
    help="Accept a run whose hidden suite had no cgroup.",
)
@json_option
def verify(statement: Path, as_json: bool, **options: Any) -> None:
    """Check that a run's statement is genuine, says that the gates were met, and is about a tree.

    \b
    Example:
      patchwarden improve verify runs/1/statement.json --repo zlib --public-key public.pem
    """
    try:
        claim = verify_statement(statement, **options)
    except VerificationError as error:
        if as_json:
            print_json({"verified": False, "reason_code": error.code, "reason": str(error)})
        raise
    if as_json:
        print_json({"verified": True, "reason_code": "verified", "statement": claim})
        return
    gates = [name for name in claim.gates.__struct_fields__ if getattr(claim.gates, name)]
    if claim.candidate_reported:
        gates.append("must_pass, as the candidate's process reported")
    say(f"verified: run {claim.run} met its gates ({', '.join(gates)}) on this tree")
    say("\n".join(f"note: {text}" for text in claim.limitations))
