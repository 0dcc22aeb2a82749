"""The statements of Rust, in which `f(&name)` only reads its argument, unlike C's."""

from patchwarden.syntax.outline import braces
from patchwarden.syntax.outline.expressions import Words
from patchwarden.syntax.outline.statements import Statement
from patchwarden.syntax.tokens.code import Code


def statements(code: Code, start: int, end: int) -> list[Statement]:
    """For the language's `outline`."""
    found = braces.with_bare_heads(code, start, end)
    for each in found:
        if "&" in each.words and "fn" not in each.words:
            words = each.words
            each.words = tuple([word for at, word in enumerate(words) if not _lends(words, at)])
    return found


def _lends(words: Words, at: int) -> bool:
    is_argument = 0 < at < len(words) - 1 and words[at - 1] in ("(", ",")
    return words[at] == "&" and is_argument and words[at + 1] != "mut"
