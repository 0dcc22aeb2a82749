"""esbuild, which turns TypeScript into JavaScript: fetched from npm, pinned by version and hash."""

import base64
import hashlib
import io
import shutil
import tarfile
from pathlib import Path

from patchwarden.errors import CannotEvaluate
from patchwarden.files import write_atomic
from patchwarden.sandbox.image.oci import this_platform
from patchwarden.sandbox.process import ToolFailed, run_tool

VERSION = "0.25.12"

_PACKAGES = {
    "amd64": (
        "@esbuild/linux-x64",
        "uqZMTLr/zR/ed4jIGnwSLkaHmPjOjJvnm6TVVitAa08SLS9Z0VM8wIRx7gWbJB5/J54YuIMInDquWyYvQLZkgw==",
    ),
    "arm64": (
        "@esbuild/linux-arm64",
        "8bwX7a8FghIgrupcxb4aUmYDLp8pX06rGh5HqDT7bB+8Rdells6mHvrFHHW2JAOPZUbnjUpKTLg6ECyzvas2AQ==",
    ),
}


def why_unavailable() -> str | None:
    if this_platform().architecture not in _PACKAGES:
        return "no esbuild is pinned for this processor"
    return None if shutil.which("npm") else "npm is not installed, and esbuild comes from it"


def fetch(store: Path, work: Path) -> Path:
    """The program, in `work`. Its package is kept in the store, so later builds work offline."""
    package, sha512 = _PACKAGES[this_platform().architecture]
    kept = store / f"esbuild-{VERSION}.tgz"
    data = kept.read_bytes() if kept.is_file() else b""
    if _sha512(data) != sha512:
        data = _download(f"{package}@{VERSION}", work / "download")
        if _sha512(data) != sha512:
            raise CannotEvaluate(
                f"npm gave a {package}@{VERSION} that does not have the pinned hash; "
                "check which registry npm uses"
            )
        write_atomic(kept, data)
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        member = archive.extractfile("package/bin/esbuild")
        assert member is not None
        (program := work / "esbuild").write_bytes(member.read())
    program.chmod(0o700)
    return program


def _download(package: str, folder: Path) -> bytes:
    folder.mkdir()
    options = ["--ignore-scripts", "--prefer-offline", "--fetch-retries=0", "--loglevel=error"]
    try:
        run_tool(
            ["npm", "pack", *options, "--no-update-notifier", package],
            cwd=folder,
            scratch=folder.parent,
        )
    except ToolFailed as error:
        raise CannotEvaluate(
            f"npm could not fetch {package} ({error.reason}); "
            "try again, or pass --no-typescript to build without it"
        ) from error
    return b"".join(path.read_bytes() for path in folder.glob("*.tgz"))


def _sha512(data: bytes) -> str:
    return base64.b64encode(hashlib.sha512(data).digest()).decode()
