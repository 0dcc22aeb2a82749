"""Collects the text of changed files, within the limits, and reads it as code."""

from collections.abc import Iterable
from itertools import islice
from posixpath import basename

from patchwarden.backport.manifest import Sources
from patchwarden.errors import LimitExceeded
from patchwarden.limits.backport import CHANGED_PATHS, FILE_BYTES, SOURCE_BYTES
from patchwarden.source.objects import Entry
from patchwarden.source.repository import ObjectStore
from patchwarden.source.tree import Change, Tree
from patchwarden.syntax.language import Language
from patchwarden.syntax.languages import UNKNOWN, language_of, likely_language
from patchwarden.syntax.reader import Reader
from patchwarden.syntax.tokens.code import Code

_GENERATED = "configure"
"""It is huge, and beyond the shell grammar."""


def changes_between(old: Tree, new: Tree, who: str) -> tuple[Change, ...]:
    changes = list(islice(old.changes_to(new), CHANGED_PATHS + 1))
    if len(changes) > CHANGED_PATHS:
        raise LimitExceeded(f"{who} changes over {CHANGED_PATHS:,} paths; judge it in parts")
    return tuple(sorted(changes, key=lambda change: change.path))


def status_of(old: Entry | None, new: Entry | None) -> str:
    """Git's letter for a change."""
    if not old or not new:
        return "D" if old else "A"
    return "M" if old.mode == new.mode or (old.is_file and new.is_file) else "T"


def collect(
    sources: Sources, store: ObjectStore, files: Iterable[tuple[str, Entry | None]]
) -> None:
    """Add each file's text to `sources`."""
    total = sum(map(len, sources.values()))
    wanted = [(path, e) for path, e in files if e and e.is_file and e.id not in sources]
    for path, entry in wanted:
        if entry.id in sources or b"\0" in (data := store.blob(entry.id)):
            continue
        total += len(data)
        if len(data) > FILE_BYTES or total > SOURCE_BYTES:
            raise LimitExceeded(
                f"{path} is past the limit of {FILE_BYTES:,} bytes a file or {SOURCE_BYTES:,} "
                "in all; a person must review it"
            )
        sources[entry.id] = data


def texts_of(sources: Sources, *entries: Entry | None) -> list[bytes] | None:
    """Each version's text, an absent file's being empty; None if one is not text."""
    if any(entry and not (entry.is_file and entry.id in sources) for entry in entries):
        return None
    return [sources[entry.id] if entry else b"" for entry in entries]


def language_for(path: str, texts: list[bytes]) -> Language:
    if basename(path) == _GENERATED:
        return UNKNOWN
    return language_of(path, next(filter(None, texts), b""))


def surveyed_language(path: str, texts: list[bytes]) -> Language:
    """That in which the context rules try to read a file, though it may be compared exactly."""
    known = language_for(path, texts)
    if known.is_known or basename(path) == _GENERATED:
        return known
    return likely_language(path, next(filter(None, texts), b""))


def read_versions(
    reader: Reader, sources: Sources, path: str, *entries: Entry | None
) -> list[Code] | None:
    texts = texts_of(sources, *entries)
    return None if texts is None else reader.read_alike(texts, language_for(path, texts))
