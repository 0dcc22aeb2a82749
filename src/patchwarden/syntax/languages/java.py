"""Java. Its compiler reads `\\u` escapes before it looks for comments and literals."""

import re
from dataclasses import replace

from patchwarden.syntax.declarations import declares_after_type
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
from patchwarden.syntax.outline import braces
from patchwarden.syntax.outline.idioms import Idioms, Reach, Types

_ESCAPED_DELIMITER = re.compile(r"\\u+00(?:0[aAdD]|2[27]|5[cC])")


def _is_misread(source: str, start: int, text: str) -> bool:
    return "\\u" in text and bool(_ESCAPED_DELIMITER.search(text))


_GRAMMAR = Grammar(
    module="tree_sitter_java",
    loader="language",
    mend=None,
    chain=GENERICS,
    literals=nodes("string_literal character_literal"),
    is_opaque=None,
    role_of=by_node_type,
    functions=nodes("method_declaration constructor_declaration compact_constructor_declaration"),
    containers=nodes("class_declaration interface_declaration enum_declaration record_declaration"),
    naming=by_name_field,
    acting_comment=re.compile(
        r"\\u+00(?:0[aAdD]|2[aAfF]|5[cC])"
        r"|\A//(?:\s*#(?:if|ifdef|ifndef|else|elif|endif|define)\b|DEPS |JAVA_OPTIONS )"
        r"|\* @(?:ejb|hibernate|web|struts|jmx)[.:]\w|\* @(?:goal|parameter)\b"  # XDoclet, Maven
    ),
    ends_preamble=None,
    splice="",
    spellings=line_ends.Rules(
        line_end_counts=None, is_misread=_is_misread, spell_comment=None
    ).spellings,
    units_are_lines=False,
)

_CASES = Cases(
    declarations=cases.patterns(
        r"(?:@ (?:\w++ \. )*+(?:Parameterized|Repeated)?Test\b"
        r"(?:(?!\bclass\b)[\s\S]){0,4000}?\bvoid"
        r"|\bpublic void(?= test\w*+ \( \))) (?P<name>\w++) \("
    ),
    home=cases.stem,
    other_home=re.compile(r"\b(?:[A-Z]\w*(?:Tests?|IT)|Test[A-Z]\w*+)[.$#]"),
)

_IDIOMS = Idioms(
    outline=braces.with_parentheses,
    types=Types.BEFORE,
    reach=Reach.FOLDER,
    family=(".java",),
    interfaces=(),
    interpolation=None,
    assignment_declares=False,
    has_implicit_receiver=True,
    has_bare_calls=False,
    handler="try",
    name_forms=(),
    modes={},
    build_condition=None,
)

JAVA = Language(
    name="java",
    suffixes=(".java",),
    interpreters=(),
    lexer=_GRAMMAR.lexer,
    refusal_of=None,
    ignores_crlf_and_bom=True,
    text=Text(encoding_fault=encodings.marked_or_not_utf_8, read_comments=(), quoting=None),
    has_commands=False,
    blocks=Blocks.BRACES,
    ignores_outer_braces=False,
    is_import=imports.opened_by("import"),
    import_list_keyword=None,
    has_inert_declarations=True,
    names=replace(
        words.NAMES_BY_KEYWORD, declares=lambda code, at: declares_after_type(code, at, ">]")
    ),
    dangerous_names=words.DANGEROUS_NAMES,
    harmless_methods=(),
    idioms=_IDIOMS,
    disabling=Disabling(
        skips=words.SKIPS,
        found_functions=None,
        found_files=re.compile(r"(?:(?:^|/)Test\w*|Tests?|TestCase|IT)\.java$"),
        by_rebinding=False,
        ignored_failure=None,
    ),
    cases=_CASES,
)
