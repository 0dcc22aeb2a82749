"""Rust."""

import re
from collections.abc import Iterator

from patchwarden.syntax.language import Blocks, Cases, Disabling, Language, Macro, Quoting, Text
from patchwarden.syntax.languages.common import cases, encodings, imports, words
from patchwarden.syntax.languages.common.grammar import GENERICS, Grammar
from patchwarden.syntax.languages.rust import outline
from patchwarden.syntax.languages.rust.scanner import RustScanner
from patchwarden.syntax.languages.rust.scopes import find_scopes
from patchwarden.syntax.languages.scanning.lexer import Scanning
from patchwarden.syntax.outline.idioms import Idioms, Reach, Types

_RULES = re.compile(r"(?ms)^([ \t]*)macro_rules!\s*(\w+)(.*?)(?:^\1[})\]]|\Z)")
_FRAGMENT = re.compile(r"\$\w+")


def _macros_in(source: str) -> Iterator[Macro]:
    """A rule's pattern need not follow the commas, so all the arguments count as one."""
    for _, name, body in _RULES.findall(source):
        yield Macro(f"{name}!", ("_all",), True, frozenset(), _FRAGMENT.sub("_all", body))


_CASES = Cases(
    declarations=cases.patterns(
        r"# \[ (?:\w++ : : )*+(?:test|rstest)\b[^{};]{0,2000}?\bfn (?P<name>\w++)"
    ),
    home=lambda path: cases.stem(re.sub(r"/(?:mod|main)\.rs$", "", path)),
    other_home=re.compile(r"\w::tests::$"),  # a crate's unit tests
)

_IDIOMS = Idioms(
    outline=outline.statements,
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
    error_names=(),
    handle_names=(),
    exports_by_case=False,
    starts_at_zero=False,
    redefinition_guard=None,
    has_root_namespace=False,
    modes={},
    build_condition=re.compile(rb"#(?P<file>!)?\[cfg\(.*\]"),
)

RUST = Language(
    name="rust",
    suffixes=(".rs",),
    interpreters=(),
    lexer=Scanning(RustScanner, find_scopes).lexer,
    edits_parse=Grammar("tree_sitter_rust", "language", GENERICS).edits_parse,
    refusal_of=None,
    coverage=None,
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
