"""That what a fix sets at file level is set in time."""

import re
from collections.abc import Iterator

from patchwarden.backport.context.lookup.includes import included_by
from patchwarden.backport.context.sides import Spot
from patchwarden.backport.context.sites import Body, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.expressions import Words
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.source_lines import Sought
from patchwarden.syntax.outline.statements import DIRECTIVE, Statement
from patchwarden.syntax.structure import is_import

_UNDEFINES = re.compile(rb"\s*#\s*undef\s+")
_ALWAYS_LOADED = [("import", name) for name in "sys os io time builtins".split()]
"""Python has run these before any script."""
_LOADERS = " source . include include_once require_once require_relative"
_READ_BY_THE_SYSTEM = re.compile(r"_[A-Z_]+(SOURCE|BITS)\w*|NDEBUG|__STDC_\w+|PY_SSIZE_T_CLEAN")


def switches_come_first(site: Site) -> Iterator[Mismatch]:
    """What the fix sets at file level is set before our own includes and imports can read it."""
    if site.theirs.scope:
        return
    for change in site.changes:
        statement, code = change.theirs, site.theirs.code
        is_macro = statement.words[:2] == (DIRECTIVE, "define")
        if statement.parent or not (is_macro or _runs(site.theirs, statement)):
            continue
        undoing = Sought(statement.words[2] if is_macro else "", _UNDEFINES)
        undone = site.ours.side.first_line(site.ours.path, undoing)
        if undone and not site.theirs.side.has(site.theirs.path, undoing):
            why = f"{undoing.name} is undefined again here"
            yield site.mismatch("context_order_differs", why, change, statement, undone)
        theirs = _imports(site.theirs, 0, statement.start)
        ours = _imports(site.ours, 0, change.ours.start)
        for words in [
            each for each in ours if each not in theirs and each[-2:] not in _ALWAYS_LOADED
        ]:
            if is_macro:
                is_missed = _reads(site.ours, words, statement.words[2])
            else:
                is_missed = bool(_imports(site.theirs, statement.end, len(code.text)))
            if is_missed:
                why = "an include or import comes before the change here, and may not see it"
                yield site.mismatch("context_order_differs", why, change, statement, ours[words])


def _runs(body: Body, statement: Statement) -> bool:
    """A call or an assignment to something else's, or an import that binds no name."""
    if body.code.language.idioms.reach == Reach.HEADERS or statement.opens:
        return False
    first = next(iter(expressions.mentions(statement.words)), None)
    is_for_effect = len(statement.words) == 2 and expressions.is_text(statement.words[1])
    if first is None or first.start:
        return is_for_effect
    is_variable = len(first.path) == 1 and not first.is_call
    return not is_variable or body.code.language.idioms.reach == Reach.ANYWHERE


def _imports(body: Body, start: int, end: int) -> dict[Words, Spot]:
    """The words of each import among some whole statements."""
    code, found = body.code, {}
    is_script = code.language.idioms.reach == Reach.ANYWHERE
    loading = code.lexicon.tokens("include import require use" + _LOADERS * is_script)
    places = sorted(at for token in loading for at in code.occurrences(token, start, end))
    for index in dict.fromkeys(map(code.units.at, places)):
        unit = code.units[index]
        if is_import(code, unit) or unit[0] in loading[4:] or code.lexicon["require"] in unit[:4]:
            line = code.line_of(code.units.start(index))
            words = expressions.plain(tuple(map(code.lexicon.spell, unit.strip(";\n"))))
            found[words] = Spot(body.path, range(line, line + 1))
    return found


def _reads(body: Body, include: Words, macro: str) -> bool:
    if _READ_BY_THE_SYSTEM.fullmatch(macro):
        return True
    interfaces = body.code.language.idioms.interfaces
    headers = included_by(body.side, body.path, interfaces, [include[-1].strip('"<>')])
    return bool(body.side.first_in(sorted(headers), Sought(macro)))
