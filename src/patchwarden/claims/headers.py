"""What a patch's header claims: the CVEs that it fixes, and the commits that it comes from.

All of it is the author's word. It chooses what to compare the patch with, and proves nothing.
"""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from patchwarden.source.patch import Patch

_CVE = re.compile(r"(?<![a-z])CVE[-_](\d{4})[-_](\d{4,19})", re.I)
_CVE_FIELD = re.compile(
    r"(?:^[ \t#]*+(?i:cves?)[ \t]*+:|\bCVE:(?= CVE-))(.*(?:\n[ \t]*+CVE-.*)*)", re.M
)
_FIELD = re.compile(r"[ \t#]*+([A-Za-z][\w-]*+(?: [Cc]ommits?| [Ss]tatus)?)[ \t]*+:(?!//)")
_CITING = re.compile(r"upstream[-_ ](?:status|commits?)|origin|applied-upstream", re.I)
_PICKED = re.compile(
    r"(?:cherry[- ]picked|backported) from(?: commit)?:?\s++([0-9a-f]{7,64})\b", re.I
)
_STABLE = re.compile(
    r"^(?:commit ([0-9a-f]{40}) upstream|\[ ?upstream commit ([0-9a-f]{40}) ?\])", re.I | re.M
)
_FROM = re.compile(r"^(?:From:?|commit) ([0-9a-f]{40}(?:[0-9a-f]{24})?)\b", re.M)
_WORD = re.compile(r"[^\s\[\]()<>,'\"]++")
_ID = r"([0-9a-fA-F]{7,64})(?![0-9A-Za-z])"
_BARE_ID = re.compile(rf"(?:commit:)?{_ID}[.;:&]?")
_IDS_IN_URL = (
    re.compile(rf"[?;&](?:id|commit_id)={_ID}"),
    re.compile(rf"[?;&][ha]={_ID}"),
    re.compile(rf"/(?:commits?|commitdiff|ci|rev|changeset|changes|files|patch|\+|c)/{_ID}"),
    re.compile(r"(?:/|;h)([0-9a-f]{40})(?:\.patch|\.diff|/)?$"),
)
_REQUEST = re.compile(r"/(?:pull|merge_requests)/(\d{1,9})\b")
_DOWNSTREAM = re.compile(
    r"launchpad\.net/(?:ubuntu|debian)|debian/patches|sources\.debian\.org|fedoraproject\.org/rpms"
    r"|centos[^/]*+/rpms|/centos-stream/rpms|git\.openembedded\.org|alpinelinux\.org/(?:alpine/)?aports"
)
_END_OF_REPOSITORY = re.compile(
    r"/(?:-|commits?|commitdiff|patch|diff|pull|merge_requests|ci|\+)/(?![^?]*\.git\b)|[?#]"
)
_GITWEB = re.compile(r"(https?://[^?]*?)/?(?:gitweb(?:\.cgi)?/?)?\?p=([^;&]++)")
_NO_COMMIT = "0" * 40


@dataclass(frozen=True)
class Claims:
    """Commit ids by how they are cited, best first, and the pull requests that are named.

    `numbers` are the ids among `cited` that could as well be a date or a bug number.
    """

    cited: tuple[str, ...] = ()
    picked: tuple[str, ...] = ()
    exported: tuple[str, ...] = ()
    numbers: frozenset[str] = frozenset()
    requests: tuple[str, ...] = ()
    url: str | None = None

    @property
    def ids(self) -> tuple[str, ...]:
        return (*self.cited, *self.picked, *self.exported)


@dataclass(frozen=True)
class Header:
    """The prose of a patch file or a commit. `mails` are the parts that each go with a diff."""

    text: str
    mails: tuple[str, ...]
    subjects: tuple[str, ...]

    @classmethod
    def of_patch(cls, patch: Patch) -> Self:
        mails = tuple(message.header for message in patch.messages if message.files)
        return cls(patch.header, mails, tuple(message.subject for message in patch.messages))

    @classmethod
    def of_message(cls, message: str) -> Self:
        return cls(message, (message,), (first_paragraph(message),))


def first_paragraph(message: str) -> str:
    """A commit's subject, on one line."""
    return " ".join(message.strip().partition("\n\n")[0].split())


def cve_ids(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(f"CVE-{year}-{number}" for year, number in _CVE.findall(text)))


def claimed_cves(path: str, header: str, *, anywhere: bool) -> tuple[str, ...] | None:
    """The CVEs that a patch is for; None if it is no CVE patch.

    Yocto counts the file's name and `CVE:` lines. Debian has no such rule, so with `anywhere`
    a patch that has neither is for the CVEs that its header mentions.
    """
    fields = _CVE_FIELD.findall(header)
    named = cve_ids(" ".join([*fields, path if anywhere else os.path.basename(path)]))
    if anywhere:
        tracked = re.findall(r"(?im)^(?:Bug[\w-]*+|Subject|Description):.*", header)
        named = cve_ids(" ".join([*named, *tracked])) or cve_ids(header)
    return named if named or any("CVE" in field.upper() for field in fields) else None


@lru_cache(maxsize=4096)
def read_claims(header: str) -> Claims:
    words = [word for block in _citing_blocks(header) for word in _WORD.findall(block)]
    urls = [word for word in words if "/" in word and not _DOWNSTREAM.search(word)]
    upstream, cited, numbers = set(urls), [], set()
    for word in words:
        if word in upstream:
            cited += _id_in(word)
        elif bare := _BARE_ID.fullmatch(word):
            cited.append(bare[1])
            if len(bare[1]) < 16 and (bare[1].isdigit() or bare[1].isalpha()):
                numbers.add(bare[1].lower())
    picked = [*_PICKED.findall(header), *map("".join, _STABLE.findall(header))]
    commit_urls = (url for url in urls if _id_in(url) or _REQUEST.search(url))
    return Claims(
        cited=_distinct(cited),
        picked=_distinct(picked),
        exported=_distinct(each for each in _FROM.findall(header) if each != _NO_COMMIT),
        numbers=frozenset(numbers),
        requests=_distinct(found[1] for url in urls if (found := _REQUEST.search(url))),
        url=next(map(_repository_of, commit_urls), None),
    )


def _citing_blocks(header: str) -> Iterator[str]:
    """The lines of each field that cites upstream, up to a blank line or the next field."""
    inside = waiting = False
    for line in header.split("\n"):
        if not line.strip():
            inside = inside and waiting
            continue
        field = _FIELD.match(line)
        rest = line[field.end() :] if field else line
        if field and _CITING.fullmatch(field[1]):
            inside = not rest.strip().lower().startswith("vendor")
            waiting = rest.strip().lower() in ("", "backport")
        elif line.startswith("---") or (field and not _continues(field[1], rest)):
            inside = False
        else:
            waiting = False
        if inside and not _PICKED.search(line) and not _FROM.match(line):
            yield rest


def _continues(field: str, value: str) -> bool:
    """Whether `Name: value` is a label within the citation, such as `upstream: URL`."""
    return (
        field.lower() in ("upstream", "commit", "patch", "url", "link", "source") and "/" in value
    )


def _id_in(url: str) -> list[str]:
    url = url.partition("#")[0].rstrip(".").replace("%3B", ";")
    return next((ids for pattern in _IDS_IN_URL if (ids := pattern.findall(url))), [])


def _repository_of(url: str) -> str:
    url = url[:300]
    if gitweb := _GITWEB.match(url):
        return f"{gitweb[1]}/{gitweb[2]}"
    return _END_OF_REPOSITORY.split(url, maxsplit=1)[0]


def _distinct(ids: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.lower() for each in ids))
