"""Rules about names in the result: that they are defined, and initialised before use."""

import re
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname, splitext
from typing import NamedTuple

from patchwarden.backport.gather.blobs import read_versions
from patchwarden.backport.gather.tree_search import searchable
from patchwarden.backport.manifest import Capture, FileCase, LackingName, Manifest, Sources
from patchwarden.backport.metadata import InitializationCheck
from patchwarden.backport.records import PathClass
from patchwarden.findings import Finding
from patchwarden.syntax.names import is_defined
from patchwarden.syntax.reader import Reader
from patchwarden.syntax.structure import live_occurrences
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import DIRECTIVE, spelt

_COMPOUND = re.compile(r"[a-z0-9]_[a-z]|[a-z][A-Z]")
"""A name of several words, which no built-in type shares by chance."""


class Use(NamedTuple):
    lacking: LackingName
    path: str
    function: str | None
    line: int


def undefined_names(
    reader: Reader, manifest: Manifest, files: Sequence[FileCase], sources: Sources
) -> list[Use]:
    """The first use of each name that the baseline lacks and the candidate does not define."""
    results = [
        (file, codes[0])
        for file in (files if manifest.lacking_names else ())
        if file.candidate != file.baseline
        and file.path_class != PathClass.DOCS
        and (codes := read_versions(reader, sources, file.path, file.candidate))
    ]
    uses = []
    for lacking in manifest.lacking_names:
        token = reader.lexicon.named(lacking.name)
        if any(
            file.path_class != PathClass.TEST and _may_define(code, token) for file, code in results
        ):
            continue
        found = (
            Use(lacking, file.path, code.name_at(at, at + 1), code.line_of(at))
            for file, code in results
            if file.path_class == PathClass.RUNTIME
            for at in live_occurrences(code, token)
            if _needs_definition(code, at) and not _is_anothers_member(code, at, lacking, file)
        )
        if use := next(found, None):
            uses.append(use)
    return uses


def _may_define(code: Code, token: str) -> bool:
    return code.has(token) if code.exact else is_defined(code, token)


def _is_anothers_member(code: Code, at: int, lacking: LackingName, file: FileCase) -> bool:
    """`pattern.source`, where types are not checked and nothing leads to the defining file."""
    stem = splitext(basename(lacking.defined_in))[0]
    if code.language.idioms.types.is_checked or code.text[at - 1 : at] != ".":
        return False
    if lacking.defined_in == file.upstream_path or _COMPOUND.search(lacking.name):
        return False
    words = {code.lexicon.spell(token).lower() for token in set(code.text)}
    folder = basename(dirname(lacking.defined_in)) if stem in ("index", "__init__") else stem
    return not any(folder.lower() in word for word in words)


def _needs_definition(code: Code, at: int) -> bool:
    """`#ifdef NAME`, and the code under it, work where the name is not defined."""
    line = code.text[code.text.rfind("\n", 0, at) + 1 : at]
    is_condition = line.startswith(DIRECTIVE) and line[1:2] != code.lexicon["define"]
    return not is_condition and code.text[at] not in "".join(code.conditions_at(at))


def initialization_findings(
    reader: Reader, check: InitializationCheck, captured: Capture
) -> Iterator[Finding]:
    """Order is judged within a function where it can be, else within a file, never across files."""
    files = {
        path: searchable(reader, path, captured.sources[blob])
        for path, blob in captured.anchor_files.items()
    }
    setups = {path: _spans(reader, code, check.initialize_anchor) for path, code in files.items()}
    is_used = False
    for path, code in files.items():
        for start, _ in _spans(reader, code, check.use_anchor):
            if any(first <= start < last for first, last in setups[path]):
                continue
            is_used, scope = True, code.scope_at(start, start + 1)
            local = [at for at, _ in setups[path] if scope and scope.start <= at < scope.end]
            if any(at < start for at in local or [at for at, _ in setups[path]]):
                continue
            place = (path, scope.name if scope else None, code.line_of(start))
            if not setups[path] and any(setups.values()):
                message = f"{check.symbol} is initialised only in another file"
                yield Finding.of("initialization_not_shown", message, *place)
            else:
                message = f"{check.symbol} is used with no initialisation before it"
                yield Finding.of("use_before_initialization", message, *place)
    if not is_used:
        message = f"the use anchor for {check.symbol} is nowhere in the result's code"
        yield Finding.of("use_anchor_not_found", message)


def _spans(reader: Reader, code: Code, anchor: str) -> list[tuple[int, int]]:
    """Where the anchor's tokens are. It is seldom a whole statement, so it is lexed loosely."""
    tokens = reader.read_fragment(spelt(anchor), code)
    pattern = re.compile(("[ \t]?" if code.exact else "").join(map(re.escape, tokens)))
    return [
        match.span()
        for at in live_occurrences(code, tokens[:1])
        if (match := pattern.match(code.text, at))
    ]
