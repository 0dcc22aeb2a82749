"""Questions about the shape of a run of tokens."""

import re
from collections.abc import Iterator

from patchwarden.syntax.language import Blocks
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import DIRECTIVE
from patchwarden.syntax.tokens.scopes import Scope

_DIRECTIVE_LINE = re.compile(rf"{DIRECTIVE}[^\n]+")
_BRACKET = re.compile(r"[{}()\[\]]")
_NEVER = ("if 0", "if ( 0 )", "if false", "elif 0")
_ALWAYS = ("if 1", "if ( 1 )", "if true")
JUMPS = """return goto break continue throw raise delete else do case default yield await defer go
    assert new co_return co_await co_yield"""
_CONTROL = "if for while switch"


def is_balanced(code: Code, text: str) -> bool:
    """Whether `text` closes every bracket and `#if` that it opens, and no other."""
    depth = 0
    for bracket in _BRACKET.findall(text):
        depth += 1 if bracket in "{([" else -1
        if depth < 0:
            return False
    opening, inner = code.lexicon.tokens("if ifdef ifndef"), code.lexicon.tokens("else elif endif")
    conditions = 0
    for line in _DIRECTIVE_LINE.findall(text):
        if line[1] in inner and not conditions:
            return False
        conditions += (line[1] in opening) - (line[1] == inner[-1])
    return depth == conditions == 0


def is_dead(code: Code, position: int) -> bool:
    """Whether a position is under `#if 0`, or in the `#else` of `#if 1`."""
    if not (branches := code.conditions_at(position)):
        return False
    never = [DIRECTIVE + code.lexicon.tokens(words) for words in _NEVER]
    always = [DIRECTIVE + code.lexicon.tokens(words) for words in _ALWAYS]
    both = code.lexicon["&&"]
    for branch in branches:
        *earlier, last = branch.split("\n")
        if last.partition(both)[0] in never or any(line in always for line in earlier):
            return True
    return False


def live_occurrences(
    code: Code, tokens: str, start: int = 0, end: int | None = None
) -> Iterator[int]:
    for position in code.occurrences(tokens, start, end) if tokens else ():
        if not is_dead(code, position):
            yield position


def only_declares(code: Code, start: int, end: int) -> bool:
    """Whether a span runs nothing: imports, macros, whole functions and plain declarations."""
    if code.exact or not is_balanced(code, code.text[start:end]):
        return False
    rest, done = [], start
    for scope in code.scopes_starting(start, end):
        if scope.start >= done and scope.end <= end:
            rest.append(code.text[done : scope.start])
            done = scope.end
    rest.append(code.text[done:end])
    around = code.scope_at(start, end)
    function = around if around and around.is_function else None
    units = (unit for text in rest for unit in code.split(_without_import_lists(code, text)))
    return all(_is_declaration(code, unit, function) for unit in units)


def is_import(code: Code, unit: str) -> bool:
    """Whether a unit does nothing but import or include."""
    if unit.startswith(DIRECTIVE):
        return unit[1:2] == code.lexicon["include"]
    return code.language.is_import(code, unit)


def unindented(code: Code, unit: str) -> str:
    """A unit without its indentation token, where the language has one."""
    return unit[1:] if code.language.blocks is Blocks.INDENTATION else unit


def shape_of(code: Code, unit: str) -> tuple[int, str]:
    """What a unit does to the nesting: equal for two plain statements, or for two block heads."""
    if unit.startswith(DIRECTIVE) and not is_balanced(code, unit):
        return 0, "if" if unit[1:2] in code.lexicon.tokens("if ifdef ifndef") else unit[:2]
    is_indented = code.language.blocks is Blocks.INDENTATION
    opens = unit[-2:] == ":\n" if is_indented else unit[-1] in "{}:"
    return depth_of(code, unit), unit[-1] if opens else "" if is_balanced(code, unit) else unit


def depth_of(code: Code, unit: str) -> int:
    """A statement's indentation; 0 where brackets give the structure."""
    return code.lexicon.indentation(unit) if code.language.blocks is Blocks.INDENTATION else 0


def _without_import_lists(code: Code, text: str) -> str:
    """`import {a, b} from "c"` and `use a::{b, c};` are several units each."""
    if code.language.import_list_keyword is None:
        return text
    keyword = code.lexicon[code.language.import_list_keyword]
    return re.sub(rf"(?<![^;\n}}]){keyword}[^;\n(.]*[;\n]", "", text)


def _is_declaration(code: Code, unit: str, function: Scope | None) -> bool:
    lexicon = code.lexicon
    if unit in (";", "\n") or is_import(code, unit):
        return True
    if unit.startswith(DIRECTIVE):
        return unit[1:2] != lexicon["undef"] and unit[1:2] != lexicon["pragma"]
    if not code.language.has_inert_declarations:
        return False
    if len(unit) < 2 or unit[0] in lexicon.tokens(f"{JUMPS} {_CONTROL}"):
        return False
    if not function:
        is_typed = lexicon.is_word(unit[1]) or lexicon.spell(unit[1]) in ("*", "&", "<", "::", ":")
        return unit[-1] in ";:" and (is_typed or lexicon.spell(unit[0]).isupper())
    declared, _, value = unit.removesuffix(";").partition("=")
    words = [token for token in declared if lexicon.is_word(token)]
    if len(unit) == 3 and code.is_once(unit[1], function.start, function.end):
        return False  # `Lock guard;` is never used, so it is there for what it does
    return (
        unit.endswith(";")
        and len(words) >= 2
        and declared[0] == words[0]
        and (declared[1] in "*&" or declared[1] == words[1])
        and all(token in words or token in "*&,[]" or _is_number(code, token) for token in declared)
        and _is_constant(code, value)
    )


def _is_constant(code: Code, value: str) -> bool:
    """Literals and upper-case names, none of which is called."""
    return all(
        code.lexicon.spell(token).isupper() and following != "("
        for token, following in zip(value, value[1:] + " ", strict=False)
        if code.lexicon.is_word(token)
    )


def _is_number(code: Code, token: str) -> bool:
    return code.lexicon.spell(token)[0].isdigit()
