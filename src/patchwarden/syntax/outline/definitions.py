"""What a file says that a name is: a function, a macro, a value, a field, a type or an import."""

from enum import Enum
from itertools import islice, pairwise
from typing import Final

from patchwarden.syntax.names import last_name
from patchwarden.syntax.outline.adornments import marks_of, unadorned, unrestricted
from patchwarden.syntax.outline.declarations import Declared, Signature, declared, signature
from patchwarden.syntax.outline.enumerators import in_enumeration, in_group
from patchwarden.syntax.outline.expressions import (
    SELF,
    Words,
    closing,
    is_constant,
    is_name,
    split,
    written,
)
from patchwarden.syntax.outline.idioms import Reach, Types
from patchwarden.syntax.outline.spans import spelt, statement_span, words_of
from patchwarden.syntax.outline.statements import DIRECTIVE, Statement
from patchwarden.syntax.structure import live_occurrences
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.scopes import Scope

_MOST_MENTIONS: Final = 2_000
_IMPORTS: Final = frozenset("import use require using".split())
_ACCESS: Final = frozenset("pub public private protected".split())
_RECORDS: Final = frozenset("class struct union enum namespace".split())
CONSTRUCTORS: Final = "__init__ constructor initialize __construct"
_NUMERIC: Final = frozenset("Infinity NaN Number".split())
_DECLARE_SEVERAL: Final = (("var",), ("let",), ("const",))
_LONGEST_MEMBER: Final = 12
_LONGEST_VALUE: Final = 100


class Kind(Enum):
    FUNCTION = "function"
    PROTOTYPE = "prototype"
    MACRO = "macro"
    VALUE = "value"
    """A constant, a global variable or a field."""
    TYPE = "type"
    IMPORT = "import"


class Definition:
    """`owner` is the class or record that it belongs to, if any. Lines count from 1."""

    def __init__(self, kind: Kind, name: str, owner: str, words: Words, lines: range) -> None:
        self.kind, self.name, self.owner, self.words, self.lines = kind, name, owner, words, lines
        self.type = ""
        self.value: Words = ()
        self.signature: Signature | None = None
        self.body: list[Statement] = []
        """A function's statements, or a macro's text as one statement."""
        self.body_lines: list[int] = []
        """The line on which each of a function's statements starts."""
        self.types = Types.UNCHECKED
        self.is_member = False
        """It is a key of an object that is written out."""
        self.is_stand_in = False
        """It replaces a name of the system's, on some platforms."""
        self.is_listed = False
        """It is inside an `enum`."""
        self.is_counted = False
        """Its value is not written, but follows from its place in a list."""
        self.is_overlaid = False
        """It is a member of a `union`."""
        self.marks: Words = ()
        """A field's attributes, annotations or tag."""


def definitions_in(code: Code, name: str) -> list[Definition]:
    """Every live definition of a name outside function bodies, and each `self.name = ...`."""
    token = code.lexicon[name]
    shown = code.lexicon.show(token)
    found: dict[int, Definition | None] = {}
    places = list(islice(live_occurrences(code, token), _MOST_MENTIONS))
    for form in code.language.idioms.name_forms:
        other = code.lexicon.get(form.format(name)) or ""
        places += islice(live_occurrences(code, other), _MOST_MENTIONS)
    for at in places:
        scope = code.scope_at(at, at + 1)
        if scope and scope.is_function:
            is_its_name = code.text[at] == token or code.lexicon.spell(code.text[at])[0] == ":"
            is_named = is_its_name and scope.name.endswith(shown)
            if is_named and last_name(code, scope) == token:
                found[scope.start] = found.get(scope.start) or _function(code, scope, name)
            elif _is_field_set(code, at):
                found[at] = _field_set(code, at, name, scope)
        elif scope and last_name(code, scope) == token and "=" not in _head(code, scope):
            found[scope.start] = _named(code, scope, name)
        elif not scope and (member := _member(code, at, name)):
            found[at] = member
        else:
            start, end = statement_span(code, at)
            if start not in found:
                is_own = scope is not None and last_name(code, scope) == token
                found[start] = _simple(code, start, end, name, None if is_own else scope)
    return [each for each in found.values() if each] or _script_variable(code, name)


def _member(code: Code, at: int, name: str) -> Definition | None:
    """The `size: 64` of an object that is written out, if its value is constant."""
    text, start = code.text, at + 2
    is_key = at > 0 and text[at - 1] in "{," and text[at + 1 : start] == ":"
    if not is_key or code.language.idioms.types.is_checked:
        return None
    end = start
    while end < min(start + _LONGEST_MEMBER, len(text)) and text[end] not in ",;{}[":
        end += 1
    value = tuple([code.lexicon.spell(token) for token in text[start:end]])
    names = [word for word in value if is_name(word) and not is_constant(word)]
    if not value or text[end : end + 1] not in (",", "}") or not _NUMERIC.issuperset(names):
        return None
    found = Definition(Kind.VALUE, name, "", (name, ":", *value), code.lines_of(at, end))
    found.is_member, found.value = True, value
    return found


def _script_variable(code: Code, name: str) -> list[Definition]:
    """A shell's `name=value` is one token."""
    idioms, found = code.language.idioms, []
    for each in idioms.outline(code, 0, len(code.text)) if code.language.has_commands else []:
        words = each.words[1:] if each.first in ("export", "readonly") else each.words
        if words[:2] == (name, "=") and not code.scope_at(each.start, each.end - 1):
            found.append(
                Definition(Kind.VALUE, name, "", words, code.lines_of(each.start, each.end - 1))
            )
            found[-1].value = words[2:]
    return found


def owner_of(scope: Scope) -> str:
    """The class of a method; empty for a plain function."""
    return scope.name.replace("::", ".").rpartition(".")[0].rpartition(".")[2]


def header_of(statements: list[Statement]) -> Statement | None:
    """Among a function's statements, the one that opens it."""
    return next((each for each in statements if each.opens), None)


def _head(code: Code, scope: Scope) -> str:
    text = code.text[scope.start : min(scope.end, scope.start + 200)]
    return text.partition("{")[0].partition("\n")[0]


def _function(code: Code, scope: Scope, name: str) -> Definition | None:
    idioms = code.language.idioms
    statements = idioms.outline(code, scope.start, scope.end)
    header = header_of(statements) or next(iter(statements), None)
    if header is None:
        return None
    lines = code.lines_of(scope.start, scope.end)
    owner = "" if code.language.has_commands else owner_of(scope)
    found = Definition(Kind.FUNCTION, name, owner, header.words, lines)
    found.signature = signature(header.words, name, idioms.types)
    found.body = [each for each in statements if each is not header or not each.opens]
    if not header.opens and "=>" in header.words:  # its body is an expression
        value = header.words[header.words.index("=>") + 1 :]
        found.body = [Statement(("return", *value), header.start, header.end, None)]
    found.body_lines, found.types = [code.line_of(each.start) for each in found.body], idioms.types
    return found


def _is_field_set(code: Code, at: int) -> bool:
    """Only where no declaration gives a class its fields."""
    if code.language.idioms.types.is_checked or code.text[at + 1 : at + 2] not in ("=", ":"):
        return False
    spelling = code.lexicon.show(code.text[max(at - 2, 0) : at])
    return spelling in ("self.", "this.", "$this->") or code.lexicon.spell(code.text[at])[0] == "@"


def _field_set(code: Code, at: int, name: str, scope: Scope) -> Definition | None:
    start, end = statement_span(code, at)
    for each in code.language.idioms.outline(code, start, end):
        if (SELF, name) in written(each.words) or each.words[2:4] == (name, ":"):
            found = Definition(
                Kind.VALUE, name, owner_of(scope), each.words, code.lines_of(at, end)
            )
            is_first = last_name(code, scope) in code.lexicon.tokens(CONSTRUCTORS)
            if is_first and "=" in each.words:
                found.value = each.words[each.words.index("=") + 1 :]
            return found
    return None


def _named(code: Code, scope: Scope, name: str) -> Definition:
    """What has a scope of its own and no `=`: a type, or the variable of C++'s `int size{64}`."""
    words = unrestricted([code.lexicon.spell(each) for each in _head(code, scope)])
    end = scope.start + len(_head(code, scope))
    inside = code.text[end : scope.end] if scope.end - end < _LONGEST_VALUE else ""
    found = Definition(Kind.TYPE, name, "", words, code.lines_of(scope.start, end))
    if words[:1] == (name,) and end == scope.end:
        found.value = words[1:]  # Go's `type name T`
    elif words[-2:] == (")", ";") and "struct" in words and "(" in words:
        found.value = words[words.index("(") : -1]  # Rust's `struct name(T);`
    elif words == (name, "interface") and ("~" in inside or "|" in inside):
        found.value = tuple(sorted({each for each in spelt(code, inside) if each.isidentifier()}))
        found.lines = code.lines_of(scope.start, scope.end)
    elif code.language.idioms.reach == Reach.HEADERS and _RECORDS.isdisjoint(words):
        variables = declared(words[2:] if words[1:2] == (":",) else words, Types.BEFORE)
        for each in [each for each in variables if each.name == name]:
            found.kind, found.owner, found.type = Kind.VALUE, owner_of(scope), each.type
            found.value = spelt(code, inside.rstrip(";"))[1:-1]
    return found


def _simple(code: Code, start: int, end: int, name: str, scope: Scope | None) -> Definition | None:
    idioms, owner = code.language.idioms, scope.name.rpartition(".")[2] if scope else ""
    adorned = words_of(code, start, end)
    words = unadorned(adorned) if adorned[:1] == ("#",) else adorned
    found = Definition(Kind.VALUE, name, owner, words, code.lines_of(start, end))
    if words[:1] == (DIRECTIVE,):
        if words[1:3] != ("define", name):
            return None
        found.is_stand_in = name.islower() and not code.language.names.exports(code, start + 2)
        return _macro(found)
    alias = words[words.index("using") + 1 :] if "using" in words else ()
    if alias[1:2] == ("=",) and idioms.reach == Reach.HEADERS:
        found.kind, found.value = Kind.TYPE, alias[2:]
        return found if alias[0] == name else None
    if _IMPORTS.intersection(words[:2]) or words[:1] == ("from",) or "require" in words:
        found.kind = Kind.IMPORT
        return found
    rest = words[1:] if words[:1] and words[0] in _ACCESS else words
    if _names_a_type(code, start, rest, name):
        found.kind, found.value = Kind.TYPE, tuple([word for word in rest[1:] if word != name])
        return found
    found.is_listed = scope is not None and code.lexicon["enum"] in _head(code, scope)
    if not _is_variable(found, adorned, idioms.types, scope):
        return None
    has_brackets = found.value[:1] == ("(",) and "=" not in words[: words.index("(")]
    if idioms.types == Types.BEFORE and has_brackets and (found.type or not found.is_listed):
        found.kind, found.signature = Kind.PROTOTYPE, signature(words, name, idioms.types)
    _place_in_list(found, code, start, end, scope)
    return found


def _place_in_list(
    found: Definition, code: Code, start: int, end: int, scope: Scope | None
) -> None:
    """Its lines then take in all that its number, or its sharing of storage, follows from."""
    counted = None
    if scope and found.is_listed:
        counted = None if found.value else in_enumeration(code, scope, found.name)
    elif scope and code.lexicon["union"] in _head(code, scope):
        found.is_overlaid, found.lines = True, code.lines_of(scope.start, end)
    elif code.language.idioms.types == Types.AFTER and (not found.value or "iota" in found.value):
        counted = None if scope else in_group(code, start + 1, found.name)
    if counted:
        found.value, found.is_counted = counted.value, True
        found.lines = code.lines_of(counted.start, counted.end)


def _names_a_type(code: Code, start: int, words: Words, name: str) -> bool:
    """`typedef T name`, `type name T`, or the end of `typedef struct { ... } name`."""
    if words[:1] == ("typedef",):
        return words[-1] == name
    ends_a_record = words == (name,) and code.text[start - 1 : start + 2 : 2] == "};"
    return words[:2] == ("type", name) or ends_a_record


def _is_variable(found: Definition, words: Words, types: Types, scope: Scope | None) -> bool:
    """If so, gives it its type, value and marks."""
    name, is_list = found.name, found.is_listed or (scope is not None and types == Types.AFTER)
    is_list = is_list or (words[:1] in _DECLARE_SEVERAL and words[2:3] == ("=",))
    for adorned in split(words, angles=True) if is_list else [words]:
        if name not in adorned:
            continue
        part = unadorned(adorned) if types.is_checked else adorned
        if found.is_listed and part[:1] == (name,):
            found.value = part[2:] if part[1:2] == ("=",) else part[1:]
            return True
        if not types.is_checked and "=" not in part and not scope:
            continue
        if not types.is_checked and part[:1] != (SELF,) and (name, "=") in pairwise(part[2:6]):
            at = part.index(name)
            if at > 1 and part[at - 1] == ".":  # `exports.LIMIT = 1`
                found.owner, part = part[at - 2], part[at:]
        for each in declared(part[2:] if part[:2] == (SELF, ".") else part, types, is_field=True):
            if each.name == name:
                found.type, found.value, found.marks = each.type, each.value, marks_of(adorned)
                return True
    return False


def _macro(found: Definition) -> Definition:
    rest = found.words[3:]
    found.kind, found.value = Kind.MACRO, rest[1:] if rest[:1] == (" ",) else rest
    if rest[:1] == ("(",) and ")" in rest:
        stop = rest.index(")")
        parameters = tuple([Declared("".join(each), "", ()) for each in split(rest[1:stop])])
        found.signature, found.value = Signature(parameters, "", False), rest[stop + 1 :]
    if "return" in found.value:
        found.value = _with_bare_returns(found.value)
    found.body = [Statement(found.value, 0, 0, None)]
    return found


def _with_bare_returns(words: Words) -> Words:
    """`return -1;` for each `return (-1);`."""
    kept: list[str] = []
    at = 0
    while at < len(words):
        end = closing(words, at + 1) if words[at : at + 2] == ("return", "(") else at
        is_whole = at < end < len(words) and words[end + 1 : end + 2] in ((), (";",))
        kept += ("return", *words[at + 2 : end]) if is_whole else words[at : end + 1]
        at = end + 1
    return tuple(kept)
