"""One backport, from the paths and names that a user gives to a verdict."""

from patchwarden.gate.checking import check
from patchwarden.gate.judgement import Judgement
from patchwarden.gate.repositories import Repositories
from patchwarden.gate.request import CheckRequest
from patchwarden.gate.steps import write_capture, write_decision, write_manifest

__all__ = [
    "CheckRequest",
    "Judgement",
    "Repositories",
    "check",
    "write_capture",
    "write_decision",
    "write_manifest",
]
