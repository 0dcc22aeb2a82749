"""Shell tokens from the leaves of a parse.

The grammar is laxer than the shell about where a comment starts and a here-document ends. A
mistake there would hide code, so both are checked again, and a doubt makes the file unreadable.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from tree_sitter import Node

from patchwarden.syntax.tokens.lexicon import END, Unreadable

SPLICE = "\\\n"
_SEPARATORS = frozenset((";", ";;", "|", "||", "&&"))
_SUBSTITUTIONS = frozenset(
    "command_substitution arithmetic_expansion compound_statement subshell test_command".split()
)
_HAS_NO_COMMENTS = ("`", "$`", "$((", "$[", "((")
_ESCAPE = re.compile(r"\\.", re.S)


class Role(Enum):
    CODE = auto()
    COMMENT = auto()
    OPERATOR = auto()
    """A token that needs no space around it."""
    JOINER = auto()
    """An operator after which the command goes on past a line end."""


class Leaf(NamedTuple):
    start: int
    end: int
    role: Role = Role.CODE


def is_opaque(source: str, node: Node) -> bool:
    """Whether a node is in backquotes or arithmetic, where `#` does not do as it does elsewhere."""
    start = node.start_byte
    if node.type not in _SUBSTITUTIONS:
        return False
    head = source[start : start + 80].lstrip()
    if "`" in head[:2] and _ESCAPE.sub("", source[start : node.end_byte]).count("`") != 2:
        raise Unreadable
    return head.startswith(_HAS_NO_COMMENTS)


def role_of(source: str, node: Node, parent: Node) -> Role:
    kind = node.type
    if kind == "comment":
        _check_comment(source, node.start_byte, parent)
        return Role.COMMENT
    if kind == "heredoc_redirect":
        _check_here_document(source, node)
    if node.is_named:
        return Role.CODE
    if parent.type == "file_redirect":
        return Role.OPERATOR
    if kind in _SEPARATORS and parent.type in ("pipeline", "list"):
        return Role.JOINER
    is_header = kind in ("(", ")") and parent.type == "function_definition"
    return Role.OPERATOR if is_header or kind in _SEPARATORS else Role.CODE


def spellings(source: str, leaves: Iterable[Leaf]) -> Iterator[tuple[int, str]]:
    """Words and operators, and each line end that ends a command, with their offsets."""
    may_end, done = False, 0
    for start, end, role in (*_words(source, leaves), Leaf(len(source), len(source))):
        between = source[done:start]
        ends_line = start == end or "#" in between or "\n" in between.replace(SPLICE, "")
        if may_end and ends_line:
            yield done, END
        if start < end:
            yield start, source[start:end]
        may_end, done = role != Role.JOINER, end


def _words(source: str, leaves: Iterable[Leaf]) -> list[Leaf]:
    """Leaves with no space between them are one word."""
    words: list[Leaf] = []
    for leaf in leaves:
        if not words or source[words[-1].end : leaf.start].replace(SPLICE, ""):
            words.append(leaf)
        elif leaf.role == words[-1].role == Role.CODE:
            words[-1] = words[-1]._replace(end=leaf.end)
        elif _names_descriptor(source, words[-1], leaf):
            words[-1] = Leaf(words[-1].start, leaf.end, Role.OPERATOR)
        else:
            words.append(leaf)
    return words


def _names_descriptor(source: str, word: Leaf, operator: Leaf) -> bool:
    """`2>` and `{fd}>` are not `2 >` and `{fd} >`, nor is `<>` the same as `< >`."""
    return source[operator.start] in "<>" and source[word.end - 1] in "0123456789}<>&"


def _check_comment(source: str, start: int, parent: Node) -> None:
    while source.endswith(SPLICE, 0, start):
        start -= len(SPLICE)
    starts_word = not start or (
        source[start - 1] in " \t\n;" and not source.endswith("\\", 0, start - 1)
    )
    if not starts_word or parent.type.endswith(("_expression", "c_style_for_statement")):
        raise Unreadable


def _check_here_document(source: str, node: Node) -> None:
    """It must end at the first line that is its delimiter and nothing else."""
    parts = {child.type: child for child in node.children}
    if not (opening := parts.get("heredoc_start")):
        raise Unreadable
    delimiter = re.sub(r"""["'\\]""", "", source[opening.start_byte : opening.end_byte])
    head, *lines = source[opening.end_byte : node.end_byte].split("\n")
    if "<<-" in parts:
        lines = [line.lstrip("\t") for line in lines]
    if (
        lines[-1:] != [delimiter]
        or delimiter in lines[:-1]
        or "".join(lines[-2:-1]).endswith("\\")
        or "<<" in head
        or source[node.end_byte : node.end_byte + 1].strip("\n")
    ):
        raise Unreadable
