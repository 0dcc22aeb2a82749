"""Text of unknown syntax, which is compared exactly."""

import re

from patchwarden.syntax.language import Blocks, Cases, Disabling, Language, Text
from patchwarden.syntax.languages.common import cases, encodings, imports, words
from patchwarden.syntax.languages.plain.lexer import lex
from patchwarden.syntax.languages.plain.scopes import find_scopes
from patchwarden.syntax.outline.idioms import Idioms, Reach, Types
from patchwarden.syntax.tokens.chunks import Chunk
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import Lexicon
from patchwarden.syntax.tokens.line_lexer import LineLexer


class ExactLexer:
    """Keeps every byte. It also reads a file that its own language's lexer cannot follow."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._lines = LineLexer(lexicon, None, lex, "", by_line=True)

    def read(self, source: str, language: Language) -> Code:
        chunks, _ = self._lines.run(source)
        last = chunks.pop()  # its last line has no end
        *sizes, size = last.line_sizes
        chunks.append(Chunk(last.text[:-1], [*sizes, size - 1], by_line=True))
        return Code(self._lexicon, language, chunks, find_scopes, exact=True)

    def read_fragment(self, source: str, like: Code) -> str:
        tokens = lex(self._lexicon, None, source)[0]
        return "".join(token for token in tokens if self._lexicon.spell(token).strip())

    def weight(self) -> int:
        return self._lines.weight

    def forget(self) -> None:
        self._lines.forget()


_CASES = Cases(
    declarations=cases.patterns(
        rf"^[\t\x20]*+(?:it|test|specify) \(? {cases.TITLE} \)? (?:do\b|\{{|,)",
        rf"^[\t\x20]*+(?:subtest \(?|@test) {cases.TITLE}",  # Perl, Bats
    ),
    home=cases.stem,
    other_home=re.compile(r"\b[A-Z]\w*Test(?:[.#]|::)$"),
)

_IDIOMS = Idioms(
    outline=lambda code, start, end: [],
    types=Types.UNCHECKED,
    reach=Reach.ANYWHERE,
    family=(),
    interfaces=(),
    interpolation=None,
    assignment_declares=False,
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
    modes={},
    build_condition=None,
)

UNKNOWN = Language(
    name="unknown",
    suffixes=(),
    interpreters=(),
    lexer=None,
    edits_parse=None,
    refusal_of=None,
    coverage=None,
    ignores_crlf_and_bom=False,
    text=Text(encoding_fault=encodings.none, read_comments=(), quoting=None),
    has_commands=False,
    blocks=Blocks.NOT_FOLLOWED,
    ignores_outer_braces=False,
    is_import=imports.opened_by("import"),
    import_list_keyword=None,
    has_inert_declarations=False,
    names=words.NAMES_BY_KEYWORD,
    dangerous_names=words.DANGEROUS_NAMES,
    harmless_methods=(),
    idioms=_IDIOMS,
    disabling=Disabling(
        skips=words.SKIPS,
        found_functions=None,
        found_files=re.compile(r"\.t$"),
        by_rebinding=False,
        ignored_failure=None,
    ),
    cases=_CASES,
)
