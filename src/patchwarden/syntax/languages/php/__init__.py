"""PHP."""

import re
from codecs import BOM_UTF8

from patchwarden.syntax.language import Blocks, Cases, Disabling, Language, Names, Text
from patchwarden.syntax.languages.common import cases, imports, words
from patchwarden.syntax.languages.common.grammar import GENERICS, Grammar
from patchwarden.syntax.languages.php import outline
from patchwarden.syntax.languages.php.scanner import PhpScanner
from patchwarden.syntax.languages.php.scopes import find_scopes
from patchwarden.syntax.languages.php.vocabulary import KEYWORDS, POWERS
from patchwarden.syntax.languages.scanning.lexer import Scanning
from patchwarden.syntax.outline.idioms import Idioms, Reach, Types
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import Lexicon, Unreadable

OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*<\?php\s")
"""Shows that a file is PHP, where its suffix does not."""

_DEFINERS = frozenset("function class interface trait enum const as".split())

_is_use = imports.opened_by("use")


def _is_import(code: Code, unit: str) -> bool:
    """`use A\\B;`. Without a namespace it may be a trait's, and `require` runs a file."""
    return _is_use(code, unit) and "\\" in unit and unit.endswith(";")


def _declares(code: Code, at: int) -> bool:
    """A function, class, constant, import, variable or parameter."""
    text, spell = code.text, code.lexicon.spell
    before, after = spell(text[at - 1 : at]), spell(text[at + 1 : at + 2])
    start = max(text.rfind(edge, max(at - 200, 0), at) for edge in ";{}\n") + 1
    head = {spell(token) for token in text[start:at]}
    if spell(text[at])[0] == "$":
        return after == "=" or bool(head & {"function", "fn", "as", "catch", "global", "list"})
    is_imported = "use" in head and after in (";", ",")
    return before in _DEFINERS or is_imported or (before == "case" and after in ("=", ";"))


def _exports(code: Code, at: int) -> bool:
    spell = code.lexicon.spell
    return spell(code.text[at - 1 : at]) in _DEFINERS - {"as"} | {"case"}


def _encoding_fault(data: bytes) -> str | None:
    """PHP prints a byte order mark, and keeps the line ends in a literal as they are saved."""
    if data.startswith(BOM_UTF8):
        return "it starts with a byte order mark, which PHP prints before any header"
    if b"\r\n" not in data:
        return None
    scanner = PhpScanner(Lexicon(), data.decode("latin-1").replace("\r\n", "\n"))
    try:
        scanner.run()
    except Unreadable:
        return None  # it is compared exactly
    has_long_literal = scanner.has_long_literal
    return "its literals of several lines have CRLF in them" if has_long_literal else None


_CASES = Cases(
    declarations=cases.patterns(
        r"(?<!private\s)(?<!protected\s)\bfunction (?P<name>test\w*+) \(",
        r"(?:@test\b|\# \[ (?:\\? \w++ \\ )*+Test \])[^{};]{0,2000}?\bfunction (?P<name>\w++) \(",
        rf"(?<![>:]\s)\b(?:it|test) \( {cases.TITLE} ,",  # Pest
    ),
    home=cases.stem,
    other_home=re.compile(r"\b[A-Z]\w*Test(?:[.#]|::)$"),
)

_IDIOMS = Idioms(
    outline=outline.statements,
    types=Types.OPTIONAL,
    reach=Reach.ANYWHERE,
    family=(".php", ".inc", ".phtml"),
    interfaces=(),
    interpolation=None,
    assignment_declares=True,
    has_implicit_receiver=False,
    has_bare_calls=False,
    handler="try",
    name_forms=("${}", "'{}'", '"{}"'),
    error_names=(),
    handle_names=(),
    exports_by_case=False,
    starts_at_zero=False,
    redefinition_guard="function_exists",
    has_root_namespace=True,
    modes={
        "strict types": (
            re.compile(rb"declare\s*\(\s*strict_types\s*=\s*(?:1|(?P<off>0))"),
            re.compile(r"\bTypeError\b|\bfunction\b.* : (int|float|string|bool)\b"),
        )
    },
    build_condition=None,
)

PHP = Language(
    name="php",
    suffixes=(".php", ".phtml", ".php5", ".php7"),
    interpreters=(r"php[\d.]*",),
    lexer=Scanning(PhpScanner, find_scopes).lexer,
    edits_parse=Grammar("tree_sitter_php", "language_php", GENERICS).edits_parse,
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
    names=Names(
        keywords=KEYWORDS | {"$this"},
        built_in=re.compile(r"\$(?:_[A-Z]+|GLOBALS)|__[A-Z]+__"),
        declares=_declares,
        exports=_exports,
        headers=(),
        sources=(),
        comments_and_strings=re.compile(rb"(?m)^[ \t]*(?://|\* |/\*\*? ).*"),
    ),
    dangerous_names=words.spelt_as(POWERS, ("{}", "'{}'", '"{}"')),
    harmless_methods=(),
    idioms=_IDIOMS,
    disabling=Disabling(
        skips=re.compile(
            rf"{words.SKIPS.pattern}|markTestIncomplete|(?:@|expectNot|DoesNot)\w*Perform\w+|die"
            r"|@(?:requires|group|depends)\b.*|Requires[A-Z]\w+|Group|Depends\w*|__halt_compiler"
            r"|createMock|createStub|getMockBuilder"
        ),
        found_functions=re.compile(r"test.*|(?:setUp|tearDown)\w*"),
        found_files=re.compile(r"Test\.php$"),
        by_rebinding=False,
        ignored_failure=None,
    ),
    cases=_CASES,
)
