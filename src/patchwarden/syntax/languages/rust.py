"""Rust."""

import re

from tree_sitter import Node

from patchwarden.syntax.language import Blocks, Cases, Disabling, Language
from patchwarden.syntax.languages.common import cases, imports, words
from patchwarden.syntax.languages.treesitter import line_ends
from patchwarden.syntax.languages.treesitter.grammar import (
    GENERICS,
    Grammar,
    by_name_field,
    by_node_type,
    nodes,
)
from patchwarden.syntax.languages.treesitter.leaves import Naming
from patchwarden.syntax.outline import braces
from patchwarden.syntax.outline.idioms import Idioms, Reach, Types


def _naming(node: Node, parent: Node) -> Naming:
    if node.type == "impl_item":
        return node.start_byte, [node.child_by_field_name(field) for field in ("type", "trait")]
    return by_name_field(node, parent)


_GRAMMAR = Grammar(
    module="tree_sitter_rust",
    loader="language",
    mend=None,
    chain=GENERICS,
    literals=nodes("string_literal raw_string_literal char_literal lifetime label"),
    is_opaque=None,
    role_of=by_node_type,
    functions=nodes("function_item macro_definition"),
    containers=nodes("impl_item mod_item struct_item enum_item trait_item static_item const_item"),
    naming=_naming,
    acting_comment=None,
    ends_preamble=None,
    splice="",
    spellings=line_ends.Rules(line_end_counts=None, is_misread=None, spell_comment=None).spellings,
    units_are_lines=False,
)

_CASES = Cases(
    declarations=cases.patterns(
        r"# \[ (?:\w++ : : )*+(?:test|rstest)\b[^{};]{0,2000}?\bfn (?P<name>\w++)"
    ),
    home=lambda path: cases.stem(re.sub(r"/(?:mod|main)\.rs$", "", path)),
    other_home=re.compile(r"\w::tests::$"),  # a crate's unit tests
)

_IDIOMS = Idioms(
    outline=braces.with_bare_heads,
    types=Types.AFTER,
    reach=Reach.IMPORTS,
    family=(".rs",),
    interfaces=(),
    interpolation=None,
    assignment_declares=False,
    has_implicit_receiver=False,
    modes={},
    build_condition=re.compile(rb"#(?P<file>!)?\[cfg\(.*\]"),
)

RUST = Language(
    name="rust",
    suffixes=(".rs",),
    interpreters=(),
    lexer=_GRAMMAR.lexer,
    refusal_of=None,
    ignores_crlf_and_bom=True,
    blocks=Blocks.BRACES,
    ignores_outer_braces=False,
    is_import=imports.opened_by("use"),
    import_list_keyword="use",
    has_inert_declarations=True,
    names=words.NAMES_BY_KEYWORD,
    dangerous_names=words.DANGEROUS_NAMES,
    harmless_methods=(),
    idioms=_IDIOMS,
    disabling=Disabling(
        skips=words.SKIPS, by_renaming=False, by_rebinding=False, ignored_failure=None
    ),
    cases=_CASES,
)
