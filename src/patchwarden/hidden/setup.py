"""`hidden init` and `hidden pin`: the operator's files, and the configuration that names them."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from patchwarden import sandbox, strict_json
from patchwarden.attest import NonceStore, generate_key_pair, require_private
from patchwarden.errors import InputError
from patchwarden.files import write_atomic
from patchwarden.hidden import options as rules
from patchwarden.hidden.suite_file import load_suite

_EXAMPLE_SUITE = b"""\
{
  "protocol": "patchwarden.hidden-functions.v1",
  "limits": {
    "timeoutMs": 5000,
    "maxMemoryMb": 256,
    "maxInputBytes": 65536,
    "maxOutputBytes": 65536,
    "maxCases": 16
  },
  "cases": [
    {
      "id": "hex-loopback",
      "modulePath": "lib/ip.js",
      "exportName": "isPublic",
      "input": "0x7f.1",
      "expected": false
    }
  ]
}
"""


@dataclass(frozen=True)
class OperatorFiles:
    private_key: Path
    public_key: Path
    nonce_store: Path
    suite: Path
    config: Path


@dataclass(frozen=True)
class Pinned:
    """What a configuration file now pins."""

    config: Path
    suite: Path
    suite_sha256: str
    cases: int
    image_digest: str


def init_operator(folder: Path) -> OperatorFiles:
    """Make the operator's five files, each of mode 0600. Nothing is ever overwritten."""
    files = _files_in(folder)
    if taken := [path.name for path in vars(files).values() if os.path.lexists(path)]:
        raise InputError(
            f"{folder} already has {', '.join(taken)}, and keys and nonces are never "
            "overwritten; name another folder"
        )
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot make the folder {folder}: {error.strerror}; name another"
        ) from None
    private, public = generate_key_pair()
    write_atomic(files.private_key, private, mode=0o600)
    write_atomic(files.public_key, public, mode=0o600)
    NonceStore.create(files.nonce_store)
    write_atomic(files.suite, _EXAMPLE_SUITE, mode=0o600)
    _write_config(files.config, _naming(files))
    return files


def pin_suite(
    config: Path,
    *,
    suite: Path | None = None,
    image_digest: str | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Pinned:
    """Approve a suite as it is now, and an image, by writing their digests into a configuration.

    What is not named stays the one that the file names. If it names no image, the default
    image is built. A folder with keys and no configuration gets one. An error changes no pin.
    """
    files = _files_in(config)
    if os.path.isfile(files.private_key) and not os.path.lexists(files.config):
        _write_config(files.config, _naming(files))
    config = rules.config_file(config)
    real = require_private(config, what="the configuration file")
    written = rules.config_as_written(real)
    if suite:
        written["hidden-suite"] = _as_named_from(real.parent, suite)
    elif named := rules.read_config(real).get("hidden-suite"):
        suite = Path(named)
    else:
        raise InputError(f"{config} names no suite; give one with --hidden-suite")
    frozen = load_suite(require_private(suite, what="the suite"))
    chosen = written.get("hidden-image-digest") if image_digest is None else image_digest
    if chosen is None:
        image = sandbox.build_image(progress=progress)
    else:
        image = sandbox.open_image(rules.image_digest(chosen))
    digests = {"hidden-suite-sha256": frozen.digest, "hidden-image-digest": image.digest}
    _write_config(real, written | digests)
    return Pinned(config, suite, frozen.digest, len(frozen.cases), image.digest)


def _files_in(folder: Path) -> OperatorFiles:
    return OperatorFiles(
        folder / "hidden-verifier-private.pem",
        folder / "hidden-verifier-public.pem",
        folder / "hidden-nonces.db",
        folder / "hidden-suite.json",
        folder / rules.CONFIG_NAME,
    )


def _naming(files: OperatorFiles) -> dict[str, str]:
    return {
        "hidden-suite": files.suite.name,
        "hidden-public-key": files.public_key.name,
        "hidden-private-key": files.private_key.name,
        "hidden-nonce-store": files.nonce_store.name,
    }


def _as_named_from(folder: Path, suite: Path) -> str:
    """Relative if it lies in the folder, so that the folder can be moved."""
    path = suite.parent.resolve() / suite.name
    name = str(path.relative_to(folder) if path.is_relative_to(folder) else path)
    if not name.isprintable():
        raise InputError(f"the suite's path {name!r} has unprintable characters; rename it")
    return f"./{name}" if name.startswith("~") else name


def _write_config(path: Path, options: dict[str, str]) -> None:
    text = strict_json.dumps({"schema_version": 1, **options}, ascii_only=False)
    write_atomic(path, text.encode(), mode=0o600)
