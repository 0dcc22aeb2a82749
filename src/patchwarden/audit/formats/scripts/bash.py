"""Shell text as a syntax tree."""

import re

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
_JOINED_VARIABLE = re.compile(r"""(?<![\\$])\$([A-Za-z_]\w*+|\d)(?=[^\s"';)|&])""")


def script_of(text: str) -> bytes:
    """The text to parse. The grammar cuts a word such as `$a-$b.c`, but not `${a}-${b}.c`."""
    return _JOINED_VARIABLE.sub(r"${\1}", text).encode(errors="surrogateescape")


def parse(script: bytes) -> Node:
    return Parser(_BASH).parse(script).root_node


def text_in(node: Node) -> str:
    return (node.text or b"").decode(errors="surrogateescape")
