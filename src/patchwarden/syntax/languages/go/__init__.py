"""Go."""

import re
from codecs import BOM_UTF8

from patchwarden.syntax.language import Blocks, Cases, Disabling, Language, Text
from patchwarden.syntax.languages.common import cases, encodings, imports, words
from patchwarden.syntax.languages.common.grammar import GENERICS, Grammar
from patchwarden.syntax.languages.go.scanner import GoScanner, closer
from patchwarden.syntax.languages.go.scopes import find_scopes
from patchwarden.syntax.languages.scanning.lexer import Scanning
from patchwarden.syntax.outline import braces
from patchwarden.syntax.outline.idioms import Idioms, Reach, Types
from patchwarden.syntax.structure import JUMPS
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import END


def _encoding_fault(data: bytes) -> str | None:
    has_mark = data.find(BOM_UTF8, 1) > 0
    return "it has a byte order mark after its start" if has_mark else encodings.not_utf_8(data)


_is_import_statement = imports.opened_by("import")


def _is_import(code: Code, unit: str) -> bool:
    if len(unit) > 3:
        return _is_import_statement(code, unit)
    is_statement = unit[:1] in code.lexicon.tokens(JUMPS) or unit[-1:] != END
    return code.lexicon.spell(unit[-2:-1]).startswith('"') and not is_statement  # in a block


_CASES = Cases(
    declarations=cases.patterns(
        r"\bfunc (?:\([^()]*+\) )?(?P<name>(?:Test(?!Main\b)|Fuzz)(?![a-z])\w*+) \(",
        rf"\bt \. Run \( {cases.TITLE} ,",
    ),
    home=lambda path: "".join(path.split("/")[-2:-1]),  # the package's folder
    other_home=re.compile(r"/[\w.-]+\.$"),
)

_IDIOMS = Idioms(
    outline=braces.with_bare_heads,
    types=Types.AFTER,
    reach=Reach.FOLDER,
    family=(".go",),
    interfaces=(),
    interpolation=None,
    assignment_declares=False,
    has_implicit_receiver=False,
    has_bare_calls=False,
    handler="try",
    name_forms=(),
    error_names=("err",),
    handle_names=("ctx",),
    exports_by_case=True,
    starts_at_zero=True,
    redefinition_guard=None,
    has_root_namespace=False,
    modes={},
    build_condition=re.compile(rb"(?m)^(?P<file>//go:build .*)"),
)

GO = Language(
    name="go",
    suffixes=(".go",),
    interpreters=(),
    lexer=Scanning(GoScanner, find_scopes, closer).lexer,
    edits_parse=Grammar("tree_sitter_go", "language", GENERICS).edits_parse,
    refusal_of=None,
    coverage=None,
    ignores_crlf_and_bom=True,
    text=Text(encoding_fault=_encoding_fault, read_comments=(), quoting=None),
    has_commands=False,
    blocks=Blocks.BRACES,
    ignores_outer_braces=False,
    is_import=_is_import,
    import_list_keyword=None,
    has_inert_declarations=False,
    names=words.NAMES_BY_KEYWORD,
    dangerous_names=words.DANGEROUS_NAMES,
    harmless_methods=(),
    idioms=_IDIOMS,
    disabling=Disabling(
        skips=words.SKIPS,
        found_functions=re.compile(r"(?:Test|Fuzz|Example|Benchmark)(?:[^a-z].*)?|init|main"),
        found_files=re.compile(r"_test\.go$"),
        by_rebinding=False,
        ignored_failure=None,
    ),
    cases=_CASES,
)
