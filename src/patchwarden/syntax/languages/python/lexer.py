"""Python tokens, one physical line at a time. A statement starts with its indentation."""

import re
from typing import Final, NamedTuple

from librt.strings import StringWriter
from mypy_extensions import i64

from patchwarden.syntax.tokens.lexicon import (
    END,
    INDENT,
    Lexicon,
    Unreadable,
    is_in_word,
    starts_word,
)

_TOKEN = re.compile(
    r"""(?P<comment>#)|(?P<prefix>[rRbBuUfFtT]{0,2})(?P<quote>'''|\"\"\"|'|")"""
    r"|[A-Za-z_\x80-\xff][\w\x80-\xff]*+|\.?\d(?:[eE][+-]|[\w.])*+"
    r"|\.\.\.|->|(?:\*\*|//|<<|>>|[-+*/%&|^@<>=!:])=?|[^ \t\f]",
    re.A,
)
_BLANK: Final = 1
_OPENS: Final = 2
_CLOSES: Final = 3
_COMMA: Final = 4
_LETTER: Final = 5
_MARKS: Final = {" \t\f": _BLANK, "([{": _OPENS, ")]}": _CLOSES, ",": _COMMA}
_KINDS: Final = bytes(
    [
        _LETTER
        if starts_word(code) and code != ord("$")
        else sum([kind for marks, kind in _MARKS.items() if chr(code) in marks])
        for code in range(256)
    ]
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
    scanner = _Scanner(lexicon, state)
    sizes = [scanner.scan(line) for line in lines.split("\n")]
    state = State(
        scanner.depth, scanner.continued, scanner.quote, scanner.formatted, scanner.fields
    )
    return scanner.tokens.getvalue(), sizes, state


class _Scanner:
    def __init__(self, lexicon: Lexicon, state: State) -> None:
        self.lexicon, self.tokens = lexicon, StringWriter()
        self.depth, self.continued, self.quote, self.formatted, self.fields = state

    def scan(self, line: str) -> int:
        """Adds a line's tokens, and counts them."""
        before, at, backslash = len(self.tokens), i64(0), False
        if not self.continued:
            statement = line.lstrip(" \t\f")
            if not statement or statement[0] == "#":
                return 0
            at = len(line) - len(statement)
            self.tokens.write(self.lexicon[INDENT + line[:at]])
        elif self.quote:
            at = self._string(line, at, '"')
        while (at := self._take_plain(line, at)) < len(line):
            match = _TOKEN.search(line, at)
            if not match or match["comment"]:
                break
            at = match.end()
            if match["quote"]:
                prefix = match["prefix"].lower()
                self.quote, self.formatted = match["quote"], "f" in prefix or "t" in prefix
                at = self._string(line, at, match[0])
            elif match[0] == "\\" and at == len(line):
                backslash = True
            else:
                self.tokens.write(self.lexicon[match[0]])
        self.continued = self.depth > 0 or backslash or bool(self.quote)
        if not self.continued:
            self.tokens.write(END)
            self.depth = 0
        return len(self.tokens) - before

    def _take_plain(self, line: str, at: i64) -> i64:
        """Takes blanks, brackets, commas, and names that start no string."""
        size, kinds = i64(len(line)), _KINDS
        while at < size and (kind := kinds[ord(line[at])]):
            end = at + 1
            if kind == _LETTER:
                while end < size and is_in_word(ord(line[end])) and ord(line[end]) != ord("$"):
                    end += 1
                if end < size and (ord(line[end]) == ord('"') or ord(line[end]) == ord("'")):
                    break
            if kind != _BLANK:
                self.tokens.append(self.lexicon.within(line, at, end))
                self.depth += (kind == _OPENS) - (kind == _CLOSES)
            at = end
        return at

    def _string(self, line: str, at: i64, opening: str) -> i64:
        """Takes the open string, as far as this line has it."""
        body = _STRING_BODY[self.quote].match(line, at)
        assert body
        if self.formatted:
            self.fields = _open_fields(body[0].removesuffix(body[1] or ""), self.fields)
        if self.fields and body[1]:
            raise Unreadable  # from Python 3.12 a field may hold its string's own quote
        self.tokens.write(self.lexicon[opening + body[0]])
        if body[1]:
            self.quote, self.formatted = "", False
            return body.end()
        if len(self.quote) == 1 and not line.endswith("\\"):
            raise Unreadable
        return len(line)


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
