"""C and C++."""

import re

from patchwarden.syntax.declarations import declares_after_type
from patchwarden.syntax.language import Blocks, Cases, Disabling, Language, Names, Quoting, Text
from patchwarden.syntax.languages.c.lexer import START, lex
from patchwarden.syntax.languages.c.macros import macros_in
from patchwarden.syntax.languages.c.scopes import find_scopes
from patchwarden.syntax.languages.common import cases, encodings, imports, words
from patchwarden.syntax.names import is_fallback
from patchwarden.syntax.outline import braces
from patchwarden.syntax.outline.idioms import Idioms, Reach, Types
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import END, Lexicon, Unreadable
from patchwarden.syntax.tokens.line_lexer import LineLexer


class _Lexer:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._lines = LineLexer(lexicon, START, lex, "}", by_line=False)

    def read(self, source: str, language: Language) -> Code:
        chunks, closed = self._lines.run(source, "\n")
        if not closed:
            raise Unreadable
        return Code(self._lexicon, language, chunks, find_scopes)

    def read_fragment(self, source: str, like: Code) -> str:
        return lex(self._lexicon, START, source)[0].rstrip(END)

    def weight(self) -> int:
        return self._lines.weight

    def forget(self) -> None:
        self._lines.forget()


def _exports(code: Code, at: int) -> bool:
    """Not a local, a parameter or a stand-in for the system's."""
    if is_fallback(code, at) or _is_redirection(code, at):
        return False
    scope = code.scope_at(at, at + 1)
    if not scope:
        return code.text[at + 1 : at + 2] not in ",)"
    return not scope.is_function or code.text[at + 1] == "("


def _is_redirection(code: Code, at: int) -> bool:
    """A lower-case macro under `#if` swaps a system's function on some platforms."""
    is_macro = code.text[at - 1] == code.lexicon["define"]
    is_lower_case = code.lexicon.spell(code.text[at]).islower()
    return is_macro and is_lower_case and len(code.conditions_at(at)) > 1


_NAMES = Names(
    keywords=words.KEYWORDS,
    built_in=re.compile(  # projects define these only for old systems
        r"u?int\w*_t|s?size_t|ptrdiff_t|(U?INT\w*|S?SIZE|U?L?LONG)_M(AX|IN)|PRI\w+"
    ),
    declares=lambda code, at: declares_after_type(code, at, ""),
    exports=_exports,
    headers=(
        *".h .hh .hpp .hxx .h.in .hin .inc .inl .def .h.cmake".split(),
        *"configure.ac CMakeLists.txt meson.build".split(),  # these write config.h
    ),
    sources=(".c", ".cc", ".cpp"),
    comments_and_strings=re.compile(
        rb"""/\*.*?(?:\*/|\Z)|//[^\n]*|"(?:[^"\\\n]++|\\.)*+"?|'"'""", re.S
    ),
)
_READ_COMMENTS = (
    (b"/*[", re.compile(rb"/\*\[(?:clinic input|python input|\[\[cog)\]?.*?(?:\*/|\Z)", re.S)),
    (b"/*!", re.compile(rb"/\*!(?:\w+:)?re2c.*?(?:\*/|\Z)", re.S)),
    (b"/*<", re.compile(rb"/\*< *(?:skip|flags|nick|prefix|underscore_name)\b[^\n]*?>\*/")),
)
"""Argument Clinic, Cog, re2c and glib-mkenums make code of these."""

_CASES = Cases(
    declarations=cases.patterns(
        r"\b(?:TYPED_)?TEST(?:_[FP])? \( (?P<suite>\w++) , (?P<name>\w++) \)",
        r"\b(?:START_TEST|DEFINE_TEST|RUN_TEST|ADD_(?:ALL_)?TESTS?|BOOST_\w+_TEST_CASE"
        r"|cmocka_unit_test\w*+) \( (?P<name>\w++) [,)]",
        rf"\b(?:TEST_CASE|g_test_add\w*+) \( {cases.TITLE}",
    ),
    home=cases.stem,
    other_home=None,
)

_HEADERS = tuple(".h .hh .hpp .hxx .h.in .inc .inl .ipp .tcc".split())
_IDIOMS = Idioms(
    outline=braces.with_parentheses,
    types=Types.BEFORE,
    reach=Reach.HEADERS,
    family=(".c", ".cc", ".cpp", ".cxx", *_HEADERS),
    interfaces=_HEADERS,
    interpolation=None,
    assignment_declares=False,
    has_implicit_receiver=True,
    has_bare_calls=False,
    handler="try",
    name_forms=(),
    error_names=(),
    handle_names=(),
    exports_by_case=False,
    starts_at_zero=True,
    redefinition_guard=None,
    has_root_namespace=False,
    modes={
        "assert": (
            re.compile(rb"(?m)^[ \t]*#[ \t]*(?:undef|(?P<off>define))[ \t]+NDEBUG\b|\A"),
            re.compile(r"^assert \("),
        )
    },
    build_condition=None,
)

C = Language(
    name="c",
    suffixes=tuple(".c .h .cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .ipp .tcc .inl".split()),
    interpreters=(),
    lexer=_Lexer,
    edits_parse=None,
    refusal_of=None,
    coverage="compiler",
    ignores_crlf_and_bom=True,
    text=Text(
        encoding_fault=encodings.none,
        read_comments=_READ_COMMENTS,
        quoting=Quoting(
            built_in=("__STRING", "__stringify", "G_STRINGIFY", "BOOST_PP_STRINGIZE"),
            macros_in=macros_in,
            headers=_NAMES.headers,
        ),
    ),
    has_commands=False,
    blocks=Blocks.BRACES,
    ignores_outer_braces=True,
    is_import=imports.opened_by("using"),
    import_list_keyword=None,
    has_inert_declarations=True,
    names=_NAMES,
    dangerous_names=words.DANGEROUS_NAMES,
    harmless_methods=(),
    idioms=_IDIOMS,
    disabling=Disabling(
        skips=words.SKIPS,
        found_functions=words.FOUND_FUNCTIONS,
        found_files=None,
        by_rebinding=False,
        ignored_failure=None,
    ),
    cases=_CASES,
)
