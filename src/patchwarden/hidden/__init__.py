"""Hidden function verification: private cases, run in a sandbox, with a signed result."""

from patchwarden.hidden.build_step import BuildResult, BuildStep
from patchwarden.hidden.candidate_files import Candidate
from patchwarden.hidden.comparison import CaseResult, Evaluation
from patchwarden.hidden.driver_protocol import Reason
from patchwarden.hidden.options import HiddenOptions, OperatorOptions, load_options
from patchwarden.hidden.orders import execute_order
from patchwarden.hidden.receiver import verify_report
from patchwarden.hidden.recording import Recording, RecordingFailed, record_suite
from patchwarden.hidden.report import HiddenResult, Predicate, error_json
from patchwarden.hidden.schema import suite_schema
from patchwarden.hidden.setup import OperatorFiles, Pinned, init_operator, pin_suite
from patchwarden.hidden.suite import Suite
from patchwarden.hidden.suite_file import load_suite, suite_digest
from patchwarden.hidden.verifier import Pending, Verifier

__all__ = [
    "BuildResult",
    "BuildStep",
    "Candidate",
    "CaseResult",
    "Evaluation",
    "HiddenOptions",
    "HiddenResult",
    "OperatorFiles",
    "OperatorOptions",
    "Pending",
    "Pinned",
    "Predicate",
    "Reason",
    "Recording",
    "RecordingFailed",
    "Suite",
    "Verifier",
    "error_json",
    "execute_order",
    "init_operator",
    "load_options",
    "load_suite",
    "pin_suite",
    "record_suite",
    "suite_digest",
    "suite_schema",
    "verify_report",
]
