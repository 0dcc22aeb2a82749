"""The bodies of the small functions that a fix newly calls, and what those rely on."""

import re

from patchwarden.backport.context.likeness import Pairing, only_reports
from patchwarden.backport.context.lookup.owners import Use
from patchwarden.backport.context.lookup.resolution import resolve_anywhere
from patchwarden.backport.context.names.values import how_it_differs, values_among
from patchwarden.backport.context.sides import Found, Spot, counterparts
from patchwarden.backport.context.sites import Body, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.declarations import Declared, declared
from patchwarden.syntax.outline.definitions import Definition, Kind
from patchwarden.syntax.outline.expressions import SELF, is_constant
from patchwarden.syntax.outline.statements import DIRECTIVE, RAISES, Statement

_FATAL = re.compile(r"(?i)exit$|abort$|^die$|longjmp$|^panic$|^fatal")
_ASSERTS = re.compile(r"(?i)(?!.*(?:debug|dbg|static)).*assert")
_DEEPEST_HELPER = 2
_LARGEST_HELPER = 30
"""Statements. A longer function differs in every release; only its interface is compared."""
Difference = tuple[str, Spot, Spot]


def bodies_differ(theirs: Found, ours: Found) -> Difference | None:
    """The first statement that does something which the other side's body does not."""
    kinds = {theirs.definition.kind, ours.definition.kind}
    asserts = _relies_on_assertions(theirs.definition)
    bodies = [_acting(each.definition, asserts=asserts) for each in (theirs, ours)]
    if Kind.PROTOTYPE in kinds or all(map(_is_large, bodies)):
        return None
    if [each.words for each in bodies[0]] == [each.words for each in bodies[1]]:
        return None
    bodies = [[each.copy() for each in body] for body in bodies]  # a definition is shared
    pairing = Pairing(*bodies)
    why = f"the fix newly calls {ours.definition.name}, which does something else here"
    names = [[each.name for each in _parameters(found)] for found in (theirs, ours)]
    if any(
        pairing.renames.get(name, name) in names[0] and pairing.renames.get(name, name) != other
        for other, name in zip(*names, strict=False)
        if len(names[0]) == len(names[1])
    ):
        return (
            f"{ours.definition.name} takes its arguments in another order here",
            theirs.spot,
            ours.spot,
        )
    for each in bodies[0]:
        twin = pairing.twins.get(each)
        if twin is None:
            return why, spot_in(theirs, each), ours.spot._replace(is_witness=False)
        has_a_message = each.first in RAISES or _is_an_assertion(each)
        if pairing.matters(each.key, twin.key, set(), strict=not has_a_message):
            return why, spot_in(theirs, each), spot_in(ours, twin)
    for each in bodies[1]:
        if each not in pairing.twins and not _is_an_assertion(each):
            return why, theirs.spot._replace(is_witness=False), spot_in(ours, each)
    return None


def _is_large(body: list[Statement]) -> bool:
    return sum(not _is_an_assertion(each) for each in body) > _LARGEST_HELPER


def _parameters(found: Found) -> tuple[Declared, ...]:
    return found.definition.signature.parameters if found.definition.signature else ()


def supports_differ(site: Site, theirs: Found, ours: Found, depth: int = 1) -> Difference | None:
    """The constants that a helper uses, and the smaller helpers of its own file."""
    upstream, candidate = site.theirs.side, site.ours.side
    body = _acting(ours.definition, asserts=_relies_on_assertions(theirs.definition))
    if _is_large(body):
        return None
    if found := _distant_values_differ(site, theirs, ours, body):
        return found
    if upstream.files.id_of(theirs.path) == candidate.files.id_of(ours.path):
        return None
    own = {ours.definition.name, *(each.name for each in _parameters(ours))}
    paths = (each.path for statement in body for each in expressions.mentions(statement.words))
    for name in dict.fromkeys(path[path[0] == SELF] for path in paths if path != (SELF,)):
        here = candidate.defined_in(ours.path, name, site.ours.code) if name not in own else []
        other = _meant_by(ours, here)
        one = other and _meant_by(theirs, upstream.defined_in(theirs.path, name, site.theirs.code))
        if not (one and other):
            continue
        found = None
        if one.definition.kind == other.definition.kind == Kind.FUNCTION:
            if depth < _DEEPEST_HELPER:
                found = bodies_differ(one, other) or supports_differ(site, one, other, depth + 1)
        elif values_among([one]) and not one.definition.owner and how_it_differs(one, other):
            found = "", one.spot, other.spot
        if found:
            why = f"the fix newly calls {ours.definition.name}, whose {name} is another here"
            return why, found[1], found[2]
    return None


def _distant_values_differ(
    site: Site, theirs: Found, ours: Found, body: list[Statement]
) -> Difference | None:
    """The constants and globals that a helper takes from other files."""
    their_file, our_file = _file_of(site.theirs, theirs), _file_of(site.ours, ours)
    if not (their_file and our_file):
        return None
    own = {SELF, "", *(each.name for each in _parameters(ours))}
    for each in body:
        own.update(path[0] for path in expressions.written(each.words))
    for each in ours.definition.body:
        own.update(variable.name for variable in declared(each.words, ours.definition.types))
    language = our_file.code.language
    built_in = language.names.built_in
    for name in dict.fromkeys(path[0] for e in body for path in expressions.operands(e.words)):
        is_class = name[:1].isupper() and not (is_constant(name) or language.idioms.exports_by_case)
        if name in own or is_class or (built_in and built_in.fullmatch(name)):
            continue
        here = values_among(resolve_anywhere(our_file, Use(name)))
        if not here or here[0].path == ours.path:
            continue
        there = values_among(resolve_anywhere(their_file, Use(name)))
        for one, others in counterparts(there, here):
            if all(how_it_differs(one, other) for other in others):
                why = f"the fix newly calls {ours.definition.name}, whose {name} is another here"
                return why, one.spot, others[0].spot
    return None


def _file_of(user: Body, helper: Found) -> Body | None:
    """The helper's file, from which to look names up."""
    code = user.side.code(helper.path, user.code)
    return Body(user.side, helper.path, code, None, range(0)) if code else None


def _meant_by(helper: Found, found: list[Found]) -> Found | None:
    """The only definition of a name, or the only one in the helper's class."""
    meant = [each for each in found if each.definition.owner == helper.definition.owner] or found
    return meant[0] if len(meant) == 1 else None


def ends_differ(theirs: Found, ours: Found) -> Difference | None:
    """Upstream's function ends by raising or by ending the process, and ours goes back."""
    their_end, our_end = (next(filter(_is_fatal, e.definition.body), None) for e in (theirs, ours))
    if not their_end or our_end or ours.definition.kind == Kind.PROTOTYPE:
        return None
    why = f"{ours.definition.name} comes back here, and the code after the change runs"
    return why, spot_in(theirs, their_end), ours.spot


def _is_fatal(statement: Statement) -> bool:
    calls = expressions.callees(statement.words)
    return statement.first in RAISES or statement.first == "exit" or any(map(_FATAL.search, calls))


def _is_an_assertion(statement: Statement) -> bool:
    """One that is not only for debug builds."""
    if not only_reports(statement.words):
        return False
    return statement.first == "assert" or bool(
        _ASSERTS.match(".".join(expressions.mentions(statement.words)[0].path))
    )


def _relies_on_assertions(definition: Definition) -> bool:
    """It has an `assert!`, which no build leaves out, or it gives nothing back and so may be
    called only to check."""
    assertions = list(filter(_is_an_assertion, definition.body))
    return bool(assertions) and (
        any(each.words[1:2] == ("!",) and each.words[2:3] == ("(",) for each in assertions)
        or not any(each.first == "return" and each.words[1:] for each in definition.body)
    )


def _acting(definition: Definition, *, asserts: bool = False) -> list[Statement]:
    """Without what only declares, documents or reports. With `asserts`, assertions act."""
    return [
        each
        for each in definition.body
        if each.words
        and each.first not in (DIRECTIVE, "@")
        and (not only_reports(each.words) or (asserts and _is_an_assertion(each)))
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
