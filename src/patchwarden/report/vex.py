"""An audit as OpenVEX 0.2.0: a statement for each CVE and package.

Customers act on `fixed` without reading on, so it takes more than a row that meets the gate.
"""

import datetime
import hashlib
import os
import re
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from msgspec.structs import replace

from patchwarden import reasons, strict_json
from patchwarden.audit.records import Audit, Row
from patchwarden.backport.records import HunkKind, PathClass
from patchwarden.errors import InputError
from patchwarden.files import remove_output, write_atomic
from patchwarden.printable import printable
from patchwarden.reasons import Trait
from patchwarden.report import wording
from patchwarden.report.vex_claims import claims_a_fix, reverts_a_fix
from patchwarden.verdict import Status

UNKNOWN_AUTHOR = "Unknown Author"
GENERIC = "pkg:generic"

_PURL_PREFIX = re.compile(r"pkg:[a-z][a-z0-9.-]*+(?:/(?:[\w.~-]|%[0-9A-F]{2})++)*+/?", re.A)


class _Package(NamedTuple):
    name: str
    version: str


def check_vex_options(*, since: str | None, author: str, purl_prefix: str) -> None:
    """Raise InputError if no true statement could be written, so that no audit is run in vain."""
    if since is not None:
        raise InputError(
            "--vex needs every patch of a CVE, and --since leaves out those that did not change; "
            "audit without --since"
        )
    if not author.strip():
        raise InputError("--vex-author is empty; name the organisation that makes the statements")
    if not _PURL_PREFIX.fullmatch(purl_prefix):
        raise InputError(
            f"--vex-purl {purl_prefix} is not the start of a package URL; "
            "write it as pkg:deb/debian"
        )
    _now()


def write_vex(
    audit: Audit, path: Path, *, author: str = UNKNOWN_AUTHOR, purl_prefix: str = GENERIC
) -> int:
    """Write an audit's statements, and give their number.

    OpenVEX has no empty document. With no CVE, an earlier file is removed, lest it be published.
    """
    from importlib.metadata import version

    check_vex_options(since=audit.since, author=author, purl_prefix=purl_prefix)
    statements = [
        _statement(cve, _purl(purl_prefix, package), rows, doubts)
        for package, cve, rows, doubts in _subjects(audit)
    ]
    if not statements:
        remove_output(path)
        return 0
    content = {
        "author": printable(author),
        "timestamp": _now(),
        "version": 1,
        "tooling": f"Patchwarden {version('patchwarden')}",
        "statements": statements,
    }
    name = hashlib.sha256(strict_json.compact(content).encode()).hexdigest()
    document = {
        "@context": "https://openvex.dev/ns/v0.2.0",
        "@id": uuid.uuid5(uuid.NAMESPACE_OID, name).urn,
        **content,
    }
    write_atomic(path, strict_json.dumps(document).encode())
    return len(statements)


def _subjects(audit: Audit) -> Iterator[tuple[_Package, str, list[Row], list[Row]]]:
    """Each package and CVE, with its rows, and the package's other rows that cast doubt on them."""
    rows = [
        replace(each, waiver=row.waiver, validation=row.validation)
        for row in audit.patches
        for each in (row, *row.also_in)
    ]
    branch = os.path.basename(os.path.abspath(audit.path).removesuffix("/.git"))
    by_cve: dict[str, dict[_Package, list[Row]]] = defaultdict(lambda: defaultdict(list))
    unread = defaultdict(list)
    for row in rows:
        name = branch.removesuffix(".git") if row.commit else row.package
        for cve in row.cves:
            by_cve[cve][_Package(name, row.version or "")].append(row)
        if not (row.cves or row.commit) and row.status == Status.NOT_EVALUATED and row.exit_code:
            unread[name].append(row)
    for cve, packages in sorted(by_cve.items()):
        for package, own in sorted(packages.items()):
            others = (row for each in packages if each != package for row in packages[each])
            strays = [row for row in others if _may_belong(row, package, own)]
            yield package, cve, own + strays, unread[package.name]


def _may_belong(row: Row, package: _Package, own: Sequence[Row]) -> bool:
    """Nothing says for certain which version, or which recipe, lacks a patch that none applies."""
    if row.release or row.status.accepted or any(row.path == each.path for each in own):
        return False
    folders = {os.path.dirname(each.path) for each in own}
    is_beside = row.status == Status.REJECTED and os.path.dirname(row.path) in folders
    return is_beside or (row.package == package.name and not row.version)


def _statement(cve: str, purl: str, rows: Sequence[Row], doubts: Sequence[Row]) -> dict[str, Any]:
    absent = [row for row in rows if _lacks_fix(row) and claims_a_fix(row, cve)]
    is_claimed = any(claims_a_fix(row, cve) for row in rows)
    is_settled = not doubts and all(_fixes(row, cve) for row in rows)
    notes = [_basis(row, cve) for row in rows]
    notes += [f"{row.path} could not be judged, and may change the fix." for row in doubts[:5]]
    if is_settled and not is_claimed:
        notes.append("The CVE is only mentioned: nothing claims to fix it.")
    status = "fixed" if is_settled and is_claimed else "under_investigation"
    statement = {
        "vulnerability": {"@id": wording.cve_url(cve), "name": printable(cve)},
        "products": [{"@id": purl, "identifiers": {"purl": purl}}],
        "status": "affected" if absent else status,
        "status_notes": printable(" ".join([*notes, "Nothing was built or run."])),
    }
    if absent:
        paths = ", ".join(row.path for row in absent)
        statement["action_statement"] = printable(
            f"Update to a build that has the fix. This one lacks that of {paths}."
        )
    return statement


def _lacks_fix(row: Row) -> bool:
    """A patch that lacks upstream's code, and has code of its own, may fix the CVE another way."""
    codes = [each.code for each in row.findings if each.status == Status.REJECTED]
    hunks = row.validation.hunks if row.validation else ()
    has_own_code = any(
        each.kind == HunkKind.EXTRA and each.path_class == PathClass.RUNTIME for each in hunks
    )
    return any(
        reasons.has(code, Trait.FIX_ABSENT)
        or (reasons.has(code, Trait.UPSTREAMS_CODE_ABSENT) and not has_own_code)
        for code in codes
    )


def _shows_no_fix(row: Row) -> bool:
    """A waiver answers for a patch's content. It cannot put a patch into the source."""
    return any(
        reasons.has(each.code, Trait.NO_FIX_SHOWN) and each.status == reasons.status_of(each.code)
        for each in row.findings
    )


def _fixes(row: Row, cve: str) -> bool:
    is_whole = cve not in row.cves_before_range
    return is_whole and not (row.exit_code or _shows_no_fix(row) or reverts_a_fix(row, cve))


def _basis(row: Row, cve: str) -> str:
    """Codes stand for the messages, which may name the auditor's own folders."""
    text = f"{row.commit or row.path}: {row.status} ({row.reason_code})"
    if row.reference_commits:
        text += f", compared with upstream {', '.join(row.reference_commits)}"
    if cve in row.cve_ties:
        text += f"; {wording.TIES[row.cve_ties[cve]]}"
    if reverts_a_fix(row, cve):
        text += "; it reverts a change for this CVE"
    if cve in row.cves_before_range:
        text += "; the branch's earlier commits for this CVE were not audited"
    if row.waiver and not row.status.accepted and not row.exit_code:
        text += f". {wording.waiver_line(row.waiver).rstrip('.')}"
        text += ". A waiver does not show that the fix is in the source" * _shows_no_fix(row)
    return f"{text}."


def _purl(prefix: str, package: _Package) -> str:
    name, version = (quote(each, safe=":", errors="surrogateescape") for each in package)
    return f"{prefix.rstrip('/')}/{name}" + (f"@{version}" if version else "")


def _now() -> str:
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        time = datetime.datetime.now(datetime.UTC)
        time = datetime.datetime.fromtimestamp(int(epoch), datetime.UTC) if epoch else time
    except (ValueError, OverflowError, OSError):
        raise InputError(
            "SOURCE_DATE_EPOCH is not a time in seconds; correct or unset it"
        ) from None
    return time.isoformat(timespec="seconds").replace("+00:00", "Z")
