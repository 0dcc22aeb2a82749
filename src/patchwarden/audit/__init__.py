"""Audits of layers, Debian packages and quilt series, from their patch files; and of branches."""

from typing import TYPE_CHECKING

from patchwarden.audit.records import Audit, MissingClone, Row
from patchwarden.findings import Note
from patchwarden.waivers import Waiver

if TYPE_CHECKING:
    from patchwarden.audit.run import run_audit

__all__ = ["Audit", "MissingClone", "Note", "Row", "Waiver", "run_audit"]


def __getattr__(name: str) -> object:
    """The readers are imported on first use, since every report imports the records."""
    if name != "run_audit":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from patchwarden.audit.run import run_audit

    return run_audit
