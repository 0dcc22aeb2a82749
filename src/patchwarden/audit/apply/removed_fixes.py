"""Whether the source still has the fix of a patch that was taken out of its series."""

import dataclasses
import os
from collections.abc import Sequence

from msgspec.structs import replace

from patchwarden.audit.apply.base_tree import BaseTree
from patchwarden.audit.apply.replay import AppliedPatch, Applier, Parsed
from patchwarden.claims.headers import Header
from patchwarden.claims.lines import is_product_path
from patchwarden.claims.references import Citation, Upstream, cite
from patchwarden.claims.upstream_history import reverts
from patchwarden.errors import PatchwardenError
from patchwarden.source.patch import Patch
from patchwarden.source.tree import Tree


def still_fixed(
    removed: Sequence[Parsed],
    base: BaseTree,
    applied: Sequence[AppliedPatch],
    upstreams: Sequence[Upstream],
) -> list[str]:
    """Name the removed patches that are no longer needed.

    Their change is in the patched source; or it does not fit there, and the commits that they
    cite are in the release or are cited by the CVE patches that remain.
    """
    tree = applied[-1].after if applied else base.tree
    citations = (_citation(each.patch, upstreams) for each in applied if each.step.is_cve_patch)
    carried = {commit for each in citations if each for commit in each.ids}
    paths = []
    for parsed in reversed(removed):
        code = _only_code(parsed)
        if earlier := _without(code, tree, base.applier):
            tree = earlier  # the patch before it may have written the lines that it rewrote
        elif _fits(code, tree, base.applier.exact()):
            continue
        else:
            cited = _citation(parsed.patch, upstreams)
            if not (cited and (carried >= set(cited.ids) or _is_released(cited, base.commit))):
                continue
        paths.append(parsed.step.path)
    return paths


def _only_code(parsed: Parsed) -> Parsed:
    """A release has its own changelog, and a tarball may lack the tests."""
    if not parsed.patch:
        return parsed
    messages = []
    for message in parsed.patch.messages:
        files = (f for f in message.files if is_product_path(_path(f.new_name or f.old_name)))
        messages.append(dataclasses.replace(message, files=tuple(files)))
    patch = dataclasses.replace(parsed.patch, messages=tuple(m for m in messages if m.files))
    return dataclasses.replace(parsed, patch=patch) if patch.files else parsed


def _path(name: str | None) -> str:
    return os.path.normpath(name or ".").removeprefix("a/").removeprefix("b/")


def _without(parsed: Parsed, tree: Tree, applier: Applier) -> Tree | None:
    """The tree with the patch taken back, if it has the change and no place left for it."""
    backward = dataclasses.replace(
        parsed, step=replace(parsed.step, reverse=not parsed.step.reverse)
    )
    for each in (applier.exact(), applier):
        if _fits(parsed, tree, each):
            return None
        if _fits(backward, tree, each):
            return each.link(tree, backward).after
    return None


def _fits(parsed: Parsed, tree: Tree, applier: Applier) -> bool:
    result = applier.link(tree, parsed)
    return not (result.problem or result.failures)


def _citation(patch: Patch | None, upstreams: Sequence[Upstream]) -> Citation | None:
    try:
        return cite(Header.of_patch(patch), upstreams) if patch else None
    except PatchwardenError:
        return None


def _is_released(cited: Citation, release: str | None) -> bool:
    repository = cited.upstream.repository
    if not (release and cited.upstream.find(release)):
        return False
    if repository.git("rev-list", "-n1", *cited.ids, "--not", release):
        return False
    later = repository.git("rev-list", "-i", "--grep=revert", release, "--not", cited.ids[0])
    commits = map(repository.commit, later.decode().split())
    return not any(reverts(commit, fix) for commit in commits for fix in cited.commits)
