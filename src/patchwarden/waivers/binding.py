"""What a reviewer saw, in a form that stays the same when lines move or a branch is rebased."""

import hashlib
import re
from collections.abc import Iterable

from msgspec import Struct

from patchwarden import strict_json
from patchwarden.errors import LimitExceeded
from patchwarden.findings import Finding
from patchwarden.source.tree import Tree
from patchwarden.syntax.tokens.diff import diff
from patchwarden.verdict import Status

_WHEREABOUTS = re.compile(r"(?<=\w):\d+\b|(?<!\S)[^\s/]*+(?:/[^\s/]*+(?=/))*+/|^[0-9a-f]{12}(?=,)")
"""In a message: a line number, a path's folders, or the id of a later commit of the branch."""


class Binding(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """The circumstances of a review. A waiver that has them holds only while they are the same."""

    package: str | None = None
    subject: str | None = None
    """A commit's, to find its waiver by once the commit is amended."""
    change: str | None = None
    """A commit's `edits_digest`, which stands in for its `sha256`."""
    cves: tuple[str, ...] | None = None
    reference: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    code: str | None = None
    source: str | None = None
    """The whole patched tree, or the release, where a report has no digest of the code."""

    def lapse_in(self, now: "Binding") -> str | None:
        """Why a review under this binding does not answer for `now`. `check` knows no package."""
        if self.package != now.package and now.cves is not None:
            return f"it was given for {self.package or 'a commit'}"
        if now.cves is not None and (added := sorted({*now.cves} - {*(self.cves or ())})):
            return f"the patch is now also for {', '.join(added)}"
        if self.reference != now.reference:
            return f"the reference has changed from {_short(self)} to {_short(now)}"
        if self.findings != now.findings:
            differing = {*self.findings} ^ {*now.findings} or now.findings
            codes = sorted({each.partition(" ")[0] for each in differing})
            return f"the findings have changed ({', '.join(codes)})"
        if self.code != now.code if self.code else self.source != now.source:
            return "the code that the findings are about has changed"
        return None


def _short(binding: Binding) -> str:
    return ", ".join(commit[:12] for commit in binding.reference) or "none"


def digest_of(*facts: object) -> str:
    return hashlib.sha256(strict_json.compact(facts).encode()).hexdigest()


def fingerprints(findings: Iterable[Finding], *, with_messages: bool = True) -> tuple[str, ...]:
    """Each fault as its code and a digest. Advice on what could not be judged is left out,
    since it names clones and branches as one machine has them.
    """

    def fingerprint(fault: Finding) -> str:
        is_advice = fault.status == Status.NOT_EVALUATED or not with_messages
        message = "" if is_advice else _WHEREABOUTS.sub("", fault.message)
        return f"{fault.code} {digest_of(fault.status, fault.path, fault.function, message)[:16]}"

    return tuple(sorted(fingerprint(each) for each in findings if not each.status.accepted))


def change_digest(baseline: Tree, candidate: Tree) -> str:
    """What a waiver names when the candidate is a commit: each changed file, before and after."""
    changes = sorted(baseline.changes_to(candidate), key=lambda change: change.path)
    rows = [[path, list(old or ()), list(new or ())] for path, old, new in changes]
    return hashlib.sha256(strict_json.dumps(rows, indent=None).encode()).hexdigest()


def edits_digest(before: Tree, after: Tree) -> str:
    """The lines that a commit removes and adds, wherever in their files they are."""
    try:
        return digest_of(_edits(before, after))
    except LimitExceeded:
        return change_digest(before, after)


def _edits(before: Tree, after: Tree) -> list[object]:
    edits: list[object] = []
    for path, old, new in sorted(before.changes_to(after), key=lambda change: change.path):
        if not (old and new and old.is_file and new.is_file):
            edits.append((path, old, new))
            continue
        olds, news = (
            tree.store.blob(entry.id).decode("latin-1").split("\n")
            for tree, entry in ((before, old), (after, new))
        )
        lines = [(olds[each.a0 : each.a1], news[each.b0 : each.b1]) for each in diff(olds, news)]
        edits.append((path, old.mode, new.mode, lines))
    return edits
