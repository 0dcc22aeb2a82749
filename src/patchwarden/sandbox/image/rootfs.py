"""An image's layers as one tree of files, and that tree on disk.

Layers are merged in memory and only the result is written, each entry into a folder that we made
ourselves. So no name or link in a layer can reach outside the root. Owners, devices and special
mode bits are dropped.
"""

import contextlib
import hashlib
import os
import stat
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from patchwarden.errors import InputError
from patchwarden.limits.sandbox import IMAGE_PATH_BYTES, IMAGE_PATH_DEPTH
from patchwarden.sandbox.image import oci
from patchwarden.sandbox.image.tarstream import Budget, TarLink, TarStream
from patchwarden.sandbox.interface import DRIVER, SCRATCH, SOURCE

MOUNT_POINTS = ("dev", "proc", "sys", *(path[1:] for path in (DRIVER, SCRATCH, SOURCE)))

_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"


@dataclass(frozen=True)
class File:
    digest: str
    mode: int

    @property
    def name(self) -> str:
        return f"{self.digest[7:]}-{self.mode:o}"


Tree = dict[str, "Tree | File | TarLink"]


def flatten(layout: Path, contents: oci.Contents, spool: Path | None = None) -> Tree:
    """Check and merge the layers, keeping each file's bytes in `spool` if one is given."""
    root: Tree = {}
    budget = Budget()
    for layer, diff_id in zip(contents.layers, contents.diff_ids, strict=True):
        with oci.open_regular(oci.check_blob(layout, layer)) as file:
            stream = TarStream(file, budget)
            apply_layer(root, stream, budget, spool)
        if stream.digest != diff_id:
            raise InputError(f"the layer {layer.digest} is not the one in its configuration")
    return root | {name: {} for name in MOUNT_POINTS}


def apply_layer(root: Tree, stream: TarStream, budget: Budget, spool: Path | None = None) -> None:
    entries = [
        (_parts(member.name), member.linkname if member.islnk() else _node(member, stream, spool))
        for member in stream.members()
    ]
    for parts, _ in entries:  # a whiteout hides only what lower layers hold
        if parts and parts[-1].startswith(_WHITEOUT):
            folder = _folder(root, parts[:-1], budget)
            if parts[-1] == _OPAQUE:
                folder.clear()
            folder.pop(parts[-1].removeprefix(_WHITEOUT), None)
    for parts, node in entries:
        if not parts or parts[-1].startswith(_WHITEOUT):
            continue
        folder, name = _folder(root, parts[:-1], budget), parts[-1]
        if node is None:
            folder.pop(name, None)
        elif isinstance(node, str):
            folder[name] = _linked(root, node)
        elif not (isinstance(node, dict) and isinstance(folder.get(name), dict)):
            folder[name] = node


def _node(
    member: tarfile.TarInfo, stream: TarStream, spool: Path | None
) -> Tree | File | TarLink | None:
    if member.isdir():
        return {}
    if member.issym():
        if not member.linkname or not _storable(member.linkname):
            raise InputError(f"the link {member.name[:80]!r} has an impossible target")
        return TarLink(member.linkname)
    if not member.isreg():
        return None
    digest = hashlib.sha256()
    with open(spool / "next", "wb") if spool else contextlib.nullcontext() as copy:
        for piece in stream.content():
            digest.update(piece)
            if copy:
                copy.write(piece)
    file = File("sha256:" + digest.hexdigest(), 0o755 if member.mode & 0o111 else 0o644)
    if spool:
        os.chmod(spool / "next", file.mode)
        os.replace(spool / "next", spool / file.name)
    return file


def _parts(name: str) -> list[str]:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if ".." in parts or len(parts) > IMAGE_PATH_DEPTH or not _storable(name):
        raise InputError(f"the path {name[:80]!r} leaves the root, or is too long or too deep")
    if any(len(os.fsencode(part)) > 255 for part in parts):
        raise InputError(f"the path {name[:80]!r} has a name of more than 255 bytes")
    return parts


def _storable(path: str) -> bool:
    return "\0" not in path and len(os.fsencode(path)) <= IMAGE_PATH_BYTES


def _folder(root: Tree, parts: list[str], budget: Budget) -> Tree:
    for part in parts:
        child = root.get(part)
        if not isinstance(child, dict):
            budget.spend(entries=1)
            child = root[part] = {}
        root = child
    return root


def _linked(root: Tree, target: str) -> File | TarLink:
    node: Tree | File | TarLink | None = root
    for part in _parts(target):
        node = node.get(part) if isinstance(node, dict) else None
    if not isinstance(node, File | TarLink):
        raise InputError(f"a hard link names {target[:80]!r}, which is no file of the image")
    return node


def write(tree: Tree, folder: Path, spool: Path) -> None:
    folder.mkdir()
    folder.chmod(0o755)
    for name, node in tree.items():
        if isinstance(node, File):
            os.link(spool / node.name, folder / name)
        elif isinstance(node, TarLink):
            os.symlink(node.target, folder / name)
        else:
            write(node, folder / name, spool)


def differences(tree: Tree, folder: Path, shown: str = "") -> Iterator[str]:
    """The paths at which the disk does not hold exactly `tree`."""
    if folder.lstat().st_mode & ~stat.S_ISGID != stat.S_IFDIR | 0o755:
        yield shown or "/"
        return
    present = set(os.listdir(folder))
    for name in sorted(present | set(tree)):
        node, path = tree.get(name), folder / name
        if node is None or name not in present:
            yield f"{shown}/{name}"
        elif isinstance(node, dict):
            yield from differences(node, path, f"{shown}/{name}")
        elif not _holds(path, node):
            yield f"{shown}/{name}"


def _holds(path: Path, node: File | TarLink) -> bool:
    if isinstance(node, TarLink):
        return path.is_symlink() and os.readlink(path) == node.target
    return path.lstat().st_mode == stat.S_IFREG | node.mode and oci.file_digest(path) == node.digest
