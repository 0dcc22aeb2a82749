"""What one recipe lists: its patch files, and how each is applied."""

import os
import re
from dataclasses import dataclass, field

from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.patch_file import read_step
from patchwarden.audit.formats.yocto.bitbake.recipe import Recipe
from patchwarden.audit.formats.yocto.bitbake.sources import (
    Sources,
    Url,
    sources_from_environment,
    sources_from_text,
)
from patchwarden.audit.formats.yocto.bitbake.statements import NO_PATCHING
from patchwarden.audit.plan import ListedPatch, uncertain, unjudged
from patchwarden.claims.headers import cve_ids
from patchwarden.errors import InputError, PatchwardenError
from patchwarden.findings import Note
from patchwarden.limits.audit import SERIES_PATCHES
from patchwarden.source.patch.series import PATCH_SUFFIXES

Environment = dict[str, str]

SETTLE = "give the output of `bitbake -e` with --bitbake-env to settle it"
_DO_PATCH = re.compile(r"\s*+(?:(?:python|fakeroot)\s++)*+do_patch\s*+\(")
_CONDITIONS = frozenset(
    ("minver", "maxver", "mindate", "maxdate", "minrev", "maxrev", "rev", "notrev")
)


@dataclass
class Listing:
    """`listed` has every patch entry with its file; `applied`, those that do_patch applies."""

    recipe: Recipe
    sources: Sources | None = None
    listed: list[tuple[Url, str]] = field(default_factory=list)
    applied: list[tuple[Url, str]] = field(default_factory=list)
    steps: list[ListedPatch] = field(default_factory=list)


def applies_patches(recipe: Recipe) -> bool:
    """Recipes that share another's unpacked source list its patches, and apply none."""
    return "".join(recipe.variables.values.get(NO_PATCHING, ())) != "1"


def _own_patching(recipe: Recipe) -> str | None:
    """Why do_patch may not do what it usually does."""
    if "".join(recipe.variables.values.get(NO_PATCHING, ())):
        return f"the recipe sets {NO_PATCHING}, which some versions of BitBake obey for any value"
    bodies = [each.body for each in recipe.functions if _DO_PATCH.match(each.body)]
    if bodies and "patch_do_patch" not in bodies[-1]:
        return "the recipe has a do_patch of its own; check that it applies the patch"
    return None


def read_listing(folder: AuditedFolder, recipe: Recipe, environment: Environment | None) -> Listing:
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
        places = [each for each in dict.fromkeys(sources.search_path) if folder.has_folder(each)]
        patches = (u for u in sources.urls if u.is_applied or u.location.endswith(PATCH_SUFFIXES))
        listed = [(url, _locate(folder, recipe, url, places)) for url in patches]
        _ = sources.value("PV"), sources.value("BPN"), sources.revision  # meet any limit here
        applied = [entry for entry in listed if entry[0].is_applied and applies_patches(recipe)]
        steps = [_step(folder, sources, url, path) for url, path in applied]
        if steps and (why := _own_patching(recipe)):
            steps = [replace(step, doubt=step.doubt or uncertain(why)) for step in steps]
        return Listing(recipe, sources, listed, applied, steps)
    except PatchwardenError as error:
        recipe.problem, recipe.foreign = str(error), False
        return Listing(recipe)


def _locate(folder: AuditedFolder, recipe: Recipe, url: Url, places: list[str]) -> str:
    """The file that BitBake would take, or else where it ought to be."""
    name = url.name or url.location.rpartition("/")[2]
    places = places or [os.path.dirname(recipe.path)]
    paths = [os.path.normpath(os.path.join(place, name)) for place in places]
    return next(filter(folder.has, paths), paths[0])


def _step(folder: AuditedFolder, sources: Sources, url: Url, path: str) -> ListedPatch:
    if url.name is None:
        message = f"the patch is downloaded from {url.location[:200]}; keep it in the layer"
        cves = cve_ids(os.path.basename(path))
        problem = unjudged("patch_not_local", message)
        return ListedPatch(path=url.location, cves=cves, is_cve_patch=bool(cves), problem=problem)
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
        doubt = f"whether it is in SRC_URI depends on the build's configuration; {SETTLE}"
        return replace(step, doubt=uncertain(doubt))
    if limits := _CONDITIONS & url.parameters.keys():
        return replace(step, doubt=uncertain(f"it is applied only if its {min(limits)} is met"))
    if variant != sources.usual_variant:
        note = Note("applied_in_variant", f"not applied for the target, but for class-{variant}")
        return replace(step, notes=(note,))
    return step
