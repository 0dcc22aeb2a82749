"""Turns a request's names into commits, metadata and evidence."""

import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, get_args

from patchwarden.backport import CveInfo, Metadata, TestPolicy, load_cve_info
from patchwarden.build_evidence import BuildEvidence, load_build_evidence, refuse_with_no_build
from patchwarden.claims.osv import Advisories, Advisory
from patchwarden.errors import InputError
from patchwarden.gate.request import CheckRequest
from patchwarden.source.devtool import DevtoolWorkspace, find_workspace, other_checkout
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree
from patchwarden.verdict import Gate

_WORTH_KEEPING = 1 << 16


class Revision(NamedTuple):
    commit: str
    tree: Tree
    is_movable: bool = False
    """Read through a devtool tag, which the patch's author can move."""
    other_checkout: str | None = None
    """Says that a devtool workspace has something else checked out."""


def baseline_of(repository: Repository, revision: str | None) -> Revision:
    workspace = _workspace(repository, revision)
    if revision is None:
        if not workspace:
            raise _no_default("--baseline", repository)
        revision = workspace.baseline
    is_movable = bool(workspace and workspace.is_baseline(revision))
    return _resolved(repository, revision)._replace(is_movable=is_movable)


def candidate_of(repository: Repository, revision: str | None) -> Revision:
    workspace = _workspace(repository, revision)
    if revision is None:
        if not workspace:
            raise _no_default("--candidate", repository)
        revision = workspace.candidate
    found = _resolved(repository, revision)
    if not workspace:
        return found
    return found._replace(other_checkout=other_checkout(repository, revision))


def known_of(request: CheckRequest) -> tuple[Metadata | None, Advisory | None]:
    """What `--cve-info` and `--osv` say of `--cve-id`. One of them must know it."""
    cve_info, cve_id = request.cve_info, request.cve_id
    if request.osv is None:
        return metadata_of(cve_info, cve_id), None
    if cve_id is None:
        raise InputError("--osv needs --cve-id, to say which of its records apply")
    osv = _advisories(Path(request.osv))
    if cve_id not in osv and cve_info is None:
        unread = f", unless here: {osv.notes[0].message}" if osv.notes else "; check --cve-id"
        raise InputError(f"--osv {request.osv} has no record for {cve_id[:80]}{unread}")
    if cve_info is None or (cve_id in osv and cve_id not in load_cve_info(Path(cve_info))):
        return None, osv.of(cve_id)
    return metadata_of(cve_info, cve_id), osv.of(cve_id)


def _advisories(path: Path) -> Advisories:
    """The jobs of a batch often share one large zip."""
    if not os.path.isfile(path) or (stat := path.stat()).st_size < _WORTH_KEEPING:
        return Advisories(path)
    return _kept_advisories(path, stat.st_ino, stat.st_size, stat.st_ctime_ns)


@lru_cache(maxsize=1)
def _kept_advisories(path: Path, *_: int) -> Advisories:
    return Advisories(path)


def metadata_of(cve_info: Path | str | None, cve_id: str | None) -> Metadata | None:
    if cve_info is None:
        if cve_id is not None:
            raise InputError("--cve-id names an entry of --cve-info or --osv; give that file too")
        return None
    if cve_id is None:
        raise InputError("--cve-info needs --cve-id, to say which of its entries applies")
    try:
        stat = os.stat(cve_info)
    except (OSError, ValueError):  # reading it says what is wrong
        stat = None
    if not stat or stat.st_size < _WORTH_KEEPING:
        return load_cve_info(Path(cve_info)).metadata(cve_id)
    return _kept(Path(cve_info), stat.st_ino, stat.st_size, stat.st_ctime_ns).metadata(cve_id)


@lru_cache(maxsize=1)
def _kept(path: Path, *_: int) -> CveInfo:
    """The jobs of a batch often share one large file."""
    return load_cve_info(path)


def evidence_of(path: Path | str | None, *, no_build: bool) -> BuildEvidence | None:
    refuse_with_no_build(path, no_build=no_build)
    return None if path is None else load_build_evidence(Path(path))


def check_policy(tests: str = "required", gate: str = Gate.EQUIVALENT) -> None:
    """A misspelt policy must not read as the lenient one."""
    if tests not in get_args(TestPolicy):
        raise InputError(f"tests must be required or optional, not {tests!r}")
    if gate not in tuple(Gate):
        raise InputError(f"security_gate must be equivalent or verified, not {gate!r}")


def _workspace(repository: Repository, revision: str | None) -> DevtoolWorkspace | None:
    """A whole commit id, as a batch's jobs give, depends on no tag or branch."""
    is_id = revision is not None and len(revision) >= 40 and revision.isalnum()
    return None if is_id else find_workspace(repository)


def _resolved(repository: Repository, revision: str) -> Revision:
    commit = repository.resolve(revision)
    return Revision(commit.id, Tree(repository, commit.tree))


def _no_default(option: str, repository: Repository) -> InputError:
    return InputError(
        f"give {option}: {repository.path} is no devtool workspace, so has no default"
    )
