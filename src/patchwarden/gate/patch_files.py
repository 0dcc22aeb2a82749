"""Patch files as the candidate of one `check`."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from patchwarden import reasons
from patchwarden.backport import Metadata
from patchwarden.backport.records import Validation
from patchwarden.claims.followups import Carried, FollowUps
from patchwarden.claims.headers import claimed_cves
from patchwarden.claims.known_fixes import known_fix_findings, names_of, other_cves
from patchwarden.claims.references import NO_REFERENCE, Upstream, cite, in_order, is_the_candidate
from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.files import read_bytes
from patchwarden.findings import Finding, Note
from patchwarden.limits.audit import PATCH_BYTES, RECIPE_BYTES
from patchwarden.reasons import Trait
from patchwarden.source.objects import Commit, is_safe_path
from patchwarden.source.patch import Patch, apply_patch, parse_patch
from patchwarden.source.patch.locate import count_present, source_folder, targets_of
from patchwarden.source.patch.series import PATCH_SUFFIXES, parse_series, text_of, unpacked
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree
from patchwarden.waivers import Waiver, Waivers, change_digest

_STRIP_LEVELS = (1, 0, 2, 3)


class PatchFile(NamedTuple):
    path: Path
    sha256: str
    patch: Patch
    after: Tree


@dataclass(frozen=True)
class Patched:
    tree: Tree
    files: tuple[PatchFile, ...]
    cves: tuple[str, ...]
    notes: tuple[str, ...]


class CheckWaiver(NamedTuple):
    """`waivers` is empty unless every patch is waived. `digests` are what waivers must name."""

    waivers: tuple[Waiver, ...]
    notes: tuple[Note, ...]
    digests: tuple[str, ...]


class _Listed(NamedTuple):
    path: Path
    strip: int | None = None
    reverse: bool = False


def apply_patch_files(baseline: Tree, paths: Sequence[Path]) -> Patched:
    """Apply patches, mailboxes, series files or folders of patches, in order and in memory."""
    tree, files = baseline, []
    notes: list[str] = []
    cves: list[str] = []
    for path, strip, reverse in (listed for each in paths for listed in _listed(each)):
        data = unpacked(read_bytes(path, limit=PATCH_BYTES, what="the patch"), str(path))
        patch = parse_patch(data, name=str(path), decodes_mail=True)
        strip, folder = _place(tree, patch, _STRIP_LEVELS if strip is None else (strip,))
        tree = apply_patch(tree, patch, strip=strip, directory=folder, reverse=reverse).tree
        files.append(PatchFile(path, sha256(data).hexdigest(), patch, tree))
        cves += claimed_cves(path.name, patch.header, anywhere=False) or ()
        notes += patch.warnings
        if strip != 1 or folder:
            notes.append(f"{path.name} was applied with -p{strip} in {folder or '.'}")
    return Patched(tree, tuple(files), tuple(dict.fromkeys(cves)), tuple(notes))


def claimed_references(
    patched: Patched, upstream: Repository, *, repository: Repository
) -> tuple[str, ...]:
    """The published commits that the headers cite. A patch that cites none must not add to them."""
    source = Upstream(upstream, is_own=upstream.git_dir.common == repository.git_dir.common)
    commits: list[Commit] = []
    for file in patched.files:
        try:
            cited = cite(file.patch, [source]).commits
        except CannotEvaluate as error:
            if error.code == NO_REFERENCE:
                continue
            raise CannotEvaluate(f"{file.path}: {error}", code=error.code) from None
        if source.made(cited, file.after):
            raise is_the_candidate(cited[-1].id)
        commits += cited
    if not commits:
        raise InputError(
            f"{patched.files[0].path} cites no commit of {upstream.path}; give --reference, "
            "or name the commit in Upstream-Status, Origin or a cherry-pick line",
            code=NO_REFERENCE,
        )
    return tuple(commit.id for commit in in_order(commits))


def claim_findings(
    patched: Patched, upstream: Repository, references: Sequence[str], metadata: Metadata | None
) -> list[Finding]:
    commits = [upstream.commit(each) for each in references]
    findings = other_cves(patched.cves, commits)
    if metadata and metadata.known_fixes:
        cited = names_of(commits)
        findings += known_fix_findings(metadata.cve or "", metadata.known_fixes, (), cited)
    return findings


def follow_up_notes(
    patched: Patched, upstream: Repository, references: Sequence[str]
) -> tuple[Note, ...]:
    commits = [upstream.commit(each) for each in references]
    carried = Carried.by([file.patch for file in patched.files], commits, patched.tree)
    with contextlib.suppress(CannotEvaluate, InputError):  # a shallow or partial clone
        later = FollowUps(Upstream(upstream), commits, min(each.time for each in commits), None)
        return tuple(later.notes(commits, patched.cves, carried))
    return ()


def waive_check(
    waivers: Waivers,
    validation: Validation,
    *,
    patched: Patched | None,
    baseline: Tree,
    candidate: Tree,
) -> CheckWaiver:
    """A waiver accepts source that a person read. It never stands in for a build."""
    subjects: list[tuple[str | None, str]] = [(None, change_digest(baseline, candidate))]
    if patched:
        subjects = [(os.path.abspath(file.path), file.sha256) for file in patched.files]
    digests = tuple(digest for _, digest in subjects)
    if validation.status.accepted:
        return CheckWaiver((), (), digests)
    answers = [waivers.lookup(path, digest, validation.findings) for path, digest in subjects]
    notes = [note for answer in answers for note in answer.notes]
    held = tuple(answer.waiver for answer in answers if answer.waiver)
    if held and any(reasons.has(each.code, Trait.NEVER_WAIVED) for each in validation.findings):
        message = "no waiver covers a failed, stale or missing build"
        return CheckWaiver((), (*notes, Note("waiver_not_applied", message)), digests)
    return CheckWaiver(held if len(held) == len(subjects) else (), tuple(notes), digests)


def _listed(path: Path) -> Iterator[_Listed]:
    if path.is_dir():
        series = [path / name for name in ("series", "patches/series", "debian/patches/series")]
        if found := next(filter(Path.is_file, series), None):
            yield from _listed(found)
        elif names := sorted(each for each in os.listdir(path) if each.endswith(PATCH_SUFFIXES)):
            yield from (_Listed(path / name) for name in names)
        else:
            raise InputError(f"{path} holds no series file and no *.patch; name a patch file")
    elif (
        path.name.startswith("series") and not path.name.endswith(PATCH_SUFFIXES)
    ) or path.suffix == ".series":
        data = read_bytes(path, limit=RECIPE_BYTES, what="the series")
        if not (entries := parse_series(text_of(data), str(path))):
            raise InputError(f"the series {path} lists no patch; add one")
        for name, strip, reverse in entries:
            if not is_safe_path(os.path.normpath(name)):
                raise InputError(f"{path} names {name}, outside its folder; move the patch there")
            yield _Listed(path.parent / name, strip, reverse)
    else:
        yield _Listed(path)


def _place(tree: Tree, patch: Patch, strip_levels: Sequence[int]) -> tuple[int, str]:
    """The strip level and folder at which most of the patch's files exist, -p1 first."""
    targets = {strip: targets_of(patch, strip) for strip in strip_levels}
    best = max(strip_levels, key=lambda strip: count_present(tree, targets[strip]))
    first = strip_levels[0]
    if count_present(tree, targets[best]) == len(targets[best]):
        return best, ""
    folder = source_folder(tree, targets[first])
    if count_present(tree, targets[first], folder) > count_present(tree, targets[best]):
        return first, folder
    return best, ""
