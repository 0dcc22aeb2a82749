"""The files of the three steps, in one output folder."""

import contextlib
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from patchwarden import strict_json
from patchwarden.backport.gather.recording import replayed
from patchwarden.backport.manifest import (
    CAPTURE_VERSION,
    MANIFEST_VERSION,
    SOURCES_VERSION,
    Capture,
    Manifest,
    Reference,
    Sources,
    final_tests,
)
from patchwarden.backport.records import SCHEMA_VERSION, Validation
from patchwarden.backport.summary import summary
from patchwarden.backport.surroundings import PinnedSurroundings
from patchwarden.errors import CannotEvaluate, InputError, LimitExceeded
from patchwarden.files import write_atomic
from patchwarden.limits.backport import CAPTURE_BYTES, MANIFEST_BYTES
from patchwarden.source.objects import object_id

T = TypeVar("T")

MANIFEST = "reference-manifest.json"
REFERENCE_SOURCES = "reference-sources.json"
CAPTURE = "candidate-capture.json"
VALIDATION = "semantic-validation.json"
SUMMARY = "semantic-validation.txt"

_CHECKSUM = "capture_sha256"


class _ReferenceSources(Struct, frozen=True, forbid_unknown_fields=True):
    """Upstream's side, kept so that `capture` needs no upstream clone."""

    schema_version: int
    manifest_sha256: str
    name_origins: dict[str, str | None]
    sources: Sources
    binary_tests: Sources
    surroundings: PinnedSurroundings | None = None


def save_reference(reference: Reference, out_dir: Path) -> None:
    """Starts the folder afresh: an older capture or decision there is removed."""
    manifest = reference.manifest
    public = strict_json.dumps(manifest).encode()
    if len(public) > MANIFEST_BYTES:
        raise LimitExceeded(
            f"the manifest is past {MANIFEST_BYTES:,} bytes; judge the fix in parts"
        )
    tests = (entry.id for entry in final_tests(manifest).values())
    private = _ReferenceSources(
        SOURCES_VERSION,
        manifest.digest,
        {each.name: reference.origin_of(each) for each in manifest.lacking_names},
        reference.sources,
        {blob: reference.read_blob(blob) for blob in tests if blob not in reference.sources},
        reference.surroundings.pinned() if reference.surroundings else None,
    )
    forget_capture(out_dir)
    write_atomic(out_dir / REFERENCE_SOURCES, strict_json.dumps(private).encode(), mode=0o600)
    write_atomic(out_dir / MANIFEST, public)


def load_manifest(out_dir: Path) -> Manifest:
    return _load(out_dir / MANIFEST, Manifest, MANIFEST_VERSION, MANIFEST_BYTES, "manifest")


def load_reference(out_dir: Path) -> Reference:
    manifest, path = load_manifest(out_dir), out_dir / REFERENCE_SOURCES
    private = _load(path, _ReferenceSources, SOURCES_VERSION, CAPTURE_BYTES, "manifest")
    if private.manifest_sha256 != manifest.digest:
        raise InputError(
            f"{out_dir / MANIFEST} was changed after it was made; run `patchwarden manifest` again",
            code="manifest_mismatch",
        )
    blobs = _verified(path, private.sources | private.binary_tests)
    origins, around = private.name_origins, private.surroundings
    if around:
        _verified(path, around.texts)
    return Reference(
        manifest,
        private.sources,
        lambda each: origins[each.name],
        blobs.__getitem__,
        replayed(around) if around else None,
    )


def save_capture(capture: Capture, out_dir: Path) -> None:
    _discard(out_dir, (VALIDATION, SUMMARY))
    record = to_builtins(capture) | {_CHECKSUM: _checksum(capture)}
    write_atomic(out_dir / CAPTURE, strict_json.dumps(record).encode(), mode=0o600)


def forget_capture(out_dir: Path) -> None:
    """After a capture that failed, `decide` must not find the one before it."""
    _discard(out_dir, (VALIDATION, SUMMARY, CAPTURE))


def load_capture(out_dir: Path) -> Capture:
    path = out_dir / CAPTURE
    record = _read(path, CAPTURE_VERSION, CAPTURE_BYTES, "capture")
    checksum = record.pop(_CHECKSUM, None)
    capture = strict_json.convert(record, Capture, what=str(path))
    if checksum != _checksum(capture):
        raise InputError(
            f"{path} was changed after it was made; run `patchwarden capture` again",
            code="capture_mismatch",
        )
    _verified(path, capture.sources)
    return capture


def _checksum(capture: Capture) -> str:
    """It shows an edit or damage. It has no key, so the folder must still be the operator's."""
    ids_only = replace(capture, sources=dict.fromkeys(sorted(capture.sources), b""))
    return hashlib.sha256(strict_json.dumps(ids_only, indent=None).encode()).hexdigest()


def save_validation(validation: Validation, out_dir: Path) -> None:
    write_atomic(out_dir / SUMMARY, summary(validation).encode())
    write_atomic(out_dir / VALIDATION, strict_json.dumps(validation).encode())


def load_validation(out_dir: Path) -> Validation:
    return _load(out_dir / VALIDATION, Validation, SCHEMA_VERSION, MANIFEST_BYTES, "decide")


def _discard(out_dir: Path, names: Iterable[str]) -> None:
    """Remove what a later step wrote about other inputs, so that no old pass is read as new."""
    for name in names:
        with contextlib.suppress(OSError, ValueError):  # the write that follows says what is wrong
            (out_dir / name).unlink()


def _load(path: Path, record: type[T], version: int, limit: int, step: str) -> T:
    return strict_json.convert(_read(path, version, limit, step), record, what=str(path))


def _read(path: Path, version: int, limit: int, step: str) -> Any:
    if not path.exists():
        raise CannotEvaluate(
            f"{path} is missing; run `patchwarden {step}` first", code="comparison_artifact_missing"
        )
    if path.stat().st_size > limit:
        raise LimitExceeded(f"{path} is past the limit of {limit:,} bytes; judge the fix in parts")
    value = strict_json.load(path, limit=limit, what="the file")
    strict_json.require_version(value, version, what=str(path))
    return value


def _verified(path: Path, sources: Sources) -> Sources:
    for name, data in sources.items():
        if object_id("blob", data, "sha1" if len(name) == 40 else "sha256") != name:
            raise InputError(f"{path} is damaged: a text does not match its id; make it again")
    return sources
