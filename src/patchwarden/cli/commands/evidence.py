"""`patchwarden evidence`: build and test evidence, bound to a tree."""

from pathlib import Path
from typing import Any

import click

from patchwarden.build_evidence import LOG_FORMATS, BuildEvidence
from patchwarden.cli.build_options import allow_missing_option, build_options
from patchwarden.cli.output import PATH, json_option, print_json, say
from patchwarden.errors import InputError
from patchwarden.evidence import (
    BuildPlan,
    evidence_passes,
    import_evidence,
    regressions,
    run_evidence,
    save_evidence,
)
from patchwarden.printable import printable
from patchwarden.source.devtool import find_workspace, other_checkout
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree
from patchwarden.verdict import Exit

_NAMES_SHOWN = 20

repo_option = click.option(
    "--repo", type=PATH, default=".", metavar="DIR", help="The repository; by default, this one."
)
commit_option = click.option(
    "--commit",
    metavar="REV",
    help="The commit that the evidence is of; by default HEAD, or a devtool workspace's branch.",
)
out_option = click.option(
    "--out",
    type=PATH,
    metavar="FILE",
    help="Where to write the evidence; by default build-evidence.json, or nowhere under --json.",
)


@click.group("evidence")
def command() -> None:
    """Make the build and test evidence that `check --build-evidence` reads.

    \b
    Exit codes:
      0  it built, and no test failed but those that the baseline fails too
      1  the build failed, a test regressed, or the run is incomplete
      2  bad input, such as a log with no tests; nothing is written
      4  no sandbox, or the test command gives no result on the baseline either

    \b
    Example:
      patchwarden evidence run --build-cmd make --test-cmd 'make check'
    """


@command.command()
@repo_option
@commit_option
@click.option(
    "--baseline", metavar="REV", help="Test this commit too, to tell regressions from old failures."
)
@build_options
@out_option
@json_option
def run(
    repo: Path,
    commit: str | None,
    baseline: str | None,
    build_plan: BuildPlan | None,
    out: Path | None,
    as_json: bool,
) -> int:
    """Build and test a commit in the sandbox, without the network.

    The tests must name their results: in any format that `evidence import` reads.

    \b
    Example:
      patchwarden evidence run --baseline HEAD~1 --build-cmd make \\
          --test-cmd 'make check' --out build-evidence.json
    """
    if build_plan is None:
        raise InputError("there is nothing to run; give --build-cmd, --test-cmd or both")
    with Repository(repo) as repository:
        evidence = run_evidence(
            _tree(repository, commit),
            build_plan,
            baseline=None if baseline is None else _tree(repository, baseline),
            progress=lambda text: say(text, err=True),
        )
    return _finish(evidence, out, as_json)


@command.command("import")
@click.argument("logs", nargs=-1, required=True, type=PATH, metavar="LOG...")
@repo_option
@commit_option
@click.option("--tree", metavar="ID", help="The git tree id that was tested, in place of --commit.")
@click.option(
    "--baseline-log",
    "baseline_logs",
    type=PATH,
    multiple=True,
    metavar="LOG",
    help="The baseline's log, to tell regressions from old failures. Repeatable.",
)
@click.option(
    "--build",
    type=click.Choice(["passed", "failed"]),
    default="passed",
    show_default=True,
    help="How the build went.",
)
@click.option(
    "--format",
    "log_format",
    type=click.Choice(LOG_FORMATS),
    default="auto",
    help="Format of the logs; by default it is recognised.",
)
@click.option(
    "--package", "packages", multiple=True, metavar="NAME", help="Read only this ptest. Repeatable."
)
@click.option("--run-id", metavar="ID", help="Read only this run of testresults.json.")
@click.option("--baseline-run-id", metavar="ID", help="The same, for --baseline-log.")
@allow_missing_option
@out_option
@json_option
def import_(
    logs: tuple[Path, ...],
    repo: Path,
    commit: str | None,
    tree: str | None,
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> int:
    """Read the logs of tests that another system ran.

    A LOG is JUnit XML, TAP, a ptest-runner log, Yocto's testresults.json, a folder of logs such as
    ptest_log/, or what prove, cargo test, go test -json, ctest, meson test or pytest -v printed.

    \b
    Example:
      patchwarden evidence import after.xml --baseline-log before.xml \\
          --commit HEAD --out build-evidence.json
    """
    if tree is not None and commit is not None:
        raise InputError("give --tree or --commit, not both")
    if out and out.resolve() in {log.resolve() for log in (*logs, *options["baseline_logs"])}:
        raise InputError(f"--out {out} would overwrite a log; choose another file")
    if tree is None:
        with Repository(repo) as repository:
            tree = _tree(repository, commit).id
    return _finish(import_evidence(logs, tree=tree, **options), out, as_json)


def _tree(repository: Repository, revision: str | None) -> Tree:
    if revision is None:
        workspace = find_workspace(repository)
        revision = workspace.candidate if workspace else "HEAD"
        if workspace and (warning := other_checkout(repository, revision)):
            say(printable(warning), err=True)
    return Tree(repository, repository.resolve(revision).tree)


def _finish(evidence: BuildEvidence, out: Path | None, as_json: bool) -> int:
    out = out or (None if as_json else Path("build-evidence.json"))
    if out:
        save_evidence(evidence, out)
    if as_json:
        print_json(evidence)
    else:
        say("\n".join(map(printable, [*_summary(evidence), f"wrote {out}"])))
    return Exit.MET if evidence_passes(evidence) else Exit.REFUSED


def _summary(evidence: BuildEvidence) -> list[str]:
    lines = [f"tree {evidence.tree}", f"build: {evidence.build}"]
    if tests := evidence.tests:
        lines.append(
            f"tests: {len(tests.passed)} passed, {len(tests.failed)} failed, "
            f"{len(tests.skipped)} skipped"
        )
        lines += _listed("regressions, or failures with no baseline", regressions(evidence))
        lines += _listed("failed on the baseline too", tests.failed_on_baseline)
    return lines + [f"note: {note}" for note in evidence.notes]


def _listed(title: str, names: tuple[str, ...]) -> list[str]:
    shown = [f"  {name}" for name in names[:_NAMES_SHOWN]]
    if len(names) > _NAMES_SHOWN:
        shown.append(f"  and {len(names) - _NAMES_SHOWN} more")
    return [f"{title}:", *shown] if names else []
