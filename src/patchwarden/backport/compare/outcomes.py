"""The outcome of comparing one file: a code and two spans for each hunk and each other change."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from patchwarden import reasons
from patchwarden.backport.compare.attribution import Attribution
from patchwarden.backport.compare.differences import Difference
from patchwarden.backport.compare.expected import Expected, Versions
from patchwarden.backport.compare.extras import codes_of_extras
from patchwarden.backport.compare.naming import Namer
from patchwarden.backport.compare.placement import Fit, Place
from patchwarden.backport.compare.renaming import Rename, with_our_names
from patchwarden.backport.records import HunkKind
from patchwarden.syntax.tokens.diff import Edit
from patchwarden.verdict import Status

CODES = {
    "same": (HunkKind.SAME, "the same change in the same place"),
    "already_present": (HunkKind.SAME, "the baseline has this change already"),
    "hunk_missing": (HunkKind.MISSING, "an upstream hunk fits the baseline, yet was left out"),
    "hunk_misplaced": (HunkKind.MISPLACED, "upstream's hunk fits elsewhere than where it was put"),
    "hunk_compiled_out": (HunkKind.ALTERED, "upstream's hunk is in the text, but compiled out"),
    "hunk_altered": (HunkKind.ALTERED, "upstream's hunk fits, yet a few of its tokens differ"),
    "forced_adaptation": (HunkKind.ADAPTED, "upstream's hunk names something the baseline lacks"),
    "other_solution": (HunkKind.ADAPTED, "the candidate has code of its own for upstream's hunk"),
    "declaration_differs": (HunkKind.ADAPTED, "an import or declaration was left out or moved"),
    "hunk_adapted": (HunkKind.ADAPTED, "the baseline differs here, and the hunk was adapted to it"),
    "place_not_established": (
        HunkKind.ADAPTED,
        "upstream's text is there, but the code around it differs, so its place is not shown",
    ),
    "hunk_not_carried": (HunkKind.MISSING, "an upstream hunk does not fit, and was left out"),
    "hunk_set_aside": (HunkKind.MISSING, "a hunk fits, but was left out, seemingly on purpose"),
    "hunk_reworked": (HunkKind.ADAPTED, "a hunk fits, but was changed, seemingly on purpose"),
    "name_out_of_scope": (HunkKind.ADAPTED, "the hunk uses a variable that this function lacks"),
    "part_of_adaptation": (HunkKind.EXTRA, "a change that goes with an adapted hunk"),
    "extra_change": (HunkKind.EXTRA, "a change that upstream does not make"),
}


@dataclass(frozen=True)
class HunkOutcome:
    """Spans are in tokens: parent to fixed for `upstream`, baseline to candidate for `ours`."""

    code: str
    upstream: Edit | None
    ours: Edit | None
    place: Place | None = None
    renaming: Mapping[str, str] = field(default_factory=dict)
    """From upstream's token for a local variable or label of the hunk's function to ours."""
    if_deliberate: str | None = None
    """The code for a near miss that is more than a slip, were the whole backport reworked."""


class FileComparison(NamedTuple):
    """`is_upstreams_change` is worked out apart from the outcomes, and a pass requires it."""

    outcomes: tuple[HunkOutcome, ...]
    is_upstreams_change: bool


def compare(versions: Versions, lacking: Set[str] = frozenset()) -> FileComparison:
    """Say what became of each hunk, and whether the candidate is upstream's change and no more.

    `lacking` are names, and forms of names, that upstream's tree has and the baseline's does not.
    """
    expected, renames = with_our_names(versions)
    outcomes = (_with_renaming(each, renames) for each in _outcomes(expected, lacking))
    return FileComparison(tuple(outcomes), expected.is_met)


def _with_renaming(outcome: HunkOutcome, renames: list[Rename]) -> HunkOutcome:
    if not renames or not (span := outcome.upstream):
        return outcome
    near = (each for each in renames if each.start <= span.b1 and span.b0 <= each.end)
    return replace(outcome, renaming={each.theirs: each.ours for each in near})


def _outcomes(expected: Expected, lacking: Set[str]) -> Iterator[HunkOutcome]:
    attribution = Attribution(expected)
    namer, adapted = Namer(attribution, lacking), []
    for index, (place, code) in enumerate(zip(expected.places, namer.codes(), strict=True)):
        found = attribution.by_hunk[index]
        spans = [(each.span.a0, each.span.a1) for each in found]
        if index in expected.spans and (place.fit != Fit.UNSURE or not found):
            spans.append(expected.spans[index])
        ours, milder = _ours(expected, spans, found), namer.if_deliberate(index, code)
        if ours and reasons.status_of(code) == Status.NEEDS_REVIEW:
            adapted.append(ours)
        yield HunkOutcome(code, expected.upstream_span(place), ours, place, if_deliberate=milder)
    for each, code in codes_of_extras(expected.versions, attribution.extras, adapted):
        yield HunkOutcome(code, None, _ours(expected, [each.span[:2]], []))


def _ours(expected: Expected, spans: list[tuple[int, int]], found: list[Difference]) -> Edit | None:
    if not spans:
        return None
    start, end = min(span[0] for span in spans), max(span[1] for span in spans)
    landed = [each.span for each in found if each.is_move and each.gained]
    if landed and len({each.function for each in found}) > 1:
        start, end = landed[0].a0, landed[0].a1  # show where it went
    carry = expected.in_baseline
    before = carry(start, is_end=False), carry(end, is_end=True)
    return Edit(*before, *expected.span_in_candidate(start, end))
