"""An audit as SARIF 2.1.0: a result for each patch that holds the gate, and for each note.

GitHub ignores `suppressions`, so a waived patch gets a notification and no result.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from patchwarden import strict_json
from patchwarden.audit.records import Audit, Row
from patchwarden.files import write_atomic
from patchwarden.printable import printable
from patchwarden.report import wording
from patchwarden.verdict import Exit, exit_code

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_ROOT = "AUDITED"

_Object = dict[str, Any]


def write_sarif(audit: Audit, path: Path) -> None:
    """Refused and unjudged patches are errors, and those for review are warnings."""
    from importlib.metadata import version

    results = [each for row in wording.worst_first(audit.patches) for each in _results(audit, row)]
    codes = {code: index for index, code in enumerate(sorted({r["ruleId"] for r in results}))}
    notices = [f"Clone to get: {wording.clone_line(clone)}" for clone in audit.clones_to_get]
    notices += [note.message for note in audit.notes]
    notices += [
        f"{row.path}: {row.status}. {wording.waiver_line(row.waiver)}"
        for row in audit.patches
        if row.waiver
    ]
    driver = {"name": "Patchwarden", "version": version("patchwarden")}
    run: _Object = {
        "tool": {"driver": {**driver, "rules": list(map(_rule, codes))}},
        "invocations": [
            {
                "executionSuccessful": True,
                "exitCode": int(audit.exit_code),
                "toolExecutionNotifications": [{"message": _message(text)} for text in notices],
            }
        ],
        "results": [{**result, "ruleIndex": codes[result["ruleId"]]} for result in results],
        "properties": {"summary": audit.summary, "limitations": audit.limitations},
    }
    if not _is_below_here(audit.path):
        root = Path(audit.path).resolve().as_uri()
        run["originalUriBaseIds"] = {_ROOT: {"uri": root.removesuffix("/") + "/"}}
    log = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
    write_atomic(path, strict_json.dumps(log).encode())


def _results(audit: Audit, row: Row) -> Iterator[_Object]:
    if not row.status.accepted and not row.waiver:
        level = "warning" if exit_code(row.status) == Exit.NEEDS_REVIEW else "error"
        others = wording.other_findings(row.findings, (), row.reason)
        lines = [f"{row.status}: {row.reason}", *map(str, others)]
        yield _result(audit, row, row.reason_code, level, lines, "")
    for note in row.notes:
        yield _result(audit, row, note.code, "note", [note.message], note.commit or note.message)


def _result(audit: Audit, row: Row, code: str, level: str, lines: list[str], key: str) -> _Object:
    cves = f"{', '.join(row.cves)}: " if row.cves else ""
    commit = f"{wording.title(row)}: " if row.commit else ""
    facts = strict_json.dumps([row.recipe, row.path, code, key], indent=None).rstrip()
    identity = hashlib.sha256(facts.encode()).hexdigest()
    artifact = _artifact(audit.path, row.file or row.path)
    place = {"artifactLocation": artifact, "region": {"startLine": 1}}
    return {
        "ruleId": code,
        "level": level,
        "message": _message(commit + cves + lines[0], *lines[1:]),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {
            "primaryLocationLineHash": f"{identity[:16]}:1",  # the only one that GitHub reads
            "patchwarden/v1": identity,
        },
        "properties": {
            "status": row.status,
            "cves": list(map(printable, row.cves)),
            "recipe": printable(row.recipe),
            "sha256": row.sha256,
            **({"commit": row.commit} if row.commit else {}),
        },
    }


def _artifact(root: str, path: str) -> _Object:
    """Code hosts read a relative URI from the checkout's top, which is where CI runs a command."""
    if _is_below_here(root):
        return {"uri": _uri(str(PurePosixPath(root, path)))}
    return {"uri": _uri(path), "uriBaseId": _ROOT}


def _is_below_here(root: str) -> bool:
    return not root.startswith("/") and ".." not in root.split("/")


def _uri(path: str) -> str:
    return quote(path, errors="surrogateescape")


def _rule(code: str) -> _Object:
    title = code.replace("_", " ").capitalize()
    return {"id": code, "shortDescription": {"text": title}, "properties": {"tags": ["security"]}}


def _message(*lines: str) -> _Object:
    """Even in SARIF's plain text, `[a](b)` is a link and `{0}` a placeholder."""
    text = "\n".join(map(printable, lines)).replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": text}
