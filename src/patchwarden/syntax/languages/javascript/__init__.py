"""JavaScript, and TypeScript with and without JSX."""

import re
from dataclasses import replace
from functools import partial

from patchwarden.syntax.language import Blocks, Cases, Disabling, Language, Text
from patchwarden.syntax.languages.common import cases, encodings, imports, words
from patchwarden.syntax.languages.common.grammar import GENERICS, Grammar
from patchwarden.syntax.languages.javascript.scanner import ScriptScanner
from patchwarden.syntax.languages.javascript.scopes import find_scopes
from patchwarden.syntax.languages.scanning.lexer import Scanning
from patchwarden.syntax.outline import braces
from patchwarden.syntax.outline.idioms import Idioms, Reach, Types
from patchwarden.syntax.tokens.code import Code

_is_import_statement = imports.opened_by("import")


def _is_import(code: Code, unit: str) -> bool:
    if unit[2:5] == code.lexicon.tokens("= require ("):
        return len(unit) <= 8 and not imports.does_more(unit)
    return _is_import_statement(code, unit)


_CASES = Cases(
    declarations=cases.patterns(
        r"(?:\b(?:t|tap|QUnit|Deno) \. |(?<!\.\s)(?<!\.)\b)(?:x?it|x?test|specify)"
        r"(?: \. (?:only|skip|todo|concurrent|serial|failing|fails))*+"
        rf"(?: \. (?:each|for|runIf|skipIf) \([^;]{{0,4000}}?\))? \( {cases.TITLE} [,)]"
    ),
    home=cases.stem,
    other_home=None,
)

_IDIOMS = Idioms(
    outline=braces.with_parentheses,
    types=Types.UNCHECKED,
    reach=Reach.IMPORTS,
    family=tuple(".js .mjs .cjs .jsx .ts .mts .cts .tsx".split()),
    interfaces=(),
    interpolation=re.compile(r"\$\{([A-Za-z_$][\w$.]*)\}"),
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
    modes={
        "strict mode": (
            re.compile(rb"['\"]use strict['\"]|(?m:^(?:import|export) )"),
            re.compile(r"\b(freeze|seal|preventExtensions|writable)\b"),
        )
    },
    build_condition=None,
)

JAVASCRIPT = Language(
    name="javascript",
    suffixes=(".js", ".mjs", ".cjs", ".jsx"),
    interpreters=("node",),
    lexer=Scanning(partial(ScriptScanner, has_types=False, has_jsx=True), find_scopes).lexer,
    edits_parse=Grammar("tree_sitter_javascript", "language", GENERICS).edits_parse,
    refusal_of=None,
    coverage="javascript",
    ignores_crlf_and_bom=True,
    text=Text(encoding_fault=encodings.none, read_comments=(), quoting=None),
    has_commands=False,
    blocks=Blocks.BRACES,
    ignores_outer_braces=False,
    is_import=_is_import,
    import_list_keyword="import",
    has_inert_declarations=False,
    names=words.NAMES_BY_KEYWORD,
    dangerous_names=words.DANGEROUS_NAMES,
    harmless_methods=("exec",),  # of a pattern; to start a program, a script needs child_process
    idioms=_IDIOMS,
    disabling=Disabling(
        skips=words.SKIPS,
        found_functions=words.FOUND_FUNCTIONS,
        found_files=re.compile(r"\.(?:test|spec)\.\w+$|(?:^|/)(?:test|__tests__)/[^/]+$"),
        by_rebinding=False,
        ignored_failure=None,
    ),
    cases=_CASES,
)
TYPESCRIPT = replace(
    JAVASCRIPT,
    name="typescript",
    coverage="typescript",
    suffixes=(".ts", ".mts", ".cts"),
    interpreters=(),
    lexer=Scanning(partial(ScriptScanner, has_types=True, has_jsx=False), find_scopes).lexer,
    edits_parse=Grammar("tree_sitter_typescript", "language_typescript", GENERICS).edits_parse,
)
TSX = replace(
    TYPESCRIPT,
    name="tsx",
    coverage="tsx",
    suffixes=(".tsx",),
    lexer=Scanning(partial(ScriptScanner, has_types=True, has_jsx=True), find_scopes).lexer,
    edits_parse=Grammar("tree_sitter_typescript", "language_tsx", GENERICS).edits_parse,
)
