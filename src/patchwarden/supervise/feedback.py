"""What the agent is told. Pure.

Of earlier attempts it learns reason codes, review items, the failures and the log of the build
that has no overlay, and how many hidden cases and required tests passed. The records that this
is made from hold no case's id, input or expected value.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from patchwarden import strict_json
from patchwarden.evidence.commands import missing_in_words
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


class History(NamedTuple):
    """The agent's finished attempts, their build logs by number, and the one to start from."""

    finished: Sequence[Attempt]
    build_logs: Mapping[int, str]
    start: Attempt


def brief(
    task: str, references: Sequence[str], history: History, commands: Sequence[str] = ()
) -> Briefing:
    """The briefing for the next attempt. `commands` are the texts of the required ones."""
    finished, logs, start = history
    number = len(finished) + 1
    if not task and references:
        task = f"Backport the upstream fix {' '.join(references)} to this checkout."
    reports = [_report(attempt, logs.get(attempt.number, ""), commands) for attempt in finished]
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


def _report(attempt: Attempt, build_log: str, commands: Sequence[str]) -> dict[str, Any]:
    verdicts = attempt.verdicts
    backport, build = verdicts.backport, verdicts.build
    codes = [each.reason_code for each in attempt.obstacles]
    items = [each.reason for each in attempt.obstacles if each.gate not in ("hidden", "backport")]
    if verdicts.commands:
        items += [f"missing: {each}" for each in missing_in_words(verdicts.commands, commands)]
    if backport and not backport.gate_met:
        codes += [each.code for each in backport.findings if not each.status.accepted]
        items += backport.review_items or [backport.reason]
    report: dict[str, Any] = {
        "number": attempt.number,
        "reason_codes": list(dict.fromkeys(codes)),
        "review_items": items[:FEEDBACK_ITEMS],
    }
    if left_out := len(items[FEEDBACK_ITEMS:]):
        report["review_items_left_out"] = left_out
    if verdicts.hidden:
        report["hidden_cases_passed"] = verdicts.hidden.cases_passed
    if verdicts.must_pass:
        report["must_pass_passed"] = verdicts.must_pass.tests_passed
    if build and build.status != "passed":
        report["failures"] = build.regressions[:FEEDBACK_ITEMS]
        left_out = len(build.regressions[FEEDBACK_ITEMS:]) + build.regressions_left_out
        report["failures_left_out"] = left_out
    if "failures" in report or not verdicts.built:
        report["build_log"] = build_log
    return report


def _prompt(task: str, reports: Sequence[dict[str, Any]], start: int) -> str:
    lines = [task.rstrip()] if task else []
    for report in reports:
        if report is reports[-1] or report["number"] == start:
            lines += ["", f"## Attempt {report['number']} did not meet the gates", ""]
            lines += _in_words(report)
    if reports:
        lines += ["", f"This checkout holds {f'attempt {start}' if start else 'the baseline'}."]
    return "".join(f"{line}\n" for line in lines)


def _in_words(report: Mapping[str, Any]) -> list[str]:
    lines = [f"Reason codes: {', '.join(report['reason_codes'])}"]
    if "hidden_cases_passed" in report:
        lines.append(f"Hidden cases passed: {report['hidden_cases_passed']}")
    lines += _listed(report["review_items"], report.get("review_items_left_out", 0))
    if report.get("failures"):
        lines += ["", "Failures:", *_listed(report["failures"], report["failures_left_out"])]
    if log := report.get("build_log"):
        lines += ["", "The end of the log:", ""]
        lines += [f"    {printable(line.expandtabs())}" for line in log.splitlines()]
    return lines


def _listed(items: Sequence[str], left_out: int) -> list[str]:
    more = [f"- and {left_out} more, left out"] if left_out else []
    return [*(f"- {printable(item)}" for item in items), *more]
