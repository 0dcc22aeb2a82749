"""Build and test evidence bound to a tree, and the required-command gate."""

from patchwarden.evidence.commands import (
    CommandsReport,
    check_commands,
    command_identity,
    required_identities,
)
from patchwarden.evidence.compare import evidence_passes, regressions
from patchwarden.evidence.operations import (
    check_event_log,
    import_evidence,
    run_evidence,
    save_evidence,
)
from patchwarden.evidence.results import TestLog
from patchwarden.evidence.runner import BuildPlan, BuildRun, build_and_test, evidence_of

__all__ = [
    "BuildPlan",
    "BuildRun",
    "CommandsReport",
    "TestLog",
    "build_and_test",
    "check_commands",
    "check_event_log",
    "command_identity",
    "evidence_of",
    "evidence_passes",
    "import_evidence",
    "regressions",
    "required_identities",
    "run_evidence",
    "save_evidence",
]
