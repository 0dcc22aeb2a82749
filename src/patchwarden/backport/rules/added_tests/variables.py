"""Where a test's added statements set its variables, and whether anything reads them."""

import re
from collections import Counter

from patchwarden.backport.rules.added_tests.pairing import MOST_PAIRS
from patchwarden.backport.rules.added_tests.statements import Statement
from patchwarden.syntax.tokens.code import Code


def writes_in(statements: list[Statement]) -> dict[str, list[Statement]]:
    """For each variable, the statements that set it or a part of it."""
    found: dict[str, list[Statement]] = {}
    for each in statements:
        text = " ".join(each.words[:40])
        target = r"(?:delete |del )|(?:[\w*] ?)*?"
        part = r"\[[^]]*\]|(?:\.|->|:) \w+"
        match = re.match(
            rf"(?:{target})([$@]?\w[\w$]*) (?:(?:{part}) )*(?:[-+:]?= |;?$)",
            text,
        )
        if match and (match[0].endswith("= ") or each.words[0] in ("del", "delete")):
            found.setdefault(match[1], []).append(each)
    return found


def most_in_a_function(code: Code, writes: list[Statement]) -> int:
    """Where functions have no names, a declaration shows that another variable starts."""
    counts: Counter[tuple[str | None, int]] = Counter()
    declarations = 0
    for each in writes:
        declarations += each.words[0] in ("const", "let", "var") and not code.name_at(
            each.position, each.position + 1
        )
        counts[code.name_at(each.position, each.position + 1), declarations] += 1
    return max(counts.values(), default=0)


def never_read(code: Code, writes: dict[str, list[Statement]]) -> list[str]:
    """The variables that are only set."""

    def is_read(name: str) -> bool:
        position = writes[name][0].position
        first = code.text.find(code.lexicon[name])
        is_local = any(each.is_function for each in code.scopes_around(first, first + 1))
        scope = code.scope_at(position, position + 1) if is_local else None
        span = code.text[position : scope.end] if scope and scope.is_function else code.text
        in_texts = (word for word in map(code.lexicon.spell, set(span)) if len(word) > len(name))
        is_quoted = any((name if name[0] == "$" else f"{{{name}") in word for word in in_texts)
        return is_quoted or span.count(code.lexicon[name]) > len(writes[name])

    return [name for name in list(writes)[:MOST_PAIRS] if name != "_" and not is_read(name)]
