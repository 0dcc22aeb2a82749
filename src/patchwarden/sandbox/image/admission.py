"""The one way into the store: an image is checked in a staging folder, then moved in whole."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

from patchwarden import strict_json
from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.files import write_atomic
from patchwarden.limits.sandbox import TOOL_SECONDS
from patchwarden.sandbox.cleanup import private_folder, remove_tree, uninterrupted
from patchwarden.sandbox.image import oci, rootfs
from patchwarden.sandbox.image.programs import find_program
from patchwarden.sandbox.image.store import STORE_VERSION, open_image
from patchwarden.sandbox.interface import Image

_STAGING = ".patchwarden-staging"
_LAUNCHER_NEEDS = ("/bin/sh",), ("/usr/bin/env", "/bin/env")


@contextlib.contextmanager
def staging(store: Path) -> Iterator[Path]:
    """A folder in the store for work on an image, held by one process at a time."""
    with _locked(store):
        _remove_leftovers(store)
        if not os.path.exists(store / "store.json"):
            marker = strict_json.dumps({"schema_version": STORE_VERSION})
            write_atomic(store / "store.json", marker.encode())
        with private_folder(store, name=_STAGING) as folder:
            yield folder


def _remove_leftovers(store: Path) -> None:
    """Under the lock, all unfinished work is a killed process's, of whatever host or container."""
    remove_tree(store / _STAGING)
    for folder in (store, store / "builds", *store.glob("sha256-*")):
        for partial in folder.glob(f".{'[0-9a-f]' * 16}.partial"):
            with contextlib.suppress(OSError):
                partial.unlink()


@contextlib.contextmanager
def _locked(store: Path) -> Iterator[None]:
    deadline = time.monotonic() + 2 * TOOL_SECONDS
    try:
        store.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(store / "lock", os.O_WRONLY | os.O_CREAT, 0o666)
    except OSError as error:
        raise InputError(
            f"cannot write {store}: {error.strerror}; choose a writable folder with free space",
            code="unwritable_output",
        ) from error
    with open(descriptor, "wb") as lock:
        while True:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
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
        if not any(find_program(new / "rootfs", path) for path in choices):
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
