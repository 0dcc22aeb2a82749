"""Java."""

import re
from dataclasses import replace

from patchwarden.syntax.declarations import declares_after_type
from patchwarden.syntax.language import Blocks, Cases, Disabling, Language, Text
from patchwarden.syntax.languages.common import cases, encodings, imports, words
from patchwarden.syntax.languages.common.grammar import GENERICS, Grammar
from patchwarden.syntax.languages.java.outline import statements
from patchwarden.syntax.languages.java.scanner import JavaScanner
from patchwarden.syntax.languages.java.scopes import find_scopes
from patchwarden.syntax.languages.scanning.lexer import Scanning
from patchwarden.syntax.outline.idioms import Idioms, Reach, Types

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
    outline=statements,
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
    error_names=(),
    handle_names=(),
    exports_by_case=False,
    starts_at_zero=False,
    redefinition_guard=None,
    has_root_namespace=False,
    modes={},
    build_condition=None,
)

JAVA = Language(
    name="java",
    suffixes=(".java",),
    interpreters=(),
    lexer=Scanning(JavaScanner, find_scopes).lexer,
    edits_parse=Grammar("tree_sitter_java", "language", GENERICS).edits_parse,
    refusal_of=None,
    coverage=None,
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
