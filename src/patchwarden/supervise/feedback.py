"""What the agent is told. Pure.

Of earlier attempts it learns reason codes, review items and how many hidden cases passed.
The records that this is made from hold no case's id, input or expected value.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from patchwarden import strict_json
from patchwarden.limits.supervise import FEEDBACK_ITEMS
from patchwarden.printable import printable
from patchwarden.supervise.records import SCHEMA_VERSION, Attempt

_FILES = {
    "PATCHWARDEN_TASK": "/patchwarden/task.md",
    "PATCHWARDEN_FEEDBACK": "/patchwarden/feedback.json",
    "PATCHWARDEN_PROMPT": "/patchwarden/prompt.md",
}


class Briefing(NamedTuple):
    prompt: bytes
    files: dict[str, bytes]
    variables: dict[str, str]


def brief(
    task: str, references: Sequence[str], finished: Sequence[Attempt], start: Attempt
) -> Briefing:
    """The briefing for the attempt after `finished`, which does not include the baseline."""
    number = len(finished) + 1
    if not task and references:
        task = f"Backport the upstream fix {' '.join(references)} to this checkout."
    reports = [_report(attempt) for attempt in finished]
    feedback = {
        "schema_version": SCHEMA_VERSION,
        "attempt": number,
        "starts_from": start.number,
        "attempts": reports,
    }
    prompt = _prompt(task, reports, start.number)
    texts = (task, strict_json.dumps(feedback), prompt)
    variables = {**_FILES, "PATCHWARDEN_ATTEMPT": str(number)}
    if references:
        variables["PATCHWARDEN_REFERENCE"] = " ".join(references)
    files = {path: text.encode() for path, text in zip(_FILES.values(), texts, strict=True)}
    return Briefing(prompt.encode(), files, variables)


def _report(attempt: Attempt) -> dict[str, Any]:
    hidden, backport = attempt.verdicts.hidden, attempt.verdicts.backport
    codes = [each.reason_code for each in attempt.obstacles]
    items = [each.reason for each in attempt.obstacles if each.gate not in ("hidden", "backport")]
    if backport and not backport.gate_met:
        codes += [each.code for each in backport.findings if not each.status.accepted]
        items = [*(backport.review_items or [backport.reason]), *items]
    report = {
        "number": attempt.number,
        "reason_codes": list(dict.fromkeys(codes)),
        "review_items": items[:FEEDBACK_ITEMS],
    }
    if hidden:
        report |= {"hidden_cases_passed": hidden.cases_passed}
    return report


def _prompt(task: str, reports: Sequence[dict[str, Any]], start: int) -> str:
    lines = [task.rstrip()] if task else []
    for report in reports:
        if report is reports[-1] or report["number"] == start:
            lines += ["", f"## Attempt {report['number']} did not meet the gates", ""]
            lines.append(f"Reason codes: {', '.join(report['reason_codes'])}")
            if "hidden_cases_passed" in report:
                lines.append(f"Hidden cases passed: {report['hidden_cases_passed']}")
            lines += [f"- {printable(item)}" for item in report["review_items"]]
    if reports:
        lines += ["", f"This checkout holds {f'attempt {start}' if start else 'the baseline'}."]
    return "".join(f"{line}\n" for line in lines)
