"""Patch files as the candidate of one `check`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from patchwarden.claims.headers import Header, claimed_cves
from patchwarden.errors import InputError
from patchwarden.files import read_bytes
from patchwarden.gate.claimed import Claim
from patchwarden.limits.audit import PATCH_BYTES, RECIPE_BYTES
from patchwarden.source.objects import is_safe_path
from patchwarden.source.patch import Patch, apply_patch, parse_patch
from patchwarden.source.patch.locate import count_present, source_folder, targets_of
from patchwarden.source.patch.series import PATCH_SUFFIXES, parse_series, text_of, unpacked
from patchwarden.source.tree import Tree

_STRIP_LEVELS = (1, 0, 2, 3)


class PatchFile(NamedTuple):
    """A patch's bytes, and how its series says to apply it."""

    path: Path
    data: bytes
    strip: int | None
    reverse: bool


class Patched(NamedTuple):
    tree: Tree
    claims: tuple[Claim, ...]
    notes: tuple[str, ...]
    skipped_hunks: tuple[str, ...]


class _Listed(NamedTuple):
    path: Path
    strip: int | None = None
    reverse: bool = False


def read_patch_files(paths: Sequence[Path]) -> list[PatchFile]:
    """Read patches, mailboxes, series files or folders of patches, in order."""
    files = []
    for path, strip, reverse in (listed for each in paths for listed in _listed(each)):
        data = unpacked(read_bytes(path, limit=PATCH_BYTES, what="the patch"), str(path))
        files.append(PatchFile(path, data, strip, reverse))
    return files


def apply_patch_files(baseline: Tree, files: Sequence[PatchFile]) -> Patched:
    """Apply the patches in memory, and keep what each one claims."""
    tree, claims = baseline, []
    notes: list[str] = []
    skipped: list[str] = []
    for path, data, strip, reverse in files:
        patch = parse_patch(data, name=str(path), decodes_mail=True)
        strip, folder = _place(tree, patch, _STRIP_LEVELS if strip is None else (strip,))
        tree = apply_patch(tree, patch, strip=strip, directory=folder, reverse=reverse).tree
        cves = claimed_cves(path.name, patch.header, anywhere=False) or ()
        claims.append(
            Claim(str(path), Header.of_patch(patch), cves, tree, None if reverse else patch)
        )
        notes += patch.warnings
        skipped += patch.skipped_hunks
        if strip != 1 or folder:
            notes.append(f"{path.name} was applied with -p{strip} in {folder or '.'}")
    return Patched(tree, tuple(claims), tuple(notes), tuple(skipped))


def _listed(path: Path) -> Iterator[_Listed]:
    if path.is_dir():
        series = [path / name for name in ("series", "patches/series", "debian/patches/series")]
        if found := next(filter(Path.is_file, series), None):
            yield from _listed(found)
        elif names := sorted(each for each in os.listdir(path) if each.endswith(PATCH_SUFFIXES)):
            yield from (_Listed(path / name) for name in names)
        else:
            raise InputError(f"{path} holds no series file and no *.patch; name a patch file")
    elif (
        path.name.startswith("series") and not path.name.endswith(PATCH_SUFFIXES)
    ) or path.suffix == ".series":
        data = read_bytes(path, limit=RECIPE_BYTES, what="the series")
        if not (entries := parse_series(text_of(data), str(path))):
            raise InputError(f"the series {path} lists no patch; add one")
        for name, strip, reverse in entries:
            if not is_safe_path(os.path.normpath(name)):
                raise InputError(f"{path} names {name}, outside its folder; move the patch there")
            yield _Listed(path.parent / name, strip, reverse)
    else:
        yield _Listed(path)


def _place(tree: Tree, patch: Patch, strip_levels: Sequence[int]) -> tuple[int, str]:
    """The strip level and folder at which most of the patch's files exist, -p1 first."""
    targets = {strip: targets_of(patch, strip) for strip in strip_levels}
    best = max(strip_levels, key=lambda strip: count_present(tree, targets[strip]))
    first = strip_levels[0]
    if count_present(tree, targets[best]) == len(targets[best]):
        return best, ""
    folder = source_folder(tree, targets[first])
    if count_present(tree, targets[first], folder) > count_present(tree, targets[best]):
        return first, folder
    return best, ""
