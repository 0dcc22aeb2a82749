"""The bodies of the small functions that a fix newly calls, and what those rely on."""

from patchwarden.backport.context.likeness import Pairing, only_reports
from patchwarden.backport.context.sides import Found, Spot
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.declarations import declared
from patchwarden.syntax.outline.definitions import Definition, Kind
from patchwarden.syntax.outline.statements import DIRECTIVE, Statement

_LARGEST_HELPER = 30
"""Statements. A longer function differs in every release; only its interface is compared."""
Difference = tuple[str, Spot, Spot]


def bodies_differ(theirs: Found, ours: Found) -> Difference | None:
    """The first statement that does something which the other side's body does not."""
    kinds = {theirs.definition.kind, ours.definition.kind}
    bodies = [_acting(each.definition) for each in (theirs, ours)]
    if Kind.PROTOTYPE in kinds or min(map(len, bodies)) > _LARGEST_HELPER:
        return None
    if [each.words for each in bodies[0]] == [each.words for each in bodies[1]]:
        return None
    bodies = [[each.copy() for each in body] for body in bodies]  # a definition is shared
    pairing = Pairing(*bodies)
    why = f"the fix newly calls {ours.definition.name}, which does something else here"
    for each in bodies[0]:
        twin = pairing.twins.get(each)
        if twin is None:
            return why, spot_in(theirs, each), ours.spot._replace(is_witness=False)
        if pairing.matters(each.key, twin.key, set(), strict=each.first != "raise"):
            return why, spot_in(theirs, each), spot_in(ours, twin)
    for each in bodies[1]:
        if each not in pairing.twins:
            return why, theirs.spot._replace(is_witness=False), spot_in(ours, each)
    return None


def _acting(definition: Definition) -> list[Statement]:
    """Without what only declares, documents or reports."""
    return [
        each
        for each in definition.body
        if each.words
        and each.first not in (DIRECTIVE, "@")
        and not only_reports(each.words)
        and not all(map(expressions.is_text, each.words))
        and not (
            (variables := declared(each.words, definition.types))
            and not any(variable.value for variable in variables)
        )
    ]


def spot_in(found: Found, statement: Statement) -> Spot:
    definition = found.definition
    if not definition.body_lines:
        return found.spot
    line = definition.body_lines[[each.index for each in definition.body].index(statement.index)]
    return Spot(found.path, range(line, line + 1))
