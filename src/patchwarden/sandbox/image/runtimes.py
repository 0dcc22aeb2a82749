"""Which of the host's files make up Node, Python and the launcher's tools, and where they go."""

import mmap
import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from patchwarden import strict_json
from patchwarden.sandbox.image.libraries import ldd
from patchwarden.sandbox.image.rootfs import MOUNT_POINTS
from patchwarden.sandbox.image.tarstream import Item, TarFolder, TarLink
from patchwarden.sandbox.interface import DRIVER, SCRATCH, SOURCE
from patchwarden.sandbox.process import SYSTEM_PATH, find_tool, run_tool

Items = dict[str, Item]

_PYTHON = f"python{sys.version_info.major}.{sys.version_info.minor}"
_NOT_LIBRARY = re.compile(
    r"(site|dist)-packages|test|config-.*|sitecustomize\.py|EXTERNALLY-MANAGED"
)


def python_program() -> Path:
    """The interpreter that runs us, outside any virtual environment."""
    return Path(os.path.realpath(getattr(sys, "_base_executable", sys.executable)))


def base() -> Items:
    """A shell, a few tools, two users and the mount points."""
    items: Items = {name: TarFolder() for name in MOUNT_POINTS}
    # OpenShell has no mounts: it uploads to these as its own user, and needs `ip`.
    items |= {path[1:]: TarFolder(0o1777) for path in (DRIVER, SCRATCH, SOURCE, "/sandbox")}
    for name in ("sh", "env", "sleep", "cat"):
        items[f"usr/bin/{name}"] = Path(find_tool(name, "coreutils", path=SYSTEM_PATH))
    if ip := shutil.which("ip", path=SYSTEM_PATH):
        items |= {"usr/bin/ip": Path(ip), "usr/sbin/ip": TarLink("../bin/ip")}
    users = {"root": 0, "sandbox": 1000, "nobody": 65534}
    passwd = "".join(f"{name}:x:{n}:{n}::{SCRATCH}:/bin/sh\n" for name, n in users.items())
    return items | {
        "bin": TarLink("usr/bin"),
        "sbin": TarLink("usr/sbin"),
        "etc/passwd": passwd.encode(),
        "etc/group": "".join(f"{name}:x:{n}:\n" for name, n in users.items()).encode(),
        "etc/hosts": b"127.0.0.1 localhost sandbox\n::1 localhost\n",
    }


def python() -> Items:
    """The interpreter and its standard library, less the library's own tests."""
    library = f"usr/local/{sys.platlibdir}/{_PYTHON}"
    stdlib = Path(sysconfig.get_path("stdlib"))
    items: Items = {
        f"usr/local/bin/{_PYTHON}": python_program(),
        "usr/local/bin/python3": TarLink(_PYTHON),
        "usr/local/bin/python": TarLink(_PYTHON),
        f"{library}/lib-dynload": TarFolder(),
    }
    for entry in stdlib.iterdir():
        if not _NOT_LIBRARY.fullmatch(entry.name):
            items |= dict(walk(entry, f"{library}/{entry.name}", keep_links=False))
    return items


def node() -> tuple[Items, str] | None:
    """Node and its version, if the host has it. It is asked where it is: `node` may be a shim."""
    if (command := shutil.which("node") or shutil.which("nodejs")) is None:
        return None
    script = "process.versions.node + ' ' + process.execPath"
    version, _, path = run_tool([command, "-p", script]).strip().partition(" ")
    items: Items = {"opt/node/bin/node": Path(path)}
    items["usr/local/bin/node"] = TarLink("../../../opt/node/bin/node")
    for name, library in next(ldd([path])).items():
        if name.startswith("libnode"):
            items |= {str(file)[1:]: file for file in _shared_builtins(Path(library))}
    return items, version


def _shared_builtins(library: Path) -> Iterator[Path]:
    """Debian's Node loads some of its own modules from files that its library names."""
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        names = re.findall(rb"/usr/(?:share|lib)/node(?:js|_modules)/[\w./@-]+", data)
    for path in map(Path, map(os.fsdecode, names)):
        if path.is_file():
            yield from (file for file in path.parent.iterdir() if file.is_file())


def walk(
    path: Path, name: str, *, keep_links: bool, keep_caches: bool = False
) -> Iterator[tuple[str, Item]]:
    """All under `path` as items under `name`."""
    if path.name == "__pycache__" and not keep_caches:
        return
    if keep_links and path.is_symlink():
        yield name, TarLink(os.readlink(path))
    elif path.is_file():
        yield name, path
    elif path.is_dir() and not path.is_symlink():
        yield name, TarFolder()
        for child in sorted(path.iterdir()):
            yield from walk(
                child, f"{name}/{child.name}", keep_links=keep_links, keep_caches=keep_caches
            )


_COMPILE = """
import json, py_compile, sys, warnings
warnings.simplefilter("ignore")
for source, target, shown in json.load(sys.stdin):
    try:
        py_compile.compile(source, target, shown, True, 0, py_compile.PycInvalidationMode(3))
    except py_compile.PyCompileError:
        pass
"""


def bytecode(items: Items, folder: Path) -> Items:
    """Caches for every module, of the unchecked-hash kind: the others are void without mtimes."""
    caches: dict[str, Path] = {}
    jobs = []
    for name, item in sorted(items.items()):
        if name.endswith(".py") and isinstance(item, Path) and not name.startswith("node_modules"):
            parent, _, module = name.rpartition("/")
            cache = f"{parent}/__pycache__/{module[:-3]}.{sys.implementation.cache_tag}.pyc"
            caches[cache] = folder / f"{len(caches)}.pyc"
            jobs.append((str(item), str(caches[cache]), "/" + name))
    environment = {k: v for k, v in os.environ.items() if k == "LD_LIBRARY_PATH"}
    run_tool(
        [str(python_program()), "-S", "-P", "-B", "-c", _COMPILE],
        stdin=strict_json.compact(jobs).encode(),
        env={**environment, "PYTHONHASHSEED": "0"},
        scratch=folder,
    )
    return {name: path for name, path in caches.items() if path.exists()}
