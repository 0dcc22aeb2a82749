"""Python tokens, one physical line at a time. A statement starts with its indentation."""

import re
from typing import NamedTuple

from patchwarden.syntax.lexicon import END, Lexicon, Unreadable

INDENT = "\x02"
"""An indentation token is spelt as this, followed by the white space."""

_PLAIN = (
    r"[A-Za-z_\x80-\xff][\w\x80-\xff]*+|\.?\d(?:[eE][+-]|[\w.])*+"
    r"|\.\.\.|->|(?:\*\*|//|<<|>>|[-+*/%&|^@<>=!:])=?|[^ \t\f]"
)
_PLAIN_TOKEN = re.compile(_PLAIN, re.A)
_NOT_PLAIN = re.compile(r"""[#'"\\]""")
_TOKEN = re.compile(
    r"""(?P<comment>#)|(?P<prefix>[rRbBuUfFtT]{0,2})(?P<quote>'''|\"\"\"|'|")|""" + _PLAIN, re.A
)
_STRING_BODY = {
    quote: re.compile(rf"(?:[^\\{quote[0]}]++|\\.?|(?!{quote}){quote[0]})*+({quote})?")
    for quote in ("'", '"', "'''", '"""')
}
_TO_FIELD = re.compile(r"(?:[^{]++|\{\{)*+(\{)?")
_IN_FIELD = re.compile(
    r"""(?:[^{}'"#]++|(?<=\S)#(?=[\w.,]*[{}])|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")*+(.)?"""
)
_CODING = re.compile(r"[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)")
_PLAIN_CODINGS = re.compile(r"(?i)utf[-_]?8.*|(us-)?ascii|latin[-_]?\d+|iso[-_]?8859.*|cp125\d")


class State(NamedTuple):
    depth: int = 0
    continued: bool = False
    quote: str = ""
    formatted: bool = False
    fields: int = 0
    """Braces that are open in an f-string."""


START = State()


def lex(lexicon: Lexicon, state: State, lines: str) -> tuple[str, list[int], State]:
    found: list[str] = []
    for line in lines.split("\n"):
        tokens, state = _step(lexicon, state, line)
        found.append(tokens)
    return "".join(found), [len(tokens) for tokens in found], state


def _step(lexicon: Lexicon, state: State, line: str) -> tuple[str, State]:
    depth, continued, quote, formatted, fields = state
    tokens, at = [], 0
    if not continued:
        statement = line.lstrip(" \t\f")
        if not statement or statement[0] == "#":
            return "", state
        tokens.append(lexicon[INDENT + line[: -len(statement)]])
    opening, backslash = '"', False
    if not quote and not _NOT_PLAIN.search(line):
        at, spellings = len(line), _PLAIN_TOKEN.findall(line.lstrip(" "))
        tokens += [lexicon[spelling] for spelling in spellings]
        depth += sum([_nesting(spelling) for spelling in spellings])
    while at < len(line) or quote:
        if quote:
            body = _STRING_BODY[quote].match(line, at)
            assert body
            if formatted:
                fields = _open_fields(body[0].removesuffix(body[1] or ""), fields)
            if fields and body[1]:
                raise Unreadable  # from Python 3.12 a field may hold its string's own quote
            tokens.append(lexicon[opening + body[0]])
            if not body[1]:
                if len(quote) == 1 and not line.endswith("\\"):
                    raise Unreadable
                return "".join(tokens), State(depth, True, quote, formatted, fields)
            at, quote = body.end(), ""
        match = _TOKEN.search(line, at)
        if not match or match["comment"]:
            break
        at = match.end()
        if match["quote"]:
            opening, quote = match[0], match["quote"]
            formatted = bool({"f", "t"} & set(match["prefix"].lower()))
        elif match[0] == "\\" and at == len(line):
            backslash = True
        else:
            depth += _nesting(match[0])
            tokens.append(lexicon[match[0]])
    if depth > 0 or backslash:
        return "".join(tokens), State(depth, True)
    return "".join(tokens) + END, START


def _nesting(spelling: str) -> int:
    return (spelling in "([{") - (spelling in ")]}")


def _open_fields(text: str, depth: int) -> int:
    """The braces still open after one line of an f-string. A comment in a field is not followed."""
    at = 0
    while (match := (_IN_FIELD if depth else _TO_FIELD).match(text, at)) and match[1]:
        if match[1] not in "{}":
            raise Unreadable
        at, depth = match.end(), depth + (1 if match[1] == "{" else -1)
    return depth


def acting_comment(lexicon: Lexicon, number: int, line: str) -> str:
    """The tokens of a `#!` or encoding comment on line 1 or 2."""
    coding = _CODING.match(line)
    if coding and not _PLAIN_CODINGS.fullmatch(coding[1]):
        raise Unreadable  # in UTF-7 and the like, a comment can spell a line end
    acts = coding or (number == 1 and line.startswith("#!"))
    return lexicon[line] + END if acts else ""
