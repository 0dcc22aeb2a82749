"""A Yocto layer, or one recipe's folder, as series of patches."""

import glob
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from patchwarden.audit.bitbake.recipe import Recipe, RecipeReader
from patchwarden.audit.bitbake.sources import (
    Sources,
    Url,
    sources_from_environment,
    sources_from_text,
)
from patchwarden.audit.bitbake.statements import NO_PATCHING
from patchwarden.audit.folder import PATCH_SUFFIXES, Folder, is_within
from patchwarden.audit.headers import cve_ids
from patchwarden.audit.plan import Plan, Series, Step, never_applied, row_for, uncertain, unjudged
from patchwarden.audit.records import Note
from patchwarden.audit.steps import read_step
from patchwarden.backport.records import Finding
from patchwarden.errors import InputError, PatchwardenError
from patchwarden.limits.audit import RECIPE_BYTES, SERIES_PATCHES

Environment = dict[str, str]

_SETTLE = "give the output of `bitbake -e` with --bitbake-env to settle it"
_CONDITIONS = frozenset(
    ("minver", "maxver", "mindate", "maxdate", "minrev", "maxrev", "rev", "notrev")
)


@dataclass
class _Read:
    """A recipe, and each file that it lists."""

    recipe: Recipe
    sources: Sources | None = None
    listed: list[tuple[Url, str]] = field(default_factory=list)

    @property
    def patches(self) -> bool:
        """Recipes that share another's unpacked source list its patches, and apply none."""
        return "".join(self.recipe.variables.values.get(NO_PATCHING, ())) != "1"


def plan_layer(folder: Folder, environments: Sequence[Environment] = ()) -> Plan:
    plan = Plan("yocto")
    layers = _layers(folder)
    reader = RecipeReader(folder, layers)
    recipes = _recipes(folder, layers)
    settled = _match_environments(recipes, environments)
    near: dict[str, list[_Read]] = defaultdict(list)
    used: set[str] = set()
    reads = [
        _read(folder, reader.read(path, appends), settled.get(path))
        for path, appends in recipes.items()
    ]
    for read in reads:
        places = [os.path.dirname(file) for file in read.recipe.files]
        for place in dict.fromkeys(places + (read.sources.search_path if read.sources else [])):
            near[place].append(read)
        _add_recipe(plan, folder, read, used)
    for path in folder.files:
        if path.endswith(PATCH_SUFFIXES) and path not in used:
            step = read_step(folder, path, anywhere=False)
            if step.is_cve_patch:
                owners = _owners(path, near)
                name = owners[0].recipe.name if owners else os.path.dirname(step.path) or "."
                plan.rows.append(row_for(step, name, _why_unused(folder, path, owners)))
    return plan


def _layers(folder: Folder) -> list[str]:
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


def _recipes(folder: Folder, layers: list[str]) -> dict[str, list[str]]:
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


def _read(folder: Folder, recipe: Recipe, environment: Environment | None) -> _Read:
    if recipe.path.endswith(".bbappend") and not recipe.problem:
        recipe.foreign = True
        recipe.problem = (
            f"the recipe that {folder.relative(recipe.path)} extends was not found; "
            "audit the folder that holds both layers, or give --bitbake-env"
        )
    try:
        if environment:
            recipe.problem = None
            sources = sources_from_environment(recipe, environment)
        else:
            sources = sources_from_text(recipe)
        if len(sources.urls) > SERIES_PATCHES:
            raise InputError(f"SRC_URI is past the limit of {SERIES_PATCHES:,} entries; split it")
        places = [each for each in dict.fromkeys(sources.search_path) if _exists(folder, each)]
        patches = (u for u in sources.urls if u.is_applied or u.location.endswith(PATCH_SUFFIXES))
        listed = [(url, _locate(folder, recipe, url, places)) for url in patches]
        for name in ("PV", "BPN", "S"):  # so that a limit is met here, if at all
            sources.value(name)
        return _Read(recipe, sources, listed)
    except PatchwardenError as error:
        recipe.problem, recipe.foreign = str(error), False
        return _Read(recipe)


def _exists(folder: Folder, place: str) -> bool:
    return os.path.isdir(place) or any(is_within(path, place) for path in folder.earlier)


def _locate(folder: Folder, recipe: Recipe, url: Url, places: list[str]) -> str:
    """The file that BitBake would take, or else where it ought to be."""
    name = url.name or url.location.rpartition("/")[2]
    places = places or [os.path.dirname(recipe.path)]
    paths = [os.path.normpath(os.path.join(place, name)) for place in places]
    return next(filter(folder.has, paths), paths[0])


def _add_recipe(plan: Plan, folder: Folder, read: _Read, used: set[str]) -> None:
    recipe, sources = read.recipe, read.sources
    applied = [(url, path) for url, path in read.listed if url.is_applied and read.patches]
    for url, path in applied:
        if url.name and folder.has(path):
            used.update((path, folder.real(path)))
    steps = [_step(folder, sources, url, path) for url, path in applied if sources]
    cve_steps = [step for step in steps if step.is_cve_patch]
    if recipe.problem and recipe.foreign and not cve_steps:
        plan.notes.append(Note("recipe_incomplete", recipe.problem))
    elif recipe.problem:
        finding = unjudged("recipe_unreadable", recipe.problem)
        for step in (_recipe_step(folder, recipe), *cve_steps):
            plan.rows.append(row_for(step, recipe.name, finding))
    elif cve_steps and sources:
        main = sources.main
        plan.series.append(
            Series(
                recipe=recipe.name,
                project=sources.value("BPN"),
                steps=tuple(steps),
                version=sources.value("PV"),
                revision=sources.revision,
                url=main.location if main and main.is_git else None,
            )
        )


def _recipe_step(folder: Folder, recipe: Recipe) -> Step:
    try:
        data = folder.read(recipe.path, limit=RECIPE_BYTES, what="the recipe")
    except PatchwardenError:
        data = None
    return Step(path=folder.relative(recipe.path), data=data)


def _step(folder: Folder, sources: Sources, url: Url, path: str) -> Step:
    if url.name is None:
        message = f"the patch is downloaded from {url.location[:200]}; keep it in the layer"
        cves = cve_ids(os.path.basename(path))
        problem = unjudged("patch_not_local", message)
        return Step(path=url.location, cves=cves, is_cve_patch=bool(cves), problem=problem)
    step = read_step(folder, path, anywhere=False)
    strip = url.parameters.get("striplevel", url.parameters.get("pnum", "1"))
    directory = sources.directory(url)
    if not (strip.isascii() and strip.isdigit() and len(strip) < 4):
        message = f"its striplevel, {strip[:20]!r}, is not a number; correct it in SRC_URI"
        return replace(step, problem=unjudged("recipe_unreadable", message))
    if directory is None or "${" in directory:
        message = (
            f"its patchdir, {url.parameters.get('patchdir', '')[:200]}, is not known to be inside "
            "the recipe's main source; judge it with `check --patch`"
        )
        return replace(step, problem=unjudged("patch_outside_source", message))
    step = replace(step, strip=int(strip), directory=directory)
    variant = sources.sure.get(url.text)
    if variant is None or "${" in url.parameters.get("apply", ""):
        doubt = f"whether it is in SRC_URI depends on the build's configuration; {_SETTLE}"
        return replace(step, doubt=uncertain(doubt))
    if limits := _CONDITIONS & url.parameters.keys():
        return replace(step, doubt=uncertain(f"it is applied only if its {min(limits)} is met"))
    if variant != sources.usual_variant:
        note = Note("applied_in_variant", f"not applied for the target, but for class-{variant}")
        return replace(step, notes=(note,))
    return step


def _owners(path: str, near: dict[str, list[_Read]]) -> list[_Read]:
    """The recipes that look in the patch's folder, or else in the nearest folder above it."""
    while path != "/":
        path = os.path.dirname(path)
        if path in near:
            return near[path]
    return []


def _why_unused(folder: Folder, path: str, owners: list[_Read]) -> Finding:
    name = os.path.basename(path)
    for read in owners:
        if read.recipe.problem or not read.sources:
            return unjudged("recipe_unreadable", read.recipe.problem or "")
        if any(name in function.body for function in read.recipe.functions):
            return uncertain(
                f"SRC_URI does not apply it, but a task of {read.recipe.name} names it"
            )
    for read in owners:
        assert read.sources
        for url, taken in read.listed:
            if taken == path and not read.patches:
                return never_applied(f"{read.recipe.name} lists it, but turns do_patch off")
            if taken == path:
                return never_applied("SRC_URI lists it with apply=no; remove that, or the patch")
            if (
                url.name == name
                and os.path.dirname(os.path.dirname(path)) in read.sources.search_path
            ):
                return uncertain(
                    f"BitBake takes it from this folder for some builds only; {_SETTLE}"
                )
        if read.sources.blind:
            return uncertain(f"no recipe lists it, but {read.sources.blind}; {_SETTLE}")
    for read in owners:
        for _, taken in read.listed:
            if os.path.basename(taken) == name and folder.has(taken):
                return never_applied(f"BitBake takes {folder.relative(taken)} in its place")
    return never_applied("no recipe has it in SRC_URI; add it there, or remove the file")
