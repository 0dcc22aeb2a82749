"""Supervised runs of an agent, their archive, and the registry of reproducers."""

from patchwarden.proofs.probe import ProbePlan
from patchwarden.proofs.runners import Runners
from patchwarden.supervise.loop import improve
from patchwarden.supervise.records import Attempt, RunResult
from patchwarden.supervise.request import RunRequest
from patchwarden.supervise.statement import RunStatement, verify_statement

__all__ = [
    "Attempt",
    "ProbePlan",
    "RunRequest",
    "RunResult",
    "RunStatement",
    "Runners",
    "improve",
    "verify_statement",
]
