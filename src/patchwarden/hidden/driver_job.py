"""What a driver's sandbox holds: the driver, the operator's adapters, and their way to the tree."""

import contextlib
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from patchwarden import strict_json
from patchwarden.errors import InputError
from patchwarden.limits.hidden import PACKAGE_JSON_BYTES
from patchwarden.sandbox import Image, Job, Limits
from patchwarden.sandbox.interface import DRIVER, SOURCE
from patchwarden.sandbox.workspace.files import read_left_file

ADAPTERS = f"{DRIVER}/adapters"

_PYTHON_FILES = ("driver.py", "modules.py", "values.py")
_NODE_FILES = ("driver.cjs", "modules.cjs", "values.cjs", "bundler.cjs", "adapters.cjs")
_PACKAGE_NAME = re.compile(r"(@\w[\w.-]{0,213}/)?\w[\w.-]{0,213}", re.A)


def driver_job(
    image: Image,
    source: Path,
    python: bool,
    adapters: Mapping[str, str],
    *,
    limits: Limits,
    stdin: bytes,
) -> Job:
    """The job that starts the Python driver, or Node's, on the tree in `source`."""
    if python:
        argv = [image.programs["python"], "-I", "-S", "-B", "-Xutf8", f"{DRIVER}/driver.py"]
    else:
        old_space = f"--max-old-space-size={limits.memory_mb * 3 // 4}"
        argv = [image.programs["node"], old_space, f"{DRIVER}/driver.cjs"]
    own = {f"adapters/{name}": text.encode() for name, text in adapters.items()}
    return Job(
        image=image,
        argv=tuple(argv),
        limits=limits,
        source=source,
        files=_driver_files(_PYTHON_FILES if python else _NODE_FILES) | own,
        links=_node_links(source) if adapters and not python else {},
        stdin=stdin,
        environment={"PATCHWARDEN_SOURCE": SOURCE} if adapters else {},
    )


def _node_links(source: Path) -> dict[str, str]:
    """From an adapter, Node finds the tree by its own name, then its packages, then the image's."""
    links = {"node_modules": f"{SOURCE}/node_modules"}
    with contextlib.suppress(InputError):
        data = read_left_file(source, "package.json", limit=PACKAGE_JSON_BYTES)
        package = strict_json.loads(data or b"{}", what="package.json")
        name = package.get("name") if isinstance(package, dict) else None
        if isinstance(name, str) and _PACKAGE_NAME.fullmatch(name):
            links[f"adapters/node_modules/{name}"] = SOURCE
    return links


@cache
def _driver_files(names: tuple[str, ...]) -> dict[str, bytes]:
    folder = Path(__file__).with_name("drivers")
    return {name: (folder / name).read_bytes() for name in names}
