"""What the rest of the code does to a field or global that a new check relies on."""

import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise

from patchwarden.backport.context.data.variables import protected_objects
from patchwarden.backport.context.lookup.resolution import meanings, use_of
from patchwarden.backport.context.reach.calls import files_to_ask
from patchwarden.backport.context.sides import Found, Meanings, Spot, line_at
from patchwarden.backport.context.sites import Body, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.definitions import Kind
from patchwarden.syntax.outline.expressions import SELF
from patchwarden.syntax.outline.source_lines import Sought

_FEW_FILES = 5
_OPENS_A_METHOD = (
    re.compile(rb"[ \t]+(?:\w+ )*"),
    re.compile(rb"\((?:self\b|cls\b|\)(?::[^;\n]*)?\s*\{)"),
)
_ALLOCATED = re.compile(rb"\s*=[^;\n=]*(?i:alloc|\bnew\b|\bmake\b|bytearray)[^;\n]*")
_AMOUNT = re.compile(rb"\b(?:\d\w*|[A-Z][A-Z_\d]+\b(?! *\())")
_EMPTY = rb"(?:0|NULL|None|null|nil|[fF]alse|FALSE)\s*[;,\n]"
_SET = re.compile(
    rb"(?:\[[^]\n]*\])?\s*(?:%s)"
    % b"|".join(
        (
            rb"\+\+|--|[-+|&*/]=|=(?!=|\s*%s)" % _EMPTY,
            rb":[ \t]*(?!%s)[\w&.]+(?:[,(}]| [*+<-])" % _EMPTY,  # in a literal
            rb"\.(?i:append|add|push|put|insert|set|store|fetch_add|increment)\w*\(",
        )
    )
)
"""What follows a name that is given something other than an empty first value."""
_STEPPED_OR_LENT = re.compile(rb".*(?:\+\+|--|[(,]\s*&(?:mut )?)[\w.>-]*")


def fields_are_kept_up(site: Site) -> Iterator[Mismatch]:
    """A field or global that a new check reads is written here, if it is upstream."""
    seen: set[str] = set()
    for change in site.changes:
        for path in site.guarded(change.theirs):
            name, use = path[-1], use_of(site, change.theirs, path, is_call=False)
            if (
                name in seen
                or not use
                or name not in change.ours.key
                or _writes(site.ours, site.ours.path, name)
            ):
                continue
            seen.add(name)
            is_ours = any(each.definition.kind == Kind.VALUE for each in meanings(site, use).ours)
            if use.owner == SELF or _writes(site.theirs, site.theirs.path, name):
                is_ours = True
            if not is_ours and (use.owner != "" or site.ours.code.language.idioms.types.is_checked):
                continue  # it is the system's, or a library's
            spot = None if _writer(site.ours, name) else _writer(site.theirs, name)
            if spot and (is_ours or _is_field_in(site.ours, spot.path, name)):
                why = f"the check reads {name}, which upstream updates and nothing here does"
                yield site.mismatch("context_never_written", why, change, spot, None)


def _is_field_in(body: Body, path: str, name: str) -> bool:
    found = body.side.defined_in(path, name, body.code)
    return any(each.definition.kind == Kind.VALUE and each.definition.owner for each in found)


def _writer(body: Body, name: str) -> Spot | None:
    """A line of any file that updates a name."""
    others = body.side.files.naming((name,), body.code.language.idioms.family, body.path)
    writers = body.side.fitting(chain([body.path], others), lambda path: _writes(body, path, name))
    return next((_writes(body, path, name) for path in writers), None)


def _writes(body: Body, path: str, name: str) -> Spot | None:
    forms = Sought(name, after=_SET), Sought(name, _STEPPED_OR_LENT)
    return next(filter(None, (body.side.first_line(path, form) for form in forms)), None)


def allocations_are_alike(site: Site) -> Iterator[Mismatch]:
    """A field that a guarded statement writes to is given as much room in the rest of the file."""
    for change in site.changes:
        is_bound = not expressions.ORDERINGS.isdisjoint(change.theirs.key)
        for _, path in protected_objects(site, change) if is_bound else ():
            may_be_bare = site.ours.code.language.idioms.has_implicit_receiver
            is_field = len(path) > 1 or (may_be_bare and not site.theirs.owns(path[0]))
            theirs = _sizes(site.theirs, path[-1]) if is_field else {}
            ours = _sizes(site.ours, path[-1]) if theirs else {}
            if ours and theirs.keys().isdisjoint(ours):
                why = f"{path[-1]} is allocated with another size here"
                spots = (next(iter(side.values())) for side in (theirs, ours))
                yield site.mismatch("context_value_differs", why, change, *spots)


def _sizes(body: Body, name: str) -> dict[tuple[bytes, ...], Spot]:
    """The numbers and constants of each line that allocates a name."""
    data = body.side.files.read(body.path) or b""
    return {
        tuple(_AMOUNT.findall(match[0])): line_at(body.path, data, start)
        for start, end in Sought(name, after=_ALLOCATED).places(data)
        if (match := _ALLOCATED.match(data, end))
    }


def attributes_are_no_methods(site: Site) -> Iterator[Mismatch]:
    """What a check reads without calling it is no method here, which is always true."""
    idioms = site.ours.code.language.idioms
    for change in site.changes if not idioms.has_bare_calls else ():
        statement = change.theirs
        is_an_answer = statement.first == "return" and "(" not in statement.key
        is_check = statement.is_condition or is_an_answer or site.guarded(statement)
        for each in expressions.mentions(statement.key) if is_check else ():
            name, is_own = each.path[-1], each.path[:-1] == (SELF,)
            if each.is_call or len(each.path) < 2:
                continue
            if not is_own and (idioms.types.is_checked or _was_read(site, name)):
                continue
            use = use_of(site, statement, each.path, is_call=False)
            theirs, ours = meanings(site, use) if use else ([], [])
            if theirs is ours or not (ours or is_own):  # what is alike may lack a decorator
                theirs, ours = _once_a_method(site, name)
            is_ours = ours and all(_is_method(site.ours, found) for found in ours)
            if is_ours and theirs and not any(_is_method(site.theirs, found) for found in theirs):
                why = f"{name} is a method here, and the change does not call it"
                spots = theirs[0].spot, ours[0].spot
                yield site.mismatch("context_definition_differs", why, change, *spots)


def _was_read(site: Site, name: str) -> bool:
    """Our file never calls a member, and reads it in more places than the fix does."""
    file = site.file
    member = "." + file.ours.lexicon[name]
    added = sum(file.fixed.text.count(member, edit.b0, edit.b1) for edit in file.edits)
    return not file.ours.has(member + "(") and file.ours.text.count(member) > added


def _once_a_method(site: Site, name: str) -> Meanings:
    """For a member of an unknown class: a method of ours, what upstream has by that name in the
    same class, and upstream's methods of that name elsewhere."""
    upstream, code, form = site.theirs.side, site.theirs.code, Sought(name, *_OPENS_A_METHOD)
    for their_path, path in islice(files_to_ask(site, name, False, form), _FEW_FILES):
        if not site.ours.side.has(path, form):
            continue
        for ours in site.ours.side.defined_in(path, name, site.ours.code):
            owner = ours.definition.owner
            known = upstream.defined_in(their_path, name, code) if owner else []
            theirs = [each for each in known if each.definition.owner == owner]
            if theirs and _is_method(site.ours, ours) and not _is_method(site.theirs, theirs[0]):
                others = upstream.search(form, code.language.idioms.family, their_path)
                theirs += upstream.defined_among(islice(others, _FEW_FILES), name, code)
                return Meanings(theirs, [ours])
    return Meanings([], [])


def _is_method(body: Body, found: Found) -> bool:
    """A decorator or a `get` may make it a property."""
    definition = found.definition
    return definition.kind == Kind.FUNCTION and not (
        ("get", definition.name) in pairwise(definition.words)
        or "@" in (*definition.words[:2], *(each.first for each in definition.body))
        or body.side.decorators(found.path, definition.lines.start)
    )
