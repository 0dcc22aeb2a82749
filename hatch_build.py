"""Compiles the modules that native.py lists with mypyc: for a wheel, or in place as a script.

Without a C compiler and Python's headers the package stays plain Python, which gives the same
results more slowly. PATCHWARDEN_NATIVE=1 makes that an error, and PATCHWARDEN_NATIVE=0 asks for it.
"""

import os
import runpy
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCE = Path(__file__).parent / "src"
NATIVE = runpy.run_path(str(SOURCE / "patchwarden/native.py"))
SETUP = """
import sys
from mypyc.build import mypycify
from setuptools import setup

modules = mypycify(sys.argv[2:], group_name=f"patchwarden.{sys.argv[1]}.native", debug_level="0")
setup(name="native", packages=[], ext_modules=modules, script_args=["-q", "build_ext", "-b", "out"])
"""


class NativeHook(BuildHookInterface):  # type: ignore[type-arg]  # its arity varies by release
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if (folders := build()) and version != "editable":
            build_data.update(pure_python=False, infer_tag=True)
            for folder in folders:
                build_data["force_include"][str(folder)] = str(folder.relative_to(SOURCE))


def build() -> list[Path]:
    """The folders with today's source compiled, made if need be."""
    if NATIVE["is_declined"]():
        return []
    folders: dict[str, Path] = {name: NATIVE["folder"](name) for name in NATIVE["PACKAGES"]}
    for package, folder in folders.items():
        if not folder.is_dir() and (problem := _missing_tool() or _compile(package, folder)):
            if os.environ.get("PATCHWARDEN_NATIVE") == "1":
                sys.exit(f"cannot compile the inner loops: {problem}")
            print(f"Not compiled, so backports are judged more slowly: {problem}", file=sys.stderr)
            return []
    return list(folders.values())


def _missing_tool() -> str | None:
    compiler = (os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc").split()[0]
    if not shutil.which(compiler):
        return f"there is no C compiler named {compiler}; install gcc"
    if not Path(sysconfig.get_path("include"), "Python.h").is_file():
        return "Python's headers are missing; install python3-dev"
    return None


def _compile(package: str, folder: Path) -> str | None:
    """What went wrong, if anything. This Python's builds from other source are removed."""
    print(f"Compiling patchwarden.{package}, which may take two minutes", file=sys.stderr)
    paths = [str(file.relative_to(SOURCE)) for file in NATIVE["modules"](package)]
    options = ["--follow-imports=silent", "--ignore-missing-imports", "--no-site-packages"]
    with tempfile.TemporaryDirectory() as work:
        unwanted = shutil.ignore_patterns("_native", "__pycache__")
        shutil.copytree(SOURCE, work, dirs_exist_ok=True, ignore=unwanted)
        command = [sys.executable, "-P", "-c", SETUP, package, *options, *paths]
        done = subprocess.run(command, cwd=work, text=True, capture_output=True)
        if done.returncode:
            return f"mypyc failed:\n{(done.stdout + done.stderr)[-2000:]}"
        try:
            for old in folder.parent.glob(f"{NATIVE['PLATFORM']}-*"):
                shutil.rmtree(old)
            partial = folder.with_suffix(".partial")
            shutil.copytree(Path(work, "out/patchwarden", package), partial).rename(folder)
        except OSError as error:
            return f"{error}; install from a copy that you may write to"
    return None


if __name__ == "__main__":
    build()
