"""What a recipe says about its source and its patches, and how sure that is."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import unquote

from patchwarden.audit.formats.yocto.bitbake.python_code import (
    effects_of_python,
    makes_only_remote_urls,
)
from patchwarden.audit.formats.yocto.bitbake.recipe import EXTENSIONS, VARIANTS, Recipe
from patchwarden.audit.formats.yocto.bitbake.variables import INLINE, LOCAL, Bound, Variables, View
from patchwarden.source.patch.series import PATCH_SUFFIXES

_INLINE_ENTRY = re.compile(rf"(?<!\S){INLINE.pattern}(?![^\s/]*+/)")
"""`${@...}` as a whole entry, and not as a part of one, such as a version or a mirror."""
_LOCAL_URL = re.compile(r"file://[^\s'\",)]++")
_UNSET_REVISION = "INVALID"
_TRUE = ("yes", "y", "true", "t", "1")


@dataclass(frozen=True)
class Url:
    text: str
    location: str
    parameters: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> "Url":
        location, *parameters = text.split(";")
        return cls(text, location, dict(each.partition("=")[::2] for each in parameters))

    @cached_property
    def name(self) -> str | None:
        """The file that a `file://` entry names."""
        return unquote(self.location[len(LOCAL) :]) if self.location.startswith(LOCAL) else None

    @property
    def is_applied(self) -> bool:
        if "apply" in self.parameters:
            return self.parameters["apply"].lower() in _TRUE or "${" in self.parameters["apply"]
        return self.location.endswith(PATCH_SUFFIXES)

    @property
    def is_git(self) -> bool:
        return self.location.startswith(("git://", "gitsm://"))

    @property
    def address(self) -> str:
        """The location as git or a browser takes it. `git+` marks a repository."""
        if not self.is_git:
            return self.location
        return f"git+{self.parameters.get('protocol', 'git')}://{self.location.partition('://')[2]}"


@dataclass
class Sources:
    """`urls` may be in a build. `sure` has, for each variant, those in every build of it.

    `blind` says why SRC_URI may hold more than `urls`; `doubt`, why no patch is sure.
    """

    view: View
    urls: list[Url]
    sure: dict[str, set[str]] = field(default_factory=dict)
    blind: str | None = None
    doubt: str | None = None
    _directories: dict[str, str | None] = field(default_factory=dict)

    def value(self, name: str) -> str:
        return (self.view.get(name) or "").strip()

    @cached_property
    def search_path(self) -> list[str]:
        folders = self.value("FILESPATH").split(":")
        return [os.path.normpath(each) for each in folders if each.startswith("/")]

    @cached_property
    def main(self) -> Url | None:
        """Where the release comes from."""
        remote = (url for url in self.urls if url.name is None and not url.is_applied)
        return next((url for url in remote if "/" in url.location), None)

    @property
    def revision(self) -> str | None:
        """The commit or tag that a git recipe pins."""
        main = self.main
        if main and not main.is_git:
            return None
        given = main.parameters if main else {}
        named = self.value("SRCREV_" + given.get("name", "default").partition(",")[0])
        pins = (given.get("rev"), named, self.value("SRCREV"), given.get("tag"))
        return next((pin for pin in pins if pin and pin != _UNSET_REVISION), None)

    def directory(self, url: Url) -> str | None:
        """Where a patch is applied, from the top of the source; None if outside it."""
        patchdir = url.parameters.get("patchdir", "")
        if patchdir not in self._directories:
            self._directories[patchdir] = self._directory(patchdir)
        return self._directories[patchdir]

    @property
    def top(self) -> str:
        """The folder that the main source is unpacked as."""
        return self._top_for(os.path.normpath(self.value("S")))

    def _top_for(self, place: str) -> str:
        source = os.path.normpath(self.value("S"))
        unpacked = self.main.parameters.get("destsuffix", "") if self.main else ""
        for base in (self.value("UNPACKDIR"), self.value("WORKDIR")):
            if base and source.startswith(base + "/"):
                inner = os.path.join(base, unpacked).rstrip("/")
                if unpacked and place.startswith(inner):
                    return inner
                return os.path.join(base, source[len(base) + 1 :].partition("/")[0])
        return source

    def _directory(self, patchdir: str) -> str | None:
        place = os.path.normpath(os.path.join(self.value("S"), patchdir))
        top = self._top_for(place)
        if place == top:
            return ""
        return place[len(top) + 1 :] if place.startswith(top + "/") else None


def sources_from_text(recipe: Recipe) -> Sources:
    """Bound SRC_URI over every configuration, and over each variant that the recipe builds."""
    variables = recipe.variables
    variant = next((each for each in VARIANTS if recipe.classes.get(each)), "target")
    widest = View(variables, Bound.MOST, variant)
    most = widest.get("SRC_URI") or ""
    narrowest = {
        each: View(variables, Bound.LEAST, each, extended=each != variant)
        for each in (variant, *(name for name in recipe.extensions if name in EXTENSIONS))
    }
    sure = {each: set(_words(view.get("SRC_URI") or "")) for each, view in narrowest.items()}
    lists = widest.lists.union(["SRC_URI"], *(view.lists for view in narrowest.values()))
    python = effects_of_python(recipe, lists)
    words = _words(most)
    words += [
        url for text in INLINE.findall(most) + python.adding for url in _LOCAL_URL.findall(text)
    ]
    urls = [Url.parse(word) for word in dict.fromkeys(words)]
    sources = Sources(View(variables, variant=variant), urls, sure)
    if python.adding:
        sources.blind = "Python in the recipe changes SRC_URI"
    elif unknown := next(filter(_may_hide_patches, urls), None):
        sources.blind = f"SRC_URI holds {unknown.location[:80]}, which only BitBake can resolve"
    opaque = [each[1] for each in _INLINE_ENTRY.finditer(most)]
    opaque = [f"${{@{each}}}" for each in opaque if not makes_only_remote_urls(each, recipe)]
    opaque += [url.location for url in urls if _is_opaque(url) and url.location != "${@}"]
    opaque = [f"the entry {each[:80]} of SRC_URI" for each in opaque]
    for unread in (*recipe.unread, *opaque)[:1]:
        sources.doubt = f"{unread} could not be read, and may add, drop or undo patches"
    sources.doubt = python.may_drop or sources.doubt
    return sources


def _words(value: str) -> list[str]:
    return INLINE.sub("${@}", value).split()


def sources_from_environment(recipe: Recipe, environment: dict[str, str]) -> Sources:
    """The build may have had the layer elsewhere, so its folders are sought here too."""
    here = os.path.dirname(recipe.path)
    there = os.path.dirname(environment.get("FILE", recipe.path))
    folders = [each for each in environment.get("FILESPATH", "").split(":") if each]
    moved = [os.path.join(here, os.path.relpath(each, there or "/")) for each in folders]
    from_text = View(recipe.variables)
    known = {name: from_text.get(name) or "" for name in ("PV", "BPN", "FILESPATH")}
    search_path = ":".join([*moved, known["FILESPATH"], *folders])
    defaults = {"WORKDIR": "/WORKDIR", "S": "${WORKDIR}/source"}
    view = View(Variables(defaults | known | environment | {"FILESPATH": search_path}))
    words = dict.fromkeys(environment["SRC_URI"].split())
    return Sources(view, [Url.parse(word) for word in words], sure={"target": set(words)})


def _may_hide_patches(url: Url) -> bool:
    if url.name is not None:
        return url.name.endswith(".scc") or "*" in url.name or "${" in url.name
    return _is_opaque(url)


def _is_opaque(url: Url) -> bool:
    return url.location.startswith("${") and "/" not in url.location
