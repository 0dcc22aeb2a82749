"""`semantic-validation.txt`: the decision for a person, without source text."""

from collections import Counter
from collections.abc import Iterator

from patchwarden.backport.records import Validation
from patchwarden.printable import printable


def summary(validation: Validation) -> str:
    return "".join(printable(line) + "\n" for line in _lines(validation))


def _lines(verdict: Validation) -> Iterator[str]:
    yield f"Status: {verdict.status} ({verdict.reason_code})"
    yield f"Reason: {verdict.reason}"
    yield f"Gate: {verdict.security_gate}, {'met' if verdict.gate_met else 'not met'}"
    yield f"Workflow: {verdict.workflow_status}; build: {verdict.build_status}"
    if verdict.cve:
        yield f"CVE: {verdict.cve}"
    if verdict.candidate_tree:
        yield f"Baseline: {verdict.baseline_commit or 'not a commit'}"
        yield f"Candidate: {verdict.candidate_commit or 'not a commit'}"
        yield f"Candidate's tree: {verdict.candidate_tree}"
    if verdict.reproducer:
        yield f"Reproducer: {verdict.reproducer.name}: {verdict.reproducer.reason}"
    for side, size in verdict.diff_metrics.items():
        yield f"Size of the {side} diff: +{size.lines_added} -{size.lines_removed} lines"
    if kinds := Counter(hunk.kind for hunk in verdict.hunks):
        yield "Hunks: " + ", ".join(f"{count} {kind}" for kind, count in kinds.items())
    for title, items in (
        ("To review", verdict.review_items),
        ("Reference commits", verdict.reference_commits),
        ("Upstream's paths", verdict.reference_paths),
        ("The candidate's paths", verdict.generated_paths),
        ("Mapped paths", [f"{old} -> {new}" for old, new in verdict.path_map.items()]),
        ("Runtime paths left unchanged", verdict.missing_runtime_paths),
        ("Required tests left out", verdict.missing_test_paths),
        ("Missing symbols", verdict.missing_symbols),
        ("Prerequisites", verdict.prerequisite_issues),
        ("Notes", verdict.notes),
        ("What this does not show", verdict.limitations),
    ):
        if items:
            yield from ("", f"{title}:", *(f"  - {item}" for item in items))
