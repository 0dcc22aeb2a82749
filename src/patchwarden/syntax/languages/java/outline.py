"""The statements of Java, in which a record's compact constructor takes its components."""

from patchwarden.syntax.outline import braces
from patchwarden.syntax.outline.expressions import Words, closing
from patchwarden.syntax.outline.statements import Statement
from patchwarden.syntax.tokens.code import Code


def statements(code: Code, start: int, end: int) -> list[Statement]:
    """For the language's `outline`."""
    found = braces.with_parentheses(code, start, end)
    for each in found:
        if each.opens and each.words and each.parent and "record" in each.parent.words:
            each.words += _components(each.parent.words, each.words[-1])
    return found


def _components(head: Words, name: str) -> Words:
    """With their brackets; nothing unless this is the head of the record `name`."""
    rest = head[head.index("record") + 1 :]
    if rest[:1] != (name,) or "(" not in rest:
        return ()
    opening = rest.index("(")
    return rest[opening : closing(rest, opening) + 1]
