"""The CVEs that an RPM package reports as fixed: in its changelog, and by `.nopatch` files."""

import re
from collections.abc import Iterator

from patchwarden.audit.formats.packages.declared import Declared
from patchwarden.claims.headers import cve_ids

_ENTRY = re.compile(r"^(?:\* .*|-{20,}\n.*)$", re.M)
_ITEM = re.compile(r"^(?=-)", re.M)
_VERSION = re.compile(r"[\s>-](?:\d++:)?(\d[\w.+~^]*+)(?:-(\w++)\S*+)?\]?\s*+$")
_UPGRADE = re.compile(
    r"(?:updat|upgrad|rebas|bump)\w*+ (?:[\w.-]++ ){0,4}?v?\d++\.\d|new upstream|upstream release|"
    r"new (?:version|release)",
    re.I,
)
_BY_A_PATCH = re.compile(r"\bpatch(?! (?:version|release|level))|backport", re.I)
_NO_FIX = re.compile(
    r"\b(?:remov|drop|delet|revert|nopatch|not (?:affect|appl|vuln)|re(?:buil|compil))", re.I
)


def in_changelog(text: str, version: str, file: str) -> Iterator[Declared]:
    """The CVEs of the entries since the package took this version, but for the release's own."""
    heads, bodies = _ENTRY.findall(text), _ENTRY.split(text)[1:]
    stamps = [_VERSION.search(head[-200:]) if head[0] == "*" else None for head in heads]
    for at, (stamp, body) in enumerate(zip(stamps, bodies, strict=True)):
        if stamp and stamp[1] != version:
            return
        older = next(filter(None, stamps[at + 1 : at + 2]), None)
        is_upgrade = older[1] != version if stamp and older else bool(_UPGRADE.search(body))
        for item in _ITEM.split(body):
            is_of_release = _UPGRADE.search(item) and (is_upgrade or version in item)
            is_of_release = is_of_release or (is_upgrade and not _BY_A_PATCH.search(item))
            if not (is_of_release or _NO_FIX.search(item)):
                yield from _declared(item, file)
        if is_upgrade:
            return


def _declared(item: str, file: str) -> Iterator[Declared]:
    """An item that lists several patches ties a CVE only to one on its own line."""
    has_many = len(re.findall(r"\.(?:patch|diff)\b", item)) > 1
    for part in item.split("\n") if has_many else [item]:
        yield from (Declared(cve, " ".join(part.split()), file) for cve in cve_ids(part))
