"""The tokens of JavaScript and TypeScript, with an end wherever a line end may end a statement.

Whether `/` divides or opens a pattern, and whether a line end counts, both depend on whether a
value has just ended. So each brace is known as a block, a class, a type or an object, and
is marked as such for the finder of scopes.
"""

import re
from collections.abc import Hashable
from typing import Any, Final

from mypy_extensions import i64

from patchwarden.syntax.languages.javascript.brackets import (
    BLOCK,
    CHILDREN,
    HEAD,
    LIST,
    MEMBERS,
    OBJECT,
    TAG,
    TEMPLATE,
    TYPE,
    Bracket,
    restored,
    saved,
)
from patchwarden.syntax.languages.javascript.literals import LiteralScanner
from patchwarden.syntax.languages.scanning.scanner import Operators, is_closer
from patchwarden.syntax.tokens.lexicon import (
    END,
    Lexicon,
    Unreadable,
    line_end,
    starts_word,
    word_end,
)

_OPERATORS: Final = Operators(
    "=> ... ?. == != === !== <= >= && || ?? ++ -- ** << >> >>> += -= *= /= %= &= |= ^= **= <<= "
    ">>= >>>= &&= ||= ??="
)
_BREAKS_AFTER: Final = frozenset(
    """return throw break continue yield async let using type declare abstract get set static
    namespace module interface accessor override readonly public private protected""".split()
)
_BREAKS_BEFORE: Final = frozenset("++ -- => as satisfies".split())
_STARTS_NO_STATEMENT: Final = frozenset(") ] } , . ?. : ? = == === != !== && || ??".split())
_GOES_ON: Final = frozenset("in instanceof extends implements".split())
_BEFORE_A_VALUE: Final = _GOES_ON | frozenset(
    """return throw case delete do else new typeof yield await var let const import export
    default""".split()
)
_BETWEEN_VALUES: Final = frozenset("as satisfies is of".split())
_PREFIXES: Final = frozenset("export default declare abstract async".split())
_WITH_A_BODY: Final = frozenset("function class interface enum namespace module".split())
_AWAIT_BRACES: Final = frozenset("try catch finally switch import".split())
_WITH_A_HEAD: Final = frozenset("if for while with".split())
_KEYWORDS: Final = _BEFORE_A_VALUE | _BETWEEN_VALUES | _PREFIXES | _WITH_A_BODY
_BEFORE_A_TYPE: Final = frozenset("| & < as satisfies is extends keyof".split())
_ENDS_TYPE: Final = frozenset("&& || ?? == === != !== + * / %".split())
_TYPE_PARAMETERS: Final = re.compile(r"<\s*(?:const\s+)?[\w$]+(?:\s*[,=]|\s+extends\s+[^\s=/>])")
_SIGNATURE: Final = re.compile(r"<([A-Z]\w*)>\(")
_BROKEN_LINE: Final = " "
"""The token for a line end that ends a statement only if a type is before it."""


class ScriptScanner(LiteralScanner):
    def __init__(self, lexicon: Lexicon, source: str, has_types: bool, has_jsx: bool) -> None:
        super().__init__(lexicon, source)
        self._has_types, self._has_jsx = has_types, has_jsx
        self._colon_has_type = False
        self._loop_end = i64(-2)
        """The position of the `while` that would end the latest `do`."""

    def run(self) -> None:
        if self.source.startswith("#!"):
            self.add(0, self.source[: line_end(self.source, 0)])
            self.done = line_end(self.source, 0)
        while True:
            if self.bracket.kind == CHILDREN:
                self.in_children()
            elif (at := self.skip(self.done)) >= self.size:
                break
            elif self.bracket.kind >= TAG:
                self.add_comments()
                self.in_tag(at)
            else:
                self._token(at, self.char(at))

    def finish(self) -> None:
        if self.bracket.outer is not None:
            raise Unreadable
        if self.is_value or self.last in _BREAKS_AFTER:
            self.add(self.done, END)
        self.add_comments()

    def pause(self) -> Hashable:
        self.require_last("}", ";")
        if self.bracket.in_template:
            raise Unreadable
        return self.last, self.is_value, self._loop_end == self.count, saved(self.bracket)

    def resume(self, state: Any) -> None:
        self.last, self.is_value, ends_loop, brackets = state
        self._loop_end, self.bracket = 0 if ends_loop else -2, restored(brackets)

    def _token(self, at: i64, code: i64) -> None:
        is_word = starts_word(code) or (code == ord("#") and starts_word(self.char(at + 1)))
        end = word_end(self.source, at + 1) if is_word else _OPERATORS.end(self.source, at)
        if self.has_break or code == ord("}"):
            self._end_line(at, self.source[at:end])
        self.add_comments()
        bracket = self.bracket
        if is_word:
            if bracket.first == "@" and self.is_value:
                bracket.end_statement()
            self._word(at, end)
            return
        if code == ord("{"):
            self._open_brace(at)
            return
        bracket.length += 1
        if code == ord("(") or code == ord("["):
            self._open_list(at, code)
        elif is_closer(code):
            self._close(at)
        elif code == ord('"') or code == ord("'"):
            self.take_lines(at, self.quoted_end(at, True))
            self.is_value = True
        elif code == ord("`"):
            self.template(at, self.count, at + 1)
        elif self.starts_number(at):
            self.take(at, self.number_end(at))
            self.is_value = True
        elif code == ord("/") and self._opens_pattern(at):
            self.pattern(at)
        elif code == ord("<") and self._opens_tag(at):
            self.open_tag(at)
        else:
            self._operator(at, end, code)

    def _end_line(self, at: i64, word: str) -> None:
        bracket, last = self.bracket, self.last
        if word == "}":
            ends = bracket.kind <= TYPE and (self.is_value or last in _BREAKS_AFTER)
        elif word in _STARTS_NO_STATEMENT or (word == ";" and last not in _BREAKS_AFTER):
            ends = False
        elif last in _BREAKS_AFTER or (word in _BREAKS_BEFORE and last not in ";{}"):
            ends = True
        else:
            ends = self.is_value and bracket.kind <= TYPE and self._starts_statement(at, word)
        if ends:
            self.add(self.done, END)
            bracket.end_statement()
            self.is_value = False
        elif self._has_types and self.is_value and bracket.kind == BLOCK and word in "[<":
            self.add(self.done, _BROKEN_LINE)

    def _starts_statement(self, at: i64, word: str) -> bool:
        """Whether a token that follows a value cannot go on with it."""
        bracket, code = self.bracket, self.char(at)
        if bracket.first == "@":
            return False
        if starts_word(code):
            return word not in _GOES_ON and not (word == "from" and bracket.first == "import")
        if code == ord("{"):
            return bracket.kind == BLOCK and not (bracket.awaits or bracket.first in _AWAIT_BRACES)
        if word in "[(*<":
            return bracket.kind != BLOCK
        return self.starts_number(at) or self.source[at] in "\"'#@~!" or word in _BREAKS_BEFORE

    def _word(self, at: i64, end: i64) -> None:
        bracket, before, follows_value = self.bracket, self.last, self.is_value
        self.take(at, end)
        word, self.is_value = self.last, True
        is_keyword = word in _KEYWORDS and before != "." and before != "?."
        if is_keyword and self._is_key(end):
            is_keyword = False
        elif is_keyword and word in _BEFORE_A_VALUE:
            self.is_value = word == "const" and before == "as"
        elif is_keyword and word in _BETWEEN_VALUES:
            self.is_value = not follows_value
        elif is_keyword and word in _WITH_A_BODY and self._has_body(word, end):
            bracket.awaits, bracket.awaits_value = word, bracket.length > 0 and word != "enum"
        if bracket.length == 0:
            bracket.first = word
        if is_keyword and (word == "else" or word == "do"):
            bracket.end_statement()
        elif bracket.length > 0 or not (is_keyword and word in _PREFIXES):
            bracket.length += 1

    def _is_key(self, end: i64) -> bool:
        """Whether the keyword that ends here is the name of a member."""
        if self.bracket.kind == BLOCK or self.bracket.kind > OBJECT:
            return False
        following = self.next_char(end)
        return following == ord(":") or following == ord("?") or following == ord(",")

    def _has_body(self, word: str, end: i64) -> bool:
        if word == "function" or word == "class":
            return True
        following = self.next_char(end)
        return self._has_types and (starts_word(following) or chr(following) in "\"'")

    def _open_brace(self, at: i64) -> None:
        outer, last = self.bracket, self.last
        is_list = last == "type" or last == "export" or last == "default"
        if outer.kind == BLOCK and outer.length == 0 and not is_list:
            bracket = Bracket(outer, BLOCK, False)
            bracket.follows_do = last == "do"
        elif last == "=>" and not (outer.in_type or outer.awaits or self._declares_type()):
            bracket = Bracket(outer, BLOCK, True)
        elif self.is_value and not (is_list and not outer.awaits):
            awaits = outer.awaits
            kind = MEMBERS if awaits == "class" else TYPE if awaits == "interface" else BLOCK
            bracket = Bracket(outer, OBJECT if awaits == "enum" else kind, outer.awaits_value)
            outer.awaits, outer.awaits_value = "", False
        else:
            bracket = Bracket(outer, TYPE if self._expects_type() and not is_list else OBJECT, True)
        bracket.in_type = bracket.kind == TYPE
        outer.length += 1
        if not outer.in_template:
            self.marks[self.count] = bracket.kind
        self.take(at, at + 1)
        self.bracket, self.is_value = bracket, False

    def _declares_type(self) -> bool:
        return self._has_types and self.bracket.first == "type" and self.bracket.kind == BLOCK

    def _expects_type(self) -> bool:
        if not self._has_types:
            return False
        if self.bracket.in_type or self._declares_type() or self.last in _BEFORE_A_TYPE:
            return True
        return self._colon_has_type if self.last == ":" else self.bracket.angles > 0

    def _open_list(self, at: i64, code: i64) -> None:
        outer, last = self.bracket, self.last
        is_head = (
            code == ord("(")
            and outer.kind == BLOCK
            and (last in _WITH_A_HEAD or (last == "await" and self.back(2) == "for"))
            and self.back(2) not in (".", "?.")
            and self.count - 1 != self._loop_end
        )
        bracket = Bracket(outer, HEAD if is_head else LIST, not is_head)
        bracket.in_type = outer.in_type or (not self.is_value and self._expects_type())
        bracket.length = 1
        self.take(at, at + 1)
        self.bracket, self.is_value = bracket, False

    def _close(self, at: i64) -> None:
        closed = self.leave()
        if closed.kind == TEMPLATE:
            if self.char(at) != ord("}"):
                raise Unreadable
            self.template(closed.start, closed.count, at + 1)
            return
        self.take(at, at + 1)
        if not closed.is_value and self.bracket.kind <= MEMBERS:
            self.bracket.end_statement()
        if closed.follows_do:
            self._loop_end = self.count

    def _opens_pattern(self, at: i64) -> bool:
        """After a brace, a type's `>` or a line end, only a whole parse would tell."""
        is_spaced = self.char(at + 1) == ord(" ")
        if self.last in ("}", ">", "void") or (self.is_value and self.has_break and not is_spaced):
            raise Unreadable
        return not self.is_value

    def _opens_tag(self, at: i64) -> bool:
        source = self.source
        if self.char(at + 1) == ord("!") and source[at : at + 4] == "<!--":
            raise Unreadable  # it opens a comment in a script
        if self.is_value or not self._has_jsx:
            return False
        if not self._has_types:
            return True
        if self.bracket.in_type or self._declares_type() or _TYPE_PARAMETERS.match(source, at):
            return False
        signature = _SIGNATURE.match(source, at)
        return signature is None or source.find(f"</{signature[1]}", at, at + 10_000) >= 0

    def _operator(self, at: i64, end: i64, code: i64) -> None:
        bracket, follows_value = self.bracket, self.is_value
        closes_type = code == ord(">") and bracket.angles >= self.source.count(">", at, end)
        if closes_type or (code == ord("?") and self.starts_number(at + 1)):
            end = at + 1
        elif code == ord("\\") or code == ord("#"):
            raise Unreadable
        self.take(at, end)
        word = self.last
        self.is_value = closes_type
        if code == ord(".") or code == ord(","):
            return
        if code == ord(";"):
            bracket.end_statement()
        elif code == ord(":"):
            self._colon()
        elif closes_type:
            bracket.angles -= 1
        elif word == "<":
            bracket.angles += 1 if self._has_types else 0
        elif word == "?":
            bracket.questions += 0 if chr(self.next_char(end)) in ":,)" else 1
        elif word == "++" or word == "--" or (word == "!" and self._has_types):
            if word == "--" and self.char(end) == ord(">") and (self.has_break or self.count == 1):
                raise Unreadable  # it opens a comment in a script
            self.is_value = follows_value and not self.has_break
        elif word == "@" and bracket.length == 1:
            bracket.first = word
        elif bracket.angles > 0 and word in _ENDS_TYPE:
            bracket.angles = 0

    def _colon(self) -> None:
        bracket = self.bracket
        self._colon_has_type = bracket.questions == 0 and bracket.kind != OBJECT
        if bracket.questions > 0:
            bracket.questions -= 1
        elif bracket.kind == OBJECT:
            self._colon_has_type = self.back(2) == ")"
        elif bracket.kind == BLOCK and (bracket.first == "case" or bracket.length <= 2):
            bracket.end_statement()  # a label
