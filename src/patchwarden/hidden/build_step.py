"""The operator's build, in a sandbox of its own that sees no case, and the tree that it leaves."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from patchwarden import sandbox
from patchwarden.errors import InputError
from patchwarden.hidden.built_tree import built_files
from patchwarden.limits.hidden import BUILD_COMMAND_BYTES
from patchwarden.sandbox.workspace import layout
from patchwarden.sandbox.workspace.layout import Confinement
from patchwarden.source.gitdir import git_dir_at
from patchwarden.source.snapshot import SourceFile, UnwritableTree, write_files


@dataclass(frozen=True)
class BuildStep:
    """A shell command that turns a candidate's tree into the one that the cases run on."""

    command: str
    confinement: Confinement = field(default_factory=Confinement)

    def __post_init__(self) -> None:
        data = self.command.encode(errors="replace")
        is_text = data.decode() == self.command and b"\0" not in data
        if not is_text or not data.strip() or len(data) > BUILD_COMMAND_BYTES:
            raise InputError(
                f"--build-cmd must be a shell command of 1 to {BUILD_COMMAND_BYTES:,} bytes of text"
            )

    def concealing(self, private: Iterable[Path], folders: Iterable[Path]) -> "BuildStep":
        """This step, with the operator's files and the candidate's folders out of its sight."""
        return replace(self, confinement=concealing(self.confinement, private, folders))

    def check(self) -> None:
        """Refuse now a mount or a variable that the sandbox would refuse."""
        layout.visible(self.confinement)
        layout.variables(self.confinement)


class BuildResult(msgspec.Struct, frozen=True, kw_only=True):
    """What came of a build."""

    command: str
    network: bool
    digest: str | None
    """The built tree's, made as a source digest is. None if the build failed."""
    log: str
    """Why it failed, and the end of what it printed: the candidate's words, which saw no case."""


class Runnable(NamedTuple):
    """A candidate as the cases get it."""

    folder: Path | None
    """None if the build failed, or the tree cannot be written out."""
    source_digest: str
    build: BuildResult | None


def concealing(
    confinement: Confinement, private: Iterable[Path], folders: Iterable[Path]
) -> Confinement:
    """Hide the private files and the folders, but for a part that the operator mounts."""
    mounted = [mount.source.resolve() for mount in confinement.mounts]
    hidden = [*confinement.hidden, *private]
    for folder in folders:
        if clone := git_dir_at(folder):
            hidden += [clone.own, clone.common]
        if not any(source.is_relative_to(os.path.realpath(folder)) for source in mounted):
            hidden.append(folder)
    return replace(confinement, hidden=tuple(hidden))


@contextlib.contextmanager
def runnable(files: Iterable[SourceFile], step: BuildStep | None) -> Iterator[Runnable]:
    """Write a candidate's files out, build them if there is a step, and remove them afterwards."""
    with sandbox.private_folder() as private:
        try:
            ready = _prepared(files, step, private / "source")
        except UnwritableTree as error:
            failed = _result(step, None, str(error)) if step else None
            ready = Runnable(None, error.digest, failed)
        yield ready


def _prepared(files: Iterable[SourceFile], step: BuildStep | None, source: Path) -> Runnable:
    if step is None:
        return Runnable(source, write_files(files, source), None)
    with sandbox.private_folder() as work:
        source_digest = write_files(files, work / "checkout")
        build = _build(step, work / "checkout", source)
    return Runnable(source if build.digest else None, source_digest, build)


def _build(step: BuildStep, checkout: Path, output: Path) -> BuildResult:
    """The cases get a copy, so that they run on just what the digest covers."""
    from patchwarden.sandbox.workspace.run import run_in_workspace  # most runs build nothing

    outcome = run_in_workspace(step.command, checkout, step.confinement)
    digest, problem = None, outcome.describe()
    if outcome.ok:
        try:
            digest = write_files(built_files(checkout), output)
        except (InputError, UnwritableTree) as error:
            problem = f"left a tree that cannot be run: {error}"
    log = "" if digest else f"the build command {problem}\n{outcome.tail()}".strip()
    return _result(step, digest, log)


def _result(step: BuildStep, digest: str | None, log: str) -> BuildResult:
    network = step.confinement.network
    return BuildResult(command=step.command, network=network, digest=digest, log=log)
