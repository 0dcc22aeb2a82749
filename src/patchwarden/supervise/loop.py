"""The run: freeze, baseline, attempts, branch, statement.

Each step that costs something ends in one atomic addition to the archive: the agent's candidate,
then its verdicts, and last the statement. A resumed run does the first step that is not there.
"""

import contextlib
import os
from pathlib import Path

from msgspec.structs import replace

from patchwarden import strict_json
from patchwarden.attest import new_nonce
from patchwarden.errors import CannotEvaluate
from patchwarden.printable import some_of
from patchwarden.proofs.runners import Progress
from patchwarden.supervise.agent import run_agent
from patchwarden.supervise.branch import write_branch
from patchwarden.supervise.feedback import History
from patchwarden.supervise.gates import BUILD_LOG, judge, must_pass_of
from patchwarden.supervise.pinned_inputs import Frozen, freeze
from patchwarden.supervise.records import Attempt, Candidate, RunResult
from patchwarden.supervise.request import RunRequest
from patchwarden.supervise.run_archive import INDEX, Archive, open_archive
from patchwarden.supervise.scoring import starting_point
from patchwarden.supervise.statement import make_statement
from patchwarden.supervise.summary import completed, failed, one_line
from patchwarden.supervise.trajectory import TRAJECTORY
from patchwarden.verdict import Exit

MANIFEST = "reference-manifest.json"
STATEMENT = "statement.json"


def improve(request: RunRequest, *, progress: Progress | None = None) -> RunResult:
    """Run the agent until the gates are met or the attempts are spent.

    Raises InputError or CannotEvaluate if the run cannot start. Once it has, a failure of the
    machinery gives a result whose `workflow_status` is `failed`, and the run can be resumed.
    """
    say = progress or (lambda _: None)
    with contextlib.ExitStack() as stack:
        frozen = freeze(request, stack, say)
        if not os.path.lexists(request.archive / INDEX):
            _require_failing_tests(frozen, say)
        archive = stack.enter_context(
            open_archive(request.archive, frozen.pins, resume=request.resume)
        )
        run = _Run(frozen, archive, say)
        try:
            return run.to_the_end()
        except (CannotEvaluate, OSError) as error:
            return failed(error, run=archive.run, finished=run.finished)


def _require_failing_tests(frozen: Frozen, say: Progress) -> None:
    """Before the archive is made, so that a misspelt name can be mended."""
    if must_pass := must_pass_of(frozen):
        must_pass.require_failing()
        if must_pass.unseen:
            say(
                "warning: the baseline does not build, load or get as far as these tests, so "
                f"their names cannot be checked: {some_of(must_pass.unseen)}"
            )


class _Run:
    def __init__(self, frozen: Frozen, archive: Archive, progress: Progress) -> None:
        self._frozen, self._archive, self._say = frozen, archive, progress
        self.finished: list[Attempt] = []
        """The baseline, then the attempts."""

    def to_the_end(self) -> RunResult:
        self._begin()
        while not self._is_over():
            number = len(self.finished)
            attempt, files = judge(self._frozen, self._candidate(number))
            files["attempt.json"] = strict_json.dumps(attempt).encode()
            self._add(number, files)
            self.finished.append(attempt)
            self._say(one_line(attempt))
        return self._end()

    def _begin(self) -> None:
        archive, reference = self._archive, self._frozen.reference
        while (name := _path(len(self.finished), "attempt.json")) in archive:
            self.finished.append(archive.read(name, Attempt))
        if self.finished:
            self._say(f"resuming run {archive.run}; finished attempts: {len(self.finished) - 1}")
        else:
            self._say(f"starting run {archive.run} at {self._frozen.pins.baseline_commit[:12]}")
        self._frozen.runners.require_provider()
        if reference and MANIFEST not in archive:
            archive.add({MANIFEST: strict_json.dumps(reference.manifest).encode()})
        if ceiling := self._frozen.request.ceiling:
            self._say(f"warning: no attempt can meet the gate: {ceiling[1]}")

    def _is_over(self) -> bool:
        """A baseline that meets the gates ends nothing: the agent may have more to do."""
        if len(self.finished) < 2:
            return False
        last = self.finished[-1]
        futile = self._ceiling_reached(last) is not None
        spent = last.number >= self._frozen.request.attempts
        return last.gate_met or futile or (spent and not self._is_captured(last.number + 1))

    def _ceiling_reached(self, attempt: Attempt) -> str | None:
        """What to say if the options, and not the agent, kept the backport from its gate."""
        backport, ceiling = attempt.verdicts.backport, self._frozen.request.ceiling
        return (
            ": ".join(ceiling) if backport and ceiling and backport.status == ceiling[0] else None
        )

    def _is_captured(self, number: int) -> bool:
        return _path(number, "candidate.json") in self._archive

    def _candidate(self, number: int) -> Candidate:
        frozen = self._frozen
        if not number:
            self._say("evaluating the baseline")
            return Candidate(number=0, commit=frozen.pins.baseline_commit)
        if self._is_captured(number):
            self._say(f"attempt {number}: judging what the agent had left")
            self._restore(number)
            return self._archive.read(_path(number, "candidate.json"), Candidate)
        self._archive.remove(STATEMENT)
        start = starting_point(self.finished)
        self._restore(start.number)
        origin = f"attempt {start.number}" if start.number else "the baseline"
        self._say(f"attempt {number} of {frozen.request.attempts}: running the agent on {origin}")
        history = History(self.finished[1:], self._build_logs(), start)
        candidate, files = run_agent(frozen, history, self._say)
        files["candidate.json"] = strict_json.dumps(candidate).encode()
        self._archive.discard_unfinished(_path(number, TRAJECTORY))
        if candidate.commit:
            files["candidate.bundle"] = frozen.staging.export_bundle(candidate.commit).read_bytes()
        self._add(number, files)
        self._say(f"attempt {number}: captured")
        return candidate

    def _build_logs(self) -> dict[int, str]:
        """A test command may name the required tests, and a log may repeat its command."""
        logs = {}
        for number in range(1, len(self.finished)):
            if (name := _path(number, BUILD_LOG)) in self._archive:
                logs[number] = self._archive.read_text(name)
                for test in self._frozen.request.must_pass:
                    logs[number] = logs[number].replace(test, "[withheld]")
        return logs

    def _end(self) -> RunResult:
        frozen, archive = self._frozen, self._archive
        result = completed(self.finished, frozen.pins, run=archive.run)
        self._restore(result.final_attempt or 0)
        if result.exit_code != Exit.REFUSED and (
            cure := self._ceiling_reached(self.finished[result.final_attempt or 0])
        ):
            result = replace(result, reason=cure)
        if result.gate_met and result.commit:
            branch = write_branch(frozen.repository, frozen.staging, result.commit, archive.run)
            result = replace(result, branch=branch)
            self._say(f"wrote the branch {branch}")
        if STATEMENT not in archive:
            tree = frozen.staging.tree(result.commit or frozen.pins.baseline_commit)
            signed = make_statement(result, frozen.pins, tree, nonce=self._nonce(), key=frozen.key)
            archive.add({STATEMENT: signed})
        return replace(result, statement=str(Path(archive.folder, STATEMENT)))

    def _nonce(self) -> str:
        nonce = new_nonce()
        if verifier := self._frozen.runners.verifier:
            verifier.nonces.issue(nonce)
        return nonce

    def _restore(self, number: int) -> None:
        """Bring an attempt's objects back from the archive."""
        if (name := _path(number, "candidate.bundle")) in self._archive:
            self._frozen.staging.import_bundle(self._archive.folder / name)

    def _add(self, number: int, files: dict[str, bytes]) -> None:
        self._archive.add({_path(number, name): data for name, data in files.items()})


def _path(number: int, name: str) -> str:
    return f"attempts/{number:03}/{name}"
