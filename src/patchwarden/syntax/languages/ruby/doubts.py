"""Where the grammar may cut Ruby otherwise than Ruby does.

A mistake about where a comment or a literal ends would hide code, so each is checked again, and a
doubt makes the file unreadable.
"""

import re
from collections.abc import Sequence

from patchwarden.syntax.languages.treesitter.leaves import Leaf, Role
from patchwarden.syntax.tokens.lexicon import Unreadable

_COMMENT = re.compile(
    r"#[^\n]*|(?<![^\n])=begin(?=\s)(?:[^\n]*+\n)+?=end(?![^ \t\n])[^\n]*", re.ASCII
)
_OTHER_ENCODING = re.compile(
    r"(?i)(?:[^\n]*\n)?[ \t]*#[^\n]*coding\s*[:=]\s*+"
    r"(?!utf-8|(?:us-)?ascii|binary|iso-8859|euc-jp)|#![^\n]* -\w*[Kx]"
)
"""In Shift JIS and its like, a character may end in the byte of a backslash."""
_HEREDOC = re.compile(r"""<<([-~]?)(?:([\w\x80-\xff]+)|(["'`])([^\n\\]+)\3)""", re.ASCII)
_OPERATORS = frozenset("/ /= % %= << <<= ?".split())
_NAME = re.compile(r"[A-Za-z_\x80-\xff][\w\x80-\xff]*[?!]?", re.ASCII)
_BEFORE_A_VALUE = frozenset(
    """and begin break case do else elsif ensure if in next or rescue return then unless until
    when while""".split()
)


def check_encoding(source: str) -> None:
    if _OTHER_ENCODING.match(source) and not source.isascii():
        raise Unreadable


def check_comment(source: str, start: int, end: int) -> None:
    match = _COMMENT.match(source, start)
    if not match or match.end() != end:
        raise Unreadable


def opens_heredoc(text: str) -> bool:
    return text[:2] == "<<" and text not in _OPERATORS


def check_heredoc(source: str, opening: Leaf, body: Leaf, after: int) -> None:
    """It starts on the first line past `after`, and ends at the first that is its delimiter."""
    match = _HEREDOC.fullmatch(source, opening.start, opening.end)
    if not match or source.find("\n", after) != body.start:
        raise Unreadable
    delimiter, lines = match[2] or match[4], source[body.start + 1 : body.end].split("\n")
    if match[1]:
        lines = [line.lstrip(" \t\f\v") for line in lines]
    if (
        lines[-1] != delimiter
        or delimiter in lines[:-1]
        or (match[3] != "'" and "".join(lines[-2:-1]).endswith("\\"))
        or source[body.end : body.end + 1].strip("\n")
    ):
        raise Unreadable


class Openings:
    """`a /b/` divides if `a` is a variable, and passes a pattern if it is a method. The grammar
    does not know which. The same goes for `%`, `<<` and `?`."""

    def __init__(self, source: str, leaves: Sequence[Leaf]) -> None:
        self._source, self._leaves = source, leaves
        self._variables: set[str] | None = None

    def check(self, before: Leaf | None, leaf: Leaf) -> None:
        """For a leaf that starts with one of those marks, and the one before in its statement."""
        source = self._source
        word = source[before.start : before.end] if before else ""
        text = source[leaf.start : leaf.end]
        is_literal = text not in _OPERATORS
        if not before:
            is_misread = not is_literal
        elif not _NAME.fullmatch(word):
            follows_value = before.role is Role.CODE and (
                word[-1].isalnum() or word[-1] in ")]}\"'"
            )
            is_misread = is_literal and follows_value
        elif word in _BEFORE_A_VALUE and before.role is not Role.CALLED:
            is_misread = not is_literal
        elif word in ("def", "alias", "undef"):
            is_misread = is_literal
        else:
            following = source[leaf.start + (2 if text[0] == "<" else 1) :][:1]
            is_argument = before.end < leaf.start and following not in " \t\n="
            is_misread = is_literal != is_argument or (is_literal and self._may_be_variable(before))
        if is_misread:
            raise Unreadable

    def _may_be_variable(self, name: Leaf) -> bool:
        source = self._source
        if self._variables is None:
            self._variables = {source[a:b] for a, b, role in self._leaves if role is Role.CODE}
            self._variables.update(re.findall(r"\(\?[<'](\w+)", source))
            self._variables.update(re.findall(r"""["'](\w+)["']:""", source))
        has_receiver = source[name.start - 1 : name.start] == "." != source[name.start - 2]
        word = source[name.start : name.end]
        return not has_receiver and (word in self._variables or word[1:].isdigit())
