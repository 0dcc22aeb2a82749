"""A tree-sitter grammar, which says whether source is well formed."""

import importlib
import re
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from tree_sitter import Language, Node, Parser

from patchwarden.limits.backport import PARSED_BYTES, PARSED_CHAIN, PARSED_NODES
from patchwarden.syntax.languages.scanning.excerpt import edited_part
from patchwarden.syntax.tokens.code import Code

_CHUNK, _REREADS = 1024, 64
_ASCII_ONLY = bytes(range(128)) + b"x" * 128


class Chain(NamedTuple):
    """An ambiguous operator, and what ends a run of them. An error after a long run costs the
    parser quadratic time and memory."""

    link: bytes
    end: re.Pattern[bytes]


GENERICS = Chain(b"<", re.compile(rb"[;{}]"))


@dataclass(frozen=True)
class Grammar:
    module: str
    loader: str
    """The function of `module` that gives the grammar."""
    chain: Chain

    def edits_parse(self, old: bytes, new: bytes, code: Code) -> bool:
        """For a language's record. Parsing is slow, so unedited blocks are left out at first."""
        return bool(self.tree(edited_part(old, new, code)) or self.tree(new))

    def tree(self, data: bytes) -> Node | None:
        """The root; None if the source has an error or is past a limit."""
        if len(data) > PARSED_BYTES or self._has_long_chain(data):
            return None
        try:
            data.decode("utf-8")
        except UnicodeDecodeError:
            data = data.translate(_ASCII_ONLY)
        budget = _REREADS * (len(data) // _CHUNK + 8)

        def read(offset: int, _: object) -> bytes:
            """A parser that goes over the text again and again is told that it has ended."""
            nonlocal budget
            budget -= offset < len(data)
            return data[offset : offset + _CHUNK] if budget > 0 else b""

        root = Parser(_load(self.module, self.loader)).parse(read).root_node
        is_sound = not root.has_error and budget > 0 and root.descendant_count <= PARSED_NODES
        return root if is_sound else None

    def _has_long_chain(self, data: bytes) -> bool:
        link, end = self.chain
        return data.count(link) > PARSED_CHAIN and any(
            statement.count(link) > PARSED_CHAIN for statement in end.split(data)
        )


@cache
def _load(module: str, loader: str) -> Language:
    return Language(getattr(importlib.import_module(module), loader)())
