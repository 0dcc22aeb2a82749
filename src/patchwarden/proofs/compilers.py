"""The stand-ins for the C and C++ compilers that a probe's builds find first on their PATH."""

import os
import re
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

from patchwarden.sandbox.process import SYSTEM_PATH
from patchwarden.sandbox.workspace.run import Confinement

OURS = "/patchwarden"
"""Where Patchwarden's own files are in a probe's sandbox."""

_COMPILER = re.compile(r"(\w+-\w+-[\w-]+-)?(cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(-[\d.]+)?")


@cache
def driver_file(name: str) -> bytes:
    return Path(__file__).with_name("drivers").joinpath(name).read_bytes()


def with_compilers(
    confinement: Confinement, covered: Collection[str]
) -> tuple[Confinement, dict[str, bytes]]:
    """The confinement and the files for a build that reports coverage of the `covered` paths."""
    path = confinement.environment.get("PATH", SYSTEM_PATH)
    folders = filter(os.path.isdir, path.split(":"))
    names = {name for each in folders for name in os.listdir(each) if _COMPILER.fullmatch(name)}
    files = {f"{OURS}/bin/{name}": driver_file("compiler.sh") for name in sorted(names)}
    files[f"{OURS}/harness_main.c"] = driver_file("harness_main.c")
    endings = sorted(re.sub(r"\W", ".", PurePosixPath(each).name) + "$" for each in covered)
    environment = {
        "LIB_FUZZING_ENGINE": "-fsanitize=fuzzer",
        **confinement.environment,
        "PATH": f"{OURS}/bin:{path}",
        "PATCHWARDEN_COVER": ";".join(endings),
    }
    return replace(confinement, environment=environment), files
