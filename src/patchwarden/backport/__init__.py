"""Is this backport really the upstream security fix? Pin the reference, capture, decide."""

from patchwarden.backport.excerpt_lines import excerpts
from patchwarden.backport.gather.prerequisites import still_present
from patchwarden.backport.manifest import Capture, Manifest, Reference
from patchwarden.backport.metadata import CveInfo, Metadata, load_cve_info, load_metadata
from patchwarden.backport.path_classes import classify
from patchwarden.backport.records import (
    Circumstances,
    Excerpt,
    Hunk,
    HunkKind,
    PathClass,
    ReproducerResult,
    TestPolicy,
    Validation,
)
from patchwarden.backport.steps.capture import capture
from patchwarden.backport.steps.decide import decide, not_evaluated, with_findings
from patchwarden.backport.steps.pin import pin_reference
from patchwarden.backport.storage import (
    forget_capture,
    load_capture,
    load_manifest,
    load_reference,
    load_validation,
    save_capture,
    save_reference,
    save_validation,
)
from patchwarden.findings import Finding

__all__ = [
    "Capture",
    "Circumstances",
    "CveInfo",
    "Excerpt",
    "Finding",
    "Hunk",
    "HunkKind",
    "Manifest",
    "Metadata",
    "PathClass",
    "Reference",
    "ReproducerResult",
    "TestPolicy",
    "Validation",
    "capture",
    "classify",
    "decide",
    "excerpts",
    "forget_capture",
    "load_capture",
    "load_cve_info",
    "load_manifest",
    "load_metadata",
    "load_reference",
    "load_validation",
    "not_evaluated",
    "pin_reference",
    "save_capture",
    "save_reference",
    "save_validation",
    "still_present",
    "with_findings",
]
