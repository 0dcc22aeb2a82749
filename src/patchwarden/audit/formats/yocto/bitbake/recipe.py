"""One recipe with its includes, classes and appends, read into variables."""

import os
import re
from dataclasses import dataclass, field
from functools import lru_cache

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.yocto.bitbake.statements import (
    Assign,
    Directive,
    Function,
    Statement,
    parse,
)
from patchwarden.audit.formats.yocto.bitbake.variables import Variables, View
from patchwarden.errors import InputError, PatchwardenError
from patchwarden.limits.audit import RECIPE_BYTES, RECIPE_DEPTH, RECIPE_FILES
from patchwarden.source.patch.series import text_of

_CLASS_FOLDERS = ("classes-recipe", "classes")
_SETS_SOURCES = re.compile(
    rb"^(?:(?:SRC_URI|FILESEXTRAPATHS|FILESPATH|S)(?:[:_][a-z]\S*)?\s*[?:+.]*=)", re.M
)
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
    classes: set[str] = field(default_factory=set)
    functions: list[Function] = field(default_factory=list)
    problem: str | None = None
    foreign: bool = False

    @property
    def name(self) -> str:
        return os.path.splitext(os.path.basename(self.path))[0]


class RecipeReader:
    """`layers` is where BitBake would look for includes and classes."""

    def __init__(self, folder: AuditedFolder, layers: list[str]) -> None:
        self._folder, self._layers = folder, layers
        self._classes: dict[str, str | None] = {}

    def read(self, path: str, appends: list[str]) -> Recipe:
        variables = Variables(_DEFAULTS | {"FILE": path})
        _name_after(variables, path)
        if core := next((each for each in self._layers if each.endswith("/meta")), None):
            variables.set("COREBASE", os.path.dirname(core))
        recipe = Recipe(path, variables)
        try:
            for file in (path, *appends):
                self._follow(recipe, file, depth=0)
        except PatchwardenError as error:
            recipe.problem, recipe.foreign = str(error), False
        _enter(variables, path)
        return recipe

    def _follow(self, recipe: Recipe, path: str, depth: int) -> None:
        if depth > RECIPE_DEPTH or len(recipe.files) > RECIPE_FILES:
            raise InputError(
                f"its includes are past the limit of {RECIPE_FILES} files or {RECIPE_DEPTH} "
                "deep; does a file include itself?"
            )
        recipe.files.append(path)
        is_class = path.endswith(".bbclass")
        if not is_class:
            _enter(recipe.variables, path)
        for statement in self._statements(path):
            recipe.variables.spend(0)
            if isinstance(statement, Assign):
                recipe.variables.assign(statement)
            elif isinstance(statement, Function):
                if not is_class:
                    recipe.functions.append(statement)
            else:
                for file in self._obey(recipe, statement, path):
                    self._follow(recipe, file, depth + 1)
                if not is_class:
                    _enter(recipe.variables, path)

    def _obey(self, recipe: Recipe, directive: Directive, path: str) -> list[str]:
        """The files that a directive brings in."""
        argument = View(recipe.variables).expand(directive.argument)
        if directive.keyword == "unset":
            recipe.variables.unset(argument)
            return []
        if directive.keyword == "inherit":
            names = [name for name in dict.fromkeys(argument.split()) if name not in recipe.classes]
            recipe.classes.update(names)
            return [file for name in names if (file := self._class(name))]
        files = []
        for name in [argument] if "${@" in argument else argument.split():
            if file := self._include(name, path):
                files.append(file)
            elif directive.keyword == "require" and not recipe.problem:
                recipe.foreign = "/" in name or "${" in name
                recipe.problem = (
                    f"{self._folder.relative(path)} requires {name[:200]}, which was not found; "
                    "restore it, put its layer beside this one, or give --bitbake-env"
                )
        return files

    def _include(self, name: str, including: str) -> str | None:
        folders = (os.path.dirname(including), *self._layers)
        paths = (os.path.normpath(os.path.join(folder, name)) for folder in folders)
        return next(filter(self._folder.has, paths), None)

    def _class(self, name: str) -> str | None:
        """A class's file, if it says anything about sources."""
        if name not in self._classes:
            paths = (
                f"{layer}/{folder}/{name}.bbclass"
                for folder in _CLASS_FOLDERS
                for layer in self._layers
            )
            path = next(filter(self._folder.has, paths), None)
            self._classes[name] = path if path and _SETS_SOURCES.search(self._read(path)) else None
        return self._classes[name]

    def _statements(self, path: str) -> list[Statement]:
        return _parse(self._read(path), self._folder.relative(path))

    def _read(self, path: str) -> bytes:
        return self._folder.read(path, limit=RECIPE_BYTES, what="the recipe file")


@lru_cache(maxsize=4096)
def _parse(data: bytes, name: str) -> list[Statement]:
    """Cached, since many recipes include one file."""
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
