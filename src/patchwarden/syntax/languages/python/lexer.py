"""Python tokens, one physical line at a time. A statement starts with its indentation."""

import re
from typing import Final, NamedTuple

from librt.strings import StringWriter
from mypy_extensions import i64

from patchwarden.syntax.languages.python.literals import Nesting, follow, opened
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
_CODING = re.compile(r"[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)")
_PLAIN_CODINGS = re.compile(r"(?i)utf[-_]?8.*|(us-)?ascii|latin[-_]?\d+|iso[-_]?8859.*|cp125\d")


class State(NamedTuple):
    depth: int = 0
    continued: bool = False
    nesting: Nesting = ()


START = State()


def lex(lexicon: Lexicon, state: State, lines: str) -> tuple[str, list[int], State]:
    scanner = _Scanner(lexicon, state)
    sizes = [scanner.scan(line) for line in lines.split("\n")]
    return (
        scanner.tokens.getvalue(),
        sizes,
        State(scanner.depth, scanner.continued, scanner.nesting),
    )


class _Scanner:
    def __init__(self, lexicon: Lexicon, state: State) -> None:
        self.lexicon, self.tokens = lexicon, StringWriter()
        self.depth, self.continued, self.nesting = state

    def scan(self, line: str) -> int:
        """Adds a line's tokens, and counts them."""
        before, at, backslash = len(self.tokens), i64(0), False
        if not self.continued:
            statement = line.lstrip(" \t\f")
            if not statement or statement[0] == "#":
                return 0
            at = len(line) - len(statement)
            self.tokens.write(self.lexicon[INDENT + line[:at]])
        elif self.nesting:
            at = self._string(line, at, '"')
        while (at := self._take_plain(line, at)) < len(line):
            match = _TOKEN.search(line, at)
            if not match or match["comment"]:
                break
            at = match.end()
            if match["quote"]:
                self.nesting = (opened(match["prefix"], match["quote"]),)
                at = self._string(line, at, match[0])
            elif match[0] == "\\" and at == len(line):
                backslash = True
            else:
                self.tokens.write(self.lexicon[match[0]])
        self.continued = self.depth > 0 or backslash or bool(self.nesting)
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
        """Takes the open string, with its fields, as one token for each line."""
        self.nesting, end = follow(self.nesting, line, at)
        self.tokens.write(self.lexicon[opening + line[at:end]])
        return len(line) if self.nesting else end


def acting_comment(lexicon: Lexicon, number: int, line: str) -> str:
    """The tokens of a `#!` or encoding comment on line 1 or 2."""
    coding = _CODING.match(line)
    if coding and not _PLAIN_CODINGS.fullmatch(coding[1]):
        raise Unreadable  # in UTF-7 and the like, a comment can spell a line end
    acts = coding or (number == 1 and line.startswith("#!"))
    return lexicon[line] + END if acts else ""
