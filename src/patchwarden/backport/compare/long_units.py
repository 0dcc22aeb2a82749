"""Refuses a line or statement that is too long, and too different, to be aligned."""

from patchwarden.backport.compare.expected import Versions
from patchwarden.errors import LimitExceeded
from patchwarden.limits.backport import UNIT_TOKENS
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import common_after, common_before


def require_alignable(versions: Versions, path: str) -> None:
    """Raise unless the versions can be compared in reasonable time and memory."""
    parent, fixed = versions.parent, versions.fixed
    baseline, candidate = versions.baseline, versions.candidate
    if (baseline.text, candidate.text) == (parent.text, fixed.text):
        return
    pairs = (parent, fixed), (parent, baseline), (baseline, candidate)
    if any(_differ_at_length(old, new) for old, new in pairs):
        raise LimitExceeded(
            f"versions of {path} differ over more than {UNIT_TOKENS:,} tokens of one line or "
            "statement, as minified code does; judge its source, and generate it again"
        )


def _differ_at_length(old: Code, new: Code) -> bool:
    if max(len(old.text), len(new.text)) <= UNIT_TOKENS:
        return False
    for a0, a1, b0, b1 in old.units.edits_to(new.units):
        olds, news = old.units[a0:a1], new.units[b0:b1]
        if olds and news and max(map(len, olds + news)) > UNIT_TOKENS:
            one, other = "".join(olds), "".join(news)
            most = min(len(one), len(other))
            head = common_after(one, 0, other, 0, most)
            tail = common_before(one, len(one), other, len(other), most - head)
            if max(len(one), len(other)) - head - tail > UNIT_TOKENS:
                return True
    return False
