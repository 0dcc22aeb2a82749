"""The local store: a folder for each image, named by its digest, and a version."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from patchwarden import strict_json
from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.limits.sandbox import IMAGE_JSON_BYTES
from patchwarden.sandbox.image import oci, seal
from patchwarden.sandbox.image.programs import runtimes_in
from patchwarden.sandbox.interface import Image

STORE_VERSION = 1
LABEL = "org.patchwarden."


class ImageSummary(msgspec.Struct, frozen=True, kw_only=True):
    """One image of the store. With a `problem` it does not run."""

    digest: str
    languages: tuple[str, ...] = ()
    versions: dict[str, str]
    size_bytes: int = 0
    problem: str | None = None


def store_folder(store: Path | None = None) -> Path:
    """`store`, or PATCHWARDEN_IMAGE_STORE, or the user's data folder; refused if it is newer."""
    chosen = store or os.environ.get("PATCHWARDEN_IMAGE_STORE")
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    folder = Path(os.path.realpath(chosen or Path(data, "patchwarden", "images")))
    if os.path.exists(marker := folder / "store.json"):
        value = strict_json.load(marker, limit=IMAGE_JSON_BYTES, what="the image store's")
        strict_json.require_version(value, STORE_VERSION, what=f"the image store's {marker}")
    return folder


def open_image(digest: str, *, store: Path | None = None, check: bool = True) -> Image:
    """The image with that digest. Every run checks it, so `check=False` only puts that off."""
    if not oci.DIGEST.fullmatch(digest):
        raise InputError(
            f"{digest[:100]!r} is not an image digest; give sha256: and 64 lowercase hex digits, "
            "as `patchwarden image list` prints them"
        )
    folder = store_folder(store) / digest.replace(":", "-")
    if not os.path.isdir(folder):
        raise CannotEvaluate(
            f"the image {digest} is not in {folder.parent}; "
            "make it with `patchwarden image build` or bring it with `patchwarden image import`",
            code="image_missing",
        )
    with _tampering(digest):
        if check:
            seal.verify(folder, digest)
        programs = runtimes_in(folder / "rootfs", oci.read_layout(folder / "oci").settings)
    return Image(digest=digest, folder=folder, programs=programs)


def require_intact(image: Image) -> None:
    with _tampering(image.digest):
        seal.verify(image.folder, image.digest)


@contextlib.contextmanager
def _tampering(digest: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise CannotEvaluate(
            f"the image {digest} was changed after it was pinned ({error}); "
            "build or import it again",
            code="image_tampered",
        ) from error


def list_images(*, store: Path | None = None) -> tuple[ImageSummary, ...]:
    """Every image in the store, each checked against its digest."""
    summaries = []
    for folder in sorted(store_folder(store).glob("sha256-*")):
        if oci.DIGEST.fullmatch(digest := folder.name.replace("-", ":")):
            try:
                summaries.append(summarize(open_image(digest, store=store)))
            except CannotEvaluate as error:
                summaries.append(ImageSummary(digest=digest, versions={}, problem=str(error)))
    return tuple(summaries)


def summarize(image: Image) -> ImageSummary:
    contents = oci.read_layout(image.layout)
    labels = contents.settings.labels or {}
    return ImageSummary(
        digest=image.digest,
        languages=image.languages,
        versions={k.removeprefix(LABEL): v for k, v in labels.items() if k.startswith(LABEL)},
        size_bytes=sum(blob.size for blob in contents.blobs),
    )
