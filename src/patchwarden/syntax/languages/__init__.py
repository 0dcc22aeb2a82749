"""The registry of languages. To add one, write its record in a file here and list it below."""

import re
from posixpath import basename, splitext

from patchwarden.syntax.language import Language
from patchwarden.syntax.languages import (
    c,
    go,
    java,
    javascript,
    php,
    plain,
    python,
    ruby,
    rust,
    shell,
)

UNKNOWN = plain.UNKNOWN
LANGUAGES = (
    c.C,
    go.GO,
    java.JAVA,
    javascript.JAVASCRIPT,
    javascript.TYPESCRIPT,
    javascript.TSX,
    php.PHP,
    python.PYTHON,
    ruby.RUBY,
    rust.RUST,
    shell.SHELL,
    UNKNOWN,
)

BY_NAME = {language.name: language for language in LANGUAGES}
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}
_DIALECTS = {
    **dict.fromkeys(".inc .def .y .cu .cuh .m .mm".split(), "c"),
    **dict.fromkeys((".zsh", ".ksh"), "shell"),
    **dict.fromkeys((".wsgi", ".pyw"), "python"),
}
_INTERPRETERS = "|".join(
    f"(?P<{each.name}>{'|'.join(each.interpreters)})" for each in LANGUAGES if each.interpreters
)
_FIRST_LINE = re.compile(rf"#![^\n]{{0,80}}?[/ ](?:{_INTERPRETERS})\b".encode())


def likely_language(path: str, content: bytes) -> Language:
    """For a file that has none: that of a template such as `run.sh.in`, or of its first line."""
    suffix = splitext(path)[1].lower()
    guesses = (
        language_of(path.removesuffix(".in"), content),
        php.PHP if php.OPENING.match(content) else language_of("", content),
        BY_NAME.get(_DIALECTS.get(suffix, ""), UNKNOWN),
    )
    return next((each for each in guesses if each.is_known), UNKNOWN)


def language_of(path: str, content: bytes = b"") -> Language:
    """A file's language: by its name or suffix, or by its `#!` line if it has none."""
    suffix = splitext(path)[1]
    if suffix.lower() == ".inc" and php.OPENING.match(content):  # others are C, or BitBake's
        return php.PHP
    if basename(path) in ruby.FILE_NAMES:
        return ruby.RUBY
    if suffix:
        return _BY_SUFFIX.get(suffix.lower(), UNKNOWN)
    match = _FIRST_LINE.match(content)
    return BY_NAME[match.lastgroup] if match and match.lastgroup else UNKNOWN
