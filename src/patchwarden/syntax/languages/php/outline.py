"""The statements of PHP, written as other languages would write them.

`foreach ($a as $b)` becomes `for ( $b in $a )`, and `"x$a" . B::C` becomes `"x{}" + $a + B :: C`.
"""

import re

from patchwarden.syntax.languages.php.scanner import SPACE
from patchwarden.syntax.outline import braces
from patchwarden.syntax.outline.expressions import Words, closing, is_text, split
from patchwarden.syntax.outline.statements import Statement
from patchwarden.syntax.tokens.code import Code

_SYNONYMS = {
    ".": "+",
    "?->": "->",
    "\\": "::",
    "and": "&&",
    "or": "||",
    "<>": "!=",
    "die": "exit",
    "<?=": "echo",
    "require_once": "require",
    "include": "require",
    "include_once": "require",
}
_MODIFIERS = frozenset("public private protected var readonly".split())
_SCALARS = frozenset("int float string bool".split())
_VARIABLE = re.compile(r"\\.|\{(\$\w+(?:->\w+)*)\}|(\$[A-Za-z_]\w*(?:->\w+)?)")


def statements(code: Code, start: int, end: int) -> list[Statement]:
    """For the language's `outline`."""
    found = braces.with_parentheses(code, start, end)
    for each in found:
        if words := _shaped(each.words):
            each.words, each.first = words, words[0]
    return found


def _shaped(words: Words) -> Words:
    words = _plain(words)
    first = words[0] if words else ""
    if first == "foreach" and "as" in words:
        at = words.index("as")
        targets = ("," if word == "=>" else word for word in words[at + 1 : -1] if word != "&")
        return ("for", "(", *targets, "in", *words[2:at], ")")
    if words[:2] == ("list", "("):
        end = closing(words, 1)
        return ("[", *words[2:end], "]", *words[end + 1 :])
    if words[:2] == ("define", "(") and len(words) > 5 and is_text(words[2]):
        return ("const", words[2][1:-1], "=", *words[4:-1])
    if "function" in words[:4] and "(" in words:
        return _header(words)
    if first in _MODIFIERS or (first == "static" and words[1:2] != ("::",)):
        return _property(words)
    return words


def _plain(words: Words) -> Words:
    """Without attributes and layout, and with one spelling for an operator or a receiver."""
    plain: list[str] = []
    at = 0
    while at < len(words):
        word, before = words[at], words[at - 1] if at else ""
        if word == "#":
            at = closing(words, at + 1 + (words[at + 1 : at + 2] == (SPACE,)))
        elif before in ("->", "?->", "::"):
            plain.append(word.removeprefix("$") if before == "::" else word)
        elif word in ("static", "parent") and words[at + 1 : at + 2] == ("::",):
            plain.append("self")
        elif word[0] in '"\0' and "$" in word:
            plain += _opened(word)
        elif not (word[0] == "@" or word in (SPACE, "?>") or _is_root(word, before)):
            plain.append(_SYNONYMS.get(word, word))
        at += 1
    return tuple(plain)


def _is_root(word: str, before: str) -> bool:
    """The backslash of `\\strlen`."""
    return word == "\\" and not before.isidentifier()


def _opened(literal: str) -> list[str]:
    """With its variables taken out, and put after it."""
    paths = [path for match in _VARIABLE.finditer(literal) if (path := match[1] or match[2])]
    text = _VARIABLE.sub(lambda match: "{}" if match.lastindex else match[0], literal)
    return [text, *(word for path in paths for word in ("+", *re.split("(->)", path)))]


def _header(words: Words) -> Words:
    """A parameter's type goes after its name, if it is one to which an argument is converted."""
    opening = words.index("(")
    end = closing(words, opening)
    parameters: list[str] = []
    for part in split(words[opening + 1 : end]):
        at = next((n for n, word in enumerate(part) if word[0] == "$"), 0)
        scalars = [word for word in part[:at] if word in _SCALARS]
        rest = ("=", "[", "]") if "..." in part[:at] else part[at + 1 :]
        parameters += [",", *part[at : at + 1], *([":", *scalars] if scalars else []), *rest]
    return (*(word for word in words[: opening + 1] if word != "&"), *parameters[1:], ")")


def _property(words: Words) -> Words:
    """`private int $size = 1` as `private size = 1`, since it is used as `$this->size`."""
    at = next((n for n, word in enumerate(words) if word[0] == "$"), None)
    if at is None or "const" in words[:at]:
        return words
    return (
        words[0],
        words[at] if words[0] == "static" and at == 1 else words[at][1:],
        *words[at + 1 :],
    )
