"""Patch files: read them, and apply them in memory as GNU patch would.

The build runs GNU patch, so what it would make of a file is the truth. Whatever it would apply is
either applied here with the same result or refused with a reason; nothing is passed over.
"""

from patchwarden.source.patch.apply import apply_patch, apply_what_fits
from patchwarden.source.patch.parse import header_text, parse_patch, read_patch
from patchwarden.source.patch.records import (
    Applied,
    FileDiff,
    Message,
    Patch,
    PatchDoesNotApply,
    Placement,
)

__all__ = [
    "Applied",
    "FileDiff",
    "Message",
    "Patch",
    "PatchDoesNotApply",
    "Placement",
    "apply_patch",
    "apply_what_fits",
    "header_text",
    "parse_patch",
    "read_patch",
]
