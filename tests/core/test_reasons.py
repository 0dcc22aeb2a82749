"""The table of reason codes, the source that uses them and the manual say the same."""

import ast
import subprocess
import sys
from pathlib import Path

from patchwarden import reasons
from patchwarden.backport.compare.outcomes import CODES
from patchwarden.findings import Finding
from patchwarden.reasons import REASONS, STAGES, Trait
from patchwarden.verdict import Status

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "src/patchwarden"
NO_BACKPORT_VERDICTS = {"attest", "cli", "evidence", "hidden", "report", "supervise"}
NODES = [
    (path.relative_to(PACKAGE), node)
    for path in sorted(PACKAGE.rglob("*.py"))
    if path.parent != PACKAGE / "reasons"
    for node in ast.walk(ast.parse(path.read_bytes()))
]


def is_text(node):
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


CONSTANTS = {
    node.targets[0].id: node.value.value
    for _, node in NODES
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
    if node.targets[0].id.isupper() and is_text(node.value)
}


def code_expressions(node):
    if isinstance(node, ast.Call):
        if ast.unparse(node.func) in ("Finding.of", "Finding.unjudged", "unjudged", "Note"):
            yield from node.args[:1]
        yield from (each.value for each in node.keywords if each.arg == "code")
    elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "code":
        yield node.value
    elif isinstance(node, ast.Return) and isinstance(node.value, ast.Tuple):
        parts = node.value.elts
        if len(parts) == 3 and "kind" in ast.unparse(parts[0]).lower():  # a whole file's hunk
            yield parts[1]


def spelled(node):
    if is_text(node):
        yield node.value
    elif isinstance(node, ast.Name) and node.id in CONSTANTS:
        yield CONSTANTS[node.id]
    elif isinstance(node, ast.IfExp):
        yield from (*spelled(node.body), *spelled(node.orelse))


def test_every_code_that_the_source_gives_is_in_the_table():
    given = {
        code
        for path, node in NODES
        if path.parts[0] not in NO_BACKPORT_VERDICTS
        for expression in code_expressions(node)
        for code in spelled(expression)
    }
    assert {"fix_undone", "file_mode_changed", "limit_exceeded"} <= given
    assert (given | set(CODES)) - set(REASONS) == set()


def test_every_code_in_the_table_is_given_somewhere_and_listed_once():
    assert set(REASONS) - {node.value for _, node in NODES if is_text(node)} == set()
    assert sum(map(len, STAGES.values())) == len(REASONS)


def test_no_rule_chooses_the_status_of_its_finding():
    calls = [(path, node) for path, node in NODES if isinstance(node, ast.Call)]
    direct = [f"{path}:{n.lineno}" for path, n in calls if ast.unparse(n.func) == "Finding"]
    assert direct == []


def test_an_unknown_code_fails_closed():
    assert Finding.of("no_such_code", "", in_doubt=True).status == Status.NOT_EVALUATED
    assert not reasons.has("no_such_code", Trait.LIFTED)
    assert reasons.has("no_such_code", Trait.NEVER_WAIVED | Trait.NOT_CACHED)


def test_neither_a_note_nor_an_error_can_be_a_pass():
    assert Finding.of("fix_superseded", "").status == Status.NOT_EVALUATED
    assert Finding.unjudged("exact_patch_verified", "").status == Status.NOT_EVALUATED


def test_the_manual_has_the_table_as_it_is(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/reason-codes", tmp_path / "page"], check=True)
    current = (ROOT / "docs/reason-codes.md").read_text()
    assert current == (tmp_path / "page").read_text(), "run scripts/reason-codes"
