"""An audit as JUnit XML: a suite for each recipe, a case for each patch."""

from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from patchwarden.audit.records import Audit, Row
from patchwarden.files import write_atomic
from patchwarden.printable import printable
from patchwarden.report import wording
from patchwarden.verdict import Exit


def write_junit(audit: Audit, path: Path) -> None:
    """A case passes only if its patch is accepted; a waived one is skipped."""
    recipes: dict[str, list[Row]] = defaultdict(list)
    for row in wording.worst_first(audit.patches):
        recipes[row.recipe].append(row)
    root = Element("testsuites", name="patchwarden audit")
    for recipe, rows in recipes.items():
        suite = SubElement(root, "testsuite", name=printable(recipe))
        suite.extend([_case(row) for row in rows])
        _set_counts(suite)
    _set_counts(root)
    indent(root)
    write_atomic(path, tostring(root, encoding="utf-8", xml_declaration=True) + b"\n")


def _case(row: Row) -> Element:
    # printable() also spells out every character that XML 1.0 cannot hold.
    name = wording.title(row) + (f" ({', '.join(row.cves)})" if row.cves else "")
    file = printable(row.file or row.path)
    case = Element("testcase", classname=printable(row.recipe), name=printable(name), file=file)
    details = [f"{row.status} ({row.reason_code}): {row.reason}"]
    details += [f"upstream: {wording.origin(row)}"] if row.found_by else []
    details += map(str, wording.other_findings(row.findings, (), row.reason))
    details += [f"note: {note.message}" for note in row.notes]
    if row.exit_code:
        tag = "error" if row.exit_code == Exit.NOT_EVALUATED else "failure"
        body = SubElement(case, tag, type=str(row.status), message=printable(row.reason))
    else:
        if row.waiver and not row.status.accepted:
            SubElement(case, "skipped", message=printable(wording.waiver_line(row.waiver)))
        body = SubElement(case, "system-out")
    body.text = "\n".join(map(printable, details))
    return case


def _set_counts(element: Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in tags.items():
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
