"""A project's pip and npm dependencies, installed without running any of their code."""

import os
import re
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from patchwarden import strict_json
from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.files import decode_text, read_bytes
from patchwarden.limits.sandbox import DEPENDENCY_FILE_BYTES
from patchwarden.sandbox.image.runtimes import Items, python_program, walk
from patchwarden.sandbox.interface import NODE_PACKAGES, PYTHON_PACKAGES
from patchwarden.sandbox.process import ToolFailed, find_tool, run_tool

_NPM_OPTIONS = (
    *("--ignore-scripts", "--omit=dev", "--install-links", "--no-audit", "--no-fund"),
    *("--no-update-notifier", "--loglevel=error"),
)

_NPM_OUTAGE = re.compile(
    rb"(?m)^npm \S+ code (?:E5\d\d|E408|E429|ECONN|ENET|EHOST|ENOTFOUND|EAI_|ETIMEDOUT|EPIPE"
    rb"|E[A-Z]+TIMEOUT|ERR_SOCKET|ERR_SSL|EPROTO|ENOSPC|ENOTCACHED|FETCH_ERROR|\w*CERT|UNABLE_TO)"
)
_PIP_OUTAGE = re.compile(
    rb"Could not fetch URL \S+ (?!40[134] |410 )|HTTP error (?:5\d\d|408|429) while getting"
    rb"|Max retries exceeded|ReadTimeoutError:|Connection broken|No space left on device"
)


def check_request(
    pip: Sequence[str], requirements: Sequence[Path], npm: Sequence[str], package_json: Path | None
) -> None:
    """Refuse bad input before any work is done."""
    for package in (*pip, *npm):
        if not package.strip() or package.lstrip().startswith("-"):
            raise InputError(f"{package!r} is not a package; give a name and perhaps a version")
    for path in requirements:
        data = read_bytes(path, limit=DEPENDENCY_FILE_BYTES, what="the requirements file")
        decode_text(data, what=f"the requirements file {path}")
    if package_json is not None:
        _npm_project(package_json)


def from_pip(packages: Sequence[str], requirements: Sequence[Path], target: Path) -> Items:
    """Wheels only: building a source package would run its code on the host."""
    python = sys.executable if find_spec("pip") else str(python_program())
    command = [python, "-P", "-m", "pip", "install", "--target", str(target), "--no-compile"]
    command += ["--only-binary", ":all:", "--no-input", "--disable-pip-version-check", "--quiet"]
    command += [f"--requirement={os.path.abspath(path)}" for path in requirements]
    environment = {**os.environ, "PIP_ROOT_USER_ACTION": "ignore", "PYTHONUTF8": "1"}
    log = target.with_name("pip.log")  # only here does pip tell a dead index from a wrong name
    try:
        run_tool([*command, f"--log={log}", "--", *packages], env=environment, scratch=log.parent)
    except ToolFailed as error:
        if "No module named pip" in error.reason:
            raise CannotEvaluate(f"pip is missing; run `{sys.executable} -m ensurepip`") from error
        if error.complaints is None or (log.exists() and _PIP_OUTAGE.search(log.read_bytes())):
            raise _outage("pip", error) from error
        raise InputError(
            f"pip could not install the dependencies ({error.reason}); check their names and "
            "versions, and give a wheel (`pip wheel`) for one that is published only as source"
        ) from error
    root = PYTHON_PACKAGES[1:]
    return {  # scripts and installation records name this host's paths
        name: item
        for name, item in walk(target, root, keep_links=True)
        if not (name + "/").startswith(f"{root}/bin/")
        and not name.endswith((".dist-info/RECORD", ".dist-info/direct_url.json"))
    }


def from_npm(packages: Sequence[str], package_json: Path | None, project: Path) -> Items:
    npm = find_tool("npm", "npm")
    project.mkdir()
    files = _npm_project(package_json) if package_json else {"package.json": {"private": True}}
    for name, value in files.items():
        (project / name).write_text(strict_json.dumps(value))
    packages = [os.path.abspath(name) if name.startswith(".") else name for name in packages]
    try:
        if package_json:
            verb = "ci" if len(files) > 1 else "install"
            run_tool([npm, verb, *_NPM_OPTIONS], cwd=project, scratch=project.parent)
        if packages:
            run_tool(
                [npm, "install", *_NPM_OPTIONS, "--", *packages],
                cwd=project,
                scratch=project.parent,
            )
    except ToolFailed as error:
        if error.complaints is None or _NPM_OUTAGE.search(error.complaints):
            raise _outage("npm", error) from error
        raise InputError(
            f"npm could not install the dependencies ({error.reason}); "
            "check their names and versions"
        ) from error
    items = dict(walk(project / "node_modules", NODE_PACKAGES[1:], keep_links=True))
    items.pop(f"{NODE_PACKAGES[1:]}/.package-lock.json", None)  # it names the registry
    return items


def _outage(tool: str, error: ToolFailed) -> CannotEvaluate:
    return CannotEvaluate(
        f"{tool} could not fetch the dependencies ({error.reason}); check the network, the "
        f"registry that {tool} uses and the free disk space, then try again",
        code="registry_unavailable",
    )


def _npm_project(package_json: Path) -> dict[str, object]:
    """package.json, and the lock file beside it if there is one."""
    if package_json.is_dir():
        package_json /= "package.json"
    paths = {"package.json": package_json}
    for name in ("package-lock.json", "npm-shrinkwrap.json"):
        if (package_json.parent / name).exists():
            paths[name] = package_json.parent / name
    files = {}
    for name, path in paths.items():
        files[name] = strict_json.load(path, limit=DEPENDENCY_FILE_BYTES, what="npm's file")
        if not isinstance(files[name], dict):
            raise InputError(f"{path} must hold a JSON object, as `npm init` writes it")
    return files
