"""Images as single files: OCI archives, which podman, Docker and skopeo read too."""

import contextlib
import os
import re
import secrets
import shutil
from pathlib import Path

from patchwarden.errors import InputError
from patchwarden.sandbox.image import oci
from patchwarden.sandbox.image.admission import admit, staging
from patchwarden.sandbox.image.store import open_image, store_folder
from patchwarden.sandbox.image.tarstream import Budget, Item, TarStream, write_tar
from patchwarden.sandbox.interface import Image

_MEMBER = re.compile(r"(?:\./)?(index\.json|blobs/sha256/[0-9a-f]{64})")


def export_image(digest: str, out: Path, *, store: Path | None = None) -> Image:
    """Write a stored image to `out`, whole or not at all, and always as the same bytes."""
    image = open_image(digest, store=store)
    partial = out.parent / f".{secrets.token_hex(8)}.partial"
    try:
        if out.exists() and not out.is_file():
            raise InputError(f"{out} is not a regular file; name the archive to write")
        out.parent.mkdir(parents=True, exist_ok=True)
        write_archive(image, partial)
        os.replace(partial, out)
    except OSError as error:
        raise InputError(
            f"cannot write {out}: {error.strerror}; choose a writable folder with free space"
        ) from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
    return image


def write_archive(image: Image, out: Path) -> None:
    contents = oci.read_layout(image.layout)
    items: dict[str, Item] = {**oci.index_files(contents.manifest)}
    for blob in contents.blobs:
        items[oci.blob_name(blob.digest)] = image.layout / oci.blob_name(blob.digest)
    layers = [oci.blob_name(layer.digest) for layer in contents.layers]
    for_docker = {"Config": oci.blob_name(contents.config.digest), "Layers": layers}
    items["manifest.json"] = oci.encode([{**for_docker, "RepoTags": None}])
    with open(out, "xb") as file:
        write_tar(file, items)
        file.flush()
        os.fsync(file.fileno())


def import_image(source: Path, *, digest: str | None = None, store: Path | None = None) -> Image:
    """Add an OCI archive or layout folder to the store; with `digest`, only if it is that image."""
    with staging(store_folder(store)) as work:
        try:
            layout = source if source.is_dir() else _unpack(source, work / "unpacked")
            contents = oci.read_layout(layout)
            if digest not in (None, contents.manifest.digest):
                raise InputError(f"its digest is {contents.manifest.digest}, not {digest}")
            (work / "oci/blobs/sha256").mkdir(parents=True)
            for blob in contents.blobs:
                take = shutil.copyfile if layout == source else os.rename
                take(oci.check_blob(layout, blob), work / "oci" / oci.blob_name(blob.digest))
            oci.write_index(work / "oci", contents.manifest)
            return admit(work / "oci", work)
        except InputError as error:
            raise InputError(
                f"cannot import {source}: {error}; give an OCI archive of one image, as from "
                "`patchwarden image export` or `podman save --format oci-archive`",
                code=error.code,
            ) from error


def _unpack(source: Path, layout: Path) -> Path:
    (layout / "blobs/sha256").mkdir(parents=True)
    with oci.open_regular(Path(os.path.realpath(source))) as file:
        stream = TarStream(file, Budget())
        for member in stream.members():
            if member.isreg() and (name := _MEMBER.fullmatch(member.name)):
                with open(layout / name[1], "wb") as copy:
                    copy.writelines(stream.content())
    return layout
