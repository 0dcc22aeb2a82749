"""Doubts that no recipe shows alone: another recipe, or another file, may stand in for the fix."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.yocto.recipe_cache import RecipePlan
from patchwarden.audit.plan import ListedPatch, Series, uncertain


def with_rivals_doubted(folder: AuditedFolder, plans: Sequence[RecipePlan]) -> Iterator[Series]:
    """Give each recipe's series, with a doubt on each CVE patch that some build may lack."""
    builders = defaultdict(list)
    for plan in plans:
        if plan.series and plan.unpacks:
            builders[_release(plan.series)].append(plan.series)
    by_name = defaultdict(list)
    for path in folder.files:
        by_name[path.rpartition("/")[2]].append(path)
    for plan in plans:
        if not plan.series:
            continue
        steps = []
        others = [each for each in builders[_release(plan.series)] if each is not plan.series]
        for step in plan.series.steps:
            why = None
            if step.is_cve_patch and not step.doubt:
                namesakes = by_name[os.path.basename(step.path)]
                why = _variant_without(step, others)
                why = why or _copy_for_some_builds(folder, step, namesakes, plan.places)
            steps.append(replace(step, doubt=uncertain(why)) if why else step)
        yield replace(plan.series, steps=tuple(steps))


def _release(series: Series) -> tuple[str | None, ...]:
    return os.path.dirname(series.file), series.project, series.version, series.revision


def _variant_without(step: ListedPatch, builders: Sequence[Series]) -> str | None:
    """`demo-native_1.0.bb` builds the same source as `demo_1.0.bb`, from a list of its own."""
    for other in builders:
        if not any(each.path == step.path or {*each.cves} & {*step.cves} for each in other.steps):
            return (
                f"{other.recipe} builds the same release without it; "
                "add it there, or check that it is not needed"
            )
    return None


def _copy_for_some_builds(
    folder: AuditedFolder, step: ListedPatch, namesakes: Sequence[str], places: Sequence[str]
) -> str | None:
    """BitBake prefers `files/arm/fix.patch` to `files/fix.patch` when it builds for ARM."""
    own = os.path.dirname(os.path.normpath(os.path.join(folder.root, step.path)))
    for path in namesakes:
        place, name = os.path.split(os.path.dirname(path))
        is_override = place in places and os.path.dirname(path) not in (own, *places)
        if is_override and not any(each.startswith(f"{place}/") for each in places):
            return f"a build for {name} takes {folder.relative(path)} in its place"
    return None
