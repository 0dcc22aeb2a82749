"""Tells a program from prose, in a file whose name says that it is a document."""

import re
from posixpath import splitext

from patchwarden.backport.gather.blobs import texts_of
from patchwarden.backport.gather.line_changes import first_added
from patchwarden.backport.manifest import FileCase, Sources
from patchwarden.backport.path_classes import is_changelog, is_marked_as_prose, is_prose

_PAGES = (".html", ".htm", ".xml")
_HANDLER = re.compile(rb"on(?<!\won)(?:load|error|click)\s*=")
_SCRIPT = re.compile(rb"""(?is)<script\b.*?(?:</script|\Z)|\bon[a-z]+=(?:"[^"]*"|'[^']*')""")
_QUOTED = re.compile(rb"(?is)<(pre|code|tt|kbd|samp|var|style)\b.*?(?:</\1|\Z)")
_PAGE_TEMPLATE = re.compile(
    rb"\{[{%$]|<[%#]|<\?(?:php|=)|\$!?\{|\{[a-z_][\w.]*\}|%\(\w+\)s|<!--#|\bTMPL_|\[%"
    rb"|\s(?:th:|tal:|ng-|v-|py:)[\w-]+=|<(?:c|jsp|xsl):"
)
_TEXT_TEMPLATE = re.compile(rb"(?m)^(?![ \t])[^`\n]*?(?:\{\{.{1,200}?\}\}|\{%|<%|<\?php)")
_ACCESS_RULE = re.compile(
    rb"(?im)^(?:require (?:all|valid-user|ip)\b|(?:deny|allow) from |disallow: |<(?:files|limit)"
    rb"|(?:allow|deny)[ :]+(?:all|\*|[\d./]\S*);?\s*$)"
)
_PARAGRAPH = re.compile(rb"<(?:p|para|simpara|term|refentry|sect\d|chapter|book|article)[\s>]")
_MIGRATION = re.compile(rb"databaseChangeLog|\bchangeSet\b")


def only_looks_like_prose(case: FileCase, sources: Sources) -> bool:
    """Whether a file with a document's name holds a template, access rules, settings or code."""
    if not is_prose(case.path) or is_marked_as_prose(case.path):
        return False
    theirs = texts_of(sources, case.parent, case.fixed) or [b"", b""]
    if any(text.startswith(b"#!") for text in theirs):
        return True
    if case.path.lower().endswith(_PAGES) and _scripts(theirs[0]) != _scripts(theirs[1]):
        return True
    ours = texts_of(sources, case.baseline, case.candidate) or []
    return any(text and _is_for_a_program(case.path, text) for text in {*theirs, *ours})


def _is_for_a_program(path: str, text: bytes) -> bool:
    suffix = splitext(path)[1].lower()
    if suffix in (".html", ".htm"):
        return bool(_PAGE_TEMPLATE.search(_QUOTED.sub(b"", _SCRIPT.sub(b"", text))))
    if is_changelog(path):  # Liquibase calls a database's migrations so
        return suffix in (".xml", ".yaml", ".yml", ".json") and bool(_MIGRATION.search(text[:4096]))
    if suffix == ".xml":
        return not _PARAGRAPH.search(text) or any(
            mark in text for mark in (b"<xsl:", b"<template", b"<jsp:", b"<databaseChangeLog")
        )
    return bool(_TEXT_TEMPLATE.search(text) or _ACCESS_RULE.search(text))


def _has_code(text: bytes) -> bool:
    """A changelog may be a megabyte, on which a pattern that ignores case is ten times slower."""
    text = text.lower()
    return b"<script" in text or b"javascript:" in text or bool(_HANDLER.search(text))


def _scripts(page: bytes) -> list[bytes]:
    return _SCRIPT.findall(page) if _has_code(page) else []


def changes_a_program(case: FileCase, sources: Sources) -> bool:
    """A binary, link, submodule or `#!` script on either side, or a page's script changed."""
    texts = texts_of(sources, case.baseline, case.candidate)
    if texts is None or any(text.startswith(b"#!") for text in texts):
        return True
    return case.path.lower().endswith(_PAGES) and (
        first_added(_has_code, *texts) is not None or _scripts(texts[0]) != _scripts(texts[1])
    )
