"""A release gate for patches that nobody should take on trust.

The library is the names in each subpackage's `__all__`; docs/library.md maps commands to them.
The entry points are here as well, each imported on first use.
"""

TYPE_CHECKING = False  # importing anything would put off the moment from which Ctrl-C is handled
if TYPE_CHECKING:
    from patchwarden.audit import run_audit
    from patchwarden.batch import run_batch
    from patchwarden.errors import CannotEvaluate, InputError, PatchwardenError
    from patchwarden.gate import CheckRequest, check
    from patchwarden.hidden import HiddenOptions, Verifier, suite_digest, verify_report
    from patchwarden.supervise import RunRequest, improve
    from patchwarden.verdict import Gate, Status

__all__ = [
    "CannotEvaluate",
    "CheckRequest",
    "Gate",
    "HiddenOptions",
    "InputError",
    "PatchwardenError",
    "RunRequest",
    "Status",
    "Verifier",
    "check",
    "improve",
    "run_audit",
    "run_batch",
    "suite_digest",
    "verify_report",
]

_HOMES = {
    name: module
    for module, names in {
        "audit": "run_audit",
        "batch": "run_batch",
        "errors": "CannotEvaluate InputError PatchwardenError",
        "gate": "CheckRequest check",
        "hidden": "HiddenOptions Verifier suite_digest verify_report",
        "supervise": "RunRequest improve",
        "verdict": "Gate Status",
    }.items()
    for name in names.split()
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(__import__(f"{__name__}.{_HOMES[name]}", fromlist=[name]), name)
