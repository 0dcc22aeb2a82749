"""JavaScript, and TypeScript with and without JSX."""

import re
from dataclasses import replace

from tree_sitter import Node

from patchwarden.syntax.language import Blocks, Cases, Disabling, Language, Text
from patchwarden.syntax.languages.common import cases, encodings, imports, words
from patchwarden.syntax.languages.treesitter import line_ends
from patchwarden.syntax.languages.treesitter.grammar import (
    GENERICS,
    Grammar,
    by_name_field,
    by_node_type,
    nodes,
)
from patchwarden.syntax.languages.treesitter.leaves import Naming, Role
from patchwarden.syntax.outline import braces
from patchwarden.syntax.outline.idioms import Idioms, Reach, Types
from patchwarden.syntax.tokens.code import Code

_BREAKS_AFTER = frozenset(
    """return throw break continue yield async let using type declare abstract get set static
    namespace module interface accessor override readonly public private protected""".split()
)
_BREAKS_BEFORE = frozenset(("++", "--", "=>", "as", "satisfies"))
_STARTS_NO_STATEMENT = frozenset(") ] } , . ?. : ? = == === != !== && || ??".split())
_NAMING_FIELDS = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
}


def _is_misread(source: str, start: int, text: str) -> bool:
    """`<!--` opens a comment in a script, and `#!` is nothing unless it opens the file."""
    return (text == "<" and source.startswith("<!--", start)) or (start > 0 and text[:2] == "#!")


def _line_end_counts(before: str, after: str, has_break: bool, ends_statement: bool) -> bool:
    if ends_statement and before != ";":
        return True  # an inserted semicolon
    if not has_break or before in (";", "{", "}") or after in _STARTS_NO_STATEMENT:
        return False
    return before in _BREAKS_AFTER or after in _BREAKS_BEFORE


def _role_of(source: str, node: Node, parent: Node) -> Role:
    return Role.CODE if parent.type == "jsx_element" else by_node_type(source, node, parent)


def _naming(node: Node, parent: Node) -> Naming:
    """A function that is assigned is known by what it is assigned to."""
    if parent.type in _NAMING_FIELDS:
        return parent.start_byte, [parent.child_by_field_name(_NAMING_FIELDS[parent.type])]
    return by_name_field(node, parent)


_is_import_statement = imports.opened_by("import")


def _is_import(code: Code, unit: str) -> bool:
    if unit[2:5] == code.lexicon.tokens("= require ("):
        return len(unit) <= 8 and not imports.does_more(unit)
    return _is_import_statement(code, unit)


_GRAMMAR = Grammar(
    module="tree_sitter_javascript",
    loader="language",
    mend=None,
    chain=GENERICS,
    literals=nodes("string template_string regex jsx_text template_literal_type"),
    is_opaque=None,
    role_of=_role_of,
    functions=nodes(
        "function_declaration generator_function_declaration method_definition "
        "function_expression generator_function arrow_function"
    ),
    containers=nodes(
        "class_declaration abstract_class_declaration class interface_declaration "
        "enum_declaration internal_module"
    ),
    naming=_naming,
    acting_comment=re.compile(
        r"\A(?:///\s*<|/[/*]+\s*[@#](?:ts-|__| ?source)|<!--|-->)|@jsx|\xe2\x80[\xa8\xa9]"
        r"|\A/[/*]+\s*(?:webpack[A-Z]\w+:|[@#](?:if|ifdef|ifndef|else|elif|endif)\b)"
        r"|@(?:vite-ignore|ngInject|(?:jest|vitest)-environment|swagger|openapi|nocollapse|define"
        r"|(?:min|max)(?:imum|Length|Items)|pattern|TJS-\w+)\b"  # bundlers, makers of schemas
    ),
    ends_preamble=None,
    splice="",
    spellings=line_ends.Rules(
        line_end_counts=_line_end_counts, is_misread=_is_misread, spell_comment=None
    ).spellings,
    units_are_lines=False,
)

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
    lexer=_GRAMMAR.lexer,
    refusal_of=None,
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
    suffixes=(".ts", ".mts", ".cts"),
    interpreters=(),
    lexer=replace(_GRAMMAR, module="tree_sitter_typescript", loader="language_typescript").lexer,
)
TSX = replace(
    TYPESCRIPT,
    name="tsx",
    suffixes=(".tsx",),
    lexer=replace(_GRAMMAR, module="tree_sitter_typescript", loader="language_tsx").lexer,
)
