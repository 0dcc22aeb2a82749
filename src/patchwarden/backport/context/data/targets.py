"""The variable that a change writes: its own copy, or one that other code sees."""

from collections.abc import Iterator
from itertools import pairwise

from patchwarden.backport.context.data.variables import reaching
from patchwarden.backport.context.flow.entrances import is_callback
from patchwarden.backport.context.sites import Body, Change, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.expressions import ASSIGNMENTS, SELF, Path, Words
from patchwarden.syntax.outline.statements import LOOPS, Statement

_Witnesses = tuple[Statement | None, Statement | None] | None
_SHARES = frozenset(("global", "nonlocal"))
_STEPS = ASSIGNMENTS | {"++", "--"}
_FUNCTIONS = frozenset(("function", "=>"))


def writes_go_as_far(site: Site) -> Iterator[Mismatch]:
    """What the fix writes is no copy or local variable here, if others see it upstream."""
    may_differ = not site.is_alike or any(word.startswith("$") for word in site.written_words)
    for change, path in _targets(site) if may_differ else ():
        for differs in (_is_a_copy, _is_captured, _is_not_shared, _is_hidden):
            if witnesses := differs(site, change, path):
                why = f"{path[0]} is a copy or a local variable here, so the new write stays in it"
                yield site.mismatch("context_definition_differs", why, change, *witnesses)
                break


def _targets(site: Site) -> Iterator[tuple[Change, Path]]:
    """Once for each block. The `a` of `a[i] = 0` has an empty field."""
    seen: set[tuple[Path, Statement | None]] = set()
    for change in site.changes:
        key = change.theirs.key
        if change.theirs is site.theirs.header or site.is_table(change.theirs):
            continue
        paths = expressions.written(key)
        if key[1:2] == ("[",) and not _STEPS.isdisjoint(key):
            paths.append((key[0], ""))
        for path in paths:
            if path[0] not in ("", SELF) and (path, change.theirs.parent) not in seen:
                seen.add((path, change.theirs.parent))
                yield change, path


def _follows(words: Words, first: str, second: str) -> bool:
    return (first, second) in pairwise(words)


def _is_a_copy(site: Site, change: Change, path: Path) -> _Witnesses:
    """Upstream's `auto &s`, `t *Token`, `s := &all[i]` or `as &$row` has no such mark here."""
    name = path[0]
    if _follows(change.theirs.key, name, "->"):
        return None  # a copy of a pointer leads to the same place
    for head in change.theirs.heads() if name.startswith("$") else ():
        twin = site.twins.get(head)
        if twin and head.first in ("for", "function") and _refers(site.theirs, head, name):
            return None if _refers(site.ours, twin, name) else (head, twin)
    theirs, ours = site.theirs.local(name, change.theirs), site.ours.local(name, change.ours)
    if theirs and len(path) > 1 and theirs[1].value[:1] == ("&",):
        if ours and expressions.plain(theirs[1].value[1:]) == site.pairing.renamed(ours[1].value):
            return theirs[0], ours[0]
        for head in change.ours.heads() if not ours else ():
            if "range" in head.key and (name,) in expressions.written(head.key):
                return theirs[0], head
    if not theirs or not ours or not ours[1].type or not {"&", "*"}.isdisjoint(ours[1].type):
        return None
    is_pointer = len(path) > 1 and theirs[1].type == f"* {ours[1].type}"
    is_new = ours[1].value[:1] in ((), ("(",), ("{",), (ours[1].type,)) and not ours[0].opens
    is_lost = (is_pointer or theirs[1].type.endswith("&")) and not is_new
    return (theirs[0], ours[0]) if is_lost else None


def _refers(body: Body, head: Statement, name: str) -> bool:
    """PHP's `&$name`, whose mark is among a head's tokens and not among its words."""
    lexicon = body.code.lexicon
    marked = lexicon["&"] + lexicon[body.names.get(name, name)]
    return marked in body.code.text[head.start : head.end]


def _is_captured(site: Site, change: Change, path: Path) -> _Witnesses:
    """A closure takes the variable by value only here."""
    if _follows(change.theirs.key, path[0], "->") or change.theirs.first == "*":
        return None
    local = site.ours.local(path[0], change.ours)
    for head in change.ours.heads():
        if local and local[0].index >= head.index:
            break
        twin = site.twins.get(head)
        if twin and _copies(head.key, path, bool(local)) > _copies(twin.key, path, bool(local)):
            return twin, head
    return None


def _copies(head: Words, path: Path, is_local: bool) -> bool:
    """C++'s `[=]() mutable`, Rust's `move ||`, or a PHP closure with no `use (&$name)`."""
    name = path[0]
    if _follows(head, "&", name):
        return False
    if "mutable" in head:
        takes_all = _follows(head, "[", "&") and any(_follows(head, "&", end) for end in ",]")
        return is_local and (name in head or not takes_all)
    is_moved = _follows(head, "move", "|") or _follows(head, "move", "||")
    return (is_moved and len(path) == 1) or (_follows(head, "function", "(") and name[0] == "$")


def _is_not_shared(site: Site, change: Change, path: Path) -> _Witnesses:
    """Only upstream says `global`, or only we say `local`."""
    name, key = path[0], change.theirs.key
    if site.ours.code.language.has_commands:
        theirs, ours = (_listing(b.statements, name, "local") for b in (site.theirs, site.ours))
        return (None, ours) if ours and not theirs else None
    is_bound = len(path) == 1 and not _follows(key, name, ".")
    if not site.ours.code.language.idioms.assignment_declares or not (is_bound or name[0] == "$"):
        return None
    theirs, ours = (
        next((s for s in body.naming(name) if s.first in _SHARES and s.index < at.index), None)
        for body, at in zip((site.theirs, site.ours), change, strict=True)
    )
    return (theirs, None) if theirs and not ours and site.ours.scope else None


def _listing(statements: list[Statement], name: str, command: str) -> Statement | None:
    """A shell's `export a b`, whose later names are read as text."""
    commands = (each for each in statements if each.first == command)
    for each in commands:
        for before, word in pairwise(each.key):
            if before != "+" and word.strip('"').partition("=")[0] == name:
                return each
    return None


def _is_hidden(site: Site, change: Change, path: Path) -> _Witnesses:
    """Upstream writes a member, a global or an outer variable, which a declaration hides here."""
    name = path[0]
    ours = site.ours.local(name, change.ours) if len(path) == 1 else None
    if not ours or "extern" in ours[0].words:
        return None
    if site.theirs.owns(name):
        theirs, block = site.theirs.local(name, change.theirs), ours[0].parent
        outer = site.ours.local(name, block) if theirs and block else None
        is_hidden = theirs and outer and site.twins.get(outer[0]) is theirs[0]
        return (None, ours[0]) if is_hidden and _is_used_after(site.theirs, change, name) else None
    twin = site.twins.get(ours[0])
    is_unread = (twin and name in twin.key and twin.first != name) or any(
        name in head.key and not head.is_condition for head in change.theirs.heads()
    )
    return None if is_unread else (None, ours[0])


def _is_used_after(body: Body, change: Change, name: str) -> bool:
    """Whether the written value is read outside the change's own block."""
    at = change.theirs
    later = (s for s in body.naming(name) if s.index > at.index and not _follows(s.key, name, "="))
    return any(
        at in reaching(body, each, (name,)) and at.parent not in each.heads() for each in later
    )


def settings_are_exported(site: Site) -> Iterator[Mismatch]:
    """A shell variable that the fix sets is in its commands' environment, if upstream's is."""
    for change, path in _targets(site) if site.ours.code.language.has_commands else ():
        theirs = _exporter(site.theirs, path[0])
        if theirs and not _exporter(site.ours, site.ours.names.get(path[0], path[0])):
            why = f"{path[0]} is not exported here, so no command sees the new value"
            yield site.mismatch("context_definition_differs", why, change, theirs, None)


def _exporter(body: Body, name: str) -> Statement | None:
    every = body.side.outline(body.path, body.code)
    declaring = [each for each in every if each.first == "declare" and '"-x"' in each.words]
    for_all = (each for each in every if each.words[:3] == ("set", "(", '"-a"'))
    return (
        _listing(every, name, "export")
        or _listing(declaring, name, "declare")
        or next(for_all, None)
    )


def variables_last_as_long(site: Site) -> Iterator[Mismatch]:
    """What upstream keeps across the rounds of a loop or callback is not made anew in each."""
    if site.is_alike:
        return
    checked = ((change, path) for change in site.changes for path in site.guarded(change.theirs))
    for change, path in dict.fromkeys((*_targets(site), *checked)):
        name = path[0]
        theirs, ours = site.theirs.local(name, change.theirs), site.ours.local(name, change.ours)
        if not theirs or not ours or "static" in ours[0].words:
            continue
        for head in ours[0].heads():
            twin = site.twins.get(head)
            if (
                twin
                and (head.first in LOOPS or (head.words and is_callback(head)))
                and twin.index > theirs[0].index
                and twin in change.theirs.heads()
                and _is_carried(site.theirs, change.theirs, twin, path)
            ):
                why = f"{name} is made anew in each round of a loop or callback here"
                yield site.mismatch("context_value_differs", why, change, theirs[0], ours[0])
                break


def _is_carried(body: Body, at: Statement, block: Statement, path: Path) -> bool:
    """The block writes the variable, and does not first give it a fresh value."""
    writes = (each for each in body.naming(path[0]) if path in expressions.written(each.key))
    inside = [each for each in writes if block in each.heads()]
    is_fresh = any(
        each.parent is block
        and each.key.count(path[-1]) == 1
        and any(_follows(each.key, *pair) for pair in ((path[-1], "="), ("&", path[0])))
        for each in inside[:1]
    )
    earlier = reaching(body, at, path)
    return bool(inside) and not is_fresh and any(each.index < block.index for each in earlier)


def this_is_the_same(site: Site) -> Iterator[Mismatch]:
    """JavaScript's `function` has a `this` of its own, and an arrow has not."""
    for change in site.changes if not site.is_alike and "this" in site.written_words else ():
        if "this" not in change.theirs.words:
            continue
        theirs, ours = map(_binder_of_this, change)
        for own, other in ((theirs, ours), (ours, theirs)):
            twin = site.twins.get(own) if own else None
            if twin and twin is not other and _last_function(twin) == "=>":
                why = "this is another object here, since only one side's function is an arrow"
                sides = (own, twin) if own is theirs else (twin, own)
                yield site.mismatch("context_definition_differs", why, change, *sides)


def _binder_of_this(statement: Statement) -> Statement | None:
    """The nearest `function` that is not given the `this` around it, as by `.bind(this)`."""
    for head in statement.heads():
        rest = head.next.words if head.next else ()
        is_bound = rest[:4] == (".", "bind", "(", "this") or rest[:2] == (",", "this")
        if _last_function(head) == "function" and not is_bound:
            return head
    return None


def _last_function(head: Statement) -> str:
    return next((word for word in reversed(head.words) if word in _FUNCTIONS), "")
