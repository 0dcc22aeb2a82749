"""Python."""

import re
from dataclasses import replace
from importlib.util import decode_source
from itertools import accumulate, pairwise

from patchwarden.syntax.declarations import is_outside_functions
from patchwarden.syntax.language import Blocks, Cases, Disabling, Language, Text
from patchwarden.syntax.languages.common import cases, fragments, imports, words
from patchwarden.syntax.languages.python import outline
from patchwarden.syntax.languages.python.compiler import refusal_of
from patchwarden.syntax.languages.python.lexer import START, acting_comment, lex
from patchwarden.syntax.languages.python.scopes import find_scopes
from patchwarden.syntax.outline.idioms import Idioms, Reach, Types
from patchwarden.syntax.tokens.chunks import joined, of_lines
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import Lexicon, Unreadable
from patchwarden.syntax.tokens.line_lexer import LineLexer


class _Lexer:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._lines = LineLexer(lexicon, START, lex, "", by_line=True)

    def read(self, source: str, language: Language) -> Code:
        chunks, closed = self._lines.run(source)
        if not closed:
            raise Unreadable
        head = joined(chunks[:2])
        lines = [head.text[a:b] for a, b in pairwise(accumulate(head.line_sizes, initial=0))]
        for index, line in enumerate(source.split("\n", 2)[:2]):
            lines[index] += acting_comment(self._lexicon, index + 1, line)
        chunks[:2] = [of_lines(lines, by_line=True)]
        return Code(self._lexicon, language, chunks, find_scopes)

    def read_fragment(self, source: str, like: Code) -> str:
        return fragments.tokens_like(source, like)

    def weight(self) -> int:
        return self._lines.weight

    def forget(self) -> None:
        self._lines.forget()


def _exports(code: Code, at: int) -> bool:
    return code.scope_at(at, at + 1) is None and is_outside_functions(code, at)


_CASES = Cases(
    declarations=cases.patterns(
        r"@ (?:\w++ \. )*+fixture\b[^\n]*+\n (?:async )?def \w++|\bdef\s++(?P<name>test\w*+) \("
    ),
    home=cases.stem,
    other_home=re.compile(r"\b(?:test_\w++|\w+_tests?)\.(?:[A-Z]\w*+\.)*+$"),
)

_IDIOMS = Idioms(
    outline=outline.statements,
    types=Types.UNCHECKED,
    reach=Reach.IMPORTS,
    family=(".py",),
    interfaces=(),
    interpolation=re.compile(r"\{([A-Za-z_][\w.]*)(?=[!:}])\}?"),
    assignment_declares=True,
    has_implicit_receiver=False,
    has_bare_calls=False,
    handler="try",
    name_forms=(),
    error_names=(),
    handle_names=(),
    exports_by_case=False,
    starts_at_zero=False,
    redefinition_guard=None,
    has_root_namespace=False,
    modes={
        "true division": (
            re.compile(rb"(?m)^from __future__ import .*\bdivision\b"),
            re.compile(r" / "),
        )
    },
    build_condition=None,
)


def _encoding_fault(data: bytes) -> str | None:
    if data.isascii():
        return None
    try:
        decode_source(data)
    except (SyntaxError, UnicodeError, LookupError):
        return "its bytes are not in the encoding that Python reads it with"
    return None


_READ_COMMENTS = (
    (b"cython:", re.compile(rb"(?m)^# *cython:.*")),
    (b"distutils:", re.compile(rb"(?m)^# *distutils:.*")),
    (b"# /// ", re.compile(rb"(?m)^# /// [\w-]+\r?(?:\n#.*)+")),  # a script's dependencies
)

PYTHON = Language(
    name="python",
    suffixes=(".py", ".pyi", ".pyw"),
    interpreters=(r"python[\d.]*",),
    lexer=_Lexer,
    edits_parse=None,
    refusal_of=refusal_of,
    coverage="python",
    ignores_crlf_and_bom=True,
    text=Text(encoding_fault=_encoding_fault, read_comments=_READ_COMMENTS, quoting=None),
    has_commands=False,
    blocks=Blocks.INDENTATION,
    ignores_outer_braces=False,
    is_import=imports.opened_by("import from"),
    import_list_keyword=None,
    has_inert_declarations=False,
    names=replace(words.NAMES_BY_KEYWORD, exports=_exports),
    dangerous_names=words.DANGEROUS_NAMES,
    harmless_methods=(),
    idioms=_IDIOMS,
    disabling=Disabling(
        skips=words.SKIPS,
        found_functions=re.compile(r"test.*|(?i:setup|teardown).*|main|__\w+__"),
        found_files=re.compile(r"(?:^|/)test[^/]*\.py$|_test\.py$"),
        by_rebinding=True,
        ignored_failure=None,
    ),
    cases=_CASES,
)
