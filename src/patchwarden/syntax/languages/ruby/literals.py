"""The text in Ruby that is no code: comments, literals and here-documents.

A mistake about where one ends would hide code, so a doubt makes the file unreadable.
"""

import re
from typing import Final

from mypy_extensions import i64

from patchwarden.syntax.languages.ruby.blocks import (
    NAME,
    START,
    VALUE,
    BlockScanner,
    Literal,
)
from patchwarden.syntax.languages.scanning.scanner import ActingComments
from patchwarden.syntax.tokens.lexicon import (
    END,
    Lexicon,
    Unreadable,
    is_alphanumeric,
    is_in_word,
    line_end,
)

_MAGIC: Final = ActingComments(
    r"(?i)#(?:!|\s*typed:|=\s*(?:require|depend_on|link))",
    {":": r"(?i)(?:frozen.string.literal|shareable.constant.value|warn.indent)\s*:"},
)
_ENCODING: Final = re.compile(r"(?i)coding\s*[:=]")
_DOCUMENT: Final = re.compile(r"=begin(?=\s)(?:[^\n]*+\n)+?=end(?![^ \t\n])[^\n]*", re.ASCII)
_HEREDOC: Final = re.compile(r"""<<([-~]?)(?:([\w\x80-\xff]+)|(["'`])([^\n\\]+?)\3)""", re.ASCII)
_CHARACTER: Final = re.compile(
    r"\?(?:(?:\\[CM]-|\\c)*+(?:\\(?:u\{\w+\}|\w+|[^\n])|[\xc0-\xff][\x80-\xbf]+|[^\s\\]))(?!\w)",
    re.ASCII,
)


class LiteralScanner(BlockScanner):
    def __init__(self, lexicon: Lexicon, source: str) -> None:
        super().__init__(lexicon, source)
        self.heredocs: list[re.Match[str]] = []
        """Those that are opened, and whose text is still to come."""
        self.has_blank_line = False
        self.is_first = True
        """Whether the source is the start of its file."""

    def skip(self, at: i64) -> i64:
        self.has_break = self.has_blank_line = is_blank = False
        while at < self.size:
            code = self.char(at)
            if code == ord(" ") or code == ord("\t"):
                at += 1
            elif code == ord("\n"):
                self.has_blank_line = self.has_blank_line or is_blank
                self.has_break = is_blank = True
                at = self._heredoc(at) if self.heredocs else at + 1
                is_blank = self.char(at - 1) == ord("\n")
            elif code == ord("#"):
                self.comment(at, end := line_end(self.source, at))
                at, is_blank = end, False
            elif code == ord("\\") and self.char(at + 1) == ord("\n") and not self.heredocs:
                self.has_blank_line = self.has_blank_line or is_blank
                at += 2
            elif code == ord("=") and self.starts_line(at) and self._is_document(at):
                if not (match := _DOCUMENT.match(self.source, at)):
                    raise Unreadable
                at, self.has_blank_line = match.end(), True
            else:
                break
        return at

    def starts_line(self, at: i64) -> bool:
        return at == 0 or self.char(at - 1) == ord("\n")

    def comment(self, start: i64, end: i64) -> None:
        """An encoding is heeded only on the first line, or on the second after `#!`."""
        text = self.source[start:end]
        head = self.source[:start].rstrip(" \t") if start < 500 and self.is_first else "\n\n"
        is_at_top = not head or (head[:2] == "#!" and head.find("\n") == len(head) - 1)
        if _MAGIC.has(text) or (is_at_top and _ENCODING.search(text)):
            self.comments.append((start, text.rstrip()))

    def add_comments(self) -> None:
        if self.comments:
            for offset, spelling in self.comments:
                self.last_offset = max(offset, self.last_offset)
                self.add(self.last_offset, spelling)
                if self.last == END:
                    self.add(self.last_offset, END)
            self.comments.clear()

    def quoted(self, start: i64, opener: i64, expands: bool, has_flags: bool = False) -> None:
        """Starts a literal whose opening delimiter is at `opener`."""
        self.read_on(Literal(start, self.count, self.char(opener), expands, has_flags), opener + 1)

    def read_on(self, literal: Literal, at: i64) -> None:
        """A literal is one token, so the code in it is dropped at its end."""
        while literal.depth > 0:
            code = self.char(at)
            if at >= self.size or (code == ord("\n") and self.heredocs):
                raise Unreadable
            if code == literal.closer or code == literal.opener:
                literal.depth += -1 if code == literal.closer else 1
            elif code == ord("\\"):
                at += 1
            elif code == ord("#") and literal.expands and self.char(at + 1) == ord("{"):
                self.enter("{", False)
                self.block.literal, self.block.in_literal = literal, True
                self.last, self.done, self.state = END, at + 2, START
                return
            elif code == ord("#") and literal.expands and self._names_closer(at, literal):
                raise Unreadable
            at += 1
        while literal.has_flags and ord("a") <= self.char(at) <= ord("z"):
            at += 1
        self.cut_back(literal.count)
        if self.block.in_literal:
            self.last, self.done = '"', at
        else:
            self.take_lines(literal.start, at)
        self.state = VALUE

    def ambiguous_literal(self, at: i64, is_spaced: bool) -> bool:
        """Takes the literal that `/`, `%`, `<<` or `?` opens, if it is no operator here.

        A name before it is taken for a method, and marked for `check_file`.
        """
        code, following, in_literal = self.char(at), self.char(at + 1), self.block.in_literal
        if self.state == VALUE or (
            code == ord("<") and (following != code or self.last == "class")
        ):
            return False
        caller = self.count - 1 if self.state == NAME and self.back(2) not in (".", "&.") else -1
        if self.state == NAME and (not is_spaced or chr(following) in " \t\n="):
            return False
        if code == ord("/"):
            self.quoted(at, at, True, True)
        elif code == ord("%"):
            self._percent(at)
        elif match := (_HEREDOC if code == ord("<") else _CHARACTER).match(self.source, at):
            if match[0].lstrip("<-~").startswith("`"):
                self.add(at, "`")
            self.take(at, match.end())
            self.state = VALUE
            if code == ord("<"):
                self.heredocs.append(match)
        else:
            return False
        if caller >= 0 and in_literal:
            raise Unreadable
        if caller >= 0:
            self.marks[caller] = 1
        return True

    def _names_closer(self, at: i64, literal: Literal) -> bool:
        """`#$"` puts the variable `$"` in a string."""
        return self.char(at + 1) == ord("$") and self.char(at + 2) == literal.closer

    def _percent(self, at: i64) -> None:
        kind = self.source[at + 1 : at + 2] if is_alphanumeric(self.char(at + 1)) else ""
        opener = at + 1 + len(kind)
        if kind not in "qQwWiIrsx" or is_in_word(self.char(opener)) or self.char(opener) <= 32:
            raise Unreadable
        if kind == "x":
            self.add(at, "`")
        self.quoted(at, opener, kind in "QWIrx", kind == "r")

    def _is_document(self, at: i64) -> bool:
        return self.source[at : at + 6] == "=begin" and self.char(at + 6) <= ord(" ")

    def _heredoc(self, start: i64) -> i64:
        """Takes the text that follows the line end at `start`, and says where it ends."""
        opening, end, line = self.heredocs.pop(0), start, ""
        delimiter, is_raw = opening[2] or opening[4], opening[3] == "'"
        while line != delimiter:
            if end >= self.size:
                raise Unreadable
            first, end = end + 1, line_end(self.source, end + 1)
            line = self.source[first:end].lstrip(" \t\f\v" if opening[1] else "")
        text = self.source[start:end]
        expanded = "" if is_raw or "#{" not in text else text[text.find("#{") :]
        is_continued = not is_raw and text[: text.rfind("\n")].endswith("\\")
        if is_continued or expanded.count("{") > expanded.count("}") or self.block.in_literal:
            raise Unreadable
        self.add_lines(start, text)
        self.last_offset = end
        return end
