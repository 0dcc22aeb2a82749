"""Rust."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Node

from patchwarden.syntax.language import Blocks, Cases, Disabling, Language, Macro, Quoting, Text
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

_DOC_COMMENT = re.compile(r"///(?!/)|//!|/\*\*(?![*/])|/\*!")
_ATTRIBUTE = re.compile(r"#\s*\[\s*(?:\w+::)*(\w+)")
_DERIVED = re.compile(r"\bderive\s*\(([^)]*)")
_READS_NO_DOCS = frozenset(
    """Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd Serialize Deserialize Zeroize
    ZeroizeOnDrop derive cfg cfg_attr allow warn deny forbid expect doc inline cold must_use
    deprecated repr non_exhaustive test bench ignore should_panic macro_export macro_use no_mangle
    path link link_name export_name track_caller target_feature default serde error from source
    skip main async_trait instrument unsafe""".split()
)
"""The compiler's own derives and attributes, and common ones that are known to read none."""
_PASSES_ITEMS_ON = ("cfg_if", "thread_local", "lazy_static", "bitflags", "pin_project")
_RULES = re.compile(r"(?ms)^([ \t]*)macro_rules!\s*(\w+)(.*?)(?:^\1[})\]]|\Z)")
_FRAGMENT = re.compile(r"\$\w+")


def _role_of(source: str, node: Node, parent: Node) -> Role:
    """A doc comment is an attribute, so it is input to any macro that it lies under."""
    role = by_node_type(source, node, parent)
    if role != Role.COMMENT or not _DOC_COMMENT.match(source, node.start_byte):
        return role
    edges = _edges_of(source)
    if not edges:
        while parent.parent:
            parent = parent.parent
        edges[:] = [*sorted(_macro_inputs(source, parent)), len(source)]
    return Role.CODE if bisect_right(edges, node.start_byte) % 2 else role


@lru_cache(maxsize=1)
def _edges_of(source: str) -> list[int]:
    """Keeps a file's `_macro_inputs` from its first doc comment to its last."""
    return []


def _macro_inputs(source: str, root: Node) -> Iterator[int]:
    """The starts and ends of macro calls, and of items with a derive or attribute that reads."""
    pending = [root]
    while pending:
        start, is_read = None, False
        for node in pending.pop().children:
            start, end = node.start_byte if start is None else start, node.end_byte
            if node.type == "attribute_item":
                is_read = is_read or _may_read_docs(source, node)
            elif not node.type.endswith("comment"):
                if is_read:
                    yield from (start, end)
                elif _DOC_COMMENT.search(source, node.start_byte, end):
                    if _takes_docs(source, node):
                        yield from (node.start_byte, end)
                    else:
                        pending.append(node)
                start, is_read = None, False


def _takes_docs(source: str, node: Node) -> bool:
    if node.type == "macro_definition":
        return "derive" in source[node.start_byte : node.end_byte]
    is_call = node.type == "macro_invocation"
    return is_call and not source.startswith(_PASSES_ITEMS_ON, node.start_byte)


def _may_read_docs(source: str, attribute: Node) -> bool:
    text = source[attribute.start_byte : attribute.end_byte]
    derived = re.findall(r"(\w+)\s*(?:,|$)", ",".join(_DERIVED.findall(text)))
    return not _READS_NO_DOCS.issuperset([*_ATTRIBUTE.findall(text), *derived])


def _macros_in(source: str) -> Iterator[Macro]:
    """A rule's pattern need not follow the commas, so all the arguments count as one."""
    for _, name, body in _RULES.findall(source):
        yield Macro(f"{name}!", ("_all",), True, frozenset(), _FRAGMENT.sub("_all", body))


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
    role_of=_role_of,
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
    has_bare_calls=False,
    handler="try",
    name_forms=(),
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
    text=Text(
        encoding_fault=encodings.not_utf_8,
        read_comments=(),
        quoting=Quoting(built_in=("stringify!",), macros_in=_macros_in, headers=(".rs",)),
    ),
    has_commands=False,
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
        skips=words.SKIPS,
        found_functions=None,
        found_files=re.compile(r"(?:^|/)tests/[^/]+$"),
        by_rebinding=False,
        ignored_failure=None,
    ),
    cases=_CASES,
)
