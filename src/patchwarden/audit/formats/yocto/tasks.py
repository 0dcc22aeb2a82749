"""The files that a recipe's tasks may write."""

import os
import re
from collections.abc import Iterator, Sequence

from patchwarden.audit.formats.patch_file import file_names
from patchwarden.audit.formats.scripts.edits import (
    ANY,
    ELSEWHERE,
    Edit,
    files_named_in,
    with_edits_doubted,
)
from patchwarden.audit.formats.scripts.shell import OwnFile, edits_of_shell
from patchwarden.audit.formats.yocto.bitbake.recipe import Recipe
from patchwarden.audit.formats.yocto.bitbake.sources import Sources, Url
from patchwarden.audit.formats.yocto.bitbake.statements import Function
from patchwarden.audit.formats.yocto.bitbake.variables import INLINE, View
from patchwarden.audit.plan import ListedPatch

_RUNS_IN_BUILD_FOLDER = re.compile(r"(?:^|_)do_(?:configure|compile|install)")
_PYTHON_NAMES_SOURCE = re.compile(r"""getVar\(\s*+['"]S['"]|\$\{S\}""")
_PYTHON_WRITES = re.compile(
    r"""open\(.*,\s*+(?:mode=)?['"](?:[wa]|r\+)|\.write_(?:text|bytes)\(|inplace=|"""
    r"shutil\.(?:copy|move|unpack)|(?:copy|move)(?:file|\w*tree)\(|os\.(?:rename|replace)\("
)
_PYTHON_SEARCHES = re.compile(r"walk\(|glob\(|listdir\(|scandir\(|tree\(|unpack_archive\(")
_PYTHON_UNPACKS = re.compile(r"exec_func\(.(?:base_)?do_unpack\b")
_PYTHON_RUNS = re.compile(r"subprocess\.|os\.system\(|process\.run\(|runcmd\(")
_PYTHON_STRING = re.compile(r"""'([^'\n]*+)'|"([^"\n]*+)\"""")


def with_tasks_doubted(
    patches: Sequence[ListedPatch], recipe: Recipe, urls: list[Url], own_file: OwnFile
) -> list[ListedPatch]:
    """Ask for review of each CVE patch whose files a task may write.

    OE-Core's classes work on whatever source they are given, in ways that keep its patches, so
    their tasks count only where they spell out a patched file's path.
    """
    fixes = [patch for patch in patches if patch.is_cve_patch]
    if not fixes:
        return list(patches)
    view = View(recipe.variables)
    sources = Sources(view, urls)
    source = sources.top
    names = {os.fsdecode(name) for patch in fixes for name in file_names(patch)}
    edits = [edit for each in recipe.functions for edit in _edits(each, view, source, own_file)]
    edits += (each for each in _unpacked(urls, view) if each.pattern.startswith(f"{source}/"))
    edits += (each for each in _fetched(sources) if each.pattern.startswith(f"{source}/"))
    for function in recipe.core_functions:
        if any(name in function.body for name in names):
            found = _edits(function, view, source, own_file, start=ELSEWHERE)
            edits += (each for each in found if each.name and each.pattern.startswith(source))
    return with_edits_doubted(patches, edits, source, own_file)


def _unpacked(urls: Sequence[Url], view: View) -> Iterator[Edit]:
    """A local file or folder that is unpacked over the source replaces what the audit compared."""
    for url in urls:
        if url.name and not url.is_applied:
            place = os.path.join(view.expand("${UNPACKDIR}"), url.parameters.get("subdir", ""))
            path = os.path.normpath(os.path.join(place, url.name))
            yield from (Edit(each, "do_unpack", url.text[:80]) for each in (path, f"{path}/{ANY}"))


def _fetched(sources: Sources) -> Iterator[Edit]:
    """So may anything in a further archive or checkout that is put into the source.

    An archive at the top of the source, such as a test suite, brings a folder of its own.
    """
    for url in sources.urls:
        folder = url.parameters.get("destsuffix") or url.parameters.get("subdir")
        if folder and url.name is None and url != sources.main and not url.is_applied:
            place = os.path.normpath(os.path.join(sources.value("UNPACKDIR"), folder))
            is_flat = url.is_git or "striplevel" in url.parameters or place != sources.top
            name = ANY if is_flat else os.path.basename(url.location)
            yield Edit(f"{place}/{name}", "do_unpack", url.text[:80])


def _edits(
    function: Function, view: View, source: str, own_file: OwnFile, start: str = ""
) -> Iterator[Edit]:
    name, text = function.name or "anonymous Python", view.expand(function.body)
    folder = "${B}" if _RUNS_IN_BUILD_FOLDER.search(name) else "${S}"
    start = start or os.path.normpath(view.expand(folder))
    scripts = [INLINE.sub("${unknown}", text)]
    if function.is_python:
        yield from files_named_in(text, name)
        if _PYTHON_UNPACKS.search(text) and not name.startswith("do_unpack"):
            yield Edit(f"{source}/{ANY}", name, "it unpacks the source again", text)
        scripts = []
        if _PYTHON_NAMES_SOURCE.search(function.body):
            scripts = _commands_in_python(text)
            if _PYTHON_WRITES.search(text) and _PYTHON_SEARCHES.search(text):
                yield Edit(
                    f"{source}/{ANY}", name, "Python that writes the files that it finds", text
                )
    else:
        yield from files_named_in(" ".join(INLINE.findall(text)), name)
    for script in scripts:
        for edit in edits_of_shell(script, name, start=start, source=source, own_file=own_file):
            if "ptest" not in name or edit.pattern.startswith(source):  # its copies only test
                yield edit


def _commands_in_python(text: str) -> list[str]:
    """Each line's strings as one command, whether they are written as one string or as a list."""
    if not _PYTHON_RUNS.search(text):
        return []
    lines = (" ".join(map("".join, _PYTHON_STRING.findall(line))) for line in text.split("\n"))
    return [re.sub(r"%s|\{\w*\}", ".", line) for line in lines if line]
