"""Building and testing a tree in the sandbox."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct, structs

from patchwarden.build_evidence import LOG_FORMATS, BuildEvidence
from patchwarden.errors import InputError
from patchwarden.evidence import logs
from patchwarden.evidence.compare import evidence_from_logs
from patchwarden.evidence.report_files import fresh_reports, stamp_reports
from patchwarden.evidence.results import Recorder, Selection, TestLog
from patchwarden.limits.evidence import (
    OUTPUT_BYTES,
    TEST_OUTPUT_BYTES,
)
from patchwarden.sandbox.workspace.run import (
    Confinement,
    Outcome,
    run_in_workspace,
    throwaway_folder,
)
from patchwarden.source.objects import is_safe_path
from patchwarden.source.snapshot import write_snapshot
from patchwarden.source.tree import Tree

Progress = Callable[[str], None]

NO_RESULT = (
    "the test command gives no result on the baseline either, so nothing is known of the "
    "candidate; check the command, and that the sandbox has what it needs (--build-mount)"
)

_SELF_REPORTED = "test results come from a process that runs the candidate's code"


@dataclass(frozen=True, kw_only=True)
class BuildPlan:
    """The operator's shell commands, and where the results of the tests are found."""

    build_command: str | None = None
    test_command: str | None = None
    reports: tuple[str, ...] = ()
    """Patterns, relative to the checkout, of files that the tests write; else their output."""
    log_format: str = "auto"
    allow_missing_tests: bool = False
    confinement: Confinement = field(default_factory=Confinement)

    def __post_init__(self) -> None:
        commands = [each for each in (self.build_command, self.test_command) if each is not None]
        if not commands or not all(command.strip() for command in commands):
            raise InputError("give --build-cmd, --test-cmd or both, and neither may be empty")
        if self.reports and not self.test_command:
            raise InputError("--test-report needs the --test-cmd that writes it")
        if self.log_format not in LOG_FORMATS:
            raise InputError(f"the format of test logs must be one of {', '.join(LOG_FORMATS)}")
        for pattern in self.reports:
            if not is_safe_path(pattern.removeprefix("./")):
                raise InputError(
                    f"--test-report {pattern!r} must be a path or pattern inside the checkout, "
                    "such as build/*.xml"
                )


class BuildRun(Struct, frozen=True, kw_only=True):
    """What happened to one tree. `tested` says that the test command was started."""

    tree: str
    built: bool
    tested: bool = False
    log: TestLog = TestLog()
    notes: tuple[str, ...] = ()
    output_tail: str = ""
    """The end of what the last command printed. The candidate wrote it: for a terminal only."""

    @property
    def gave_no_result(self) -> bool:
        """The test command was started and named no test."""
        return self.tested and not self.log.named


def build_and_test(
    tree: Tree, plan: BuildPlan, *, work_dir: Path | None = None, progress: Progress | None = None
) -> BuildRun:
    """Run the plan in a throwaway copy of the tree, made in `work_dir` if one is given."""
    say = progress or (lambda _: None)
    with throwaway_folder(work_dir) as checkout:
        write_snapshot(tree, checkout)
        if plan.build_command:
            say("building")
            build = run_in_workspace(plan.build_command, checkout, plan.confinement)
            if not build.ok:
                return failed_build(tree, build)
        return run_tests(tree, plan, checkout, say)


def failed_build(tree: Tree, build: Outcome) -> BuildRun:
    note = f"the build command {build.describe()}"
    return BuildRun(tree=tree.id, built=False, notes=(note,), output_tail=build.tail())


def run_tests(tree: Tree, plan: BuildPlan, checkout: Path, say: Progress) -> BuildRun:
    """Run the plan's tests in a throwaway `checkout` where the tree is built."""
    if not plan.test_command:
        return BuildRun(tree=tree.id, built=True, notes=("no test command was given",))
    say("testing")
    log, test = _test(plan, plan.test_command, checkout)
    note = _SELF_REPORTED if log.named else "the test command named no test"
    return BuildRun(
        tree=tree.id, built=True, tested=True, log=log, notes=(note,), output_tail=test.tail()
    )


def evidence_of(
    run: BuildRun, baseline: BuildRun | None = None, *, allow_missing_tests: bool = False
) -> BuildEvidence:
    """The evidence of a run, with the failures that the baseline's run shares set apart."""
    evidence = evidence_from_logs(
        run.tree,
        run.log,
        baseline.log if baseline and run.tested else None,
        build="passed" if run.built else "failed",
        allow_missing_tests=allow_missing_tests,
        origin="run in patchwarden's sandbox",
    )
    notes = run.notes + evidence.notes
    if baseline and run.gave_no_result and baseline.gave_no_result and run.log.problems:
        notes += (NO_RESULT,)
    if baseline and not baseline.built:
        notes += ("the baseline does not build, so it excuses no failure",)
    return structs.replace(evidence, notes=notes)


def _test(plan: BuildPlan, command: str, checkout: Path) -> tuple[TestLog, Outcome]:
    """A report that was there before the tests ran, committed or built, is not believed."""
    recorder = Recorder()
    try:
        stale = stamp_reports(checkout, plan.reports)
    except InputError as error:
        stale = {}
        recorder.problem(str(error))
    keep = OUTPUT_BYTES if plan.reports else TEST_OUTPUT_BYTES
    outcome = run_in_workspace(command, checkout, plan.confinement, keep=keep)
    try:
        if plan.reports:
            reports = fresh_reports(checkout, plan.reports, stale)
            logs.read_files(reports, recorder, plan.log_format, Selection())
            logs.read_output_beside_reports(outcome.stdout, outcome.stderr, recorder)
        else:
            logs.read_output(outcome.stdout, outcome.stderr, recorder, plan.log_format)
    except InputError as error:  # the candidate wrote the log, so this is its failure
        recorder = Recorder()
        recorder.problem(str(error))
    if outcome.truncated and not plan.reports:
        recorder.problem(f"the test command printed over {keep:,} bytes; use --test-report")
    if not recorder.count and (plan.reports or plan.log_format != "auto"):
        recorder.problem("no tests were found in the test command's log")
    if outcome.limit:
        recorder.problem(f"the test command {outcome.describe()}")
    else:
        recorder.exit_status("test command", outcome.exit_code, explained=bool(recorder.failures))
    return recorder.finish(), outcome
