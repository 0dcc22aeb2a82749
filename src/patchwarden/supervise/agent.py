"""One attempt: run the agent in its sandbox, and capture what it left."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from patchwarden.errors import InputError, LimitExceeded
from patchwarden.evidence import CommandsReport, check_commands, command_identity
from patchwarden.limits.evidence import EVENT_LOG_BYTES
from patchwarden.proofs.runners import Progress
from patchwarden.sandbox.workspace.run import (
    WORKSPACE,
    Mount,
    hand_over,
    read_left_file,
    run_in_workspace,
    throwaway_folder,
)
from patchwarden.supervise.checkout import lay_checkout
from patchwarden.supervise.collect_work import Uncapturable, capture_tree
from patchwarden.supervise.feedback import History, brief
from patchwarden.supervise.pinned_inputs import Frozen
from patchwarden.supervise.records import AgentRun, Candidate, Obstacle
from patchwarden.supervise.trajectory import INSIDE, TRAJECTORY, collect_trajectory
from patchwarden.supervise.transcript import AgentTranscript, redactor
from patchwarden.verdict import Exit

_COMMAND_NOT_RUN = (126, 127)


class _EventLog(NamedTuple):
    """Where the host finds an attempt's event log, and where the agent does."""

    folder: Path
    name: str
    inside: str
    mounts: tuple[Mount, ...] = ()


def run_agent(
    frozen: Frozen, history: History, progress: Progress
) -> tuple[Candidate, dict[str, bytes]]:
    """The next attempt, and for the archive what the agent printed and its trajectory."""
    request, number, start = frozen.request, len(history.finished) + 1, history.start
    assert start.commit
    references = frozen.reference.manifest.reference_commits if frozen.reference else ()
    briefing = brief(frozen.task, references, history, request.command_texts)
    granted, redact = request.agent_confinement, redactor(frozen)
    transcript = AgentTranscript(redact, progress)
    with (
        throwaway_folder(request.worktree_dir) as checkout,
        throwaway_folder() as notes,
        _event_log(frozen, checkout, notes) as log,
    ):
        lay_checkout(checkout, frozen.staging, start.commit, frozen.shared)
        variables = {**granted.environment, **briefing.variables, "PATCHWARDEN_TRAJECTORY": INSIDE}
        if log:
            _make_room(log)
            variables["PATCHWARDEN_EVENT_LOG"] = log.inside
        hand_over(notes)
        mounts = (
            *granted.mounts,
            Mount(notes, INSIDE, writable=True),
            *(log.mounts if log else ()),
        )
        outcome = run_in_workspace(
            request.agent,
            checkout,
            frozen.runners.confine(replace(granted, environment=variables, mounts=mounts)),
            stdin=briefing.prompt,
            files=frozen.script | briefing.files,
            on_output=transcript.feed,
        )
        printed = transcript.finish()
        progress(f"the agent {outcome.describe()}")
        if outcome.exit_code in _COMMAND_NOT_RUN:
            progress("a program outside the system folders needs --agent-mount")
        if outcome.timed_out:
            left: str | Obstacle = _timed_out(granted.seconds)
        else:
            skip = log.name if log and log.folder == checkout else None
            left = _capture(frozen, checkout, start.commit, skip)
        commands = _check_log(log, request.required_commands) if log else None
        trajectory = collect_trajectory(notes, redact)
    if trajectory.left_out:
        progress(f"warning: files of the trajectory that are not kept: {trajectory.left_out}")
    candidate = Candidate(
        number=number,
        started_from=start.number,
        agent=AgentRun(
            command_sha256=command_identity(request.agent),
            exit_code=outcome.exit_code,
            timed_out=outcome.timed_out,
            trajectory_files=len(trajectory.files),
            trajectory_left_out=trajectory.left_out,
        ),
        commit=left if isinstance(left, str) else None,
        obstacle=left if isinstance(left, Obstacle) else None,
        commands=commands,
    )
    kept = {f"{TRAJECTORY}/{name}": data for name, data in trajectory.files.items()}
    return candidate, {"agent.log": printed, **kept}


def _timed_out(seconds: float) -> Obstacle:
    reason = (
        f"the agent timed out after {seconds:g} s and was killed, so its unfinished work was "
        "not judged; raise --agent-timeout if it needs longer"
    )
    return Obstacle("agent", Exit.REFUSED, "agent_timeout", reason)


def _capture(frozen: Frozen, checkout: Path, start: str, skip: str | None) -> str | Obstacle:
    staging = frozen.staging
    try:
        tree = capture_tree(checkout, staging, staging.tree(start), skip)
    except (Uncapturable, LimitExceeded) as error:
        return Obstacle("capture", Exit.NOT_EVALUATED, error.code, str(error))
    commit = staging.commit(tree, _message(frozen))
    if not staging.can_check_out(tree.id):
        reason = "the agent left a name that git refuses to check out, such as one like .git"
        return Obstacle("capture", Exit.REFUSED, "unsafe_path", reason)
    return commit


def _message(frozen: Frozen) -> str:
    """Ours, not the agent's: its words would reach the user's history unjudged."""
    if not frozen.reference:
        return "Apply the change from a supervised run"
    commits = frozen.reference.manifest.reference_commits
    subject = f"Backport the fix for {frozen.request.cve_id or commits[-1][:12]}"
    return "\n".join([subject, "", *(f"Upstream-Commit: {commit}" for commit in commits)])


@contextlib.contextmanager
def _event_log(frozen: Frozen, checkout: Path, notes: Path) -> Iterator[_EventLog | None]:
    """Each attempt starts with no log, so that an older one cannot speak for it."""
    if frozen.request.event_log is None:
        yield None
        return
    inside = PurePosixPath(WORKSPACE, frozen.request.event_log)
    for folder, place in ((checkout, WORKSPACE), (notes, INSIDE)):
        if inside.parent.is_relative_to(place):
            yield _EventLog(folder, str(inside.relative_to(place)), str(inside))
            return
    with throwaway_folder() as folder:
        file = folder / "events.jsonl"
        file.touch()
        file.chmod(0o666)
        yield _EventLog(folder, file.name, str(inside), (Mount(file, str(inside), writable=True),))


def _make_room(log: _EventLog) -> None:
    """Make the log's folder and remove a committed log, through no link that the tree has."""
    if log.mounts:
        return
    path = log.folder
    for part in PurePosixPath(log.name).parent.parts:
        path /= part
        if path.is_symlink() or path.is_file():
            return
        path.mkdir(exist_ok=True)
    with contextlib.suppress(FileNotFoundError, IsADirectoryError):
        os.unlink(log.folder / log.name)


def _check_log(log: _EventLog, required: tuple[str, ...]) -> CommandsReport | None:
    if not required:
        return None
    try:
        data = read_left_file(log.folder, log.name, limit=EVENT_LOG_BYTES)
    except (InputError, LimitExceeded):
        data = None
    return check_commands(data or b"", required)
