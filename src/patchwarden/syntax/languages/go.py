"""Go."""

import re
from codecs import BOM_UTF8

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
from patchwarden.syntax.languages.treesitter.leaves import Naming
from patchwarden.syntax.outline import braces
from patchwarden.syntax.outline.idioms import Idioms, Reach, Types
from patchwarden.syntax.structure import JUMPS
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import END

_BREAKS_AFTER = re.compile(r"[\w)\]}\"'`\x80-\xff]\Z|\+\+\Z|--\Z|\d\.\Z")
_DIRECTIVE = re.compile(r"//go:|//export ")
_BLANK_LINE = re.compile(r"[ \t]*\n[ \t]*\n")


def _line_end_counts(before: str, after: str, has_break: bool, ends_statement: bool) -> bool:
    if after == "}" and before not in ("{", ";", ":") and ends_statement:
        return True  # Go lets `;` go before a closing brace
    return has_break and bool(_BREAKS_AFTER.search(before[-2:]))


def _spell_comment(source: str, start: int, end: int) -> str:
    """A directive must open its line. A blank line cuts a preamble off, and arms `+build`."""
    text = source[start:end]
    if _DIRECTIVE.match(text):
        margin = source[max(start - 200, 0) : start].rpartition("\n")[2]
        return f" {text}" if margin.strip() else text
    return f"{text} " if _BLANK_LINE.match(source, end) else text


def _encoding_fault(data: bytes) -> str | None:
    has_mark = data.find(BOM_UTF8, 1) > 0
    return "it has a byte order mark after its start" if has_mark else encodings.not_utf_8(data)


def _imports_c(source: str, node: Node) -> bool:
    """The comments before `import "C"` are C code."""
    return node.type == "import_spec" and source.endswith(('"C"', "`C`"), 0, node.end_byte)


def _naming(node: Node, parent: Node) -> Naming:
    start, parts = by_name_field(node, parent)
    receiver = node.child_by_field_name("receiver")
    if receiver and receiver.named_children:
        parts.insert(0, receiver.named_children[0].child_by_field_name("type"))
    return start, parts


_is_import_statement = imports.opened_by("import")


def _is_import(code: Code, unit: str) -> bool:
    if len(unit) > 3:
        return _is_import_statement(code, unit)
    is_statement = unit[:1] in code.lexicon.tokens(JUMPS) or unit[-1:] != END
    return code.lexicon.spell(unit[-2:-1]).startswith('"') and not is_statement  # in a block


_GRAMMAR = Grammar(
    module="tree_sitter_go",
    loader="language",
    mend=None,
    chain=GENERICS,
    literals=nodes("interpreted_string_literal raw_string_literal rune_literal"),
    is_opaque=None,
    role_of=by_node_type,
    functions=nodes("function_declaration method_declaration"),
    containers=nodes("type_spec var_spec"),
    naming=_naming,
    acting_comment=re.compile(
        r"\A(?://(?:go:|export |extern |sys|\s*(?:Unordered o|O)utput:)|/[/*]line "
        r"|//\s*\+[a-z][\w.-]*(?:[:=]|\s*\Z)|//\s*\+build"  # markers, as `+kubebuilder:`
        r"|//(?!nolint|lint|revive|nosec|gosec|todo|https?:)[a-z\d]+:[a-z\d]"  # any tool's
        r"|//\s*(?:swagger:|@(?:Security|Router|Param)\b))"
    ),
    ends_preamble=_imports_c,
    splice="",
    spellings=line_ends.Rules(
        line_end_counts=_line_end_counts, is_misread=None, spell_comment=_spell_comment
    ).spellings,
    units_are_lines=False,
)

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
    modes={},
    build_condition=re.compile(rb"(?m)^(?P<file>//go:build .*)"),
)

GO = Language(
    name="go",
    suffixes=(".go",),
    interpreters=(),
    lexer=_GRAMMAR.lexer,
    refusal_of=None,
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
