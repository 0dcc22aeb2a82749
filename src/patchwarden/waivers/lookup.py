"""Which waiver holds for a patch, and the exit code that follows."""

import datetime
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from patchwarden import reasons
from patchwarden.findings import Finding, Note
from patchwarden.reasons import Trait
from patchwarden.verdict import Exit, Gate, Status, exit_code
from patchwarden.waivers.binding import Binding


class Waiver(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A named reviewer's acceptance of one patch, for as long as its digest stays the same.

    With `codes`, it holds only while every finding has one of those codes. Without, only while
    every finding is one for review. With `bound_to`, only while all of that is the same too.
    """

    path: str | None = None
    sha256: str
    reviewer: str
    reason: str
    codes: tuple[str, ...] = ()
    expires: str | None = None
    bound_to: Binding | None = None

    def has_path(self, path: str | None) -> bool:
        """Its path is matched against the end of `path`, so it serves any audited folder."""
        return bool(path and self.path and f"/{path}".endswith(f"/{self.path.lstrip('/')}"))

    def has_change(self, sha256: str | None, now: Binding) -> bool:
        change = self.bound_to and self.bound_to.change
        return self.sha256 == sha256 or bool(change and change == now.change)


class Waived(NamedTuple):
    """The waiver that holds, or notes on those that have lapsed."""

    waiver: Waiver | None
    notes: tuple[Note, ...] = ()


def today() -> str:
    return datetime.datetime.now(datetime.UTC).date().isoformat()


class Waivers:
    def __init__(self, waivers: Sequence[Waiver] = ()) -> None:
        self.all = tuple(waivers)
        self._today = today()
        self._by_key: dict[str | None, list[Waiver]] = defaultdict(list)
        for waiver in waivers:
            for key in _keys(waiver.path, waiver.sha256, waiver.bound_to or Binding()):
                self._by_key[key].append(waiver)

    def naming(self, path: str | None, sha256: str | None, now: Binding) -> list[Waiver]:
        """The waivers that are about a patch, whether or not they still hold."""

        def names_it(waiver: Waiver) -> bool:
            bound, has_change = waiver.bound_to, waiver.has_change(sha256, now)
            if not bound:
                return waiver.has_path(path) if waiver.path else has_change
            if not waiver.path:
                return has_change or bool(bound.subject and bound.subject == now.subject)
            is_ours = bound.package == now.package
            if waiver.has_path(path):
                return has_change or is_ours or not now.package
            return has_change and is_ours  # the file was renamed

        found = (each for key in _keys(path, sha256, now) for each in self._by_key.get(key, ()))
        return list(filter(names_it, dict.fromkeys(found)))

    def lookup(
        self, path: str | None, sha256: str | None, findings: Iterable[Finding], now: Binding
    ) -> Waived:
        """The waiver that covers all these findings of a patch, or notes on why none does."""
        faults = [finding for finding in findings if not finding.status.accepted]
        notes = []
        for waiver in self.naming(path, sha256, now):
            if not waiver.has_change(sha256, now):
                why = f"the {'patch' if waiver.path else 'commit'} has changed since"
            elif waiver.expires and waiver.expires < self._today:
                why = f"it expired after {waiver.expires}"
            elif never := _codes(f for f in faults if reasons.has(f.code, Trait.NEVER_WAIVED)):
                notes.append(Note("waiver_not_applied", f"no waiver covers {never}"))
                continue
            elif waiver.bound_to and (lapse := waiver.bound_to.lapse_in(now)):
                why = lapse
            elif beyond := _codes(fault for fault in faults if not _covers(waiver, fault)):
                why = f"its codes do not name {beyond}"
            else:
                return Waived(waiver)
            notes.append(Note("waiver_lapsed", f"the waiver by {waiver.reviewer} lapsed: {why}"))
        return Waived(None, tuple(dict.fromkeys(notes)))


def _keys(path: str | None, sha256: str | None, binding: Binding) -> list[str]:
    keys = (path and os.path.basename(path), sha256, binding.change, binding.subject)
    return list(filter(None, keys))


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
