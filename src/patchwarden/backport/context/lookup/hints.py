"""The class that an annotation or a `new` gives a variable, where no compiler checks types."""

import re

from patchwarden.backport.context.sites import Body
from patchwarden.syntax.outline.expressions import Path
from patchwarden.syntax.outline.statements import Statement

_CLASS = r"\b((?:\w+ ?\. ?){0,4}[A-Z]\w*)"
_AFTER = re.compile(
    rf"""(?:\? )?: (?:Optional \[ )?["']?{_CLASS}["']?(?: \]| \| (?:None|null|undefined))?"""
    rf"(?: [,)=]|$)|= new {_CLASS} \("
)
_BEFORE = re.compile(r"[(,] (?:\? )?(?:\w* ?\\ )*([A-Z]\w*)$")
_LONGEST = 20
"""Words of one annotation."""


def class_of(body: Body, declaration: Statement, name: str) -> Path:
    """With its module, if that is written. Empty unless it is one class, or that or nothing."""
    code, words = body.code, declaration.words
    if name not in words:
        return ()
    found = _AFTER.match(" ".join(words[words.index(name) + 1 :][:_LONGEST]))
    if not found and declaration is body.header and name.startswith("$"):
        at = code.text.find(code.lexicon[name], declaration.start, declaration.end)
        before = code.text[max(at - _LONGEST, 0) : max(at, 0)]
        found = _BEFORE.search(" ".join(map(code.lexicon.spell, before)))
    return tuple(re.findall(r"\w+", found[found.lastindex or 0])) if found else ()
