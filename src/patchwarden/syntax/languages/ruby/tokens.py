"""Ruby's tokens, with the line ends and the spaces that count.

A block of keywords is put in braces, so that it nests as in other languages: `if a; b; else c end`
has the tokens `if a { b END } else { c END end }`.
"""

import re
from collections.abc import Iterable, Iterator, Set

from tree_sitter import Node

from patchwarden.syntax.languages.ruby import doubts
from patchwarden.syntax.languages.treesitter.leaves import Leaf, Role, Spelling
from patchwarden.syntax.tokens.lexicon import END, Unreadable

SPLICE = "\\\n"
SPACE = " "
"""The token for a space that changes the meaning, as in `f (1)`. It also marks the sign of `-1.abs`
and the `if` of `a if b`."""
CLAUSES = frozenset("elsif else when in rescue ensure".split())
MAGIC_COMMENT = re.compile(
    r"(?i)\A#(?:!|.*coding\s*[:=]|\s*typed:|.*(?:frozen.string.literal|shareable.constant.value"
    r"|warn.indent)\s*:|=\s*(?:require|depend_on|link))"
)

_HEADS = frozenset("if unless while until for case def class module".split())
_KEYWORDS = _HEADS | CLAUSES | {"begin", "do", "then", "end"}
_NO_HEAD = frozenset("else ensure begin".split())
_JOINING = frozenset(", ( [ { . &.".split())
_JOINING_PARENTS = frozenset("binary assignment operator_assignment conditional".split())
_STARTS_NO_STATEMENT = frozenset(") ] } . &.".split())
_SPACED = frozenset("( [ :: ? :".split())
_PREFIXES = frozenset("- + * ** & .. ... ! ~".split())
_ENCODING = re.compile(r"(?i)coding\s*[:=]")
_BLANK_LINE = re.compile(r"\n[ \t]*\\?\n|\n=begin")


def role_of(source: str, node: Node, parent: Node) -> Role:
    kind = node.type
    if node.is_named:
        if kind == "identifier":
            if node.end_byte - node.start_byte == 7 and node.text == b"__END__":
                raise Unreadable
            is_called = parent.type == "call" and parent.child_by_field_name("method") == node
            return Role.CALLED if is_called else Role.CODE
        if kind == "comment":
            doubts.check_comment(source, node.start_byte, node.end_byte)
            return Role.COMMENT
        return Role.HEREDOC if kind == "heredoc_body" else Role.CODE
    if kind in _JOINING:
        return Role.JOINER
    around = parent.type
    if kind in _KEYWORDS:
        return _keyword_role(kind, parent)
    if around in _JOINING_PARENTS or (kind == "=>" and around == "pair"):
        return Role.JOINER
    if around in ("block_parameters", "method_parameters") and kind in "|)":
        return Role.ENDS_HEAD if node.end_byte == parent.end_byte else Role.JOINER
    return Role.CODE


def _keyword_role(kind: str, parent: Node) -> Role:
    around = parent.type
    if around.endswith(("_modifier", "_guard")):
        return Role.OPERATOR
    if kind == "in" and around != "in_clause":
        return Role.JOINER
    if kind == "def" and parent.children[-1].type != "end":
        return Role.JOINER  # `def a = b` has no block
    return Role.ENDS_HEAD if kind == "then" or around == kind == "do" else Role.KEYWORD


def spellings(source: str, leaves: Iterable[Leaf], _: Set[int]) -> Iterator[Spelling]:
    """For the grammar's `spellings`."""
    doubts.check_encoding(source)
    return iter(_Speller(source, list(leaves)).run())


class _Speller:
    def __init__(self, source: str, leaves: list[Leaf]) -> None:
        self.source, self.leaves = source, leaves
        self.openings = doubts.Openings(source, leaves)
        self.found: list[Spelling] = []
        self.last, self.done = END, 0
        """The latest token but for comments, and the offset that the tokens have reached."""
        self.open: list[bool] = [False]
        """For each bracket and block, whether it is a block's head that has yet to end."""
        self.heredocs: list[Leaf] = []
        """Those that are opened, and whose text is still to come."""

    def run(self) -> list[Spelling]:
        source, before = self.source, Leaf(0, 0)
        comments: list[Leaf] = []
        for leaf in (*self.leaves, Leaf(len(source), len(source))):
            start, end, role = leaf
            if role is Role.COMMENT:
                comments.append(leaf)
                continue
            if role is Role.HEREDOC:
                self._heredoc(leaf)
                continue
            text, gap = source[start:end], source[before.end : start]
            if not text or ("\n" in gap and _ends_statement(before, gap, text)):
                self._end_statement()
            if comments:
                self._comments(comments)
            if text.startswith(("/", "%", "<<", "?")):
                self.openings.check(None if self.last in (END, "{") else before, leaf)
            if text:
                self._code(before, leaf, text, gap)
            before = leaf
        if self.heredocs or len(self.open) != 1:
            raise Unreadable
        return self.found

    def _add(self, offset: int, text: str) -> None:
        self.found.append((offset, text))
        self.last = text

    def _code(self, before: Leaf, leaf: Leaf, text: str, gap: str) -> None:
        start, end, role = leaf
        if role is Role.KEYWORD:
            self._keyword(start, text)
        elif role is Role.ENDS_HEAD:
            if text in "|)":
                self._add(start, text)
                if text == ")":
                    self._close()
            self._end_head(start)
        elif text == ";":
            self._end_statement()
        elif text == ":" and not gap and role is Role.CODE and self.last != END:
            self.last += text  # a label, such as `key:`
            self.found[-1] = self.found[-1][0], self.found[-1][1] + text
        else:
            following = self.source[end : end + 1]
            if text == ":" and gap and not following.isspace():
                raise Unreadable  # it may open a symbol
            is_sign = text in "-+" and role is Role.CODE and following.isdigit()
            if role is Role.OPERATOR or is_sign or (gap and self._space_counts(before, end, text)):
                self._add(start, SPACE)
            if text[0] == "`" or text[:2] == "%x" or text[:4].lstrip("<-~")[:1] == "`":
                self._add(start, "`")
            self._add(start, text)
            if text in ("(", "[", "{"):
                self.open.append(False)
            elif text in (")", "]", "}"):
                self._close()
            elif text[0] == "<" and doubts.opens_heredoc(text):
                self.heredocs.append(leaf)
        self.done = end
        if text == "do" and role is Role.KEYWORD and not self._has_parameters(end):
            self._end_head(start)

    def _has_parameters(self, end: int) -> bool:
        return self.source[end : end + 80].lstrip().startswith("|")

    def _space_counts(self, before: Leaf, end: int, text: str) -> bool:
        if before.role not in (Role.CODE, Role.CALLED) or self.last in (END, "{"):
            return False
        is_signed = text[0] in "-+" and text[1:2].isdigit()
        is_prefix = text in _PREFIXES and not self.source[end : end + 1].isspace()
        return text in _SPACED or is_prefix or is_signed

    def _keyword(self, start: int, text: str) -> None:
        if text == "end" or text in CLAUSES:
            self._end_statement()
            if text == "end":
                self._add(start, text)
            self._add(start, "}")
            self._close()
        if text != "end":
            self._add(start, text)
            self.open.append(True)
            if text in _NO_HEAD:
                self._end_head(start)

    def _close(self) -> None:
        if len(self.open) < 2 or self.open.pop():
            raise Unreadable

    def _end_head(self, offset: int) -> None:
        if self.open[-1]:
            self.open[-1] = False
            self._add(offset, "{")

    def _end_statement(self) -> None:
        if self.open[-1]:
            self._end_head(self.done)
        elif self.last not in (END, "{"):
            self._add(self.done, END)

    def _heredoc(self, body: Leaf) -> None:
        if not self.heredocs:
            raise Unreadable
        opening = self.heredocs.pop(0)
        is_second = self.found[-1][1][0] == "\n" != self.found[-1][1]
        doubts.check_heredoc(self.source, opening, body, self.done if is_second else opening.end)
        self.found.append((body.start, self.source[body.start : body.end]))
        self.done = body.end

    def _comments(self, comments: list[Leaf]) -> None:
        """An encoding is heeded only on the first line, or on the second after `#!`."""
        source = self.source
        for start, end, _ in comments:
            text = source[start:end]
            head = source[:start].rstrip(" \t") if start < 500 else "\n\n"
            is_at_top = not head or (head[:2] == "#!" and head.find("\n") == len(head) - 1)
            if is_at_top or MAGIC_COMMENT.match(_ENCODING.sub("", text)):
                self.done = max(start, self.done)
                self.found.append((self.done, text.rstrip()))
                if self.last == END:
                    self.found.append((self.done, END))
        comments.clear()


def _ends_statement(before: Leaf, gap: str, text: str) -> bool:
    """Whether the line end between two tokens counts."""
    if before.role is Role.JOINER or ("#" not in gap and "\n" not in gap.replace(SPLICE, "")):
        return False
    if text in (".", "&."):
        return bool(_BLANK_LINE.search(gap))
    return text not in _STARTS_NO_STATEMENT
