"""The series that a package's shell script applies, and what else the script does to the source."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import is_within
from patchwarden.audit.formats.scripts.edits import Edit, paths_changed_by
from patchwarden.audit.formats.scripts.patch_commands import Application, application_of
from patchwarden.audit.formats.scripts.shell import OwnFile, edits_of_shell
from patchwarden.audit.formats.scripts.trace import Command, Trace
from patchwarden.audit.plan import ListedPatch, PatchRules, uncertain, unjudged

_SHELLS = ("sh", "bash", ".", "source")
_PATCHES = re.compile(rb"\b(?:patch|git am|git apply|quilt)\s")
_UNPACKS = frozenset("tar bsdtar unzip cpio rpmuncompress git".split())


@dataclass
class Prepared:
    """`traces` are the scripts by name, in order. They call the top of the source `source`.

    `patch_at` gives the package's patch at a path of theirs, if there is one.
    """

    traces: Mapping[str, Trace]
    source: str
    rules: PatchRules
    patch_at: Callable[[str], ListedPatch | None]

    def __post_init__(self) -> None:
        self.steps: list[ListedPatch] = []
        self._unfollowed: str | None = None
        self.accounted = {name: self._follow_all(trace) for name, trace in self.traces.items()}
        """The bytes of each script that hold no edit beyond the series."""

    def edits(self, own_file: OwnFile) -> Iterator[Edit]:
        """What the rest of the scripts may write."""
        for name, trace in self.traces.items():
            script = bytearray(trace.script)
            for first, end in sorted(self.accounted[name], key=lambda span: span[1] - span[0]):
                script[first:end] = b":".ljust(end - first)
            given = "".join(f"{key}='{each}'\n" for key, each in trace.given.items() if each)
            text = given + script.decode(errors="surrogateescape")
            yield from edits_of_shell(
                text, name, start=trace.start, source=self.source, own_file=own_file
            )

    def why_blind(self, own_file: OwnFile) -> str | None:
        """Why it may apply patches that were not seen, itself or by a script of the package."""
        commands = (each for trace in self.traces.values() for each in trace.commands)
        for command in commands if not self._unfollowed else ():
            run = command.words[:2] if command.name in _SHELLS else command.words[:1]
            for name in map(os.path.basename, run):
                if _PATCHES.search(own_file(name) or b""):
                    return f"it runs {name}, which applies patches"
        return self._unfollowed and f"it runs `{self._unfollowed}`, which was not followed"

    def _follow_all(self, trace: Trace) -> set[tuple[int, int]]:
        unread = [command for command in trace.commands if not self._follow(command)]
        for command in filter(_may_patch, unread):
            self._unfollowed = " ".join(command.words)[:80]
        return {each.span for each in trace.commands} - {each.span for each in unread}

    def _follow(self, command: Command) -> bool:
        """Whether the series accounts for all that the command does."""
        if not (how := application_of(command)):
            return not self.steps and not _may_patch(command) and self._makes_source(command)
        patches = list(filter(None, map(self.patch_at, how.files)))
        if len(patches) < len(how.files):
            return False
        for patch in patches:
            self._add(self._step(patch, how, command.doubt))
        return True

    def _makes_source(self, command: Command) -> bool:
        paths = (os.path.normpath(os.path.join(command.folder, each)) for each in command.words)
        return command.name in _UNPACKS or (command.name == "rm" and self.source in paths)

    def _step(self, patch: ListedPatch, how: Application, doubt: str | None) -> ListedPatch:
        directory, strip = os.path.relpath(how.folder, self.source), how.strip
        if directory == ".." and strip >= 0:
            directory, strip = ".", strip + 1
            is_inside = _starts_with_folder(patch, how.strip, [os.path.basename(self.source)])
        else:
            is_inside = is_within(how.folder, self.source) and "${" not in directory
        if not is_inside:
            message = (
                "it is applied outside the package's main source; judge it with `check --patch`"
            )
            return replace(
                patch, problem=patch.problem or unjudged("patch_outside_source", message)
            )
        if how.by_git and directory != ".":
            doubt = doubt or "git skips files without a word when it is run below the top"
        return replace(
            patch,
            strip=strip,
            directory="" if directory == "." else directory,
            reverse=how.reverse,
            rules=None if how.rules == self.rules else how.rules,
            doubt=patch.doubt or (uncertain(f"it may not be applied: {doubt}") if doubt else None),
        )

    def _add(self, step: ListedPatch) -> None:
        """Branches that exclude each other may each apply one file, which counts once."""
        at = next(
            (at for at in reversed(range(len(self.steps))) if self.steps[at].path == step.path),
            None,
        )
        if at is None:
            self.steps.append(step)
        elif self.steps[at].reverse != step.reverse:
            self.steps.append(replace(step, cves=(), is_cve_patch=False) if step.reverse else step)
        elif not (step.doubt and self.steps[at].doubt):
            self.steps.append(step)


def unwrapped(step: ListedPatch, tops: set[str]) -> ListedPatch:
    """A step that starts above the archive's own folder, one of `tops`, as seen from within."""
    top, _, below = step.directory.partition("/")
    if top in tops:
        return replace(step, directory=below)
    if not top and step.strip >= 0 and _starts_with_folder(step, step.strip, tops):
        return replace(step, strip=step.strip + 1)
    return step


def _starts_with_folder(patch: ListedPatch, strip: int, names: Iterable[str]) -> bool:
    """Whether all of a patch's files are in a folder with one of these names."""
    tops = {path.partition("/")[0] for path in paths_changed_by(patch.data or b"", strip)}
    return bool(tops) and {top.removesuffix(".orig") for top in tops} <= set(names)


def _may_patch(command: Command) -> bool:
    words = {os.path.basename(each) for each in command.words}
    if command.name in ("xargs", "find", "env", "command", "patch", "quilt"):
        return bool({"patch", "quilt"} & words) or {"git", "am"} <= words
    return command.name == "git" and bool({"am", "apply"} & words)
