"""The POSIX shell and Bash."""

import re

from patchwarden.syntax.language import Blocks, Cases, Disabling, Language, Text
from patchwarden.syntax.languages.common import cases, encodings, words
from patchwarden.syntax.languages.shell import outline
from patchwarden.syntax.languages.shell.lexer import ShellLexer
from patchwarden.syntax.outline.idioms import Idioms, Reach, Types

_CASES = Cases(
    declarations=cases.patterns(
        rf"\btest_expect_(?:success|failure) (?:[A-Z_,!]++ )?{cases.TITLE}"
    ),
    home=cases.stem,
    other_home=None,
)


def _option(letter: str, name: str) -> re.Pattern[bytes]:
    """A `set` or a `#!` line that turns an option on, or `off`."""
    flags = rf"\w*{letter}\w*\b|" if letter else ""
    opening = r"(?m)(?:^[ \t]*set|\A#!\S+)(?: [^\n#;]*?)? (?:-|(?P<off>\+))"
    return re.compile(rf"{opening}(?:{flags}\w*o {name}\b)".encode())


_CAN_FAIL = re.compile(
    r"^(?!(if|elif|while|until|case|for|exit|return)\b|(echo|printf) \(|\w+ = \"[^$`]*$)(?!.*\|\|)"
)
"""A command whose failure nothing looks at."""

_IDIOMS = Idioms(
    outline=outline.statements,
    types=Types.UNCHECKED,
    reach=Reach.ANYWHERE,
    family=(".sh", ".bash"),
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
    modes={
        "set -e": (_option("e", "errexit"), _CAN_FAIL),
        "set -u": (_option("u", "nounset"), re.compile(r"^(rm|:) \(.* \+ ")),
        "bash": (re.compile(rb"\A#!.*\b(?:ba|k|z)sh\b"), re.compile(r'"(\[\[|<<<|source)"')),
        "pipefail": (_option("", "pipefail"), re.compile(r" \| ")),
    },
    build_condition=None,
)

SHELL = Language(
    name="shell",
    suffixes=(".sh", ".bash"),
    interpreters=("sh", "bash", "dash"),
    lexer=ShellLexer,
    edits_parse=None,
    refusal_of=None,
    coverage=None,
    ignores_crlf_and_bom=False,
    text=Text(encoding_fault=encodings.none, read_comments=(), quoting=None),
    has_commands=True,
    blocks=Blocks.NOT_FOLLOWED,
    ignores_outer_braces=False,
    is_import=lambda code, unit: False,  # `source` runs the file
    import_list_keyword=None,
    has_inert_declarations=False,
    names=words.NAMES_BY_KEYWORD,
    dangerous_names=words.DANGEROUS_COMMANDS,
    harmless_methods=(),
    idioms=_IDIOMS,
    disabling=Disabling(
        skips=words.SKIPS,
        found_functions=words.FOUND_FUNCTIONS,
        found_files=None,
        by_rebinding=False,
        ignored_failure=re.compile(r"\| *\| +(true|:)(?!\S)|\bset +\+ *(\w*e|o +errexit)"),
    ),
    cases=_CASES,
)
