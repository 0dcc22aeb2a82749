"""Ruby."""

import re

from patchwarden.syntax.language import Blocks, Cases, Disabling, Language, Names, Text
from patchwarden.syntax.languages.common import cases, encodings, words
from patchwarden.syntax.languages.common.grammar import Chain, Grammar
from patchwarden.syntax.languages.ruby import outline
from patchwarden.syntax.languages.ruby.doubts import check_file
from patchwarden.syntax.languages.ruby.scanner import RubyScanner
from patchwarden.syntax.languages.ruby.scopes import find_scopes
from patchwarden.syntax.languages.ruby.shapes import KEYWORDS
from patchwarden.syntax.languages.scanning.lexer import Scanning
from patchwarden.syntax.outline.idioms import Idioms, Reach, Types
from patchwarden.syntax.tokens.code import Code

FILE_NAMES = frozenset(("Rakefile", "rakefile", "Gemfile"))

_IMPORT = re.compile(r"""require(?:_relative)? ?\(?(?:'[^']*'|"[^"#]*")\)?\n""")
_POWERS = {
    "ends the process": "exit exit! abort at_exit kill trap",
    "starts a program": "` system spawn exec fork popen popen2 popen2e popen3 capture2 capture2e "
    "capture3 pipeline Open3 PTY syscall open",
    "opens a socket": "Socket TCPSocket TCPServer UDPSocket UNIXSocket UNIXServer Net OpenURI DRb",
    "evaluates text": "eval instance_eval class_eval module_eval binding send __send__ public_send "
    "const_get constantize load unsafe_load Marshal ERB Fiddle RubyVM ObjectSpace",
}


def _is_import(code: Code, unit: str) -> bool:
    return len(unit) < 7 and bool(_IMPORT.fullmatch("".join(map(code.lexicon.spell, unit))))


def _declares(code: Code, at: int) -> bool:
    """A method, class, constant, variable or parameter."""
    text, spell = code.text, code.lexicon.spell
    start = max(text.rfind(edge, max(at - 200, 0), at) for edge in "{}\n") + 1
    head = [spell(token) for token in text[start:at]]
    if "def" in head[:2] or head[-1:] in (["class"], ["module"], ["for"]) or head.count("|") == 1:
        return True
    is_assigned = spell(text[at + 1 : at + 2]) in ("=", "||=") and head[-1:] != ["."]
    return is_assigned or (head[:1] == ["rescue"] and head[-1] == "=>")


def _exports(code: Code, at: int) -> bool:
    """A method or a constant; a variable ends with its file."""
    name, scope = code.lexicon.show(code.text[at]), code.scope_at(at, at + 1)
    is_method = bool(scope and scope.is_function and scope.name.rpartition(".")[2] == name)
    return name[0].isupper() or is_method


_CASES = Cases(
    declarations=cases.patterns(
        r"\bdef\s++(?P<name>test_\w++)",
        rf"(?<!\.\s)(?<!\.)\b(?:[xf]?(?:it|specify|example|scenario)|test|should) \(? {cases.TITLE}"
        r" \)? (?:do\b|\{|,)",
    ),
    home=cases.stem,
    other_home=re.compile(r"\b(?:[A-Z]\w*Test|Test[A-Z]\w*+)(?:[.#]|::)$"),
)

_IDIOMS = Idioms(
    outline=outline.statements,
    types=Types.UNCHECKED,
    reach=Reach.ANYWHERE,
    family=(".rb", ".rake", ".ru"),
    interfaces=(),
    interpolation=None,
    assignment_declares=True,
    has_implicit_receiver=True,
    has_bare_calls=True,
    handler="rescue",
    name_forms=("@{}", "@@{}", ":{}"),
    error_names=(),
    handle_names=(),
    exports_by_case=False,
    starts_at_zero=False,
    redefinition_guard=None,
    has_root_namespace=False,
    modes={
        "frozen string literals": (
            re.compile(rb"(?mi)^#.*frozen.string.literal: *(?:true|(?P<off>false))"),
            re.compile(r"\b(frozen\?|FrozenError)"),
        ),
        "a refinement": (re.compile(rb"(?m)^[ \t]*using [A-Z]"), re.compile(r" \. \S+ \(")),
    },
    build_condition=None,
)

RUBY = Language(
    name="ruby",
    suffixes=(".rb", ".rake", ".gemspec", ".ru", ".rbw"),
    interpreters=(r"ruby[\d.]*", "jruby"),
    lexer=Scanning(RubyScanner, find_scopes, lambda source: "end", check_file).lexer,
    edits_parse=Grammar(
        "tree_sitter_ruby", "language", Chain(b"<<", re.compile(rb"\n"))
    ).edits_parse,
    refusal_of=None,
    coverage=None,
    ignores_crlf_and_bom=True,
    text=Text(encoding_fault=encodings.none, read_comments=(), quoting=None),
    has_commands=False,
    blocks=Blocks.BRACES,
    ignores_outer_braces=False,
    is_import=_is_import,
    import_list_keyword=None,
    has_inert_declarations=False,
    names=Names(
        keywords=KEYWORDS,
        built_in=None,
        declares=_declares,
        exports=_exports,
        headers=(),
        sources=(),
        comments_and_strings=re.compile(rb"(?m)^[ \t]*#(?!\{).*"),
    ),
    dangerous_names=words.spelt_as(_POWERS, ("{}", ":{}", "'{}'", '"{}"')),
    harmless_methods=(),
    idioms=_IDIOMS,
    disabling=Disabling(
        skips=re.compile(
            rf"{words.SKIPS.pattern}|:?(?:pending|omit|pend|focus|skip)(?:_if|_unless)?:?|if:|unless:?"
            r"|x(?:specify|example|context|scenario|feature)|f(?:it|describe|context)|exit!|next"
            r"|rescue|undef|(?:undef|remove)_method|allow(?:_any_instance_of)?|stubs|stub_const"
            r"|\s*__END__"
        ),
        found_functions=re.compile(r"test_.*|setup|teardown"),
        found_files=re.compile(r"(?:_test|_spec|(?:^|/)(?:test|spec)_\w+)\.rb$"),
        by_rebinding=True,
        ignored_failure=None,
    ),
    cases=_CASES,
)
