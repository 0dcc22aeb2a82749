"""The variables that a change reads or guards: their types, and the values that reach it."""

import re
from collections.abc import Iterator
from operator import attrgetter

from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.sites import Body, Change, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.expressions import Path, Words, is_name
from patchwarden.syntax.outline.idioms import Types
from patchwarden.syntax.outline.statements import JUMPS, LOOPS, Statement, dominates, flows_to

ALLOCATES = re.compile(r"(?i)alloc|^new|^make$|bytearray|with_capacity|^vec$|array$")
_RECKONS = frozenset("< > <= >= + - * / [ << >> += -= *=".split())
_LIFETIME = re.compile(r" < (?:' ?\w+ )?>| ' ?\w+")
_ZEROS = frozenset((word,) for word in '0 NULL nullptr nil false FALSE ""'.split())
_INDEX = attrgetter("index")
_SIZED = re.compile(
    r"\b(char|short|int|long|float|double|bool|boolean|byte|rune|string|str|\w*int\d*(_t)?"
    r"|\w*size(_t)?|off_t|[iuf]\d+|g?u?(char|long|short|boolean))\b|\[",
    re.I,
)


def variables_are_alike(site: Site) -> Iterator[Mismatch]:
    """Each subject of a change, and each variable that it is computed from."""
    if site.is_alike:
        return
    seen: set[tuple[Path, Statement | None]] = set()
    for change in site.changes:
        for path in expressions.operands(change.theirs.key) if change.theirs.is_condition else ():
            if path[1:] == () and expressions.is_constant(path[0]) and site.theirs.owns(path[0]):
                yield from same_value(site, change, change, path)
        for path in site.subjects(change.theirs):
            if (path, change.theirs.parent) in seen and not change.theirs.is_condition:
                continue
            seen.add((path, change.theirs.parent))
            if depends_on_range(change.theirs) or _is_a_truth_once(site, change, path):
                yield from same_type(site, change, change, path)
            yield from same_value(site, change, change, path)
            for source in reaching(site.theirs, change.theirs, path):
                if source in site.twins and source not in site.new:
                    at = Change(source, site.twins[source])
                    for other in _computed_from(site, source, path):
                        yield from same_type(site, change, at, other)
                        yield from same_value(site, change, at, other)


def _is_a_truth_once(site: Site, change: Change, path: Path) -> bool:
    """A `bool` holds one bit, so it is no set of flags."""
    if "&" not in change.theirs.key:
        return False
    variables = site.theirs.local(path[0], change.theirs), site.ours.local(path[0], change.ours)
    return sum(e[1].type == "bool" for e in variables if e) == 1


def depends_on_range(statement: Statement) -> bool:
    """Testing a flag, or for a named constant, comes out the same in any width and sign."""
    key = statement.key
    is_flag_test = "&" in key or any(map(expressions.is_constant, key))
    return not is_flag_test or not _RECKONS.isdisjoint(key) or bool(expressions.callees(key))


def buffers_are_alike(site: Site) -> Iterator[Mismatch]:
    """What the guarded statement writes to has the size that the guard was written for."""
    for change in site.changes if not site.is_alike else ():
        for use, path in protected_objects(site, change):
            yield from same_type(site, change, use, path, only_sizes=True)
            made = reaching(site.theirs, use.theirs, path)
            is_offset = any(
                _value(each, path)[-2:-1] == ("+",) and _value(each, path)[-1].isdigit()
                for each in reaching(site.ours, use.ours, path)
            )
            if is_offset or any(
                ALLOCATES.search(word) for each in made for word in each.key if word != path[0]
            ):
                yield from same_value(site, change, use, path)


def checked_results_are_kept_alike(site: Site) -> Iterator[Mismatch]:
    """Where a bound is put on a call, the variable that next takes its result has the same type."""
    for change in site.changes if not site.is_alike else ():
        key = change.theirs.key
        is_bound = change.theirs.is_condition and not expressions.ORDERINGS.isdisjoint(key)
        for call in expressions.mentions(key) if is_bound else ():
            value = ("=", *key[call.start : expressions.closing(key, call.end) + 1])
            later = site.theirs.naming(call.path[-1]) if call.is_call else []
            for each in later:
                if each in site.twins and each.key[-len(value) :] == value:
                    at, name = Change(each, site.twins[each]), each.key[: -len(value)][-1:]
                    yield from same_type(site, change, at, name) if name else ()


def protected_objects(site: Site, change: Change) -> Iterator[tuple[Change, Path]]:
    """The other operands of the first statements that use what a guard has checked."""
    guarded = site.guarded(change.theirs)
    uses = [
        each for each in uses_after(site.theirs, change.theirs, guarded) if each not in site.new
    ]
    for use in uses[:2]:
        if use in site.twins:
            for path in expressions.operands(use.key):
                if path not in guarded:
                    yield Change(use, site.twins[use]), path


def uses_after(body: Body, guard: Statement, paths: list[Path]) -> list[Statement]:
    """The statements that can run after a guard and that work on one of its paths."""
    later = (each for each in naming_any(body, paths) if each.index > guard.index)
    return [
        each
        for each in later
        if touches(each, paths) and flows_to(guard, each) and not only_reports(each.key)
    ]


def naming_any(body: Body, paths: list[Path]) -> list[Statement]:
    """In order, the statements that may touch one of the paths."""
    return sorted({each for path in paths for each in body.naming(path[-1])}, key=_INDEX)


def touches(statement: Statement, paths: list[Path]) -> bool:
    """Whether it uses one of the paths, or a field of one."""
    return any(
        used[: len(path)] == path
        for path in paths
        if path[-1] in statement.key
        for used in expressions.operands(statement.key)
    )


def same_type(
    site: Site, change: Change, at: Change, path: Path, *, only_sizes: bool = False
) -> Iterator[Mismatch]:
    theirs = site.theirs.local(path[0], at.theirs)
    ours = site.ours.local(path[0], at.ours)
    if not theirs or not ours or len(path) > 1 or theirs[1] == ours[1]:
        return
    words = [
        site.pairing.renames.get(w, w) if not _SIZED.search(w) else w for w in ours[1].type.split()
    ]
    types = theirs[1].type, " ".join(words)
    if {"sizeof", path[0]} <= {*change.theirs.key} and all("[" in each for each in types):
        types = types[0].partition("[")[0], types[1].partition("[")[0]  # it fits any size
    is_narrowed = types == ("auto", "int") and not all(map(_is_opaque, theirs[1].value))
    if (types_differ(*types) or is_narrowed) and not (only_sizes and "[" not in "".join(types)):
        why = f"{path[0]} has another type or size here"
        yield site.mismatch("context_type_differs", why, change, theirs[0], ours[0])
    elif theirs[0] is site.theirs.header and ours[0] is site.ours.header:
        defaults = [expressions.plain(each[1].value) for each in (theirs, ours)]
        if all(defaults) and defaults[0] != defaults[1]:
            why = f"{path[0]} has another default here"
            yield site.mismatch("context_value_differs", why, change, theirs[0], ours[0])


def types_differ(theirs: str, ours: str) -> bool:
    """Two names for records, or for pointers to them, are taken to be a rename."""
    theirs, ours = (_LIFETIME.sub("", each) for each in (theirs, ours))
    if theirs == ours or not theirs or not ours or "auto" in (theirs, ours):
        return False
    return bool(_SIZED.search(theirs) or _SIZED.search(ours)) or "*" not in theirs + ours


def same_value(site: Site, change: Change, at: Change, path: Path) -> Iterator[Mismatch]:
    """What decides, in a guard or as a result, must be alike; else only what is reckoned."""
    theirs, ours = reaching(site.theirs, at.theirs, path), reaching(site.ours, at.ours, path)
    subjects = {path[-1]}

    alike = [
        (one, other)
        for one in theirs
        for other in ours
        if not site.pairing.matters(_value(one, path), _value(other, path), subjects, strict=True)
    ]
    matched = {statement for pair in alike for statement in pair}
    matched.update(_zeroed_alike(site, at, path))
    only_theirs, only_ours = (
        next((s for s in side if s not in matched), None) for side in (theirs, ours)
    )
    if only_theirs in site.new:
        return  # the comparison of hunks answers for the fix's own statements
    is_passed_in = any(
        not writes and (found := body.local(name, place)) and found[0] is body.header
        for writes, body, name, place in (
            (theirs, site.theirs, path[0], at.theirs),
            (ours, site.ours, path[0], at.ours),
        )
    )
    lone = only_theirs or only_ours
    is_checked = bool(site.guarded(change.theirs)) or change.theirs.first in JUMPS
    is_reckoned = any(_is_reckoned(each, path) for each in (only_theirs, only_ours) if each)
    if lone and (is_checked or is_reckoned) and not (is_passed_in and _is_alias(lone, path)):
        why = f"{'.'.join(filter(None, path))} is given another value before the change here"
        yield site.mismatch("context_value_differs", why, change, only_theirs, only_ours)


def _zeroed_alike(site: Site, at: Change, path: Path) -> list[Statement]:
    """Both declarations, if both give zero, as `static int n` and Go's `var n int` do unasked."""
    theirs, ours = site.theirs.local(path[0], at.theirs), site.ours.local(path[0], at.ours)
    if not theirs or not ours or ("static" in theirs[0].words) != ("static" in ours[0].words):
        return []
    is_typed = site.ours.code.language.idioms.types == Types.AFTER
    are_zero = all(
        variable.value in _ZEROS
        if variable.value
        else not statement.opens
        and ("static" in statement.words or (is_typed and statement.first == "var"))
        for statement, variable in (theirs, ours)
    )
    return [theirs[0], ours[0]] if are_zero and not (theirs[1].value and ours[1].value) else []


def reaching(body: Body, at: Statement, path: Path) -> list[Statement]:
    """The statements whose write to a path can be the last before `at`, latest first."""
    found: list[Statement] = []
    for each in reversed(body.naming(path[-1])):
        if each.index < at.index and _writes(body, each, path) and flows_to(each, at):
            found.append(each)
            value = _value(each, path)
            if dominates(each, at) and value[:1] == ("=",) and path[-1] not in value:
                break
    return found


def _writes(body: Body, statement: Statement, path: Path) -> bool:
    if statement.first == "static" and statement.key[-3:] == (*path, "=", "0"):
        return False  # it starts so anyway
    return statement is not body.header and path in expressions.written(statement.key)


def _value(statement: Statement, path: Path) -> Words:
    """The `= 0` of `int n = 0, m;`, `n: int = 0` and `n = 0`; all of any other statement."""
    key = statement.key
    for each in expressions.mentions(key):
        if each.path != path:
            continue
        is_typed = not each.start and statement.words[0] != "for" and "=" in key
        is_typed = is_typed and (key[each.end] == ":" or statement.first == "var")
        sign = key.index("=") if is_typed else each.end
        if key[sign : sign + 1] in (("=",), (":=",)):
            rest = key[sign + 1 :]
            if statement.first in LOOPS or statement.is_condition:
                rest = rest[: expressions.closing(("(", *rest), 0) - 1]
                rest = next(iter(expressions.split(rest, ";")), ())
            return ("=", *next(iter(expressions.split(rest)), ()))
    return key


def _is_reckoned(statement: Statement, path: Path) -> bool:
    """The value is a literal, arithmetic or made from the old one; it is not simply fetched."""
    value = _value(statement, path)
    if value[:1] != ("=",):
        return "&" not in value
    is_fetched = bool(expressions.callees(value)) or all(
        is_name(w) or w in ".->()*" for w in value[1:]
    )
    return path[-1] in value or not is_fetched or any(ALLOCATES.search(word) for word in value)


def _is_alias(statement: Statement, path: Path) -> bool:
    """`data = conn->data`, for what the other side is given as a parameter."""
    value = _value(statement, path)
    return value[:1] == ("=",) and all(is_name(word) or word in (".", "->") for word in value[1:])


def _computed_from(site: Site, source: Statement, path: Path) -> list[Path]:
    """The operands of arithmetic or of a plain copy. A call's arguments are the callee's affair."""
    value = _value(source, path)
    if value[:1] != ("=",) or any(_is_opaque(name) for name in expressions.callees(value)):
        return []
    return [each for each in site.subjects(source) if each != path and each[-1] in value]


def _is_opaque(callee: str) -> bool:
    return not re.search(r"(?i)len|size|min|max", callee)
