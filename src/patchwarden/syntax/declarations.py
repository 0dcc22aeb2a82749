"""The forms in which languages declare a name, judged by the tokens beside it."""

import re

from patchwarden.syntax.language import Blocks
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import DIRECTIVE

_DEFINERS = frozenset(
    """def class function func fn var let const static type struct enum trait interface mod
    mut as import for""".split()
)
_NOT_TYPES = frozenset(
    """return else case goto do sizeof new delete throw if elif ifdef ifndef undef defined
    struct union enum instanceof assert include""".split()
)


def declares_after_type(code: Code, at: int, type_endings: str) -> bool:
    """Whether a name is declared as in `int a;`. Any type may end in one of `type_endings`."""
    text, lexicon = code.text, code.lexicon
    before, after = text[at - 1 : at], text[at + 1 : at + 2]
    if text[max(at - 2, 0) : at] == DIRECTIVE + lexicon["define"]:
        return True
    if lexicon.spell(before) in ("struct", "union", "enum", "class", "interface"):
        return after in "{:" or lexicon.spell(after) in ("extends", "implements")
    if (after == ":" and before in ";{}\n") or before + after == "};":
        return True  # a label, or the name of a typedef
    if text[max(at - 2, 0) : at] == "(*" and text[at + 1 : at + 3] == ")(":
        return True
    if before in "{,\n" and after in ",=}\n" and _in_enumeration(code, at):
        return True
    if after not in ";=,([):{":
        return False
    if _follows_type(code, at, type_endings):
        return True
    return before in ",*" and _continues_declaration(code, at, type_endings)


def _follows_type(code: Code, at: int, type_endings: str) -> bool:
    text, lexicon = code.text, code.lexicon
    at -= 1
    if at >= 0 and text[at] in type_endings:
        return True
    if at >= 0 and text[at] == ">":
        return "<" in text[max(at - 12, 0) : at] and text[at + 2 : at + 3] in ";=({"
    stars = 0
    while at >= 0 and text[at] in "*&":
        at, stars = at - 1, stars + 1
    if at < 0 or not lexicon.is_word(text[at]) or lexicon.spell(text[at]) in _NOT_TYPES:
        return False
    earlier = text[at - 1 : at]  # `x = a * b;` multiplies
    is_word = lexicon.is_word(earlier) and lexicon.spell(earlier) != "return"
    return not stars or is_word or earlier in ";{}(,\n" or lexicon.spell(earlier) == "::"


def _continues_declaration(code: Code, at: int, type_endings: str) -> bool:
    """The `b` of `int a = 0, *b;`."""
    text = code.text
    start = max(text.rfind(edge, max(at - 200, 0), at) for edge in ";{}\n") + 1
    head = text[start:at].rstrip("*")
    first = re.search(r"[,=\[(]", head)
    return bool(
        first
        and head.endswith(",")
        and head.count("(") == head.count(")")
        and first.start() >= 2
        and _follows_type(code, start + first.start() - 1, type_endings)
    )


def _in_enumeration(code: Code, at: int) -> bool:
    brace = code.text.rfind("{", 0, at)
    head = code.text[max(brace - 5, 0) : max(brace, 0)]
    return code.lexicon["enum"] in head and "}" not in code.text[brace:at]


def declares_by_keyword(code: Code, at: int) -> bool:
    """Whether a name is declared as in `let a`, `a = 1`, an import or a list of parameters."""
    text, lexicon = code.text, code.lexicon
    before, after = lexicon.spell(text[at - 1 : at]), lexicon.spell(text[at + 1 : at + 2])
    if before in _DEFINERS or after in ("=", ":=") or (after == ":" and before != "case"):
        return True
    start = max(text.rfind(edge, max(at - 400, 0), at) for edge in ";\n") + 1
    head = [lexicon.spell(token) for token in text[start:at]]
    if before != "." and {"import", "use", "def", "func", "fn", "lambda"} & set(head[:3]):
        return "{" not in head or "import" in head or "use" in head
    scope = code.scope_at(at, at + 1)
    if scope and at - scope.start < 40 and "{" not in text[scope.start : at]:
        return code.language.blocks is not Blocks.INDENTATION  # in a function's header
    rest = text[at : at + 12].partition("\n")[0]
    unpacks = before in ("{", "[", ",") or after == ","
    return unpacks and "(" not in head and bool({"=", lexicon[":="], lexicon["in"]} & set(rest))


def is_outside_functions(code: Code, at: int) -> bool:
    """Whether a declaration is neither a function's local nor an import."""
    scope = code.scope_at(at, at + 1)
    if scope and scope.is_function and not scope.name.endswith(code.lexicon.show(code.text[at])):
        return False
    return code.lexicon["import"] not in code.text[code.text.rfind("\n", 0, at) + 1 : at]
