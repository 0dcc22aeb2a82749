"""What a shell word stands for. What is not known stays written as `${name}`."""

import fnmatch
import os
import re
from collections.abc import Mapping

from patchwarden.errors import LimitExceeded
from patchwarden.limits.audit import PATTERN_CHARACTERS, SCRIPT_CHARACTERS

GUESS = "\ue000"
"""Marks text that holds in some builds only."""

_SPLIT = "\ue001"
_UNKNOWN = "${unknown}"
_PIECE = re.compile(
    r"""\\.|['"]|`[^`]*+`|\$[{(]|\$(?:[A-Za-z_]\w*+|[\d@*?#$!])|[^\\'"`$]++|.""", re.S
)
_PARAMETER = re.compile(r"(\w++|[@*])(:?[-+=]|##?|%%?|//?|:|$)(.*)", re.S)
_SUBSTRING = re.compile(r"(\d{0,4})(?::(-?\d{1,4}))?")


def is_known(text: str) -> bool:
    return "${" not in text


def plain(text: str) -> str:
    return text.replace(GUESS, "")


def guessed(text: str) -> str:
    """Mark each line of a text."""
    return text.replace("\n", f"{GUESS}\n") + GUESS


def closing(text: str, start: int) -> int:
    """Where the bracket at `start` is closed; the text's length if it never is."""
    depth = 0
    brackets = re.compile(r"\\.|[{}]" if text[start] == "{" else r"\\.|[()]", re.S)
    for found in brackets.finditer(text, start):
        depth += (found[0] in "{(") - (found[0] in "})")
        if not depth:
            return found.start()
    return len(text)


def fields(word: str, variables: Mapping[str, str]) -> list[str]:
    """The arguments that a word gives."""
    found = [each for each in _expanded(word, variables).split(_SPLIT) if each]
    return found or ([""] if word[:1] in "'\"" and word != '"$@"' else [])


def value(word: str, variables: Mapping[str, str]) -> str:
    """The word as one text, as in an assignment."""
    return _expanded(word, variables).replace(_SPLIT, " ")


def _expanded(word: str, variables: Mapping[str, str]) -> str:
    parts, at, size, is_quoted = [], 0, 0, False
    while found := _PIECE.match(word, at):
        piece, at = found[0], found.end()
        if piece == '"':
            piece, is_quoted = "", not is_quoted
        elif piece == "'" and not is_quoted:
            piece = word[at:].partition("'")[0]
            at += len(piece) + 1
        elif piece[0] == "\\":
            piece = piece[1:].strip("\n")
        elif piece[0] in "$`" and len(piece) > 1:
            if piece in ("${", "$("):
                end = closing(word, at - 1)
                inner, at = word[at:end], end + 1
            else:
                inner = piece[1:].removesuffix("`")
            is_command = piece == "$(" or piece[0] == "`"
            piece = (_printed if is_command else _parameter)(inner, variables)
            if not is_quoted or inner == "@":
                piece = re.sub(r"\s++", _SPLIT, piece)
        if (size := size + len(piece)) > SCRIPT_CHARACTERS:
            raise LimitExceeded(f"a value is past the limit of {SCRIPT_CHARACTERS:,} characters")
        parts.append(piece)
    return "".join(parts)


def _printed(command: str, variables: Mapping[str, str]) -> str:
    name, *rest = command.split() or [""]
    if re.search(r"[|;&<>(`]|\s-", command):
        return _UNKNOWN
    arguments = [each for word in rest for each in fields(word, variables)]
    if name == "basename" and len(arguments) == 1:
        return os.path.basename(arguments[0])
    if name in ("echo", "ls") and arguments:
        return " ".join(arguments)
    return variables.get("PWD", _UNKNOWN) if name == "pwd" else _UNKNOWN


def _parameter(inner: str, variables: Mapping[str, str]) -> str:
    if not (found := _PARAMETER.fullmatch(inner)):
        return _UNKNOWN
    name, operator, operand = found.groups()
    held = variables.get(name)
    if held is None and operator.lstrip(":") in ("-", "="):
        return value(operand, variables) + GUESS
    if held is None:
        return f"${{{name}}}"
    if not operator:
        return held
    changed = _changed(plain(held), operator, operand, variables) if is_known(held) else None
    return _UNKNOWN if changed is None else changed + GUESS * (GUESS in held)


def _changed(text: str, operator: str, operand: str, variables: Mapping[str, str]) -> str | None:
    if operator == ":":
        if not (cut := _SUBSTRING.fullmatch(operand)):
            return None
        return text[int(cut[1] or 0) :][: int(cut[2]) if cut[2] else None]
    if operator[-1] in "-=+":
        is_set = bool(text) or operator[0] != ":"
        return value(operand, variables) if is_set == (operator[-1] == "+") else text
    if operator[0] == "/":
        old, new = (
            value(each, variables) for each in (*re.split(r"(?<!\\)/", operand, maxsplit=1), "")[:2]
        )
        if not old or re.search(r"[*?\[$]|^[#%]", old):
            return None
        return text.replace(old, new, 1 if operator == "/" else -1) if len(new) < 256 else None
    pattern = value(operand, variables)
    if not is_known(pattern) or len(text) + len(pattern) > PATTERN_CHARACTERS:
        return None
    sizes = range(len(text) + 1)
    for size in reversed(sizes) if len(operator) == 2 else sizes:
        at = size if operator[0] == "#" else len(text) - size
        cut_off, kept = (text[:at], text[at:]) if operator[0] == "#" else (text[at:], text[:at])
        if fnmatch.fnmatchcase(cut_off, pattern):
            return kept
    return text
