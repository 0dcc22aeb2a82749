"""Reads OSV records: which commits each CVE's advisories name as its fix."""

import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from patchwarden import progress, strict_json
from patchwarden.claims.addresses import name_of, repository_of
from patchwarden.claims.headers import cve_ids, ids_in, is_packaging, request_in
from patchwarden.errors import InputError
from patchwarden.files import decode_text, read_bytes
from patchwarden.findings import Note
from patchwarden.limits.audit import CITED_COMMITS, OSV_RECORD_BYTES, OSV_RECORDS

UNREADABLE = "advisory_unreadable"

_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")
_VERSION = re.compile(r"\d[._]\d")
"""Some records give a release's tag where a commit belongs."""
_File = tuple[str, Callable[[], bytes]]


class _Event(Struct):
    fixed: str | None = None


class _Range(Struct):
    type: Annotated[str, Meta(min_length=1)]
    events: list[_Event]
    repo: str | None = None


class _Affected(Struct):
    ranges: list[_Range] | None = None


class _Reference(Struct):
    url: str
    type: str = ""


class _Record(Struct):
    id: str
    aliases: list[str] | None = None
    upstream: list[str] | None = None
    withdrawn: str | None = None
    affected: list[_Affected] | None = None
    references: list[_Reference] | None = None


class Advisory(Struct, frozen=True):
    """What the records say of one CVE. `problem` is why one of them could not be read."""

    fixes: tuple[str, ...] = ()
    """The commits of `FIX` references."""
    range_ends: tuple[str, ...] = ()
    """The `fixed` events of `GIT` ranges. Many are the first release with the fix, not the fix."""
    requests: tuple[str, ...] = ()
    """The URLs of the `FIX` references that are pull requests."""
    problem: str | None = None
    projects: tuple[tuple[str, str], ...] = ()
    """Each of those with its repository's name, or with nothing where the record shows none."""


class Advisories:
    """A record, a list of records, a folder of them or a zip. `notes` name the unreadable files."""

    def __init__(self, path: Path) -> None:
        self.notes: list[Note] = []
        self._said: dict[str, list[Advisory]] = defaultdict(list)
        self._aliases: dict[str, set[str]] = defaultdict(set)
        for count, (name, read) in enumerate(_files(path)):
            if count == OSV_RECORDS:
                raise InputError(f"--osv {path} has over {OSV_RECORDS:,} files; give a part of it")
            progress.report(f"OSV records read: {count:,}")
            self._read(name, read)
        if not self._said:
            why = self.notes[0].message if self.notes else f"--osv {path} holds no *.json record"
            raise InputError(f"{why}; give an OSV record in JSON, a folder of them or a zip")

    def __contains__(self, cve: str) -> bool:
        return cve.strip().upper() in self._said

    def of(self, cve: str) -> Advisory | None:
        """All that its records and their aliases say. None if they name no fix."""
        name = cve.strip().upper()
        said = [
            a for each in (name, *sorted(self._aliases[name])) for a in self._said.get(each, ())
        ]
        merged = Advisory(
            _some(fix for each in said for fix in each.fixes),
            _some(end for each in said for end in each.range_ends),
            _some(url for each in said for url in each.requests),
            next((each.problem for each in said if each.problem), None),
            tuple(dict.fromkeys(pair for each in said for pair in each.projects)),
        )
        return None if merged == Advisory() else merged

    def of_all(self, cves: Iterable[str]) -> dict[str, Advisory]:
        return {cve: found for cve in cves if (found := self.of(cve))}

    def _read(self, name: str, read: Callable[[], bytes]) -> None:
        data, what = b"", f"the OSV record {name}"
        try:
            data = read()
            listed = _listed(strict_json.loads(data, what=what))
        except InputError as error:
            text = decode_text(data, what=what, errors="replace")
            self._unreadable(str(error), f"{os.path.basename(name)} {text}")
            return
        for value in listed:
            try:
                self._add(strict_json.convert(value, _Record, what=what), what)
            except InputError as error:
                self._unreadable(str(error), f"{os.path.basename(name)} {value}")

    def _unreadable(self, message: str, text: str) -> None:
        """It may have named the fix of any CVE that it mentions."""
        self.notes.append(Note(UNREADABLE, message))
        for cve in cve_ids(text):
            self._said[cve].append(Advisory(problem=message))

    def _add(self, record: _Record, what: str) -> None:
        names = {each.strip().upper() for each in (record.id, *(record.aliases or ()))}
        advisory = Advisory() if record.withdrawn else _advisory(record, what)
        cves = {name for name in names if name.startswith("CVE-")}
        if not cves:
            self._add_downstream(record, advisory)
        for name in cves or names:  # a record for other CVEs is not reached through an alias
            self._said[name].append(advisory)
        for cve in () if record.withdrawn else cves:
            self._aliases[cve] |= names - cves

    def _add_downstream(self, record: _Record, advisory: Advisory) -> None:
        """A distribution's record. One for several CVEs does not say which commit fixes which."""
        cves = cve_ids(" ".join(record.upstream or ()))
        for cve in cves:
            self._said[cve].append(advisory if len(cves) == 1 else Advisory())


def _advisory(record: _Record, what: str) -> Advisory:
    def is_upstreams(url: str) -> bool:
        return not (record.upstream and is_packaging(url))

    ranges = [each for affected in record.affected or () for each in affected.ranges or ()]
    ends = [
        (end, each.repo or "")
        for each in ranges
        if each.type.strip().upper() == "GIT" and is_upstreams(each.repo or "")
        for event in each.events
        if (end := (event.fixed or "").strip().lower()) and not _VERSION.search(end)
    ]
    if wrong := next((end for end, _ in ends if not _COMMIT.fullmatch(end)), None):
        raise InputError(f"{what}: `fixed` is {wrong[:80]!r}, which is no commit id; correct it")
    urls = [each.url.strip() for each in record.references or () if each.type.upper() == "FIX"]
    urls = list(filter(is_upstreams, urls))
    fixes = [(each.lower(), url) for url in urls for each in ids_in(url)]
    requests = [url for url in urls if request_in(url) and repository_of(url, is_git=True)]
    places = (*fixes, *ends, *((url, url) for url in requests))
    return Advisory(
        _some(fix for fix, _ in fixes),
        _some(end for end, _ in ends),
        _some(requests),
        projects=tuple(
            (name, name_of(repository_of(url, is_git=True) or "")) for name, url in places
        ),
    )


def _some(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(values))[:CITED_COMMITS]


def _listed(value: Any) -> list[Any]:
    """OSV's API answers with `vulns`, and some projects publish one list."""
    if isinstance(value, dict) and "id" not in value:
        value = value.get("vulns", value)
    return value if isinstance(value, list) else [value]


def _files(path: Path) -> Iterator[_File]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read the OSV folder {error.filename}: {error.strerror}")

    if os.path.isdir(path):
        for folder, inside, names in os.walk(path, onerror=refuse):
            inside[:] = sorted(name for name in inside if not name.startswith("."))
            for file in (Path(folder, name) for name in sorted(names)):
                if file.suffix.lower() == ".zip":
                    yield from _members(file)
                elif _is_record(file.name):
                    yield str(file), partial(_content, file)
    elif path.suffix.lower() == ".zip" or (path.is_file() and zipfile.is_zipfile(path)):
        yield from _members(path)
    else:
        data = _content(path)
        yield str(path), lambda: data


def _is_record(name: str) -> bool:
    return name.lower().endswith(".json") and not os.path.basename(name).startswith(".")


def _content(path: Path) -> bytes:
    return read_bytes(path, limit=OSV_RECORD_BYTES, what="the OSV record")


def _members(path: Path) -> Iterator[_File]:
    try:
        archive = zipfile.ZipFile(path)
    except (OSError, ValueError, zipfile.BadZipFile, NotImplementedError) as error:
        raise InputError(f"cannot read the OSV zip {path}: {error}; download it again") from None
    with archive:
        for member in archive.infolist():
            if _is_record(member.filename):
                name = f"{path}/{member.filename}"
                yield name, partial(_unpacked, archive, member, name)


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> bytes:
    if member.file_size > OSV_RECORD_BYTES:
        raise InputError(f"the OSV record {name} is over the limit of {OSV_RECORD_BYTES:,} bytes")
    try:
        with archive.open(member) as file:
            return file.read(OSV_RECORD_BYTES)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot unpack the OSV record {name}: {error}") from None
