"""A run's archive: a folder whose `run.json` lists every other file with its digest.

Files are written first and `run.json` is replaced last, so a kill or a full disk at any moment
leaves the archive as it was before the step or as it is after it. A file that `run.json` does not
list is an unfinished step and is never read. A listed file that differs is damage.
"""

import contextlib
import fcntl
import hashlib
import os
import re
import secrets
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from patchwarden import strict_json
from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.files import read_bytes, write_atomic
from patchwarden.limits.supervise import LOCK_SECONDS, RECORD_BYTES
from patchwarden.sandbox.cleanup import remove_tree
from patchwarden.supervise.records import SCHEMA_VERSION, Pins

T = TypeVar("T")

PROTOCOL = "patchwarden.supervised-run.v1"
INDEX = "run.json"

_NAME = (
    r"\A((attempts/\d{3,4}/)?[a-z-]+\.[a-z]+"
    r"|attempts/\d{3,4}/trajectory(/(?!\.\.?(/|\Z))[^/\0]+)+)\Z"
)
_NOT_A_RUN = re.compile(r"\..*|lost\+found", re.S)

_PIN_NAMES = {
    "baseline_commit": "the baseline commit (name the frozen one with --baseline)",
    "suite_protocol": "the hidden suite's protocol",
    "suite_sha256": "the hidden suite",
    "image_digest": "the image",
    "public_key_digest": "the public key",
    "signing_key_digest": "the signing key",
    "manifest_sha256": "the reference manifest",
    "build_sha256": "the build and test commands, or the probe",
    "no_build": "--no-build",
    "security_gate": "--security-gate",
    "required_commands": "the required commands",
    "unsafe_rlimits_only": "--unsafe-rlimits-only",
    "protected": "--protect",
    "must_pass_sha256": "--must-pass or the files of --test-overlay",
}


class _Index(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    schema_version: int
    protocol: str
    run: Annotated[str, msgspec.Meta(pattern=r"\A\d{8}-[0-9a-f]{8}\Z")]
    pins: Pins
    files: dict[Annotated[str, msgspec.Meta(pattern=_NAME)], str]
    checksum: str = ""


def _checksum(index: dict[str, object]) -> str:
    """Of the JSON as it is stored, so that a later release's new defaults do not change it."""
    return hashlib.sha256(strict_json.dumps(index | {"checksum": ""}).encode()).hexdigest()


class Archive:
    def __init__(self, folder: Path, index: _Index) -> None:
        self.folder = folder
        self._index = index

    @property
    def run(self) -> str:
        return self._index.run

    def __contains__(self, name: str) -> bool:
        return name in self._index.files

    def read(self, name: str, record: type[T]) -> T:
        path = self.folder / name
        value = strict_json.load(path, limit=RECORD_BYTES, what="the archive's file")
        return strict_json.convert(value, record, what=f"the archive's file {path}")

    def read_text(self, name: str) -> str:
        data = read_bytes(self.folder / name, limit=RECORD_BYTES, what="the archive's file")
        return data.decode("utf-8", "replace")

    def add(self, files: Mapping[str, bytes]) -> None:
        """Add all of these new files, or none."""
        digests = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        for name, data in files.items():
            self._write(name, data)
        self._list({**self._index.files, **digests})

    def remove(self, name: str) -> None:
        if name in self:
            self._list({key: each for key, each in self._index.files.items() if key != name})
        (self.folder / name).unlink(missing_ok=True)

    def discard_unfinished(self, folder: str) -> None:
        """Remove what a killed step left in a folder that holds no listed file."""
        is_listed = any(name.startswith(f"{folder}/") for name in self._index.files)
        if not is_listed and (self.folder / folder).is_dir():
            remove_tree(self.folder / folder)

    def _list(self, files: dict[str, str]) -> None:
        index = msgspec.structs.replace(self._index, files=files)
        stored = msgspec.to_builtins(index)
        self._write(INDEX, strict_json.dumps(stored | {"checksum": _checksum(stored)}).encode())
        self._index = index

    def _write(self, name: str, data: bytes) -> None:
        try:
            write_atomic(self.folder / name, data, mode=0o600)
        except InputError as error:
            raise CannotEvaluate(str(error), code="archive_not_written") from error


@contextlib.contextmanager
def open_archive(folder: Path, pins: Pins, *, resume: bool) -> Iterator[Archive]:
    """Lock the archive, and start a run in it or check the one that it holds."""
    with _locked(folder):
        if os.path.lexists(folder / INDEX):
            if not resume:
                raise InputError(
                    f"the archive {folder} already holds a run; "
                    "add --resume to go on with it, or name a new folder",
                    code="archive_in_use",
                )
            index = read_index(folder)
            _require_same_pins(folder, index.pins, pins)
            _require_intact(folder, index)
            for partial in folder.rglob(".*.partial"):
                if partial.is_file() and str(partial.relative_to(folder)) not in index.files:
                    partial.unlink()
            yield Archive(folder, index)
        else:
            yield _start(folder, pins)


def read_index(folder: Path) -> _Index:
    what = f"the archive's {folder / INDEX}"
    try:
        value = strict_json.load(folder / INDEX, limit=RECORD_BYTES, what="the file")
        strict_json.require_version(value, SCHEMA_VERSION, what=what)
        if value.get("protocol") != PROTOCOL:
            raise InputError(
                f"{what} has another protocol than {PROTOCOL}, so the run cannot be resumed; "
                "use the release that wrote it, or name a new archive",
                code="changed_on_resume",
            )
        index = strict_json.convert(value, _Index, what=what)
    except InputError as error:
        if error.code in ("newer_format", "changed_on_resume"):
            raise
        raise _damaged(folder, f"{INDEX} is not as it was written") from error
    if index.checksum != _checksum(value):
        raise _damaged(folder, f"{INDEX} does not match its checksum")
    return index


def _start(folder: Path, pins: Pins) -> Archive:
    if others := sorted(name for name in os.listdir(folder) if not _NOT_A_RUN.fullmatch(name)):
        raise InputError(
            f"{folder} holds {others[0]!r} but no {INDEX}, so it is a damaged archive or some "
            "other folder; name a new or empty folder",
            code="damaged_archive",
        )
    run = f"{time.strftime('%Y%m%d', time.gmtime())}-{secrets.token_hex(4)}"
    index = _Index(schema_version=SCHEMA_VERSION, protocol=PROTOCOL, run=run, pins=pins, files={})
    archive = Archive(folder, index)
    archive.add({})
    return archive


def _require_same_pins(folder: Path, frozen: Pins, given: Pins) -> None:
    changed = [
        _PIN_NAMES[name]
        for name in Pins.__struct_fields__
        if getattr(frozen, name) != getattr(given, name)
    ]
    if changed:
        raise InputError(
            f"cannot resume the run in {folder}; changed since it began: {', '.join(changed)}. "
            f"Give what {INDEX} pins, or name a new archive",
            code="changed_on_resume",
        )


def _require_intact(folder: Path, index: _Index) -> None:
    for name, digest in index.files.items():
        if not (folder / name).is_file():
            raise _damaged(folder, f"{name} is missing")
        with open(folder / name, "rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != digest:
                raise _damaged(folder, f"{name} is not as it was written")


def _damaged(folder: Path, problem: str) -> InputError:
    return InputError(
        f"the archive {folder} is damaged: {problem}. Nothing in it was changed; "
        "restore that file from a copy, or name a new archive",
        code="damaged_archive",
    )


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The kernel drops the lock with its process, so a killed run leaves none behind."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise InputError(
            f"cannot use {folder} as the archive: {error.strerror}; "
            "name a writable folder with free space"
        ) from error
    try:
        deadline = time.monotonic() + LOCK_SECONDS
        while not _try_lock(descriptor):
            if time.monotonic() > deadline:
                raise CannotEvaluate(
                    f"the archive {folder} is locked by another run that is still going; "
                    "wait for it, or name a new folder",
                    code="archive_locked",
                )
            time.sleep(0.02)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
