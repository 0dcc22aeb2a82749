"""The OCI image layout: reading it with every digest checked, and writing it reproducibly."""

import contextlib
import hashlib
import io
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from patchwarden import strict_json
from patchwarden.errors import InputError
from patchwarden.limits.sandbox import IMAGE_BYTES, IMAGE_JSON_BYTES, IMAGE_LAYERS

T = TypeVar("T")

DIGEST = re.compile(r"sha256:[0-9a-f]{64}")

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
CONFIG = "application/vnd.oci.image.config.v1+json"
LAYER = "application/vnd.oci.image.layer.v1.tar"

_INDEXES = ("image.index.v1+json", "manifest.list.v2+json")
_NESTED_INDEXES = 4

Digest = Annotated[str, msgspec.Meta(pattern=rf"\A{DIGEST.pattern}\Z")]


class Platform(msgspec.Struct, frozen=True):
    os: str
    architecture: str


class Descriptor(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    media_type: str
    digest: Digest
    size: Annotated[int, msgspec.Meta(ge=0, le=IMAGE_BYTES)]
    platform: Platform | None = None


class _Index(msgspec.Struct, frozen=True):
    manifests: tuple[Descriptor, ...]


class _Manifest(msgspec.Struct, frozen=True):
    config: Descriptor
    layers: Annotated[tuple[Descriptor, ...], msgspec.Meta(min_length=1, max_length=IMAGE_LAYERS)]


class Settings(msgspec.Struct, frozen=True, rename="pascal"):
    env: tuple[str, ...] | None = None
    labels: dict[str, str] | None = None
    volumes: dict[str, object] | None = None


class _RootFs(msgspec.Struct, frozen=True):
    diff_ids: tuple[Digest, ...]


class _Config(Platform, frozen=True):
    rootfs: _RootFs
    config: Settings | None = None


class Contents(msgspec.Struct, frozen=True):
    """What a manifest's digest pins."""

    manifest: Descriptor
    config: Descriptor
    layers: tuple[Descriptor, ...]
    diff_ids: tuple[str, ...]
    platform: Platform
    settings: Settings

    @property
    def blobs(self) -> tuple[Descriptor, ...]:
        every = (self.manifest, self.config, *self.layers)
        return tuple({blob.digest: blob for blob in every}.values())


def this_platform() -> Platform:
    machine = os.uname().machine
    return Platform("linux", {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine))


def blob_name(digest: str) -> str:
    return "blobs/" + digest.replace(":", "/")


@contextlib.contextmanager
def open_regular(path: Path) -> Iterator[io.BufferedReader]:
    """Open a file of an image, which must be no link, pipe or device."""
    try:
        if not stat.S_ISREG(path.lstat().st_mode):
            raise InputError(f"{path.name} is not a regular file")
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"cannot read {path.name}: {error.strerror}") from error
    with file:
        yield file


def file_digest(path: Path) -> str:
    with open_regular(path) as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def check_blob(layout: Path, blob: Descriptor) -> Path:
    path = layout / blob_name(blob.digest)
    with open_regular(path) as file:
        size = os.fstat(file.fileno()).st_size
    if size != blob.size or file_digest(path) != blob.digest:
        raise InputError(f"the blob {blob.digest} does not have that digest and its stated size")
    return path


def read_layout(layout: Path) -> Contents:
    """The one image that a layout holds for this machine. Its layers are not read."""
    index = _read(layout / "index.json", _Index, "index")
    for _ in range(_NESTED_INDEXES):
        chosen = _choose(index)
        if not chosen.media_type.endswith(_INDEXES):
            return _read_image(layout, chosen)
        index = _read(check_blob(layout, chosen), _Index, "index")
    raise InputError(f"its indexes are nested more than {_NESTED_INDEXES} deep")


def _choose(index: _Index) -> Descriptor:
    here = this_platform()
    fitting = {entry.digest: entry for entry in index.manifests if entry.platform in (None, here)}
    if len(fitting) != 1:
        raise InputError(f"it has {len(fitting)} images for linux/{here.architecture}, not one")
    (entry,) = fitting.values()
    return Descriptor(entry.media_type, entry.digest, entry.size)


def _read_image(layout: Path, descriptor: Descriptor) -> Contents:
    manifest = _read(check_blob(layout, descriptor), _Manifest, "manifest")
    config = _read(check_blob(layout, manifest.config), _Config, "configuration")
    if len(config.rootfs.diff_ids) != len(manifest.layers):
        raise InputError("its manifest and its configuration list different layers")
    platform, settings = Platform(config.os, config.architecture), config.config or Settings()
    diff_ids = config.rootfs.diff_ids
    return Contents(descriptor, manifest.config, manifest.layers, diff_ids, platform, settings)


def _read(path: Path, record: type[T], what: str) -> T:
    with open_regular(path) as file:
        data = file.read(IMAGE_JSON_BYTES + 1)
    if len(data) > IMAGE_JSON_BYTES:
        raise InputError(f"its {what} is larger than the limit of {IMAGE_JSON_BYTES:,} bytes")
    what = f"its {what}"
    return strict_json.convert(strict_json.loads(data, what=what), record, what=what)


def encode(value: object) -> bytes:
    return strict_json.compact(value, sort_keys=True).encode()


def index_files(manifest: Descriptor) -> dict[str, bytes]:
    """The files at the top of a layout that holds this one image."""
    return {
        "oci-layout": encode({"imageLayoutVersion": "1.0.0"}),
        "index.json": encode({"schemaVersion": 2, "manifests": [manifest]}),
    }


def write_index(layout: Path, manifest: Descriptor) -> None:
    for name, data in index_files(manifest).items():
        (layout / name).write_bytes(data)


def write_layout(layout: Path, layer: Path, settings: dict[str, object]) -> None:
    """Make a layout of one uncompressed layer, which is moved into it."""
    (layout / "blobs/sha256").mkdir(parents=True)

    def add(media_type: str, value: object) -> Descriptor:
        data = encode(value)
        blob = Descriptor(media_type, "sha256:" + hashlib.sha256(data).hexdigest(), len(data))
        (layout / blob_name(blob.digest)).write_bytes(data)
        return blob

    files = Descriptor(LAYER, file_digest(layer), layer.stat().st_size)
    layer.rename(layout / blob_name(files.digest))
    rootfs = {"type": "layers", "diff_ids": [files.digest]}
    platform = msgspec.structs.asdict(this_platform())
    config = add(CONFIG, {**platform, "config": settings, "rootfs": rootfs})
    manifest = {"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [files]}
    write_index(layout, add(MANIFEST, manifest))
