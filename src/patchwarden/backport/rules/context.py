"""The captured differences around a fix, as findings and as passages to show."""

from patchwarden import reasons
from patchwarden.backport.records import (
    ContextDifference,
    Hunk,
    HunkKind,
    Lines,
    Passage,
    PathClass,
)
from patchwarden.backport.rules.facts import Facts
from patchwarden.findings import Finding


def differences(facts: Facts) -> list[ContextDifference]:
    """A statement that the candidate itself adapted is no merged one; its hunk has a finding."""
    at_the_end = facts.circumstances.context
    adapted = [
        (
            hunk.path,
            range(hunk.backport.new_start, hunk.backport.new_start + hunk.backport.new_count),
        )
        for hunk in facts.hunks
        if hunk.backport and hunk.kind != HunkKind.SAME
    ]
    return [
        each
        for each in (facts.capture.context or () if at_the_end is None else at_the_end)
        if each not in facts.lifted_context
        if each.code != "context_statement_merged"
        or not any(each.path == path and each.line in lines for path, lines in adapted)
    ]


def finding_of(difference: ContextDifference) -> Finding:
    """It stands at the hunk, and says where the code that differs is."""
    place = difference.path, difference.function, difference.line
    return Finding.of(difference.code, _message(difference), *place)


def hunk_of(difference: ContextDifference) -> Hunk:
    """The two passages, in the form in which reports show any hunk."""
    return Hunk(
        kind=HunkKind.CONTEXT,
        status=reasons.status_of(difference.code),
        code=difference.code,
        message=_message(difference),
        path_class=PathClass.RUNTIME,
        path=difference.path,
        function=difference.function,
        line=difference.line,
        upstream=_lines(difference.upstream),
        backport=_lines(difference.backport),
    )


def _message(difference: ContextDifference) -> str:
    places = ", ".join(
        f"{side} {passage.path}:{passage.first}"
        for side, passage in (("upstream's", difference.upstream), ("our", difference.backport))
        if passage.count
    )
    message = f"{difference.why} (see {places})" if places else difference.why
    return (
        f"{message}; upstream changed this in {difference.origin}" if difference.origin else message
    )


def _lines(passage: Passage) -> Lines:
    side = passage.blob, passage.first, passage.count
    return Lines(*side, *side)
