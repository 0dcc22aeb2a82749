"""Real code from the package registries, fetched at run time through their own clients."""

import subprocess
import sys
import tarfile
import tempfile
import zipfile
from functools import cache
from pathlib import Path


def _unpacked(tarball):
    with tarfile.open(tarball) as archive:
        return {
            member.name.partition("/")[2]: archive.extractfile(member).read()
            for member in archive
            if member.isfile()
        }


@cache
def pypi_sources(name, version):
    """A published source distribution as {path: bytes}."""
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name]
        subprocess.run([*pip, "-d", folder, f"{name}=={version}"], check=True, capture_output=True)
        return _unpacked(next(Path(folder).glob("*.tar.gz")))


@cache
def npm_files(name, version):
    """A published npm package as {path: bytes}."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["npm", "pack", "--silent", "--ignore-scripts", f"{name}@{version}"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return _unpacked(next(Path(folder).glob("*.tgz")))


@cache
def pypi_files(name, version):
    """A published wheel as {path: bytes}."""
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary", ":all:"]
        pip.append("--ignore-requires-python")
        subprocess.run([*pip, "-d", folder, f"{name}=={version}"], check=True, capture_output=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            return {path: wheel.read(path) for path in wheel.namelist() if path[-1] != "/"}
