"""The private file in which an input that breaks the rule is saved, with its four behaviours."""

import contextlib
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from patchwarden import strict_json
from patchwarden.backport import Capture
from patchwarden.files import write_atomic
from patchwarden.proofs.search.rule import Row

SCHEMA_VERSION = 1
_ROLES = ("upstream_parent", "upstream_fix", "baseline", "candidate")


def document(described: Mapping[str, object], row: Row, tree_ids: list[str]) -> bytes:
    """`described` has the input, and what it was given to."""
    behaviours = {
        role: {"tree": tree, "ending": each.ending, "result": each.result, "output": each.shown}
        for role, tree, each in zip(_ROLES, tree_ids, row, strict=True)
    }
    fields = {"schema_version": SCHEMA_VERSION, **described, "behaviours": behaviours}
    return strict_json.dumps(fields).encode()


def forget(out: Path) -> None:
    """An earlier run's must not be taken for this one's."""
    for suffix in (".json", ".input"):
        with contextlib.suppress(OSError):
            (out / f"counterexample{suffix}").unlink()


def save(files: Mapping[str, bytes], out: Path | None, captured: Capture) -> Path:
    """Write `counterexample` with each suffix, and give the path of the first."""
    if out is None:
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        case = f"{captured.manifest_sha256} {captured.candidate_tree}".encode()
        name = hashlib.sha256(case).hexdigest()[:16]
        out = Path(state, "patchwarden", "counterexamples", name)
    paths = [out / f"counterexample{suffix}" for suffix in files]
    for path, data in zip(paths, files.values(), strict=True):
        write_atomic(path, data, mode=0o600)
    return paths[0]
