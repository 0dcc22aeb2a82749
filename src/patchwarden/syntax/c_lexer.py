"""C and C++ tokens, one physical line at a time, as the preprocessor would cut them."""

import re
from typing import NamedTuple

from patchwarden.limits.backport import SPLICED_TOKEN_BYTES
from patchwarden.syntax.lexicon import DIRECTIVE, END, Lexicon, Unreadable

_LITERAL = r"""(?:u8|[uUL])?(?:"(?:[^"\\]++|\\.?)*+"?|'(?:[^'\\]++|\\.?)*+'?)"""
_WORD = r"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*+"
_NUMBER = r"\.?\d(?:[eEpP][+-]|'\w|[\w.])*+"
_OPERATOR = r"\.\.\.|<=>|->\*?|\.\*|<<=?|>>=?|\+\+|--|&&|\|\||##|::|[-+*/%&|^!=<>]=|[^ \t\f\v]"
_TOKEN = re.compile(
    r"(?P<block>/\*)|(?P<line>//)"
    r"""|(?:u8|[uUL])?R"(?P<raw>[^ ()\\\t"]{0,16})\("""
    rf"|{_LITERAL}(?:_\w*)?|{_WORD}|{_NUMBER}|{_OPERATOR}",
    re.A,
)
_PLAIN_TOKEN = re.compile(rf"[ \t]*+({_WORD}|[(),;{{}}]|{_NUMBER}|{_OPERATOR})", re.A)
_TOKEN_OR_COMMENT = re.compile(
    rf"[ \t]*+(?:/\*.*?\*/|//.*|([(),;]|/\*|{_LITERAL}(?:_\w*)?|{_WORD}|{_NUMBER}|{_OPERATOR}))",
    re.A,
)
_SPLICES = ("\\", "??/")
_NOT_PLAIN = re.compile(r"""["'#\\/]""")
_HEADER_NAME = re.compile(r"[ \t]*(<[^>]*>)")

_FRESH, _CODE, _HASH, _DEFINE, _INCLUDE, _BODY = range(6)
_AFTER_HASH = {"define": _DEFINE, "include": _INCLUDE, "include_next": _INCLUDE}


class State(NamedTuple):
    place: int = _FRESH
    closer: str = ""
    """What ends the open block comment or raw string."""
    carry: str = ""
    """The token that a backslash cut off at the end of the last line."""


START = State()


def step(lexicon: Lexicon, state: State, line: str) -> tuple[str, State]:
    """Most lines leave the state as it is, and take a short way."""
    if state == START:
        if not _NOT_PLAIN.search(line):
            return "".join(
                [lexicon[each] for each in _PLAIN_TOKEN.findall(line.rstrip(" \t"))]
            ), state
        if "#" not in line and 'R"' not in line and not line.rstrip().endswith(_SPLICES):
            spellings = _TOKEN_OR_COMMENT.findall(line.rstrip(" \t"))
            if "/*" not in spellings:
                return "".join([lexicon[each] for each in spellings if each]), state
    elif (
        state.closer == "*/"
        and not state.carry
        and "*/" not in line
        and not line.rstrip().endswith(_SPLICES)
    ):
        return "", state
    if len(state.carry) > SPLICED_TOKEN_BYTES or line.rstrip().endswith("??/"):
        raise Unreadable
    return _Line(lexicon, state, state.carry + line).scan()


class _Line:
    def __init__(self, lexicon: Lexicon, state: State, text: str) -> None:
        self.lexicon, self.whole = lexicon, text
        self.place, self.closer, self.carry = state.place, state.closer, ""
        self.spliced = text.rstrip(" \t").endswith("\\")
        self.text = text.rstrip(" \t")[:-1] if self.spliced else text
        self.tokens: list[str] = []

    def scan(self) -> tuple[str, State]:
        at = 0
        while True:
            if self.closer:
                at = self._skip_comment(at) if self.closer == "*/" else self._raw_string(at)
                if self.closer:
                    break
            if self.place == _INCLUDE and (header := _HEADER_NAME.match(self.text, at)):
                self.tokens.append(self.lexicon[header[1]])
                at, self.place = header.end(), _BODY
            if not (match := _TOKEN.search(self.text, at)):
                break
            at = self._take(match)
        if not (self.spliced or self.closer):
            if self.place > _CODE:
                self.tokens.append(END)
            self.place = _FRESH
        return "".join(self.tokens), State(self.place, self.closer, self.carry)

    def _take(self, match: re.Match[str]) -> int:
        if match.lastgroup == "block":
            self.closer = "*/"
        elif match.lastgroup == "line":
            if self.spliced:  # the comment swallows the next line, so it acts
                self.tokens.append(self.lexicon[self.whole[match.start() :]])
                self.carry = "//"
            return len(self.text)
        elif match.lastgroup == "raw":
            self._emit(match)
            self.closer = f'){match["raw"]}"'
        elif self.spliced and match.end() == len(self.text):
            self.carry = match[0]
        else:
            self._emit(match)
        return match.end()

    def _emit(self, match: re.Match[str]) -> None:
        if self.place == _FRESH and match[0] == "#":
            self.tokens.append(DIRECTIVE)
            self.place = _HASH
            return
        self.tokens.append(self.lexicon[match[0]])
        if self.place == _DEFINE and not self.text.startswith("(", match.end()):
            self.tokens.append(" ")  # `#define F (x)` takes no argument
        if self.place == _HASH:
            self.place = _AFTER_HASH.get(match[0], _BODY)
        else:
            self.place = _BODY if self.place > _CODE else _CODE

    def _skip_comment(self, at: int) -> int:
        if (end := self.text.find("*/", at)) >= 0:
            self.closer = ""
        elif self.spliced and self.text.endswith("*", at):
            self.carry = "*"
        return end + 2

    def _raw_string(self, at: int) -> int:
        end = self.whole.find(self.closer, at)
        stop = len(self.whole) if end < 0 else end + len(self.closer)
        self.tokens.append(self.lexicon['"' + self.whole[at:stop]])
        if end >= 0:
            self.closer = ""
        return stop
