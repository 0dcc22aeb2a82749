"""Ruby's tokens, with the line ends and the spaces that count."""

import re
from collections.abc import Hashable
from typing import Any, Final

from mypy_extensions import i64

from patchwarden.syntax.languages.ruby.blocks import (
    JOINED,
    NAME,
    OPTIONAL,
    SPACE,
    START,
    VALUE,
    Block,
)
from patchwarden.syntax.languages.ruby.literals import LiteralScanner
from patchwarden.syntax.languages.scanning.scanner import (
    Operators,
    is_closer,
    is_opener,
)
from patchwarden.syntax.tokens.lexicon import (
    Lexicon,
    Unreadable,
    is_alphanumeric,
    is_digit,
    starts_word,
    word_end,
)

_OPERATORS: Final = Operators(
    "** == === != =~ !~ <=> <= >= && || << >> += -= *= /= %= |= &= ^= **= <<= >>= &&= ||= "
    ".. ... :: -> => &."
)
_OPERATOR_NAME: Final = re.compile(
    r"\[\]=?|[-+!~]@|\*\*|===?|[=!]~|!=|<=>|[<>]=|<<|>>|[-+*/%&|^<>!~`]"
)
_MODIFIERS: Final = frozenset("if unless while until".split())
_HEADS: Final = frozenset("for case def class module begin elsif else when ensure end".split())
_JUMPS: Final = frozenset("return break next".split())
_VALUES: Final = frozenset("self nil true false redo retry __FILE__ __LINE__".split())
_OTHERS: Final = frozenset("rescue in do then and or not alias undef __END__".split())
_KEYWORDS: Final = _MODIFIERS | _HEADS | _JUMPS | _VALUES | _OTHERS
_SPACED: Final = frozenset("( [ :: ? :".split())
_PREFIXES: Final = frozenset("- + * ** & .. ... ! ~".split())


class RubyScanner(LiteralScanner):
    def __init__(self, lexicon: Lexicon, source: str) -> None:
        super().__init__(lexicon, source)
        self._names = 0
        """How many names of methods come next, after `def`, `alias` or `undef`."""
        self._heeds_space = False
        """Whether a space after the latest token may count."""

    def run(self) -> None:
        while (at := self.skip(self.done)) < self.size:
            code = self.char(at)
            if self.has_break and self._ends_statement(at, code):
                self.end_statement()
            self.add_comments()
            is_spaced = at > self.done and self._heeds_space and not self.at_statement_start()
            self._heeds_space = True
            if self._names > 0 and self._method_name(at, code):
                pass
            elif code == ord("$") or code == ord("@"):
                self._variable(at)
            elif starts_word(code):
                self._word(at)
            elif is_digit(code):
                self._number(at)
            elif code == ord('"') or code == ord("'"):
                self.quoted(at, at, code == ord('"'))
            else:
                self._mark(at, code, is_spaced)
            if self.state == JOINED:
                self._heeds_space = False

    def finish(self) -> None:
        self.end_statement()
        self.add_comments()
        if self.heredocs or self.block.outer is not None:
            raise Unreadable

    def pause(self) -> Hashable:
        self.require_last("}")
        if self.heredocs or self.block.in_literal or self._names > 0:
            raise Unreadable
        around: list[tuple[str, bool, int, bool]] = []
        each: Block | None = self.block
        while each:
            around.append((each.opener, each.in_head, each.questions, each.in_parameters))
            each = each.outer
        return tuple(around)

    def resume(self, state: Any) -> None:
        each = None
        for opener, in_head, questions, in_parameters in reversed(state):
            each = self.block = Block(each, opener, in_head)
            each.questions, each.in_parameters = questions, in_parameters
        self.last, self.state, self.is_first = "}", VALUE, False

    def _ends_statement(self, at: i64, code: i64) -> bool:
        if self.state == JOINED or self._names > 0:
            return False
        following = self.char(at + 1)
        if (code == ord(".") and following != code) or (code == ord("&") and following == ord(".")):
            return self.has_blank_line
        return not is_closer(code)

    def _name_end(self, at: i64) -> i64:
        end = word_end(self.source, at)
        has_mark = self.char(end) == ord("?") or self.char(end) == ord("!")
        if has_mark and (self.char(end + 1) != ord("=") or chr(self.char(end + 2)) in "=~>"):
            return end + 1
        return end

    def _setter_end(self, at: i64) -> i64:
        end = self._name_end(at)
        is_setter = self.char(end) == ord("=") and is_alphanumeric(self.char(end - 1))
        is_pair = self.char(end + 1) == ord("=") and self.char(end + 2) == ord(">")
        return end + 1 if is_setter and (is_pair or chr(self.char(end + 1)) not in "=~>") else end

    def _method_name(self, at: i64, code: i64) -> bool:
        """Takes the name that is defined, unless it is a symbol or an expression."""
        self._names -= 1
        if starts_word(code) and code != ord("$"):
            self.take(at, self._setter_end(at))
        elif match := _OPERATOR_NAME.match(self.source, at):
            self.take(at, match.end())
        else:
            return False
        self.state = VALUE
        if self._in_definition():
            if self.char(self.done) == ord(".") and self.char(self.done + 1) != ord("."):
                self.take(self.done, self.done + 1)
                self._names = 1
            elif not self._drops_body() and self.next_char(self.done) != ord("("):
                self.state = START
        return True

    def _in_definition(self) -> bool:
        return self.block.in_head and self.block.opener == "def"

    def _drops_body(self) -> bool:
        """`def a = b` has no block."""
        if self.next_char(self.done) != ord("="):
            return False
        self.block.in_head = False
        self.leave()
        return True

    def _variable(self, at: i64) -> None:
        code, second = self.char(at), self.char(at + 1)
        end = word_end(self.source, at + (2 if second == ord("@") and code == second else 1))
        if code == ord("$") and not is_alphanumeric(second):
            end = at + (3 if second == ord("-") else 2)
        if end > self.size or "\n" in self.source[at:end]:
            raise Unreadable
        self.take(at, end)
        self.state = VALUE

    def _number(self, at: i64) -> None:
        end = self.digits_end(at, at)
        has_point = self.char(end) == ord(".") and is_digit(self.char(end + 1))
        self.take(at, self.digits_end(at, end + 1) if has_point else end)
        self.state = VALUE

    def _word(self, at: i64) -> None:
        end, before = self._name_end(at), self.last
        is_member = before == "." or before == "&." or before == "::"
        is_label = self.char(end) == ord(":") and self.char(end + 1) != ord(":") and not is_member
        if is_label and (before != "?" or self.block.questions == 0):
            self.take(at, end + 1)
            self.state = OPTIONAL
            return
        word = self.source[at:end]
        if word in _KEYWORDS and not is_member:
            self._keyword(at, end, word)
        else:
            self.take(at, end)
            self.state = NAME

    def _keyword(self, at: i64, end: i64, word: str) -> None:
        block, starts = self.block, self.at_statement_start()
        is_loop = block.in_head and block.opener in ("while", "until", "for")
        if word in _MODIFIERS or word == "rescue":
            follows_label = self.state == OPTIONAL and self.last.endswith(":")
            if starts if word == "rescue" else self.state <= JOINED or follows_label:
                self.keyword(at, end, word)
            else:
                self.add(at, SPACE)
                self.take(at, end)
                self.state = START
        elif word == "then" or (word == "do" and is_loop):
            self.end_head(at)
            self.done = end
        elif word == "do":
            self.keyword(at, end, word)
            if not self.source[end : end + 80].lstrip().startswith("|"):
                self.end_head(at)
        elif word in _HEADS or (word == "in" and (starts or self._ends_subject())):
            self.keyword(at, end, word)
            self._names = 1 if word == "def" else 0
        else:
            self._plain_keyword(at, end, word)
            return
        self._heeds_space = False

    def _ends_subject(self) -> bool:
        return self.block.in_head and self.block.opener == "case"

    def _plain_keyword(self, at: i64, end: i64, word: str) -> None:
        if word == "__END__":
            if not self.starts_line(at) or (end < self.size and self.char(end) != ord("\n")):
                raise Unreadable
            self.add_lines(at, "\0" + self.source[at:])
            self.last, self.done = word, self.size
            return
        self.take(at, end)
        self._names = 2 if word == "alias" else 1 if word == "undef" else 0
        self.state = VALUE if word in _VALUES else OPTIONAL if word in _JUMPS else JOINED
        if word == "not":
            self.state = START

    def _mark(self, at: i64, code: i64, is_spaced: bool) -> None:
        if is_closer(code):
            self._close(at)
        elif code == ord(";"):
            self.end_statement()
            self.done = at + 1
        elif code == ord("|") and (self.block.in_parameters or self.back(1) in ("{", "do")):
            self._parameters(at)
        elif self.last in (".", "&.") and (match := _OPERATOR_NAME.match(self.source, at)):
            self.take(at, match.end())
            self.state = NAME
        elif code == ord("`"):
            self.add(at, "`")
            self.quoted(at, at, True)
        elif code == ord(":") and self.char(at + 1) != code:
            self._colon(at, is_spaced)
        elif code < ord(" ") or code == ord("\\"):
            raise Unreadable
        elif not (self.source[at] in "/%<?" and self.ambiguous_literal(at, at > self.done)):
            self._operator(at, code, is_spaced)

    def _parameters(self, at: i64) -> None:
        block = self.block
        block.in_parameters = not block.in_parameters
        self.take(at, at + 1)
        self.state = JOINED
        if not block.in_parameters:
            self.end_head(at)
            self._heeds_space = False

    def _close(self, at: i64) -> None:
        closed = self.leave()
        if closed.opener.isalpha() or (closed.literal and self.char(at) != ord("}")):
            raise Unreadable
        if closed.literal:
            self.read_on(closed.literal, at + 1)
            return
        self.take(at, at + 1)
        self.state = VALUE
        if closed.opener == "()" and not self._drops_body():
            self.end_head(at)

    def _colon(self, at: i64, is_spaced: bool) -> None:
        following, block = self.char(at + 1), self.block
        ends_choice = block.questions > 0 and self.state >= NAME
        is_attached = at == self.done and self.state >= NAME
        if is_attached and self.last[-1] in "\"'" and not (ends_choice and self.back(2) == "?"):
            if not block.in_literal:  # a label in quotes
                self.add(at, self.back(1) + ":")
                self.remove(self.count - 2)
            self.last, self.done, self.state = ":", at + 1, OPTIONAL
        elif following <= ord(" ") or following == ord("#") or (ends_choice and is_attached):
            self._operator(at, ord(":"), is_spaced)
            block.questions = max(block.questions - 1, 0)
        elif following == ord('"') or following == ord("'"):
            self.quoted(at, at + 1, following == ord('"'))
        elif following == ord("@") or following == ord("$"):
            self._variable(at + 1)
            self.cut_back(self.count - 1)
            self.take(at, self.done)
        elif starts_word(following):
            self.take(at, self._setter_end(at + 1))
            self.state = VALUE
        elif match := _OPERATOR_NAME.match(self.source, at + 1):
            self.take(at, match.end())
            self.state = VALUE
        else:
            self._operator(at, ord(":"), is_spaced)
            block.questions = max(block.questions - 1, 0)

    def _operator(self, at: i64, code: i64, is_spaced: bool) -> None:
        end = _OPERATORS.end(self.source, at)
        word, following = self.source[at:end], self.char(end)
        is_prefix = following > ord(" ") and word in _PREFIXES
        is_sign = self.state < NAME and is_digit(following) and (word == "-" or word == "+")
        if is_sign or (is_spaced and (is_prefix or word in _SPACED)):
            self.add(at, SPACE)
        if is_opener(code):
            follows_name = self.state == VALUE and self.back(1) != "," and self._in_definition()
            self.enter("()" if code == ord("(") and follows_name else word, False)
        elif word == "?":
            self.block.questions += 1
        is_binary = self.state >= NAME and word not in ("..", "...", "::", "->", "!")
        self.take(at, end)
        self.state = JOINED if is_binary or is_opener(code) or word in (",", ".", "&.") else START
