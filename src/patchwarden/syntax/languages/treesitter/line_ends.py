"""Tokens of JavaScript, TypeScript, Go, Rust and Java, with the line ends that they heed."""

import re
from collections.abc import Iterable, Iterator, Set

from patchwarden.syntax.languages.treesitter.leaves import Leaf, Role, Spelling
from patchwarden.syntax.tokens.language import SCRIPTS, Language
from patchwarden.syntax.tokens.lexicon import END, Unreadable

_SCRIPT_BREAKS_AFTER = frozenset(
    """return throw break continue yield async let using type declare abstract get set static
    namespace module interface accessor override readonly public private protected""".split()
)
_SCRIPT_BREAKS_BEFORE = frozenset(("++", "--", "=>", "as", "satisfies"))
_STARTS_NO_STATEMENT = frozenset(") ] } , . ?. : ? = == === != !== && || ??".split())
_GO_BREAKS_AFTER = re.compile(r"[\w)\]}\"'`\x80-\xff]\Z|\+\+\Z|--\Z|\d\.\Z")
_GO_DIRECTIVE = re.compile(r"//go:|//export ")
_BLANK_LINE = re.compile(r"[ \t]*\n[ \t]*\n")
_JAVA_DELIMITER = re.compile(r"\\u+00(?:0[aAdD]|2[27]|5[cC])")


def spellings(
    language: Language, source: str, leaves: Iterable[Leaf], statement_ends: Set[int]
) -> Iterator[Spelling]:
    """A comment that acts is a token, but a line end is judged by the code on either side."""
    is_script = language in SCRIPTS
    counts = _script_break if is_script else _go_break if language == Language.GO else None
    before, done = "", 0
    comments: list[Spelling] = []
    for start, end, role in (*leaves, Leaf(len(source), len(source))):
        text = source[start:end]
        if role == Role.COMMENT:
            is_go = language == Language.GO
            comments.append((start, _go_comment(source, start, end) if is_go else text))
            continue
        if is_script and _is_misread_script(source, start, text):
            raise Unreadable
        if language == Language.JAVA and "\\u" in text and _JAVA_DELIMITER.search(text):
            raise Unreadable  # javac reads the escape first, so the literal ends elsewhere
        if counts and before:
            has_break = not text or source.find("\n", done, start) >= 0
            if counts(before, text, has_break, done in statement_ends):
                yield done, END
        yield from comments
        comments.clear()
        if text:
            yield start, text
        before, done = text, end


def _is_misread_script(source: str, start: int, text: str) -> bool:
    """`<!--` opens a comment in a script, and `#!` is nothing unless it opens the file."""
    return (text == "<" and source.startswith("<!--", start)) or (start > 0 and text[:2] == "#!")


def _script_break(before: str, after: str, has_break: bool, ends_statement: bool) -> bool:
    if ends_statement and before != ";":
        return True  # an inserted semicolon
    if not has_break or before in (";", "{", "}") or after in _STARTS_NO_STATEMENT:
        return False
    return before in _SCRIPT_BREAKS_AFTER or after in _SCRIPT_BREAKS_BEFORE


def _go_break(before: str, after: str, has_break: bool, ends_statement: bool) -> bool:
    if after == "}" and before not in ("{", ";", ":") and ends_statement:
        return True  # Go lets `;` go before a closing brace
    return has_break and bool(_GO_BREAKS_AFTER.search(before[-2:]))


def _go_comment(source: str, start: int, end: int) -> str:
    """A directive must open its line. A blank line cuts a preamble off, and arms `+build`."""
    text = source[start:end]
    if _GO_DIRECTIVE.match(text):
        margin = source[max(start - 200, 0) : start].rpartition("\n")[2]
        return f" {text}" if margin.strip() else text
    return f"{text} " if _BLANK_LINE.match(source, end) else text
