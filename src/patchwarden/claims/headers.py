"""What a patch's header claims: the CVEs that it fixes, and the commits that it comes from.

All of it is the author's word. It chooses what to compare the patch with, and proves nothing.
"""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Self

from patchwarden.claims.addresses import repository_of
from patchwarden.limits.audit import CITED_COMMITS
from patchwarden.source.patch import Patch

_CVE = re.compile(r"(?<![a-z])CVE[-_](\d{4})[-_](\d{4,19})", re.I)
_CVE_FIELD = re.compile(
    r"(?:^[ \t#]*+(?i:cves?)[ \t]*+:|\bCVE:(?= CVE-))(.*(?:\n[ \t]*+CVE-.*)*)", re.M
)
_FIELD = re.compile(r"[ \t#]*+([A-Za-z][\w-]*+(?: [Cc]ommits?| [Ss]tatus)?)[ \t]*+:(?!//)")
_CITING = re.compile(r"upstream[-_ ](?:status|commits?)|origin|applied-upstream", re.I)
_UPSTREAM_LABEL = re.compile(
    r"(?:^[ \t#*\[]*+upstream|\bupstream(?:[-_\s]{1,3}(?:patch(?:es)?|fix(?:es)?|ref(?:erence)?s?"
    r"|links?|urls?|source|pr|mr|commits?(?=[-_ ]\w))){1,3}(?:\(s\))?)[ \t]*+:",
    re.I | re.M,
)
_LINK_LABEL = re.compile(
    r"(?:^[ \t#*]*+(?:links?|patch(?:es)?|source|url|fix|commits?|backport)|\bref(?:erence)?s?)"
    r"[ \t]*+:|\b(?:backport(?:ed)?|cherry[- ]picked|taken|fetched|downloaded)[- ](?:from|of)\b:?"
    r"|\b(?:upstream|original) (?:commit|patch|fix)[ \t]*+:",
    re.I | re.M,
)
_NOT_A_CITATION = re.compile(r"\s*+(?:n/?a|no|not|none|never|inappropriate)\b", re.I)
_FILLER = re.compile(
    r"(?:commits?|from|of|in|as|and|backport(?:ed)?|fixed|applied|merged|\d{1,2}\.?|\W+):?", re.I
)
_BLAMED = re.compile(
    r"\b(?:regression|introduced|caused|broken) (?:by|from|in)(?: commit)?:? [<\[(]?\w++://\S++",
    re.I,
)
"""The commit that brought the flaw, which prose may name beside the fix."""
_LIST_CHARACTERS = 4000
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
_TRACKER = re.compile(r"(?:show_bug|attachment)\.cgi|/(?:detail|view\.php|bug\.php)\?")
_REQUEST = re.compile(r"/(?:pulls?|merge_requests)/(\d{1,9})\b")
_DOWNSTREAM = re.compile(
    r"launchpad\.net/(?:ubuntu|debian)|debian/patches|sources\.debian\.org"
    r"|fedoraproject\.org/(?:cgit/)?rpms"
    r"|centos[^/]*+/rpms|/centos-stream/rpms|git\.openembedded\.org|alpinelinux\.org/(?:alpine/)?aports"
)
_NO_COMMIT = "0" * 40


@dataclass(frozen=True)
class Claims:
    """Commit ids by how they are cited, best first, and the pull requests that are named.

    `numbers` are the ids among `cited` that could as well be a date or a bug number.
    `linked` follow a label such as `Link:`, which need not mean the origin.
    `pages` are the URLs of the commits and requests.
    """

    cited: tuple[str, ...] = ()
    picked: tuple[str, ...] = ()
    exported: tuple[str, ...] = ()
    linked: tuple[str, ...] = ()
    numbers: frozenset[str] = frozenset()
    requests: tuple[str, ...] = ()
    pages: tuple[str, ...] = ()

    @property
    def ids(self) -> tuple[str, ...]:
        return (*self.cited, *self.picked, *self.exported, *self.linked)

    @property
    def repositories(self) -> tuple[str, ...]:
        found = (repository_of(page, is_git=True) for page in self.pages)
        return tuple(dict.fromkeys(filter(None, found)))

    @property
    def url(self) -> str | None:
        return next(iter(self.repositories), None)

    @property
    def names_a_commit(self) -> bool:
        """Whether it says outright which commit it is. No search may then replace that.

        A commit on a pull request's page is a proposal, which merging often gives another id.
        """
        proposed = {
            each.lower() for page in self.pages if request_in(page) for each in ids_in(page)
        }
        return bool(set(self.cited) - self.numbers - proposed or self.picked)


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
    words += _after_labels(header, _UPSTREAM_LABEL)
    links = _upstream_urls(_after_labels(header, _LINK_LABEL))
    urls = _upstream_urls(words)
    upstream, cited, numbers = set(urls), [], set()
    for word in words:
        if word in upstream:
            cited += ids_in(word)
        elif bare := _BARE_ID.fullmatch(word):
            cited.append(bare[1])
            if len(bare[1]) < 16 and (bare[1].isdigit() or bare[1].isalpha()):
                numbers.add(bare[1].lower())
    picked = [*_PICKED.findall(header), *map("".join, _STABLE.findall(header))]
    pages = tuple(dict.fromkeys(url for url in urls if ids_in(url) or request_in(url)))
    pages = pages or tuple(url for url in links if ids_in(url) or request_in(url))
    return Claims(
        cited=_distinct(cited),
        picked=_distinct(picked),
        exported=_distinct(each for each in _FROM.findall(header) if each != _NO_COMMIT),
        linked=_distinct(each for url in links for each in ids_in(url)),
        numbers=frozenset(numbers),
        requests=_distinct(filter(None, map(request_in, urls))),
        pages=pages[: CITED_COMMITS + 1],
    )


def ids_in(url: str) -> list[str]:
    """The commits whose page this is."""
    url = url.partition("#")[0].rstrip(".").replace("%3B", ";")
    if _TRACKER.search(url):
        return []
    return next((ids for pattern in _IDS_IN_URL if (ids := pattern.findall(url))), [])


def request_in(url: str) -> str | None:
    """The number of the pull or merge request whose page this is."""
    found = _REQUEST.search(url)
    return found[1] if found else None


def is_packaging(url: str) -> bool:
    """Whether the address is in a distribution's own repository, and not in upstream's."""
    return bool(_DOWNSTREAM.search(url)) or "salsa.debian.org" in url


def _upstream_urls(words: Iterable[str]) -> list[str]:
    return [word for word in words if "/" in word and not _DOWNSTREAM.search(word)]


def _after_labels(header: str, label: re.Pattern[str]) -> Iterator[str]:
    """The URLs and ids that follow each label, which people write anywhere in their prose.

    Prose may come before a URL, but not before a bare id: `upstream: undo 1a2b3c4` is a subject.
    A list goes on as long as each line starts with another of them.
    """
    for found in islice(label.finditer(header), CITED_COMMITS + 1):
        lines = header[found.end() : found.end() + _LIST_CHARACTERS].split("\n")
        if _NOT_A_CITATION.match(lines[0]):
            continue
        has_one, in_prose, is_empty = False, False, True
        for at, line in enumerate(lines):
            words = _WORD.findall(line)
            if at and not _goes_on(line, words, has_one=has_one, is_empty=is_empty, at=at):
                break
            is_empty = is_empty and not words
            for word in _WORD.findall(_BLAMED.sub(" flaw ", line)):
                if "://" in word or (not in_prose and _BARE_ID.fullmatch(word)):
                    has_one = True
                    yield word
                elif not _FILLER.fullmatch(word):
                    in_prose = True


def _goes_on(line: str, words: list[str], *, has_one: bool, is_empty: bool, at: int) -> bool:
    if not words:
        return is_empty and at == 1
    if _FIELD.match(line) or _PICKED.search(line) or _FROM.match(line):
        return False
    first = next((word for word in words if not _FILLER.fullmatch(word)), "")
    return "://" in first or bool(_BARE_ID.fullmatch(first)) or (not has_one and at == 1)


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


def _distinct(ids: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.lower() for each in ids))
