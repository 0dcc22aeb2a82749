"""The words, and the choice of what to show, that every report shares."""

from collections import Counter
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from patchwarden.audit.records import Audit, CveTie, FoundBy, MissingClone, Row
from patchwarden.backport.records import Excerpt, Hunk, HunkKind, Validation
from patchwarden.findings import Finding
from patchwarden.verdict import Exit, Status
from patchwarden.waivers import Waiver

LABELS = {
    Status.REJECTED: "Rejected",
    Status.DIVERGENT: "Divergent",
    Status.NOT_EVALUATED: "Not evaluated",
    Status.NEEDS_REVIEW: "Needs review",
    Status.EQUIVALENT: "Equivalent",
    Status.VERIFIED: "Verified",
}

MEANINGS = {
    Status.REJECTED: "The fix is absent, or cannot work",
    Status.DIVERGENT: "Nearly upstream's fix, but not it",
    Status.NOT_EVALUATED: "Could not be judged",
    Status.NEEDS_REVIEW: "Differs from upstream; a person must look",
    Status.EQUIVALENT: "Upstream's change, in the same places",
    Status.VERIFIED: "Upstream's fix, built and tested",
}


_FOUND_BY: dict[FoundBy, str] = {
    "same_commit": "it is upstream's own commit",
    "cherry_pick_line": "found by its cherry-pick line",
    "upstream_line": "found by its 'commit upstream' line",
    "pull_request": "found by its pull request's number",
    "author_and_subject": "found by its author and subject",
    "same_change": "found by its change",
    "subject": "found by its subject",
    "names_cve": "found by the CVE that its message names",
}

TIES: dict[CveTie, str] = {
    "advisory": "an advisory names the reference as its fix",
    "upstream_message": "upstream's message names the CVE",
    "patch": "only the patch says that the reference fixes the CVE",
}


def cve_url(cve: str) -> str:
    return f"https://www.cve.org/CVERecord?id={quote(cve, safe='', errors='surrogateescape')}"


def title(row: Row) -> str:
    """A patch's path, or a commit's short id and subject."""
    return f"{row.path} {row.subject}" if row.subject else row.path


def origin(row: Row, *, digits: int = 12) -> str:
    """A row's upstream commits, and how they were come by."""
    if not row.found_by:
        return references(row.reference_commits, row.reference_claimed, digits=digits)
    return f"{references(row.reference_commits, False, digits=digits)} ({_FOUND_BY[row.found_by]})"


def count(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("ch") else "s"
    return f"{number:,} {noun}{plural * (number != 1)}"


def place(item: Hunk | Finding) -> str:
    where = f"{item.path}:{item.line}" if item.line else item.path or ""
    return f"{where} in {item.function}" if item.function else where


def empty_side(hunk: Hunk, *, upstream: bool) -> str:
    """What stands in place of a side that has no lines."""
    if upstream and hunk.kind == HunkKind.EXTRA:
        return "no such change"
    if not upstream and hunk.kind == HunkKind.MISSING:
        return "left out"
    return "no text to show"


def gate_line(validation: Validation) -> str:
    met = "met" if validation.gate_met else "not met"
    build = validation.build_status.replace("_", " ")
    return f"Gate '{validation.security_gate}' {met}; build {build}"


def hunk_tally(hunks: Sequence[Hunk]) -> str:
    kinds = Counter(hunk.kind for hunk in hunks)
    return ", ".join(f"{kinds[kind]:,} {kind}" for kind in HunkKind if kinds[kind])


def references(commits: Sequence[str], claimed: bool, *, digits: int = 12) -> str:
    text = ", ".join(commit[:digits] for commit in commits)
    return f"{text} (claimed by the patch)" if claimed and commits else text


def waiver_line(waiver: Waiver) -> str:
    until = f" until {waiver.expires}" if waiver.expires else ""
    return f"Waived by {waiver.reviewer}{until}: {waiver.reason}"


def clone_line(clone: MissingClone) -> str:
    source = clone.url or "a repository that the patches do not name"
    return f"{source} ({count(clone.patches, 'patch')}: {', '.join(clone.recipes)})"


def headline(unmet: int, total: int, noun: str) -> str:
    if unmet:
        return f"{unmet:,} of {count(total, noun)} need{'s' * (unmet == 1)} a person"
    return f"{count(total, noun)}, and none needs a person"


def audit_headline(audit: Audit) -> str:
    noun = "commit" if audit.range else "patch"
    if audit.range and not audit.patches:
        return "Only merges, which change no code of their own"
    if not audit.patches:
        return (
            f"No CVE patch changed since {audit.since}" if audit.since else "No CVE patches found"
        )
    return rows_headline(audit.patches, noun)


def rows_headline(rows: Sequence[Row], noun: str) -> str:
    total, to_read = len(rows), sum(row.needs_person for row in rows)
    unjudged = sum(row.exit_code == Exit.NOT_EVALUATED for row in rows)
    if not unjudged:
        return headline(to_read, total, noun)
    if not to_read:
        return f"{unjudged:,} of {count(total, noun)} could not be judged"
    return f"{headline(to_read, total, noun)}; {unjudged:,} could not be judged"


def worst_first(rows: Iterable[Row]) -> list[Row]:
    """Rows that hold the gate, then waived ones, then accepted ones."""
    return sorted(
        rows,
        key=lambda row: (
            row.status.accepted,
            bool(row.waiver),
            row.status.rank,
            row.recipe,
            "" if row.commit else row.path,  # commits stay in the branch's order
        ),
    )


def excerpts_to_read(excerpts: Iterable[Excerpt], hunks: Iterable[Hunk] = ()) -> list[Excerpt]:
    """The hunks that need a person, worst first, even those whose source could not be read."""
    shown = [e for e in excerpts if e.hunk.kind != HunkKind.SAME or not e.hunk.status.accepted]
    have = {excerpt.hunk for excerpt in shown}
    shown += [
        Excerpt(hunk, (), ()) for hunk in hunks if not hunk.status.accepted and hunk not in have
    ]
    return sorted(shown, key=lambda excerpt: excerpt.hunk.status.rank)


def without_echoes(excerpts: Sequence[Excerpt]) -> list[Excerpt]:
    """Less each context hunk that only points at lines which a misplaced hunk shows already."""
    misplaced = [each for each in excerpts if each.hunk.kind == HunkKind.MISPLACED]

    def echoes(hunk: Hunk, shown: Excerpt) -> bool:
        ours, theirs, there = hunk.backport, hunk.upstream, shown.hunk.backport
        if not (ours and there) or (theirs and theirs.new_count) or ours.new_blob != there.new_blob:
            return False
        lines = {line.number for line in shown.backport if line.sign != "-"}
        added = {line.number for line in shown.backport if line.sign == "+"}
        passage = range(ours.new_start, ours.new_start + ours.new_count)
        return hunk.line in added and bool(passage) and lines.issuperset(passage)

    return [
        each
        for each in excerpts
        if each.hunk.kind != HunkKind.CONTEXT or not any(echoes(each.hunk, m) for m in misplaced)
    ]


def other_findings(
    findings: Iterable[Finding], excerpts: Iterable[Excerpt], reason: str
) -> list[Finding]:
    """What stands against a patch, less what its reason or a shown hunk says already."""
    said = {(e.hunk.path, e.hunk.line, e.hunk.message) for e in excerpts}
    return [
        finding
        for finding in findings
        if not finding.status.accepted
        and (finding.path, finding.line, finding.message) not in said
        and str(finding) != reason
        and (finding.path or finding.message != reason)
    ]
