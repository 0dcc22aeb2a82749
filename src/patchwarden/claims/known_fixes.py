"""Whether the commits that a patch cites are the fix for the CVE that it names."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from patchwarden.backport import Metadata
from patchwarden.claims.headers import cve_ids, read_claims
from patchwarden.findings import Finding
from patchwarden.source.objects import Commit


def other_cves(cves: Collection[str], commits: Sequence[Commit]) -> list[Finding]:
    named = cve_ids(" ".join(commit.message for commit in commits))
    if not cves or not named or set(named) & set(cves):
        return []
    message = (
        f"the patch is for {', '.join(list(cves)[:5])}, but its reference names only "
        f"{', '.join(named[:5])}; check that it is the right fix"
    )
    return [Finding.of("reference_names_other_cve", message)]


def known_fix_findings(
    cve: str, known: Sequence[str], series: Sequence[Sequence[str]], cited: Iterable[str]
) -> list[Finding]:
    """`cited` is every commit that the CVE's patches cite; `series` are its fixes in many parts."""
    ids = set(cited)

    def is_cited(fix: str) -> bool:
        return any(each.startswith(fix.lower()) or fix.lower().startswith(each) for each in ids)

    if not known:
        message = f"--cve-info lists no fix for {cve}; add one, or check the reference yourself"
        return [Finding.of("no_known_fix", message)]
    if not any(map(is_cited, known)):
        fixes = ", ".join(fix[:12] for fix in known[:5])
        message = f"no patch for {cve} cites one of its known fixes ({fixes})"
        return [Finding.of("reference_not_known_fix", message)]
    begun = [each for each in series if any(map(is_cited, each))]
    if not begun or not (
        lacking := min(([f for f in s if not is_cited(f)] for s in begun), key=len)
    ):
        return []
    message = (
        f"the known fix for {cve} is a series, and no patch carries "
        f"{', '.join(fix[:12] for fix in lacking[:5])}"
    )
    return [Finding.of("fix_series_incomplete", message)]


def for_a_part(metadata: Metadata) -> Metadata:
    """The metadata without its demands, which no one patch of several need meet."""
    return replace(
        metadata,
        prerequisite_commits=(),
        expected_symbols=(),
        required_tests=None if metadata.required_tests is None else (),
        preexisting_fix_symbols=(),
        prerequisite_symbols=(),
        initialization_checks=(),
    )


def names_of(commits: Iterable[Commit]) -> list[str]:
    """Each commit's id, and those of the commits that upstream says it was picked from."""
    return [name for each in commits for name in (each.id, *read_claims(each.message).picked)]
