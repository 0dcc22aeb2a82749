"""Choose the file that a diff changes, among the names in its header."""

from typing import NamedTuple

from patchwarden.errors import InputError
from patchwarden.source.objects import FOLDER
from patchwarden.source.patch.memory_tree import PatchedFolder
from patchwarden.source.patch.records import FileDiff, FileState, PatchDoesNotApply


class Target(NamedTuple):
    """The file to read and the file to write, which differ in a rename or a copy."""

    source: str
    path: str


def choose_target(diff: FileDiff, folder: PatchedFolder, *, reverse: bool) -> Target:
    """GNU patch's rule: of the names that exist, the one with the fewest parts, then the shortest.

    `diff` is stripped already, and turned round if `reverse`; a tie goes to the name written first.
    """
    old, new = diff.old.name, diff.new.name
    names = list(filter(None, (new, old) if reverse else (old, new)))
    names = names or list(filter(None, [diff.fallback_name]))
    if not names:
        raise PatchDoesNotApply(
            f"the diff at line {diff.line} names no file; check the strip level",
            code="patch_target_missing",
        )
    paths = {name: path for name in names if (path := folder.resolve(name))}
    moves = diff.is_rename or diff.is_copy
    if not paths or (moves and len(paths) < len(set(names))):
        raise _outside(names, paths)
    if moves:
        return _move(paths.get(old or ""), paths.get(new or ""), diff, folder)
    choices = [name for name in paths if folder.mode(paths[name])]
    if not choices and len(paths) < len(set(names)):
        raise _outside(names, paths)
    if not choices and diff.old.presence != FileState.FILLED:
        to_make = {name: folder.parent_modes(path).count(None) for name, path in paths.items()}
        choices = [name for name in paths if to_make[name] == min(to_make.values())]
    path = paths[min(choices or paths, key=lambda name: (_depth(name), len(name)))]
    if not choices:
        raise _missing(path)
    _check_parents(path, folder)
    return Target(path, path)


def _move(source: str | None, path: str | None, diff: FileDiff, folder: PatchedFolder) -> Target:
    if not source or not path:
        raise PatchDoesNotApply(
            f"the rename or copy at line {diff.line} lacks a name; check the strip level",
            source or path or "",
        )
    if not folder.mode(source):
        raise _missing(source)
    if folder.mode(path):
        raise PatchDoesNotApply(f"{path} is there already, so {source} cannot go there", path)
    _check_parents(path, folder)
    return Target(source, path)


def _depth(name: str) -> int:
    return len(list(filter(None, name.split("/"))))


def _check_parents(path: str, folder: PatchedFolder) -> None:
    if set(folder.parent_modes(path)) - {None, FOLDER}:
        raise PatchDoesNotApply(f"{path} would lie inside a file or a submodule", path)


def _missing(path: str) -> PatchDoesNotApply:
    return PatchDoesNotApply(
        f"there is no file {path}; check the release, the strip level and the folder",
        path,
        code="patch_target_missing",
    )


def _outside(names: list[str], paths: dict[str, str]) -> InputError:
    name = next(name for name in names if name not in paths)
    return InputError(
        f"the path {name!r} is not inside the tree; name files from the source's top folder",
        code="unsafe_path",
    )
