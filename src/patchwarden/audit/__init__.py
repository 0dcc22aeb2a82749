"""Audits of layers, Debian packages and quilt series, from their patch files; and of branches."""

import importlib
from typing import TYPE_CHECKING

from patchwarden.audit.records import Audit, MissingClone, Row
from patchwarden.audit.waiving import load_audit, waive
from patchwarden.findings import Note
from patchwarden.waivers import Waiver

if TYPE_CHECKING:
    from patchwarden.audit.run import run_audit
    from patchwarden.audit.upstreams.listing import list_upstreams

__all__ = [
    "Audit",
    "MissingClone",
    "Note",
    "Row",
    "Waiver",
    "list_upstreams",
    "load_audit",
    "run_audit",
    "waive",
]

_LATE = {"run_audit": "run", "list_upstreams": "upstreams.listing"}


def __getattr__(name: str) -> object:
    """The readers are imported on first use, since every report imports the records."""
    if name not in _LATE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LATE[name]}"), name)
