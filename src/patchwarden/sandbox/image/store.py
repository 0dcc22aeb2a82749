"""The local store: a folder for each image, named by its digest, and a version."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from patchwarden import strict_json
from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.files import write_atomic
from patchwarden.limits.sandbox import IMAGE_JSON_BYTES, TOOL_SECONDS
from patchwarden.sandbox.image import oci, rootfs, seal
from patchwarden.sandbox.interface import Image
from patchwarden.sandbox.leftovers import private_folder, uninterrupted

STORE_VERSION = 1
LABEL = "org.patchwarden."

_PROGRAMS = {"node": ("node", "nodejs"), "python": ("python3", "python"), "esbuild": ("esbuild",)}
_LAUNCHER_NEEDS = ("/bin/sh",), ("/usr/bin/env", "/bin/env")


@dataclass(frozen=True, kw_only=True)
class ImageSummary:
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


def open_image(digest: str, *, store: Path | None = None) -> Image:
    """The image with that digest, checked against it."""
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
    require_intact(Image(digest=digest, folder=folder, programs={}))
    settings = oci.read_layout(folder / "oci").settings
    return Image(digest=digest, folder=folder, programs=_programs(folder / "rootfs", settings))


def require_intact(image: Image) -> None:
    try:
        seal.verify(image.folder, image.digest)
    except InputError as error:
        raise CannotEvaluate(
            f"the image {image.digest} was changed after it was pinned ({error}); "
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


@contextlib.contextmanager
def staging(store: Path) -> Iterator[Path]:
    """A folder in the store for work on an image, held by one process at a time."""
    if not os.path.exists(store / "store.json"):
        marker = strict_json.dumps({"schema_version": STORE_VERSION})
        write_atomic(store / "store.json", marker.encode())
    with _locked(store), private_folder(store) as folder:
        yield folder


@contextlib.contextmanager
def _locked(store: Path) -> Iterator[None]:
    deadline = time.monotonic() + 2 * TOOL_SECONDS
    with open(store / "store.json", "rb") as marker:
        while True:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > deadline:
                raise CannotEvaluate(f"another build or import holds {store}; let it end")
            time.sleep(0.05)
        yield


def admit(layout: Path, work: Path) -> Image:
    """Check a layout inside the staging folder `work`, and move it into the store whole."""
    contents, store = oci.read_layout(layout), work.parent
    digest = contents.manifest.digest
    _require_runnable(contents)
    (spool := work / "spool").mkdir()
    tree = rootfs.flatten(layout, contents, spool)
    with contextlib.suppress(CannotEvaluate):
        return open_image(digest, store=store)
    (new := work / "image").mkdir()
    rootfs.write(tree, new / "rootfs", spool)
    for choices in _LAUNCHER_NEEDS:
        if not any(rootfs.find_program(new / "rootfs", path) for path in choices):
            raise InputError(f"it has no {choices[0]}, which starts every run")
    for copy in spool.iterdir():  # now, since unlinking changes the ctime of the other name
        copy.unlink()
    layout.rename(new / "oci")
    target = store / digest.replace(":", "-")
    with uninterrupted():
        if os.path.lexists(target):
            target.rename(work / "damaged")
        new.rename(target)
    return open_image(digest, store=store)


def _require_runnable(contents: oci.Contents) -> None:
    theirs, ours = contents.platform, oci.this_platform()
    if theirs != ours:
        raise InputError(
            f"it is for {theirs.os}/{theirs.architecture}, not {ours.os}/{ours.architecture}"
        )
    if contents.settings.volumes:
        raise InputError("it declares a VOLUME, which an engine would make writable and unbounded")


def _programs(root: Path, settings: oci.Settings) -> dict[str, str]:
    variables = dict(entry.partition("=")[::2] for entry in settings.env or ())
    folders = [*variables.get("PATH", "").split(":"), "/usr/local/bin", "/usr/bin", "/bin"]
    folders = [folder.rstrip("/") for folder in folders if folder.startswith("/")]
    programs = {}
    for program, names in _PROGRAMS.items():
        paths = (f"{folder}/{name}" for name in names for folder in folders)
        if found := next((path for path in paths if rootfs.find_program(root, path)), None):
            programs[program] = found
    return programs
