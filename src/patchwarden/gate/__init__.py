"""One backport, from the paths and names that a user gives to a verdict."""

from patchwarden.gate.checking import check
from patchwarden.gate.judgement import Judgement
from patchwarden.gate.pipeline import write_capture, write_decision, write_manifest
from patchwarden.gate.repositories import Repositories
from patchwarden.gate.request import CheckRequest

__all__ = [
    "CheckRequest",
    "Judgement",
    "Repositories",
    "check",
    "write_capture",
    "write_decision",
    "write_manifest",
]
