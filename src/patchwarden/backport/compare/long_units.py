"""Refuses a change to a line or statement that is too long to be aligned."""

from patchwarden.backport.compare.expected import Versions
from patchwarden.errors import LimitExceeded
from patchwarden.limits.backport import UNIT_TOKENS
from patchwarden.syntax.tokens.code import Code


def require_alignable(versions: Versions, path: str) -> None:
    """Raise unless the candidate changes the longest units just as upstream does, if at all."""
    theirs = _long_changes(versions.parent, versions.fixed)
    if theirs != _long_changes(versions.baseline, versions.candidate):
        raise LimitExceeded(
            f"{path} differs from upstream's change in a line or statement of over "
            f"{UNIT_TOKENS:,} tokens; if it is minified, judge its source and generate it again"
        )


def _long_changes(old: Code, new: Code) -> tuple[list[str], list[str]]:
    """The long units that are removed, and those that are added."""
    if max(len(old.text), len(new.text)) <= UNIT_TOKENS:
        return [], []
    edits = old.units.edits_to(new.units)
    removed = (unit for edit in edits for unit in old.units[edit.a0 : edit.a1])
    added = (unit for edit in edits for unit in new.units[edit.b0 : edit.b1])
    return list(filter(_is_long, removed)), list(filter(_is_long, added))


def _is_long(unit: str) -> bool:
    return len(unit) > UNIT_TOKENS
