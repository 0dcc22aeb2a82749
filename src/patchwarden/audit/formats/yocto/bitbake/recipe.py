"""One recipe with its layer's settings, includes, classes and appends, read into variables.

A file that only some builds read is followed as well, and what it sets holds only in some builds.
"""

import glob
import os
import re
from copy import copy
from dataclasses import dataclass, field
from functools import lru_cache

from patchwarden.audit.formats.audited_folder import AuditedFolder, is_within
from patchwarden.audit.formats.yocto.bitbake.core_classes import HARMLESS_CLASSES, SETS_SOURCES
from patchwarden.audit.formats.yocto.bitbake.statements import (
    NO_PATCHING,
    Assign,
    Directive,
    Function,
    Statement,
    parse,
)
from patchwarden.audit.formats.yocto.bitbake.variables import Variables, View, words_of
from patchwarden.errors import InputError, PatchwardenError
from patchwarden.limits.audit import RECIPE_BYTES, RECIPE_DEPTH, RECIPE_FILES
from patchwarden.source.patch.series import text_of

VARIANTS = ("native", "nativesdk", "cross", "crosssdk", "cross-canadian")
EXTENSIONS = (*VARIANTS, "devupstream:target", "devupstream:native")
"""What BBCLASSEXTEND makes with OE-Core's classes. Each part of a name is a `class-` override."""

_CLASS_FOLDERS = ("classes-recipe", "classes", "classes-global")
_CONFIGURATIONS = ("distro", "machine")
_SUFFIX = re.compile(r"^nativesdk-|-(?:native|cross|initial|crosssdk|cross-canadian)$")
_DEFAULTS = {
    "PN": "${__file_name}",
    "BPN": "${__file_base_name}",
    "PV": "${__file_version}",
    "BP": "${BPN}-${PV}",
    "P": "${PN}-${PV}",
    "WORKDIR": "/WORKDIR",
    "UNPACKDIR": "${WORKDIR}",
    "S": "${WORKDIR}/${BP}",
    "B": "${S}",
    "D": "${WORKDIR}/image",
    "bindir": "/usr/bin",
    "datadir": "/usr/share",
    "libdir": "/usr/lib",
    "libexecdir": "/usr/libexec",
    "sbindir": "/usr/sbin",
    "FILESEXTRAPATHS": "",
    "FILESPATH": "${FILESEXTRAPATHS}:${FILE_DIRNAME}/${BP}:${FILE_DIRNAME}/${BPN}"
    ":${FILE_DIRNAME}/files",
}


@dataclass
class Recipe:
    """`problem` is why it could not be read in full; `foreign`, that another layer is needed."""

    path: str
    variables: Variables
    files: list[str] = field(default_factory=list)
    classes: dict[str, bool] = field(default_factory=dict)
    """Each class that it inherits, and whether every build does."""
    functions: list[Function] = field(default_factory=list)
    core_functions: list[Function] = field(default_factory=list)
    """Those of OE-Core's usual classes; `functions` has all others."""
    handlers: set[str] = field(default_factory=set)
    flag_files: dict[str, str] = field(default_factory=dict)
    """The file that last set each flag, such as `CVE_STATUS[CVE-2030-1001]`."""
    unread: list[str] = field(default_factory=list)
    """Classes and includes that the build has, and that could not be found."""
    problem: str | None = None
    foreign: bool = False
    deferred: list[tuple[str, str, bool]] = field(default_factory=list)
    """The `inherit_defer` statements not yet obeyed: argument, file, and whether it is sure."""

    def copied_for(self, path: str) -> "Recipe":
        """Start a recipe from these settings, and leave them as they are."""
        parts = {name: copy(value) for name, value in vars(self).items()}
        recipe = Recipe(**parts)
        recipe.path, recipe.files = path, []
        return recipe

    @property
    def name(self) -> str:
        return os.path.splitext(os.path.basename(self.path))[0]

    @property
    def extensions(self) -> list[str]:
        """What BBCLASSEXTEND may hold: the other variants that are built from this recipe."""
        is_set = self.variables.has("BBCLASSEXTEND")
        return list(words_of("${BBCLASSEXTEND}", self.variables)) if is_set else []


class RecipeReader:
    """`layers` is where BitBake would look for includes and classes."""

    def __init__(self, folder: AuditedFolder, layers: list[str]) -> None:
        self._folder, self._layers = folder, layers
        self._class_files: dict[str, list[str]] = {}
        self._core = next((each for each in layers if self._is_core(each)), None)
        self._settings = self._layer_settings()

    def read(self, path: str, appends: list[str]) -> Recipe:
        """Read a recipe in BitBake's order. Whatever stops that is its `problem`."""
        recipe = self._settings.copied_for(path)
        variables = recipe.variables
        variables.set("FILE", path)
        _name_after(variables, path)
        try:
            if variables.has("INHERIT"):
                self._inherit(recipe, "${INHERIT}", path, 0, sure=True)
            for file in (path, *appends):
                self._follow(recipe, file, 0, sure=True)
            _enter(variables, path)
            self._finish(recipe)
        except PatchwardenError as error:
            recipe.problem, recipe.foreign = str(error), False
        _enter(variables, path)
        return recipe

    def _layer_settings(self) -> Recipe:
        """An audited layer's own `layer.conf` holds for every recipe of a build that uses it."""
        root, settings = self._folder.root, Recipe("", Variables(_DEFAULTS))
        if core := next((each for each in self._layers if each.endswith("/meta")), None):
            settings.variables.set("COREBASE", os.path.dirname(core))
        for layer in self._layers:
            is_audited = is_within(layer, root) or is_within(root, layer)
            if is_audited and self._folder.has(f"{layer}/conf/layer.conf"):
                settings.variables.set("LAYERDIR", layer)
                settings.files.clear()
                try:
                    self._follow(settings, f"{layer}/conf/layer.conf", 0, sure=True)
                    self._configure(settings, layer)
                except PatchwardenError as error:
                    settings.problem, settings.foreign = str(error), False
        return settings

    def _configure(self, settings: Recipe, layer: str) -> None:
        """What the layer's distributions and machines do to sources holds in some builds."""
        patterns = (f"{glob.escape(layer)}/conf/{each}/**" for each in _CONFIGURATIONS)
        for path in sorted(path for each in patterns for path in glob.glob(each, recursive=True)):
            if not (path.endswith((".conf", ".inc")) and self._folder.has(path)):
                continue
            data = self._read(path)
            if b"SRC_URI" not in data and (b"INHERIT" not in data or layer == self._core):
                continue
            for each in _parse(data, self._folder.relative(path)):
                if isinstance(each, Assign) and each.name.startswith("SRC_URI:"):
                    settings.variables.assign(each, sure=False)
                elif isinstance(each, Assign) and each.name.partition(":")[0] == "INHERIT":
                    own = " ".join(filter(self._is_own_class, each.value.split()))
                    settings.variables.assign(Assign("INHERIT", "+=", own), sure=False)

    def _is_own_class(self, name: str) -> bool:
        files = self._files_of_class(name)
        return any(not (self._core and is_within(each, self._core)) for each in files)

    def _finish(self, recipe: Recipe) -> None:
        for name in (each.partition(":")[0] for each in recipe.extensions):
            if name not in (*VARIANTS, "devupstream"):
                recipe.deferred.append((name, recipe.path, False))
        while recipe.deferred:
            argument, path, sure = recipe.deferred.pop(0)
            self._inherit(recipe, argument, path, 0, sure=sure)
        recipe.variables.expand_names()

    def _follow(self, recipe: Recipe, path: str, depth: int, *, sure: bool) -> None:
        if depth > RECIPE_DEPTH or len(recipe.files) > RECIPE_FILES:
            raise InputError(
                f"its includes are past the limit of {RECIPE_FILES} files or {RECIPE_DEPTH} "
                "deep; does a file include itself?"
            )
        recipe.files.append(path)
        is_class = path.endswith(".bbclass")
        functions = recipe.core_functions if self._is_core_class(path) else recipe.functions
        if not is_class:
            _enter(recipe.variables, path)
        for statement in _parse(self._read(path), self._folder.relative(path)):
            recipe.variables.spend(0)
            if isinstance(statement, Assign):
                recipe.variables.assign(statement, sure=sure)
                if statement.name.endswith("]"):
                    recipe.flag_files[statement.name] = path
                elif statement.name.startswith("do_"):
                    functions.append(Function(statement.name, False, statement.value))
            elif isinstance(statement, Function):
                functions.append(statement)
            else:
                self._obey(recipe, statement, path, depth + 1, sure=sure)
                if not is_class:
                    _enter(recipe.variables, path)

    def _obey(
        self, recipe: Recipe, directive: Directive, path: str, depth: int, *, sure: bool
    ) -> None:
        keyword, argument = directive
        if keyword == "inherit":
            self._inherit(recipe, argument, path, depth, sure=sure)
        elif keyword == "inherit_defer":
            recipe.deferred.append((argument, path, sure))
        elif keyword == "addhandler":
            recipe.handlers.update(argument.split())
        elif keyword == "unset":
            recipe.variables.unset(argument, sure=sure)
            if argument == "do_patch":
                recipe.variables.assign(Assign(NO_PATCHING, "=", "1"), sure=False)
        elif keyword == "addtask":
            is_patch = argument.split()[0] in ("patch", "do_patch")
            if is_patch and recipe.variables.has(NO_PATCHING):
                recipe.variables.unset(NO_PATCHING, sure=True)
                recipe.variables.assign(Assign(NO_PATCHING, "=", "1"), sure=False)
        elif keyword == "deltask":
            for task, always in words_of(argument, recipe.variables).items():
                if task in ("patch", "do_patch") or "${" in task:
                    is_sure = sure and always and "${" not in task
                    recipe.variables.assign(Assign(NO_PATCHING, "=", "1"), sure=is_sure)
        else:
            self._include(recipe, directive, path, depth, sure=sure)

    def _include(
        self, recipe: Recipe, directive: Directive, path: str, depth: int, *, sure: bool
    ) -> None:
        keyword, argument = directive
        beside = [] if keyword == "include_all" else [os.path.dirname(path)]
        for name, always in words_of(argument, recipe.variables).items():
            files = self._existing(beside, name) or self._existing(self._layers, name)
            for file in files:
                is_taken = file == files[0] or keyword == "include_all"
                self._follow(recipe, file, depth, sure=sure and always and is_taken)
            if files or (keyword != "require" and "${" not in name):
                continue
            if keyword != "require" or not (sure and always):
                recipe.unread.append(f"the include {name[:80]}")
            elif not recipe.problem:
                recipe.foreign = "/" in name or "${" in name
                recipe.problem = (
                    f"{self._folder.relative(path)} requires {name[:200]}, which was not found; "
                    "restore it, put its layer beside this one, or give --bitbake-env"
                )

    def _inherit(self, recipe: Recipe, argument: str, path: str, depth: int, *, sure: bool) -> None:
        """Where several layers have a class, the order of a build's layers chooses among them."""
        for name, always in words_of(argument, recipe.variables).items():
            is_sure = sure and always
            if name in recipe.classes and (recipe.classes[name] or not is_sure):
                continue
            recipe.classes[name] = is_sure
            files = self._files_of_class(name)
            for file in files:
                self._follow(recipe, file, depth, sure=is_sure and file == files[0])
            drops_patches = name in SETS_SOURCES and recipe.variables.has("SRC_URI")
            is_harmless = name in HARMLESS_CLASSES and not drops_patches
            if files or is_harmless or self._is_core_class(path):
                continue
            # A class that the recipe's own settings leave out is in no build without its layer.
            if always or "${" in name or name in View(recipe.variables).expand(argument):
                recipe.unread.append(f"the class {name[:80]}")

    def _files_of_class(self, name: str) -> list[str]:
        if name not in self._class_files:
            paths = [f"{folder}/{name}.bbclass" for folder in _CLASS_FOLDERS]
            paths = [name] if name.endswith(".bbclass") else paths
            found = (self._existing(self._layers, each) for each in paths)
            self._class_files[name] = next(filter(None, found), [])
        return self._class_files[name]

    def _existing(self, folders: list[str], name: str) -> list[str]:
        paths = dict.fromkeys(os.path.normpath(os.path.join(each, name)) for each in folders)
        return list(filter(self._folder.has, paths))

    def _is_core(self, layer: str) -> bool:
        return any(self._folder.has(f"{layer}/{each}/base.bbclass") for each in _CLASS_FOLDERS)

    def _is_core_class(self, path: str) -> bool:
        name, suffix = os.path.splitext(os.path.basename(path))
        is_known = suffix == ".bbclass" and name in HARMLESS_CLASSES
        return is_known and bool(self._core and is_within(path, self._core))

    def _read(self, path: str) -> bytes:
        return self._folder.read(path, limit=RECIPE_BYTES, what="the recipe file")


@lru_cache(maxsize=4096)
def _parse(data: bytes, name: str) -> list[Statement]:
    """Cached, since many recipes inherit one class."""
    return parse(text_of(data), name)


def _enter(variables: Variables, path: str) -> None:
    for name in ("THISDIR", "FILE_DIRNAME"):
        variables.set(name, os.path.dirname(path))
    if path.endswith(".bb"):
        _name_after(variables, path)


def _name_after(variables: Variables, path: str) -> None:
    """While one recipe requires another, PN and PV are the other's."""
    name, _, version = os.path.splitext(os.path.basename(path))[0].partition("_")
    variables.set("__file_name", name)
    variables.set("__file_base_name", _SUFFIX.sub("", name))
    variables.set("__file_version", version.partition("_")[0] or "1.0")
