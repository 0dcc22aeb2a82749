"""Which language a file is in."""

import re
from enum import StrEnum
from posixpath import splitext


class Language(StrEnum):
    C = "c"
    """C and C++."""
    PYTHON = "python"
    JAVASCRIPT = "javascript"
    TYPESCRIPT = "typescript"
    TSX = "tsx"
    GO = "go"
    RUST = "rust"
    JAVA = "java"
    SHELL = "shell"
    UNKNOWN = "unknown"


SCRIPTS = (Language.JAVASCRIPT, Language.TYPESCRIPT, Language.TSX)

_SUFFIXES = {
    f".{suffix}": language
    for language, suffixes in {
        Language.C: "c h cc cpp cxx c++ hh hpp hxx h++ ipp tcc inl",
        Language.PYTHON: "py pyi pyw",
        Language.JAVASCRIPT: "js mjs cjs jsx",
        Language.TYPESCRIPT: "ts mts cts",
        Language.TSX: "tsx",
        Language.GO: "go",
        Language.RUST: "rs",
        Language.JAVA: "java",
        Language.SHELL: "sh bash",
    }.items()
    for suffix in suffixes.split()
}
_INTERPRETER = re.compile(rb"#![^\n]{0,80}?[/ ](?:(python[\d.]*)|(node)|(?:ba|da)?sh)\b")


def language_of(path: str, content: bytes = b"") -> Language:
    """By suffix; a file with none, by its `#!` line."""
    if suffix := splitext(path)[1]:
        return _SUFFIXES.get(suffix.lower(), Language.UNKNOWN)
    if match := _INTERPRETER.match(content):
        return Language.PYTHON if match[1] else Language.JAVASCRIPT if match[2] else Language.SHELL
    return Language.UNKNOWN
