"""The classes from which a method may get a member, as far as its own file tells."""

from collections import defaultdict

from patchwarden.syntax.outline.definitions import owner_of
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.scopes import Scope


def bases_of(code: Code, method: Scope | None) -> frozenset[str]:
    """A method's class, and the names in the headers of that and of its bases in the file."""
    around = code.scopes_around(method.start, method.end) if method else code.scopes
    pending = [each.name.rpartition(".")[2] for each in around if not each.is_function]
    pending = pending or [owner_of(method) if method else ""]
    unread: dict[str, list[Scope]] = defaultdict(list)
    for scope in code.scopes:
        unread[scope.name.rpartition(".")[2]].append(scope)
    found: set[str] = set()
    while pending:
        found.add(name := pending.pop())
        for scope in unread.pop(name, ()):
            head = code.text[scope.start : scope.start + 40].partition("{")[0].partition("\n")[0]
            pending += map(code.lexicon.spell, head + _mixed_in(code, scope))
    return frozenset(found - {""})


def _mixed_in(code: Code, scope: Scope) -> str:
    """The tokens of the statements with which a class takes in a module or a trait."""
    return "".join(
        code.units[code.units.at(at)][1:]
        for token in code.lexicon.tokens("include extend use")
        for at in code.occurrences(token, scope.start, scope.end)
        if code.text[at - 1] in "{};\n" and code.scope_at(at, at + 1) == scope
    )
