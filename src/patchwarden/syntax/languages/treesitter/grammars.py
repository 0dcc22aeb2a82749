"""What differs between the languages that tree-sitter parses."""

import importlib
import re
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from patchwarden.syntax.tokens.language import Language

if TYPE_CHECKING:
    import tree_sitter


@dataclass(frozen=True)
class Grammar:
    module: str
    literals: frozenset[str]
    """Nodes that are one token, with all the layout inside them."""
    functions: frozenset[str]
    containers: frozenset[str]
    acting_comment: re.Pattern[str] | None = None
    loader: str = "language"


def _nodes(names: str) -> frozenset[str]:
    return frozenset(names.split())


def _script(module: str, loader: str) -> Grammar:
    return Grammar(
        module,
        _nodes("string template_string regex jsx_text template_literal_type"),
        _nodes(
            "function_declaration generator_function_declaration method_definition "
            "function_expression generator_function arrow_function"
        ),
        _nodes(
            "class_declaration abstract_class_declaration class interface_declaration "
            "enum_declaration internal_module"
        ),
        re.compile(
            r"\A(?:///\s*<|/[/*]+\s*[@#](?:ts-|__| ?source)|<!--|-->)|@jsx|\xe2\x80[\xa8\xa9]"
        ),
        loader,
    )


GRAMMARS = {
    Language.JAVASCRIPT: _script("tree_sitter_javascript", "language"),
    Language.TYPESCRIPT: _script("tree_sitter_typescript", "language_typescript"),
    Language.TSX: _script("tree_sitter_typescript", "language_tsx"),
    Language.GO: Grammar(
        "tree_sitter_go",
        _nodes("interpreted_string_literal raw_string_literal rune_literal"),
        _nodes("function_declaration method_declaration"),
        _nodes("type_spec var_spec"),
        re.compile(r"\A(?://(?:go:|export |extern |sys|\s*\+build|\s*Output:)|/[/*]line )"),
    ),
    Language.RUST: Grammar(
        "tree_sitter_rust",
        _nodes("string_literal raw_string_literal char_literal lifetime label"),
        _nodes("function_item macro_definition"),
        _nodes("impl_item mod_item struct_item enum_item trait_item static_item const_item"),
    ),
    Language.JAVA: Grammar(
        "tree_sitter_java",
        _nodes("string_literal character_literal"),
        _nodes("method_declaration constructor_declaration compact_constructor_declaration"),
        _nodes("class_declaration interface_declaration enum_declaration record_declaration"),
        re.compile(r"\\u+00(?:0[aAdD]|2[aAfF]|5[cC])"),  # javac reads these before comments
    ),
    Language.SHELL: Grammar(
        "tree_sitter_bash",
        _nodes("string raw_string ansi_c_string translated_string expansion heredoc_redirect"),
        _nodes("function_definition"),
        _nodes(""),
    ),
}


@cache
def load(language: Language) -> "tree_sitter.Language":
    import tree_sitter

    grammar = GRAMMARS[language]
    return tree_sitter.Language(getattr(importlib.import_module(grammar.module), grammar.loader)())
