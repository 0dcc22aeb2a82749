"""Waivers: a named reviewer's acceptance of one patch, which lapses when the patch changes."""

import datetime
import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from patchwarden import reasons, strict_json
from patchwarden.errors import InputError
from patchwarden.findings import Finding, Note
from patchwarden.limits.audit import WAIVERS_BYTES
from patchwarden.reasons import Trait
from patchwarden.source.tree import Tree
from patchwarden.verdict import Exit, Gate, Status, exit_code

SCHEMA_VERSION = 1

_DIGEST = re.compile(r"[0-9a-f]{64}")


class Waiver(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A named reviewer's acceptance of one patch, for as long as its digest stays the same.

    With `codes`, it holds only while every finding has one of those codes. Without, only while
    every finding is one for review.
    """

    path: str | None = None
    sha256: str
    reviewer: str
    reason: str
    codes: tuple[str, ...] = ()
    expires: str | None = None


class _File(Struct, forbid_unknown_fields=True):
    schema_version: int
    waivers: list[Waiver]


class Waived(NamedTuple):
    """The waiver that holds, or notes on those that have lapsed."""

    waiver: Waiver | None
    notes: tuple[Note, ...] = ()


class Waivers:
    def __init__(self, waivers: Sequence[Waiver] = (), today: datetime.date | None = None) -> None:
        self.all = tuple(waivers)
        self._today = (today or datetime.datetime.now(datetime.UTC).date()).isoformat()
        self._by_key: dict[str, list[Waiver]] = defaultdict(list)
        for waiver in waivers:
            self._by_key[os.path.basename(waiver.path or waiver.sha256)].append(waiver)

    def naming(self, path: str | None, sha256: str | None) -> list[Waiver]:
        """A waiver's path is matched against the end of `path`, so it serves any audited folder."""
        named = self._by_key.get(os.path.basename(path), []) if path else []
        return [
            *(each for each in named if f"/{path}".endswith(f"/{(each.path or '').lstrip('/')}")),
            *(each for each in self._by_key.get(sha256 or "", ()) if not each.path),
        ]

    def lookup(self, path: str | None, sha256: str | None, findings: Iterable[Finding]) -> Waived:
        """The waiver that covers all these findings of a patch, or notes on why none does."""
        faults = [finding for finding in findings if not finding.status.accepted]
        notes = []
        for waiver in self.naming(path, sha256):
            if waiver.sha256 != sha256:
                why = "the patch has changed since"
            elif waiver.expires and waiver.expires < self._today:
                why = f"it expired after {waiver.expires}"
            elif never := _codes(f for f in faults if reasons.has(f.code, Trait.NEVER_WAIVED)):
                notes.append(Note("waiver_not_applied", f"no waiver covers {never}"))
                continue
            elif beyond := _codes(fault for fault in faults if not _covers(waiver, fault)):
                why = f"its codes do not name {beyond}"
            else:
                return Waived(waiver)
            notes.append(Note("waiver_lapsed", f"the waiver by {waiver.reviewer} lapsed: {why}"))
        return Waived(None, tuple(notes))


def exit_code_for(
    status: Status,
    findings: Iterable[Finding],
    waivers: Sequence[Waiver] = (),
    gate: Gate = Gate.EQUIVALENT,
) -> Exit:
    """The exit code of one patch, for `check`, `batch` and `audit` alike.

    `waivers` are those that name it. They meet the gate only if they cover every finding.
    """
    faults = [finding for finding in findings if not finding.status.accepted]
    if waivers and all(_covers(waiver, fault) for waiver in waivers for fault in faults):
        return Exit.MET
    return exit_code(min([status, *(f.status for f in faults)], key=lambda s: s.rank), gate)


def _covers(waiver: Waiver, fault: Finding) -> bool:
    if reasons.has(fault.code, Trait.NEVER_WAIVED):
        return False
    if waiver.codes:
        return fault.code in waiver.codes
    return fault.status == Status.NEEDS_REVIEW and not reasons.has(fault.code, Trait.WAIVED_BY_NAME)


def _codes(findings: Iterable[Finding]) -> str:
    return ", ".join(sorted({finding.code for finding in findings}))


def load_waivers(path: Path) -> Waivers:
    what = f"the waivers file {path}"
    value = strict_json.load(path, limit=WAIVERS_BYTES, what="the waivers file")
    strict_json.require_version(value, SCHEMA_VERSION, what=what)
    listed = strict_json.convert(value, _File, what=what).waivers
    return Waivers([_checked(each, f"{what}: waivers[{at}]") for at, each in enumerate(listed)])


def _checked(waiver: Waiver, where: str) -> Waiver:
    for name in ("reviewer", "reason"):
        if not any(map(str.isalnum, getattr(waiver, name))):
            raise InputError(
                f"{where}.{name} is empty; a waiver names who accepted a patch and why"
            )
    digest = waiver.sha256.strip().lower().removeprefix("sha256:")
    if not _DIGEST.fullmatch(digest):
        raise InputError(f"{where}.sha256 is not 64 hex digits; copy it from the patch's row")
    try:
        expires = waiver.expires and datetime.date.fromisoformat(waiver.expires.strip()).isoformat()
    except ValueError:
        raise InputError(f"{where}.expires is not a date; write it as 2030-12-31") from None
    path = waiver.path and os.path.normpath(waiver.path.strip().replace("\\", "/"))
    return replace(waiver, sha256=digest, expires=expires, path=path)


def change_digest(baseline: Tree, candidate: Tree) -> str:
    """What a waiver names when the candidate is a commit: each changed file, before and after."""
    changes = sorted(baseline.changes_to(candidate), key=lambda change: change.path)
    rows = [[path, list(old or ()), list(new or ())] for path, old, new in changes]
    return hashlib.sha256(strict_json.dumps(rows, indent=None).encode()).hexdigest()
