"""A Yocto layer, or one recipe's folder, as series of patches."""

import glob
import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial

from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import AuditedFolder, is_within
from patchwarden.audit.formats.packages.declared import rows_without_patch
from patchwarden.audit.formats.patch_file import BACKUP_SUFFIXES, is_diff
from patchwarden.audit.formats.yocto.bitbake.recipe import Recipe, RecipeReader
from patchwarden.audit.formats.yocto.cve_status import CLAIM
from patchwarden.audit.formats.yocto.patches import (
    SETTLE,
    Environment,
    Listing,
    applies_patches,
    read_listing,
    read_patch_file,
)
from patchwarden.audit.formats.yocto.recipe_cache import RecipeCache, RecipePlan
from patchwarden.audit.formats.yocto.rivals import with_rivals_doubted
from patchwarden.audit.plan import (
    ListedPatch,
    PatchRules,
    Plan,
    Series,
    never_applied,
    row_for,
    uncertain,
    unjudged,
)
from patchwarden.claims.headers import cve_ids
from patchwarden.errors import InputError, PatchwardenError
from patchwarden.findings import Finding, Note
from patchwarden.limits.audit import PATCH_BYTES, RECIPE_BYTES
from patchwarden.source.patch.series import PATCH_SUFFIXES


def plan_layer(
    folder: AuditedFolder, environments: Sequence[Environment], known: RecipeCache
) -> Plan:
    """`known` has earlier plans of the recipes, and is brought up to date."""
    plan = Plan()
    layers = _layers(folder)
    recipes = _recipes(folder, layers)
    settled = _match_environments(recipes, environments)
    near: dict[str, list[str]] = defaultdict(list)
    used: set[str] = set()
    plans = []
    folder.asked.clear()
    reader = RecipeReader(folder, layers)
    known.begin(folder, layers, recipes)

    @cache
    def listing(path: str) -> Listing:
        return read_listing(folder, reader.read(path, recipes[path]), settled.get(path))

    def read(path: str) -> RecipePlan:
        return _recipe_plan(folder, listing(path))

    for path, appends in recipes.items():
        planned = known.of(folder, path, appends, partial(read, path))
        for place in planned.places:
            near[place].append(path)
        used.update(planned.applied, map(folder.real, planned.applied))
        plans.append(planned)
        plan.rows += planned.rows
        plan.notes += planned.notes
    for series in with_rivals_doubted(folder, plans):
        is_audited = any(step.is_cve_patch for step in series.steps)
        (plan.series if is_audited else plan.others).append(series)
    copied = {p for each in plans for p in each.copied if not p.endswith(BACKUP_SUFFIXES)}
    for path in folder.files:
        named = path.endswith(PATCH_SUFFIXES)
        if path not in used and (
            named or path in copied or _may_be_misnamed(folder.relative(path))
        ):
            step = read_patch_file(folder, path)
            if step.is_cve_patch and (named or is_diff(step.data)):
                owners = [listing(each) for each in _owners(path, near)]
                name = owners[0].recipe.name if owners else os.path.dirname(step.path) or "."
                plan.rows.append(row_for(step, name, _why_unused(folder, path, owners)))
    return plan


def _may_be_misnamed(path: str) -> bool:
    """BitBake copies `CVE-2030-1001.ptach` like any other file, and says nothing."""
    return bool(cve_ids(path)) and not path.endswith(BACKUP_SUFFIXES)


def _layers(folder: AuditedFolder) -> list[str]:
    """The layers under the folder, the one that holds it, and the layers beside that."""
    marker = "/conf/layer.conf"
    layers = [path.removesuffix(marker) for path in folder.files if path.endswith(marker)]
    above = folder.root
    while above != "/" and not folder.has(above + marker):
        above = os.path.dirname(above)
    if above != "/":
        parent = os.path.dirname(above)
        beside = sorted(glob.glob(f"{glob.escape(parent)}/*{marker}"))
        layers += [above, *(path.removesuffix(marker) for path in beside)]
    return list(dict.fromkeys([*layers, folder.root]))


def _recipes(folder: AuditedFolder, layers: list[str]) -> dict[str, list[str]]:
    """Each recipe with its appends. An append whose recipe is nowhere stands as a recipe."""
    own = [path for path in folder.files if path.endswith(".bb")]
    recipes: dict[str, list[str]] = {path: [] for path in own}
    others: list[str] | None = None
    for append in (path for path in folder.files if path.endswith(".bbappend")):
        if not (targets := _appended(append, own)):
            if others is None:
                outside = (each for each in layers if not is_within(each, folder.root))
                patterns = (f"{glob.escape(layer)}/recipes*/*/*.bb" for layer in outside)
                others = sorted(path for pattern in patterns for path in glob.glob(pattern))
            targets = _appended(append, others)
        for target in targets:
            recipes.setdefault(target, []).append(append)
        if not targets:
            recipes[append] = []
    return recipes


def _appended(append: str, recipes: list[str]) -> list[str]:
    start, wildcard, _ = os.path.basename(append).removesuffix("append").partition("%")
    if wildcard:
        return [path for path in recipes if path.rpartition("/")[2].startswith(start)]
    return [path for path in recipes if path.endswith(f"/{start}")]


def _match_environments(
    recipes: dict[str, list[str]], environments: Sequence[Environment]
) -> dict[str, Environment]:
    settled = {}
    for environment in environments:
        file = os.path.basename(environment.get("FILE", ""))
        names = {environment.get("PN"), environment.get("BPN")}
        named = [path for path in recipes if _project(path) in names]
        versioned = [path for path in named if path.endswith(f"_{environment.get('PV')}.bb")]
        found = [path for path in recipes if path.endswith(f"/{file}")] or versioned or named
        if len(found) != 1:
            raise InputError(
                f"the bitbake -e output for {file or environment['PN']} fits {len(found)} recipes "
                "here; give the output for a recipe of the audited folder"
            )
        settled[found[0]] = environment
    return settled


def _project(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0].partition("_")[0].rstrip("%")


def _recipe_plan(folder: AuditedFolder, read: Listing) -> RecipePlan:
    recipe, sources = read.recipe, read.sources
    places = [*map(os.path.dirname, recipe.files), *(sources.search_path if sources else ())]
    planned = RecipePlan(
        places=tuple(dict.fromkeys(places)),
        copied=tuple(
            path for url, path in read.listed if not url.is_applied and _is_diff(folder, path)
        ),
        applied=tuple(path for url, path in read.applied if url.name and folder.has(path)),
    )
    cve_steps = [step for step in read.steps if step.is_cve_patch]
    if recipe.problem and recipe.foreign and not cve_steps:
        return replace(planned, notes=(Note("recipe_incomplete", recipe.problem),))
    if recipe.problem:
        finding = unjudged("recipe_unreadable", recipe.problem)
        steps = (_recipe_step(folder, recipe), *cve_steps)
        return replace(planned, rows=tuple(row_for(step, recipe.name, finding) for step in steps))
    assert sources
    main = sources.main
    series = Series(
        format="yocto",
        recipe=recipe.name,
        file=recipe.path,
        project=sources.value("BPN"),
        steps=tuple(read.steps),
        version=sources.value("PV"),
        revision=sources.revision,
        url=main.address if main else None,
        other_urls=(sources.value("HOMEPAGE"),),
        rules=PatchRules(decodes_mail=sources.value("PATCHTOOL") == "git"),
    )
    return replace(
        planned,
        series=series,
        unpacks=bool(main) and applies_patches(recipe),
        rows=tuple(rows_without_patch(folder, recipe.name, read.declared, read.steps, CLAIM)),
    )


def _is_diff(folder: AuditedFolder, path: str) -> bool:
    try:
        return is_diff(folder.read(path, limit=PATCH_BYTES, what="the file"))
    except PatchwardenError:
        return False


def _recipe_step(folder: AuditedFolder, recipe: Recipe) -> ListedPatch:
    try:
        data = folder.read(recipe.path, limit=RECIPE_BYTES, what="the recipe")
    except PatchwardenError:
        data = None
    return ListedPatch(path=folder.relative(recipe.path), data=data)


def _owners(path: str, near: dict[str, list[str]]) -> list[str]:
    """The recipes that look in the patch's folder, or else in the nearest folder above it."""
    while path != "/":
        path = os.path.dirname(path)
        if path in near:
            return near[path]
    return []


def _why_unused(folder: AuditedFolder, path: str, owners: list[Listing]) -> Finding:
    name = os.path.basename(path)
    for read in owners:
        if read.recipe.problem or not read.sources:
            return unjudged("recipe_unreadable", read.recipe.problem or "")
        if any(name in function.body for function in read.recipe.functions):
            return uncertain(
                f"SRC_URI does not apply it, but a task of {read.recipe.name} names it"
            )
    if not path.endswith(PATCH_SUFFIXES):
        return never_applied("BitBake applies only *.patch and *.diff; rename it, or add apply=yes")
    for read in owners:
        assert read.sources
        for url, taken in read.listed:
            if taken == path and not applies_patches(read.recipe):
                return never_applied(f"{read.recipe.name} lists it, but turns do_patch off")
            if taken == path:
                return never_applied("SRC_URI lists it with apply=no; remove that, or the patch")
            if (
                url.name == name
                and os.path.dirname(os.path.dirname(path)) in read.sources.search_path
            ):
                return uncertain(
                    f"BitBake takes it from this folder for some builds only; {SETTLE}"
                )
        if why := read.sources.blind or read.sources.doubt:
            return uncertain(f"no recipe lists it, but {why}; {SETTLE}")
    for read in owners:
        for _, taken in read.listed:
            if os.path.basename(taken) == name and folder.has(taken):
                return never_applied(f"BitBake takes {folder.relative(taken)} in its place")
    return never_applied("no recipe has it in SRC_URI; add it there, or remove the file")
