"""The variables that a statement declares, and the signature that a function's header gives."""

import re
from typing import Final, NamedTuple

from patchwarden.syntax.outline.expressions import Words, closing, is_name, is_text, split
from patchwarden.syntax.outline.idioms import Types
from patchwarden.syntax.outline.statements import CASES, CONDITIONS, JUMPS

_QUALIFIERS: Final = frozenset(
    """const static register inline final var let mut struct enum union extern public private
    protected pub export constexpr volatile local readonly virtual explicit override declare
    typedef synchronized abstract transient""".split()
)
_DECLARERS: Final = frozenset("let var const static local".split())
_DEFINERS: Final = frozenset("func fn function def".split())
_AFTER_A_NAME: Final = frozenset("( < [ = :".split())
_AN_ATTRIBUTE: Final = re.compile(r"(?i)\w*_unused|UNUSED\w*|ATTR\w+")
_NO_TYPES: Final = (JUMPS | CASES) | frozenset(
    "else do if while switch new delete assert yield await using import package # defer go".split()
)
_IN_A_TYPE: Final = frozenset("* & && :: . ? ...".split())
_ONE_NAME: Final = {
    "unsigned": "unsigned int",
    "signed int": "int",
    "long int": "long",
    "short int": "short",
    "unsigned long int": "unsigned long",
    "unsigned short int": "unsigned short",
    "uint8_t": "unsigned char",
    "u_char": "unsigned char",
    "u_int": "unsigned int",
    "u_long": "unsigned long",
    "_Bool": "bool",
    "uint8": "byte",
    "[ ] uint8": "[ ] byte",
}


class Declared(NamedTuple):
    name: str
    type: str
    """Its words with spaces between, an array's size included; empty if none is written."""
    value: Words


class Signature(NamedTuple):
    parameters: tuple[Declared, ...]
    result: str
    is_async: bool
    unpacked: tuple[Declared, ...] = ()
    """The names that its patterns bind, each with its default: `{ step = 1, max }`."""


def declared(words: Words, types: Types, *, is_field: bool = False) -> list[Declared]:
    """What one statement declares. With `is_field`, `name T` and `name = 1` declare too."""
    if words[:1] in (("for",), ("if",)):
        words = _loop_declaration(words)
    if types == Types.BEFORE:
        return _typed_before(words)
    is_marked = ":=" in words or bool(_DECLARERS.intersection(words[:3]))
    return _typed_after(words, types) if is_marked or is_field else []


def signature(header: Words, name: str, types: Types) -> Signature | None:
    """Of the function `name`; None if the header has no list of parameters."""
    named = [at for at, word in enumerate(header) if word == name]
    start = next((at for at in named if "".join(header[at + 1 : at + 2]) in _AFTER_A_NAME), -1)
    opening = _parameters_after(header, start, types)
    if opening < 0:
        return None
    end = closing(header, opening)
    parts = split(header[opening + 1 : end], angles=types.is_checked)
    if types == Types.BEFORE and header[max(opening - 1, 0)].isupper():
        parts = _paired(parts)
    parameters = [_parameter(part, types) for part in parts if part != ("void",)]
    if types == Types.AFTER:  # `a, b int`
        for at in range(len(parameters) - 2, -1, -1):
            if not parameters[at].type and parameters[at].name != "self":
                parameters[at] = parameters[at]._replace(type=parameters[at + 1].type)
    if types == Types.BEFORE:
        while start >= 2 and header[start - 1] == "::":
            start -= 2
        result = _type(_without_attributes(header[: max(start, 0)]))
    else:
        result = _result(header[end + 1 :]) if types == Types.AFTER else ""
    unpacked = [each for part in parts for each in _unpacked(part, types)]
    return Signature(tuple(parameters), result, "async" in header[:opening], tuple(unpacked))


def _paired(parts: list[Words]) -> list[Words]:
    """The parameters of a header that a macro makes from a name, then each type and variable:
    `SYSCALL_DEFINE2(read, char *, buf, size_t, n)`."""
    if len(parts) < 3 or len(parts) % 2 == 0 or any(len(part) != 1 for part in parts[::2]):
        return parts
    return [parts[at] + parts[at + 1] for at in range(1, len(parts), 2)]


def _parameters_after(header: Words, name: int, types: Types) -> int:
    """Where their bracket is, past any in `operator()`, `<F: Fn(u8)>` or `= wrap(`; else -1."""
    depth = 0
    for at in range(name + 1, len(header)):
        word = header[at]
        if name >= 0 and types != Types.BEFORE:
            depth += (word in ("<", "[")) - (word in (">", "]")) - 2 * (word == ">>")
        is_wrapper = at == name + 3 and header[name + 1] == "=" and is_name(header[at - 1])
        if word == "(" and depth <= 0 and header[max(at - 1, 0)] != "operator" and not is_wrapper:
            return at
    return -1


def closure_parameters(head: Words, types: Types) -> list[Declared]:
    """Those of the function, named or not, whose body a statement opens."""
    if types == Types.AFTER and "|" in head and head[0] not in CONDITIONS:
        bars = [at for at, word in enumerate(head) if word == "|"][-2:]
        return [_parameter(part, types) for part in split(head[bars[0] + 1 : bars[-1]], ",", True)]
    for at in range(len(head) - 1, 0, -1):
        if head[at] == "(":
            is_marked = head[at - 1] in _DEFINERS or head[max(at - 2, 0)] in _DEFINERS
            is_lambda = head[at - 1] == "]" and types == Types.BEFORE
            rest = head[closing(head, at) + 1 :]
            is_header = types == Types.BEFORE and not rest and is_a_header(head)
            if is_marked or is_lambda or is_header or rest == ("=>",) or rest == ("->",):
                found = signature(head[at:], "", types)
                return [*found.parameters, *found.unpacked] if found else []
    return []


def is_a_header(head: Words) -> bool:
    """`int name(...)`, where it has no scope of its own, as in the text of a macro."""
    before = head[: head.index("(")] if "(" in head else ()
    is_named = len(before) > 1 and before[0] not in _NO_TYPES and is_name(before[-1])
    return is_named and all(word.isidentifier() or word in ("*", "##") for word in before)


def _unpacked(words: Words, types: Types) -> list[Declared]:
    """One level of a pattern. The name of `key: name = 1` is the second."""
    if types.is_checked or words[:1] not in (("{",), ("[",)):
        return []
    found: list[Declared] = []
    for member in split(words[1 : closing(words, 0)]):
        target = split(member, "=")[0] if member else ()
        if target and is_name(target[-1]):
            found.append(Declared(target[-1], "", member[len(target) + 1 :]))
    return found


def _result(words: Words) -> str:
    """Without the names that Go may give its results."""
    if words[:1] != ("(",) or words[-1] != ")":
        return _type(words)
    parts = split(words[1:-1], angles=True)
    is_named = all(len(part) > 1 and is_name(part[0]) and part[1] != "." for part in parts)
    return ", ".join([_type(part[1:] if is_named else part) for part in parts])


def receiver(header: Words) -> list[Declared]:
    """The `f` of Go's `func (f *Frame) Read()`."""
    end = closing(header, 1)
    has_one = header[:2] == ("func", "(") and is_name("".join(header[end + 1 : end + 2]))
    return _typed_after(header[2:end], Types.AFTER) if has_one else []


def _loop_declaration(words: Words) -> Words:
    inner = words[2:] if words[1:2] == ("(",) else words[1:]
    stop = next((at for at, word in enumerate(inner) if word in (";", ":", "in", "of")), 0)
    return inner[:stop]


def _without_attributes(words: Words) -> Words:
    """Without `@Override`, `__attribute__((x))` and `EXPORT`, but with the `T` of `API(T)`."""
    kept: list[str] = []
    at = 0
    while at < len(words):
        word = words[at]
        at += 1
        if word == "[" and words[at : at + 1] == ("[",):
            at = closing(words, at - 1) + 1
        elif word == "@" or word.startswith("__"):
            at += word == "@"
            at = closing(words, at) + 1 if words[at : at + 1] == ("(",) else at
        elif word not in ("(", ")"):
            kept.append(word)
    return tuple([word for word in kept if not word.isupper()] or kept)


def _type(words: Words) -> str:
    kept = [w for w in words if w not in _QUALIFIERS and w not in (":", "->") and not is_text(w)]
    return one_spelling(" ".join(kept))


def one_spelling(written: str) -> str:
    """Of a type that has several, such as `unsigned` and `unsigned int`."""
    text = written.replace("std :: ", "").replace("interface { }", "any")
    base = text.rstrip("*& ")
    return _ONE_NAME.get(base, base) + text[len(base) :]


def _parameter(words: Words, types: Types) -> Declared:
    words = words if types == Types.BEFORE else _undecorated(words)
    if len(words) > 2 and is_name(words[-2]) and _AN_ATTRIBUTE.fullmatch(words[-1]):
        words = words[:-1]
    if "=" in words and _unpacked(words, types):
        defaults = split(words, "=")[1:]
        return Declared("", "", defaults[-1] if defaults else ())
    found = _typed_before(words) if types == Types.BEFORE else _typed_after(words, types)
    return found[0] if len(found) == 1 else Declared("", _type(words), ())


def _undecorated(words: Words) -> Words:
    while words[:1] == ("@",):
        words = words[closing(words, 2) + 1 :] if words[2:3] == ("(",) else words[2:]
    return words


def _typed_before(words: Words) -> list[Declared]:
    words = _undecorated(words)
    if len(words) < 2 or words[0] in _NO_TYPES or not words[0].isidentifier():
        return []
    if len(words) > 4 and words[1] == "(" and words[3] == ")" and is_name(words[4]):
        words = (words[2], "*", *words[4:])  # a macro that makes a pointer type
    found: list[Declared] = []
    base: Words = ()
    for part in split(words, angles=True):
        part = base + part
        at = _name_position(part)
        if at < 1:
            break
        rest = part[at + 1 :]
        stop = next((n for n, word in enumerate(rest) if word in ("=", "(", "{")), len(rest))
        value = rest[stop + 1 :] if rest[stop : stop + 1] == ("=",) else rest[stop:]
        found.append(Declared(part[at], _type(part[:at] + rest[:stop]), value))
        base = base or tuple([word for word in part[:at] if word not in ("*", "&")])
    return found


def _name_position(words: Words) -> int:
    """Where the name is in `unsigned char *name[4] = ...`; -1 if this declares nothing."""
    depth = at = 0
    while at < len(words):
        word = words[at]
        depth += (word == "<") - (word == ">") - 2 * (word == ">>")
        if words[at : at + 2] == ("[", "]") and is_name("".join(words[at + 2 : at + 3])):
            at += 1
        elif depth < 0 or not (depth or word in _IN_A_TYPE or word.isidentifier() or ">" in word):
            break
        at += 1
    at -= 1
    ends_well = words[at + 1 : at + 2] in ((), ("=",), ("[",), ("(",), ("{",), (":",))
    is_named = at > 0 and is_name(words[at]) and words[at - 1] not in (".", "::", "->", "?", "&&")
    return at if ends_well and is_named and not depth and "->" not in words[:at] else -1


def _typed_after(words: Words, types: Types) -> list[Declared]:
    stop = next((at for at, word in enumerate(words) if word in ("=", ":=")), len(words))
    left = tuple([word for word in words[:stop] if word not in _QUALIFIERS])
    names: list[str] = []
    at = 0
    while at < len(left) and left[at] in ("*", "**", "&", "...", "(", "{", "["):
        at += 1
    while at < len(left) and is_name(left[at]):
        names.append(left[at])
        at += 1
        if left[at : at + 1] != (",",):
            break
        at += 1
    if left[at : at + 1] in ((".",), ("(",)) or (not types.is_checked and left[at:][:1] == ("[",)):
        return []
    if left[at : at + 1] == ("=>",):  # a row of a macro's table
        return [Declared(name, "", split(left[at + 1 :])[0]) for name in names if left[at + 1 :]]
    written = _type(left[at:]) if types != Types.UNCHECKED else ""
    return [Declared(name, written, words[stop + 1 :]) for name in names]
