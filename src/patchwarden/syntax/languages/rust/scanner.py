"""Rust's tokens. A doc comment is an attribute, so it counts under any macro that may read it."""

import re
from collections.abc import Hashable
from typing import Any, Final

from mypy_extensions import i64

from patchwarden.syntax.languages.rust.scopes import BEFORE_A_VALUE
from patchwarden.syntax.languages.scanning.scanner import (
    Operators,
    Scanner,
    is_closer,
    is_opener,
)
from patchwarden.syntax.tokens.lexicon import (
    Lexicon,
    Unreadable,
    is_digit,
    starts_word,
    word_end,
)

_SPELLINGS: Final = ":: -> => == != <= >= && || .. ... ..= << >> += -= *= /= %= ^= &= |= <<= >>="
_OPERATORS: Final = Operators(_SPELLINGS)
_MACRO_OPERATORS: Final = Operators(_SPELLINGS + " <-")
_ENDS_TYPE: Final = frozenset("; && || == != => . ?".split())
_ITEMS: Final = frozenset("struct enum union fn impl trait type".split())
_ATTRIBUTE: Final = re.compile(r"#\s*\[\s*(?:\w+::)*(\w+)")
_DERIVED: Final = re.compile(r"\bderive\s*\(([^)]*)")
_LISTED: Final = re.compile(r"(\w+)\s*(?:,|$)")
_READS_NO_DOCS: Final = frozenset(
    """Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd Serialize Deserialize Zeroize
    ZeroizeOnDrop derive cfg cfg_attr allow warn deny forbid expect doc inline cold must_use
    deprecated repr non_exhaustive test bench ignore should_panic macro_export macro_use no_mangle
    path link link_name export_name track_caller target_feature default serde error from source
    skip main async_trait instrument unsafe""".split()
)
"""The compiler's own derives and attributes, and common ones that are known to read none."""
_PASSES_ITEMS_ON: Final = ("cfg_if", "thread_local", "lazy_static", "bitflags", "pin_project")

_PLAIN: Final = 0
_ATTRIBUTE_LIST: Final = 1
_RULES: Final = 2


class _Bracket:
    def __init__(self, outer: "_Bracket | None", start: i64) -> None:
        self.outer, self.start, self.kind = outer, start, _PLAIN
        self.in_macro: bool = outer is not None and outer.in_macro
        self.docs_count: bool = outer is not None and (outer.docs_count or outer.item_reads)
        self.angles = 0
        """How many `<` may be open, so that `>>` closes two."""
        self.item_reads: bool = False
        self.has_keyword = False
        """Of the item at hand: an attribute may read its docs; a comma does not end it."""
        self.docs_start, self.docs_count_before = i64(-1), i64(0)
        """Where to read again if docs that were passed over turn out to count."""


class RustScanner(Scanner):
    def __init__(self, lexicon: Lexicon, source: str) -> None:
        super().__init__(lexicon, source)
        self._bracket = _Bracket(None, 0)
        self._is_value = False
        self._attribute_start = i64(0)
        self._attributes: dict[str, bool] = {}

    def run(self) -> None:
        if self.source.startswith("#!") and self.char(self.skip(2)) != ord("["):
            self.comments.clear()
            self.take(0, len(self.source.partition("\n")[0]))
        while (at := self.skip(self.done)) < self.size:
            self.add_comments()
            code = self.char(at)
            if code != ord("#") and code != ord("["):
                self._bracket.docs_start = -1
            is_value = True
            if starts_word(code):
                self._word(at)
                is_value = self.last not in BEFORE_A_VALUE
            elif code == ord('"'):
                self.take_lines(at, self.quoted_end(at, False))
            elif code == ord("'"):
                self._char_or_lifetime(at)
            elif is_digit(code):
                self.take(at, self._number_end(at))
            elif is_opener(code):
                self._open(at)
                is_value = False
            elif is_closer(code):
                self._close(at)
            else:
                self._operator(at, code)
                is_value = code == ord("?") or self.last == ">"
            self._is_value = is_value

    def pause(self) -> Hashable:
        self.require_last("}", ";")
        around: list[tuple[bool, bool, bool, bool, int]] = []
        each: _Bracket | None = self._bracket
        while each:
            if each.kind != _PLAIN:
                raise Unreadable  # its text is looked at when it ends
            around.append(
                (each.in_macro, each.docs_count, each.item_reads, each.has_keyword, each.angles)
            )
            each = each.outer
        return self.last, tuple(around)

    def resume(self, state: Any) -> None:
        self.last, around = state
        self._is_value, each = self.last == "}", None
        for fields in reversed(around):
            each = self._bracket = _Bracket(each, 0)
            each.in_macro, each.docs_count, each.item_reads, each.has_keyword, each.angles = fields

    def block_comment_end(self, at: i64) -> i64:
        depth, at = 1, at + 2
        while depth > 0:
            if at >= self.size:
                raise Unreadable
            code, following = self.char(at), self.char(at + 1)
            opens = code == ord("/") and following == ord("*")
            closes = code == ord("*") and following == ord("/")
            depth += 1 if opens else -1 if closes else 0
            at += 2 if opens or closes else 1
        return at

    def comment(self, start: i64, end: i64) -> None:
        mark, third, fourth = self.char(start + 1), self.char(start + 2), self.char(start + 3)
        if third != ord("!") and (third != mark or fourth == mark or fourth == ord("/")):
            return
        bracket = self._bracket
        if bracket.docs_count or bracket.item_reads:
            self.comments.append((start, self.source[start:end]))
        elif bracket.docs_start < 0:
            bracket.docs_start, bracket.docs_count_before = start, self.count

    def _word(self, start: i64) -> None:
        end = word_end(self.source, start)
        following = self.char(end)
        if following == ord("!") and self.source[start:end] == "macro_rules":
            end += 1
        elif end - start <= 2 and (following == ord('"') or following == ord("#")):
            self.take_lines(start, self._prefixed_end(start, end))
            return
        elif following == ord("'") and self.source[start:end] == "b":
            end = self.quoted_end(end, True)
        self.take(start, end)
        if self._bracket.item_reads and self.last in _ITEMS:
            self._bracket.has_keyword = True

    def _prefixed_end(self, start: i64, end: i64) -> i64:
        prefix, quote = self.source[start:end], end
        if prefix in ("b", "c") and self.char(end) == ord('"'):
            return self.quoted_end(end, False)
        if prefix not in ("r", "br", "cr"):
            return end
        while self.char(quote) == ord("#"):
            quote += 1
        if self.char(quote) != ord('"'):
            return word_end(self.source, end + 1)  # `r#type`
        closer = '"' + self.source[end:quote]
        if (found := self.source.find(closer, quote + 1)) < 0:
            raise Unreadable
        return found + len(closer)

    def _char_or_lifetime(self, at: i64) -> None:
        end = word_end(self.source, at + 1)
        is_lifetime = end > at + 1 and self.char(end) != ord("'")
        self.take_lines(at, end if is_lifetime else self.quoted_end(at, True))

    def _number_end(self, start: i64) -> i64:
        """The point of `1..2`, `1.max(2)` and `a.0.1` is no part of it."""
        end = self.digits_end(start, start)
        following = self.char(end + 1)
        if self.char(end) != ord(".") or self.last == "." or following == ord("."):
            return end
        return end if starts_word(following) else self.digits_end(start, end + 1)

    def _open(self, at: i64) -> None:
        outer = self._bracket
        bracket = self._bracket = _Bracket(outer, at)
        if outer.in_macro:
            pass
        elif self.last == "#":
            bracket.kind, bracket.in_macro = _ATTRIBUTE_LIST, True
            bracket.start = self._attribute_start
        elif self.last == "!":
            name = self.back(2)
            if name and starts_word(ord(name[0])) and name not in BEFORE_A_VALUE:
                bracket.in_macro = True
                bracket.docs_count = bracket.docs_count or not name.startswith(_PASSES_ITEMS_ON)
        elif self.back(2) == "macro_rules!":
            bracket.kind, bracket.in_macro = _RULES, True
            outer.docs_start, outer.docs_count_before = at, self.count
        self.take(at, at + 1)

    def _close(self, at: i64) -> None:
        bracket, outer = self._bracket, self._bracket.outer
        if outer is None:
            raise Unreadable
        self._bracket = outer
        self.take(at, at + 1)
        if bracket.kind != _PLAIN and not bracket.docs_count and self._reads_docs(bracket):
            outer.item_reads = True
            if outer.docs_start >= 0:
                self.cut_back(outer.docs_count_before)
                self.last, self.done, outer.docs_start = self.back(1), outer.docs_start, -1
        elif self.last == "}":
            outer.item_reads = outer.has_keyword = False
            outer.angles, outer.docs_start = 0, -1

    def _reads_docs(self, closed: _Bracket) -> bool:
        text = self.source[closed.start : self.done]
        if closed.kind == _RULES:
            return "derive" in text
        if (reads := self._attributes.get(text)) is None:
            names = _ATTRIBUTE.findall(text)
            if "derive" in text:
                names += _LISTED.findall(",".join(_DERIVED.findall(text)))
            reads = self._attributes[text] = not _READS_NO_DOCS.issuperset(names)
        return reads

    def _operator(self, at: i64, code: i64) -> None:
        bracket = self._bracket
        if code == ord("\\"):
            raise Unreadable
        if bracket.in_macro:
            self.take(at, _MACRO_OPERATORS.end(self.source, at))
            return
        end = _OPERATORS.end(self.source, at)
        is_prefix = code == ord("&") or code == ord("|") or code == ord("<")
        if is_prefix and not self._is_value and self.char(at + 1) == code:
            end = at + 1  # `&&a` borrows twice, and `|| a` takes nothing
        elif code == ord(">") and bracket.angles > 0:
            end, bracket.angles = at + 1, bracket.angles - 1
        elif code == ord("#"):
            self._attribute_start = at
        self.take(at, end)
        if self.last == "<":
            bracket.angles += 1
        elif bracket.angles > 0 and self.last in _ENDS_TYPE:
            bracket.angles = 0
        if code == ord(";") or (
            code == ord(",") and not bracket.has_keyword and not bracket.angles
        ):
            bracket.item_reads = bracket.has_keyword = False
