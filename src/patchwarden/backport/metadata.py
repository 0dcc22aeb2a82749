"""Reads `cve-metadata.json`. Metadata names things; it never supplies anything to run."""

import re
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from patchwarden import strict_json
from patchwarden.backport.records import PathClass
from patchwarden.errors import InputError
from patchwarden.limits.backport import METADATA_BYTES, METADATA_ITEMS, METADATA_TEXT
from patchwarden.source.objects import is_safe_path


class ReproducerName(StrEnum):
    """The runners that metadata may name."""

    HIDDEN_FUNCTIONS = "hidden_functions"
    REFERENCE_TESTS = "reference_tests"
    DIFFERENTIAL = "differential"


_Text = Annotated[str, Meta(min_length=1, max_length=METADATA_TEXT)]
_Texts = Annotated[tuple[_Text, ...], Meta(max_length=METADATA_ITEMS)]
_Map = Annotated[dict[_Text, _Text], Meta(max_length=METADATA_ITEMS)]
_COMMIT_ID = re.compile(r"[0-9a-fA-F]{7,64}")
_SYMBOL = re.compile(r"[^\W\d][\w$]*|\$[\w$]*")


class InitializationCheck(Struct, frozen=True, forbid_unknown_fields=True):
    symbol: _Text
    initialize_anchor: _Text
    use_anchor: _Text


class _Semantic(Struct, frozen=True, forbid_unknown_fields=True):
    reference_commits: _Texts | None = None
    prerequisite_commits: _Texts | None = None
    path_map: _Map | None = None
    runtime_paths: _Texts | None = None
    test_paths: _Texts | None = None
    docs_paths: _Texts | None = None
    build_paths: _Texts | None = None
    expected_symbols: _Texts | None = None
    required_tests: _Texts | None = None
    equivalent_tests: _Texts | None = None
    preexisting_fix_symbols: _Texts | None = None
    prerequisite_symbols: _Texts | None = None
    initialization_checks: (
        Annotated[tuple[InitializationCheck, ...], Meta(max_length=METADATA_ITEMS)] | None
    ) = None
    reproducer: _Text | None = None


class _Series(Struct, frozen=True):
    commits: _Texts | None = None


class _Transfer(Struct, frozen=True):
    path_map: _Map | None = None


class _HashDetail(Struct, frozen=True):
    hash: str | None = None
    type: str | None = None


class _Entry(Struct, frozen=True):
    hashes: _Texts | None = None
    hash_details: Annotated[tuple[_HashDetail, ...], Meta(max_length=METADATA_ITEMS)] | None = None
    series: tuple[_Series, ...] | None = None
    mainline_parent: Annotated[int, Meta(ge=1)] | None = None
    transfer: _Transfer | None = None
    semantic_validation: _Semantic | None = None


class Metadata(Struct, frozen=True, kw_only=True):
    """What is known of one CVE."""

    cve: str | None = None
    references: tuple[str, ...] = ()
    known_fixes: tuple[str, ...] = ()
    series: tuple[tuple[str, ...], ...] = ()
    choices: tuple[tuple[str, ...], ...] = ()
    """Each whole fix that a candidate may carry, the likeliest first."""
    untyped: tuple[str, ...] = ()
    """The known fixes that nothing marks as a fix. The commit that brought the flaw may be one."""
    prerequisite_commits: tuple[str, ...] = ()
    mainline_parent: int | None = None
    path_map: dict[str, str] = {}
    path_classes: dict[str, PathClass] = {}
    expected_symbols: tuple[str, ...] = ()
    required_tests: tuple[str, ...] | None = None
    equivalent_tests: tuple[str, ...] = ()
    preexisting_fix_symbols: tuple[str, ...] = ()
    prerequisite_symbols: tuple[str, ...] = ()
    initialization_checks: tuple[InitializationCheck, ...] = ()
    reproducer: str | None = None
    is_from_osv: bool = False
    """OSV has no word for a merge's main line, so that is read from the history."""
    unplaced: tuple[str, ...] = ()
    """An advisory's commits and pull requests that the clone lacks, though it has others."""

    def is_sure(self, commit: str) -> bool:
        """Whether the entry says that this commit fixes the flaw, and does not merely list it."""
        return is_among(commit, self.known_fixes) and not is_among(commit, self.untyped)


def is_among(commit: str, ids: Iterable[str]) -> bool:
    """Whether one of the ids is this commit's. Either may be abbreviated."""
    own = commit.lower()
    return any(each.startswith(own) or own.startswith(each) for each in map(str.lower, ids))


class CveInfo:
    """A whole metadata file. An entry is checked when it is asked for."""

    def __init__(self, entries: object, *, source: str = "the CVE metadata") -> None:
        if not isinstance(entries, dict):
            raise InputError(f"{source} must be a JSON object keyed by CVE id")
        self._source = source
        self._entries: dict[str, Any] = {}
        for key, entry in entries.items():
            if _normal(key) in self._entries:
                raise InputError(f"{source} has {_normal(key)} twice; keep one entry")
            self._entries[_normal(key)] = entry

    def __contains__(self, cve_id: str) -> bool:
        return _normal(cve_id) in self._entries

    def metadata(self, cve_id: str) -> Metadata:
        cve = _normal(cve_id)
        if cve not in self._entries:
            raise InputError(f"{self._source} has no entry for {cve}; check --cve-id, or add one")
        what = f"{self._source}, entry {cve}"
        return _checked(cve, strict_json.convert(self._entries[cve], _Entry, what=what), what)


def load_cve_info(path: Path) -> CveInfo:
    entries = strict_json.load(path, limit=METADATA_BYTES, what="CVE metadata")
    return CveInfo(entries, source=f"CVE metadata {path}")


def load_metadata(path: Path, cve_id: str) -> Metadata:
    return load_cve_info(path).metadata(cve_id)


def _normal(cve_id: str) -> str:
    return cve_id.strip().upper()


def _checked(cve: str, entry: _Entry, what: str) -> Metadata:
    semantic = entry.semantic_validation or _Semantic()
    transfer = (entry.transfer and entry.transfer.path_map) or {}
    own_map = semantic.path_map or {}
    _check_paths(what, "transfer.path_map", [*transfer, *transfer.values()])
    _check_paths(what, "path_map", [*own_map, *own_map.values()])
    _check_paths(what, "required_tests", semantic.required_tests or ())
    _check_paths(what, "equivalent_tests", semantic.equivalent_tests or ())
    for key in ("expected_symbols", "preexisting_fix_symbols", "prerequisite_symbols"):
        _check_symbols(what, key, getattr(semantic, key) or ())
    checks = semantic.initialization_checks or ()
    for check in checks:
        _check_symbols(what, "initialization_checks", re.split(r"->|::|\.", check.symbol))
        if not all(re.search(r"\w", each) for each in (check.initialize_anchor, check.use_anchor)):
            raise InputError(f"{what}: an anchor of {check.symbol} has no word; quote the code")
    if semantic.reproducer not in (None, *ReproducerName):
        raise InputError(
            f"{what}: reproducer must name a registered runner ({', '.join(ReproducerName)}); "
            "commands are never taken from metadata"
        )
    fixes = _fixes(entry, semantic.reference_commits or ())
    references = fixes.references
    for key, commits in (
        ("the reference commits", references),
        ("prerequisite_commits", semantic.prerequisite_commits or ()),
    ):
        if wrong := next((each for each in commits if not _COMMIT_ID.fullmatch(each)), None):
            raise InputError(f"{what}: {wrong!r} in {key} is no commit id; give 7 to 64 hex digits")
    return replace(
        fixes,
        cve=cve,
        prerequisite_commits=semantic.prerequisite_commits or (),
        mainline_parent=entry.mainline_parent,
        path_map={**transfer, **own_map},
        path_classes=_classes(what, semantic, transfer | own_map),
        expected_symbols=semantic.expected_symbols or (),
        required_tests=semantic.required_tests,
        equivalent_tests=semantic.equivalent_tests or (),
        preexisting_fix_symbols=semantic.preexisting_fix_symbols or (),
        prerequisite_symbols=semantic.prerequisite_symbols or (),
        initialization_checks=checks,
        reproducer=semantic.reproducer,
    )


def _fixes(entry: _Entry, named: tuple[str, ...]) -> Metadata:
    """The operator's fix; else the series, then the typed fixes, then the other hashes."""
    types = [
        (d.hash, d.type.strip().lower()) for d in entry.hash_details or () if d.hash and d.type
    ]
    typed = [name for name, kind in types if kind == "fix"]
    no_fixes = [name for name, kind in types if not is_among(name, typed)]
    listed = [each.commits for each in entry.series or () if each.commits]
    series = [each for each in listed if not all(is_among(name, no_fixes) for name in each)]
    parts = [name for each in series for name in each]
    hashes = [name for name in (*typed, *(entry.hashes or ())) if not is_among(name, no_fixes)]
    alone = [(name,) for name in dict.fromkeys(hashes) if not is_among(name, parts)]
    choices = [named] if named else [*series, *alone]
    sure_series = (each for each in series if any(is_among(name, typed) for name in each))
    sure = [*named, *typed, *(name for each in sure_series for name in each)]
    ids = (name.lower() for name in (*named, *hashes, *parts) if _COMMIT_ID.fullmatch(name))
    known = tuple(dict.fromkeys(ids))
    return Metadata(
        references=choices[0] if choices else (),
        known_fixes=known,
        series=(*series, *([named] if len(named) > 1 else [])),
        choices=tuple(each for each in choices if all(map(_COMMIT_ID.fullmatch, each))),
        untyped=tuple(name for name in known if not is_among(name, sure)),
    )


def _classes(what: str, semantic: _Semantic, path_map: dict[str, str]) -> dict[str, PathClass]:
    classes: dict[str, PathClass] = {}
    for kind in (PathClass.RUNTIME, PathClass.TEST, PathClass.DOCS, PathClass.BUILD):
        paths = getattr(semantic, f"{kind}_paths") or ()
        _check_paths(what, f"{kind}_paths", paths)
        for path in paths:
            if classes.setdefault(path, kind) != kind:
                raise InputError(
                    f"{what}: {path!r} is in both {classes[path]}_paths and {kind}_paths; keep one"
                )
    for path in (*(semantic.required_tests or ()), *(semantic.equivalent_tests or ())):
        if classes.get(path, PathClass.TEST) != PathClass.TEST:
            raise InputError(f"{what}: {path!r} is named as a test and in {classes[path]}_paths")
    for old, new in path_map.items():
        if old in classes and classes.get(new, classes[old]) != classes[old]:
            raise InputError(f"{what}: path_map maps {old!r} to {new!r}; give the two one class")
    return classes


def _check_paths(what: str, key: str, paths: Iterable[str]) -> None:
    if wrong := next((path for path in paths if not is_safe_path(path)), None):
        raise InputError(
            f"{what}: {key} has the unsafe path {wrong!r}; "
            "write it from the repository's root, with forward slashes and no '..'"
        )


def _check_symbols(what: str, key: str, symbols: Iterable[str]) -> None:
    for symbol in symbols:
        if not _SYMBOL.fullmatch(symbol):
            raise InputError(f"{what}: {symbol!r} in {key} is not an identifier; name one symbol")
