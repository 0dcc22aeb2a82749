"""Apply a patch to a tree in memory, as `patch -f` would on disk."""

import stat
from contextlib import suppress

from patchwarden.errors import InputError, LimitExceeded, PatchwardenError
from patchwarden.limits.patch import BYTES_A_STEP
from patchwarden.source.objects import EXECUTABLE, FILE, LINK
from patchwarden.source.patch.binary import apply_binary
from patchwarden.source.patch.file_names import ALL_FOLDERS
from patchwarden.source.patch.memory_tree import File, PatchedFolder
from patchwarden.source.patch.place import Budget, Editor
from patchwarden.source.patch.records import (
    Applied,
    DiffHunk,
    FileDiff,
    FileState,
    Message,
    Patch,
    PatchDoesNotApply,
    Placement,
)
from patchwarden.source.patch.target import Target, choose_target
from patchwarden.source.tree import Tree


def apply_patch(
    tree: Tree,
    patch: Patch | Message,
    *,
    strip: int = 1,
    directory: str = "",
    max_fuzz: int = 2,
    reverse: bool = False,
    remove_empty: bool = False,
) -> Applied:
    """All of `patch -f -p STRIP -d DIRECTORY -F MAX_FUZZ [-R] [-E]`, or PatchDoesNotApply.

    The defaults are quilt's. dpkg-source uses `max_fuzz=0, remove_empty=True`.
    """
    run = _Run(PatchedFolder(tree, directory), strip, max_fuzz, reverse, remove_empty)
    if not run.apply(patch).failures:
        return run.result()
    back = _Run(PatchedFolder(tree, directory), strip, 0, not reverse, remove_empty)
    with suppress(PatchwardenError):
        back.apply(patch)
    if back.complete and not back.failures:
        raise PatchDoesNotApply(
            f"{patch.name} does not apply: the source has its changes already; "
            "drop the patch, or check the release",
            run.failures[0].path,
            code="patch_already_applied",
        )
    first, warnings = run.failures[0], patch.warnings if isinstance(patch, Patch) else ()
    raise PatchDoesNotApply(". ".join([str(first), *warnings[:1]]), first.path, code=first.code)


def apply_what_fits(
    tree: Tree,
    patch: Patch | Message,
    *,
    strip: int = 1,
    directory: str = "",
    max_fuzz: int = 2,
    reverse: bool = False,
    remove_empty: bool = False,
) -> Applied:
    """As `apply_patch`, but what does not fit is left out; `failures` names its files."""
    run = _Run(PatchedFolder(tree, directory), strip, max_fuzz, reverse, remove_empty)
    return run.apply(patch).result()


class _Run:
    def __init__(
        self, folder: PatchedFolder, strip: int, max_fuzz: int, reverse: bool, remove_empty: bool
    ) -> None:
        if strip < ALL_FOLDERS or max_fuzz < 0:
            raise InputError("the strip level and the fuzz must be 0 or more")
        self._folder = folder
        self._strip, self._max_fuzz = strip, max_fuzz
        self._reverse, self._remove_empty = reverse, remove_empty
        self._budget = Budget()
        self._name = ""
        self._placements: list[Placement] = []
        self._held: dict[str, File | None] = {}
        """GNU patch holds back what git diffs write. These files are still as here on its disk."""
        self.failures: list[PatchDoesNotApply] = []
        self.complete = False

    def apply(self, patch: Patch | Message) -> "_Run":
        self._name = patch.name
        for diff in patch.files:
            try:
                self._apply_diff((diff.reversed() if self._reverse else diff).stripped(self._strip))
            except PatchDoesNotApply as failure:
                path = failure.path or diff.new_name or diff.old_name or ""
                self._fail(str(failure), path, failure.code)
            except (InputError, LimitExceeded) as error:
                raise type(error)(f"{patch.name}: {error}", code=error.code) from None
        self.complete = True
        return self

    def result(self) -> Applied:
        paths = tuple(sorted(self._folder.edits))
        return Applied(self._folder.result(), tuple(self._placements), paths, tuple(self.failures))

    def _apply_diff(self, diff: FileDiff) -> None:
        target = choose_target(diff, self._folder, reverse=self._reverse)
        is_link = _is_link(diff, target.path)
        before = self._read(diff, target, is_link)
        landed = len(self._placements)
        content = self._patched(diff, target.path, before.content if before else b"")
        deletes = diff.new.presence == FileState.ABSENT
        if not content and (deletes or is_link or self._remove_empty):
            self._folder.write(target.path, None)
            return
        if deletes:
            self._fail(f"{target.path} holds more than the patch deletes", target.path)
        mode = LINK if is_link else _mode(diff, before)
        moves = target.source != target.path
        if len(self._placements) > landed or diff.is_binary or moves or _sets_mode(diff):
            if diff.is_git and diff.old.presence != FileState.ABSENT:
                self._held[target.path] = None if moves else before
            self._folder.write(target.path, File(mode, content))
            if diff.is_rename:
                self._folder.write(target.source, None)

    def _read(self, diff: FileDiff, target: Target, is_link: bool) -> File | None:
        source = target.source
        if source in self._held:
            on_disk = self._held[source]
            is_plain = diff.old.presence == FileState.FILLED and diff.old.name == diff.new.name
            if diff.is_rename or not (on_disk or is_plain):
                raise PatchDoesNotApply(
                    f"{source} is both changed and moved, which GNU patch and git do differently; "
                    "give each commit a patch file of its own",
                    source,
                    code="unsupported_patch",
                )
        if not diff.is_git or target.path in self._held:
            self._held.clear()
        file = self._held.get(source) or self._folder.read(source)
        self._budget.spend(len(file.content) // BYTES_A_STEP if file else 0)
        if self._folder.mode(source) and (not file or (file.mode == LINK) != is_link):
            kind = "symbolic link" if is_link else "regular file"
            raise PatchDoesNotApply(f"{source} is not a {kind}", source)
        return file

    def _patched(self, diff: FileDiff, path: str, content: bytes) -> bytes:
        if content and diff.old.presence == FileState.ABSENT:
            raise PatchDoesNotApply(f"it creates {path}, which is there already", path)
        if diff.is_binary:
            if (result := apply_binary(diff, content, self._budget)) is None:
                raise PatchDoesNotApply(f"the binary patch is damaged or not for this {path}", path)
            return result
        editor, earlier_failures = Editor(content, self._budget), len(self.failures)
        for number, hunk in enumerate(diff.hunks, 1):
            growth = editor.growth
            place = editor.locate(hunk, self._max_fuzz)
            if place and editor.apply(hunk, place[0]):
                line, fuzz = place
                self._placements.append(Placement(path, number, line + growth, editor.offset, fuzz))
            elif len(self.failures) == earlier_failures:
                self._fail(
                    f"hunk {number} of {path} (line {hunk.old_start}) fits nowhere with fuzz "
                    f"{self._max_fuzz}; {_cure(hunk, content, is_first=not self.failures)}",
                    path,
                )
        return editor.finish()

    def _fail(self, problem: str, path: str, code: str | None = None) -> None:
        message = f"{self._name} does not apply: {problem}"
        self.failures.append(PatchDoesNotApply(message, path, code=code))


def _is_link(diff: FileDiff, path: str) -> bool:
    kinds = {stat.S_IFMT(side.mode) for side in (diff.old, diff.new)} - {0}
    if len(kinds) > 1 or kinds - {stat.S_IFREG, stat.S_IFLNK}:
        raise PatchDoesNotApply(
            f"{path} is a submodule or changes its type, which GNU patch cannot do",
            path,
            code="unsupported_patch",
        )
    return kinds == {stat.S_IFLNK}


def _sets_mode(diff: FileDiff) -> bool:
    return diff.new.mode not in (0, diff.old.mode)


def _mode(diff: FileDiff, before: File | None) -> str:
    if _sets_mode(diff):
        return EXECUTABLE if diff.new.mode & stat.S_IXUSR else FILE
    return before.mode if before else FILE


def _cure(hunk: DiffHunk, content: bytes, *, is_first: bool) -> str:
    first_line = content[: content.find(b"\n", 0, 4096) + 1]
    if first_line and first_line.endswith(b"\r\n") != hunk.lines[0][1].endswith(b"\r\n"):
        return "their line ends differ: keep LF in the patch's headers and the file's in its hunks"
    if is_first:  # This reads the whole file.
        lines = b"".join(text for sign, text in hunk.lines if sign != "+")
        old = lines.translate(None, b" \t")
        if old.strip() and old in content.translate(None, b" \t") and lines not in content:
            return "its lines differ from the file's in spaces or tabs: get an unedited copy"
    return "check the release, or refresh the patch against it"
