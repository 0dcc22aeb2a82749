"""What one recipe lists: its patch files, and how each is applied."""

import os
import re
from dataclasses import dataclass, field

from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.packages.declared import Declared, with_declared_cves
from patchwarden.audit.formats.patch_file import content_of, read_step
from patchwarden.audit.formats.yocto.bitbake.python_code import changes_patch_task
from patchwarden.audit.formats.yocto.bitbake.recipe import Recipe
from patchwarden.audit.formats.yocto.bitbake.sources import (
    Sources,
    Url,
    sources_from_environment,
    sources_from_text,
)
from patchwarden.audit.formats.yocto.bitbake.statements import NO_PATCHING
from patchwarden.audit.formats.yocto.bitbake.variables import Bound, View
from patchwarden.audit.formats.yocto.cve_status import declared_patched
from patchwarden.audit.formats.yocto.tasks import with_tasks_doubted
from patchwarden.audit.plan import ListedPatch, uncertain, unjudged
from patchwarden.claims.headers import claimed_cves, cve_ids
from patchwarden.errors import InputError, PatchwardenError
from patchwarden.limits.audit import SERIES_PATCHES

Environment = dict[str, str]

SETTLE = "give the output of `bitbake -e` with --bitbake-env to settle it"
_REPLACES_DO_PATCH = re.compile(r"(?:^|_)do_patch(?:$|:(?!append|prepend))")
_CVE_TAG = re.compile(rb"CVE:(?: CVE-\d{4}-\d++)++")
_CONDITIONS = frozenset(
    ("minver", "maxver", "mindate", "maxdate", "minrev", "maxrev", "rev", "notrev")
)


@dataclass
class Listing:
    """`listed` has each entry that may be a patch, with its file; `applied`, those that are."""

    recipe: Recipe
    sources: Sources | None = None
    listed: list[tuple[Url, str]] = field(default_factory=list)
    applied: list[tuple[Url, str]] = field(default_factory=list)
    steps: list[ListedPatch] = field(default_factory=list)
    declared: list[Declared] = field(default_factory=list)


def applies_patches(recipe: Recipe) -> bool:
    """Recipes that share another's unpacked source list its patches, and apply none."""
    return View(recipe.variables).get(NO_PATCHING) != "1"


def _own_patching(recipe: Recipe) -> str | None:
    """Why do_patch may not do what it usually does."""
    if View(recipe.variables, Bound.MOST, of_words=True).get(NO_PATCHING):
        return f"{NO_PATCHING} is set in some builds, or to a value that only some versions obey"
    if changes_patch_task(recipe):
        return "Python in the recipe or one of its classes changes the task do_patch"
    if View(recipe.variables, Bound.MOST, of_words=True).get("EXTERNALSRC"):
        return "EXTERNALSRC is set, and a build from that folder applies no patch"
    for function in recipe.functions:
        if function.name == "src_patches":
            return "the recipe or one of its classes replaces the function that lists its patches"
        replaces = (
            _REPLACES_DO_PATCH.search(function.name) and "patch_do_patch" not in function.body
        )
        if replaces or (function.name.startswith("do_patch:prepend") and "return" in function.body):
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
        local = (url for url in sources.urls if url.name or url.is_applied)
        listed = [(url, _locate(folder, recipe, url, places)) for url in local]
        _ = sources.value("PV"), sources.value("BPN"), sources.revision  # meet any limit here
        applied = [entry for entry in listed if entry[0].is_applied and applies_patches(recipe)]
        steps = [_step(folder, sources, url, path) for url, path in applied]
        declared = declared_patched(recipe)
        steps = [with_declared_cves(step, declared) for step in steps]
        if any(step.is_cve_patch for step in steps):
            steps = _doubted(folder, Listing(recipe, sources, listed, applied, steps))
        return Listing(recipe, sources, listed, applied, steps, declared)
    except PatchwardenError as error:
        recipe.problem, recipe.foreign = str(error), False
        return Listing(recipe)


def _doubted(folder: AuditedFolder, listing: Listing) -> list[ListedPatch]:
    """The patches, with the doubts that arise from the recipe as a whole."""
    recipe, sources, steps = listing.recipe, listing.sources, listing.steps
    assert sources
    why = _own_patching(recipe) or (sources.doubt and f"{sources.doubt}; {SETTLE}")
    if why:
        steps = [replace(step, doubt=step.doubt or uncertain(why)) for step in steps]
    files = {os.path.basename(path): path for url, path in listing.listed if url.name}

    def own_file(name: str) -> bytes | None:
        return content_of(folder, files[name]) if name in files else None

    return with_tasks_doubted(steps, recipe, sources.urls, own_file)


def _locate(folder: AuditedFolder, recipe: Recipe, url: Url, places: list[str]) -> str:
    """The file that BitBake would take, or else where it ought to be."""
    name = url.name or url.location.rpartition("/")[2]
    places = places or [os.path.dirname(recipe.path)]
    paths = [os.path.normpath(os.path.join(place, name)) for place in places]
    return next(filter(folder.has, paths), paths[0])


def read_patch_file(folder: AuditedFolder, path: str) -> ListedPatch:
    """Read a patch, with the CVEs that Yocto would count for it, or else those that it mentions.

    Yocto counts an id anywhere in the path, and a `CVE:` tag anywhere in the file.
    """
    return read_step(folder, path, _cves_of)


def _cves_of(step: ListedPatch, header: str) -> tuple[str, ...] | None:
    tagged = claimed_cves(step.path, header, anywhere=False)
    tags = (each.decode() for each in _CVE_TAG.findall(step.data or b""))
    return cve_ids(" ".join([*(tagged or ()), step.path, *tags])) or cve_ids(header) or tagged


def _step(folder: AuditedFolder, sources: Sources, url: Url, path: str) -> ListedPatch:
    if url.name is None:
        message = f"the patch is downloaded from {url.location[:200]}; keep it in the layer"
        cves = cve_ids(url.location)
        problem = unjudged("patch_not_local", message)
        return ListedPatch(path=url.location, cves=cves, is_cve_patch=bool(cves), problem=problem)
    step = read_patch_file(folder, path)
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
    lacking = [variant for variant, urls in sources.sure.items() if url.text not in urls]
    if len(lacking) == len(sources.sure) or "${" in url.parameters.get("apply", ""):
        doubt = f"whether it is in SRC_URI depends on the build's configuration; {SETTLE}"
        return replace(step, doubt=uncertain(doubt))
    if limits := _CONDITIONS & url.parameters.keys():
        return replace(step, doubt=uncertain(f"it is applied only if its {min(limits)} is met"))
    if lacking:
        doubt = f"the recipe's {lacking[0]} variant is or may be built without it"
        return replace(
            step, doubt=uncertain(f"{doubt}; add it there, or check that it is not needed")
        )
    return step
