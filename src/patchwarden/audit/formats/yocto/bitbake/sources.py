"""What a recipe says about its source and its patches, and how sure that is."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import unquote

from patchwarden.audit.formats.yocto.bitbake.recipe import Recipe
from patchwarden.audit.formats.yocto.bitbake.variables import LOCAL, Bound, Variables, View
from patchwarden.source.patch.series import PATCH_SUFFIXES

_UNKNOWN_INLINE = re.compile(r"\$\{@(?:[^{}]++|\{[^{}]*+\})*+\}")
_LOCAL_URL = re.compile(r"file://[^\s'\",)]++")
_CHANGES_SOURCES = re.compile(r"\.(set|del|append|prepend)Var\(\s*['\"]SRC_URI([:_]remove)?\b")
_UNSET_REVISION = "INVALID"
_TRUE = ("yes", "y", "true", "t", "1")
_VARIANTS = ("native", "nativesdk", "cross", "crosssdk", "cross-canadian")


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


@dataclass
class Sources:
    """`urls` may be in a build. `sure` maps those in every build of some variant to that variant.

    `blind` says why SRC_URI may hold more than `urls`.
    """

    view: View
    urls: list[Url]
    sure: dict[str, str] = field(default_factory=dict)
    usual_variant: str = "target"
    blind: str | None = None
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

    def _directory(self, patchdir: str) -> str | None:
        source = os.path.normpath(self.value("S"))
        place = os.path.normpath(os.path.join(source, patchdir))
        unpacked = self.main.parameters.get("destsuffix", "") if self.main else ""
        top = source
        for base in (self.value("UNPACKDIR"), self.value("WORKDIR")):
            if base and source.startswith(base + "/"):
                top = os.path.join(base, source[len(base) + 1 :].partition("/")[0])
                if unpacked and place.startswith(inner := os.path.join(base, unpacked).rstrip("/")):
                    top = inner
                break
        if place == top:
            return ""
        return place[len(top) + 1 :] if place.startswith(top + "/") else None


def sources_from_text(recipe: Recipe) -> Sources:
    variant = next((each for each in _VARIANTS if each in recipe.classes), "target")
    most = View(recipe.variables, Bound.MOST, variant).get("SRC_URI") or ""
    python = [function.body for function in recipe.functions if function.at_parse]
    changes = [change for body in python for change in _CHANGES_SOURCES.findall(body)]
    hidden = _UNKNOWN_INLINE.findall(most) + (python if changes else [])
    words = _UNKNOWN_INLINE.sub("${@}", most).split()
    words += [url for text in hidden for url in _LOCAL_URL.findall(text)]
    urls = [Url.parse(word) for word in dict.fromkeys(words)]
    sources = Sources(View(recipe.variables, variant=variant), urls, usual_variant=variant)
    if changes:
        sources.blind = "Python in the recipe changes SRC_URI"
    elif unknown := next(filter(_may_hide_patches, urls), None):
        sources.blind = f"SRC_URI holds {unknown.location[:80]}, which only BitBake can resolve"
    if any(verb in ("set", "del") or removes for verb, removes in changes):
        return sources
    extended = [each for each in sources.value("BBCLASSEXTEND").split() if each in _VARIANTS]
    for each in reversed(dict.fromkeys([variant, *extended])):
        least = View(recipe.variables, Bound.LEAST, each).get("SRC_URI") or ""
        sources.sure.update(dict.fromkeys(_UNKNOWN_INLINE.sub("${@}", least).split(), each))
    return sources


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
    words = dict.fromkeys(environment["SRC_URI"].split(), "target")
    return Sources(view, [Url.parse(word) for word in words], sure=words)


def _may_hide_patches(url: Url) -> bool:
    if url.name is not None:
        return url.name.endswith(".scc") or "*" in url.name or "${" in url.name
    return url.location.startswith("${") and "/" not in url.location
