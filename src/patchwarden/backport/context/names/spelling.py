"""One spelling for a value that can be written in several ways."""

import re

from patchwarden.syntax.outline.arithmetic import in_decimal, worked_out
from patchwarden.syntax.outline.expressions import Words, closing, is_text, plain, split

_NEEDLESSLY_RAW = re.compile(r'[rRuU]("[^\\]*")')
_WORD_LIST = re.compile(r"%([wi])[\[({]([^\\]*)[\])}]")
_MAKES_A_SET = re.compile(r"^(?:frozen)?set$|Set$")


def spelt_out(words: Words, *, braces_make_sets: bool = False) -> Words:
    """With numbers worked out, no outer brackets, a tuple as a list, and unordered rows sorted."""
    value = tuple(part for word in plain(("return", *words))[1:] for part in _literal(word))
    items = split(value)
    if len(items) > 1 or value[-1:] == (",",):
        value = ("[", *_joined(items), "]")
    return _sorted(worked_out(value), braces_make_sets)


def _literal(word: str) -> Words:
    if raw := _NEEDLESSLY_RAW.fullmatch(word):
        return (raw[1],)
    if listed := _WORD_LIST.fullmatch(word):
        form = '"{}"' if listed[1] == "w" else ":{}"
        return ("[", *_joined([(form.format(each),) for each in listed[2].split()]), "]")
    return (in_decimal(word),)


def _sorted(value: Words, braces_make_sets: bool) -> Words:
    """The rows of a set, and of `T{key: value}`. A script's dictionary keeps its order."""
    start = next((value.index(mark) for mark in "{[(" if mark in value), None)
    if start is None:
        return value
    end = closing(value, start)
    rows = split(value[start + 1 : end])
    is_typed = start > 0 and value[start] == "{" and value[start - 1].isidentifier()
    is_keyed = is_typed and all(":" in row[1:4] for row in rows)
    is_set = any(map(_MAKES_A_SET.search, value[:start])) and "LinkedHashSet" not in value[:start]
    is_set = (is_set or (braces_make_sets and value[0] == "{")) and all(map(_is_one_text, rows))
    if not (is_keyed or is_set):
        return value
    return (*value[: start + 1], *_joined(sorted(rows)), *value[end:])


def _is_one_text(row: Words) -> bool:
    return len(row) == 1 and is_text(row[0])


def _joined(rows: list[Words]) -> Words:
    return tuple(word for row in rows for word in (",", *row))[1:]
