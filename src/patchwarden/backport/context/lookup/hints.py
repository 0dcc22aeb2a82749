"""The class that an annotation or a constructor gives a variable, where types are unchecked."""

import re

from patchwarden.backport.context.sites import Body
from patchwarden.syntax.outline.expressions import Path, Words
from patchwarden.syntax.outline.statements import Statement

_CLASS = r"\b((?:\w+ ?\. ?){0,4}[A-Z]\w*)"
_AFTER = re.compile(
    rf"""(?:\? )?: (?:Optional \[ )?["']?{_CLASS}["']?(?: \]| \| (?:None|null|undefined))?"""
    rf"(?: [,)=]|$)|= (?:new )?{_CLASS} \((?: [^()]*)? ?\)$|= new {_CLASS} \("
)
_BEFORE = re.compile(r"[(,] (?:\? )?(?:\w* ?\\ )*([A-Z]\w*)$")
_LONGEST = 20
"""Words of one annotation."""


def class_of(body: Body, declaration: Statement, name: str) -> Path:
    """With its module, if that is written. Empty unless it is one class, or that or nothing."""
    code, words = body.code, declaration.words
    if name in words and declaration is body.header and name.startswith("$"):
        at = code.text.find(code.lexicon[name], declaration.start, declaration.end)
        before = code.text[max(at - _LONGEST, 0) : max(at, 0)]
        if route := _route(_BEFORE.search(" ".join(code.lexicon.spell_all(before)))):
            return route
    return class_made(words, name)


def class_made(words: Words, name: str) -> Path:
    """As `class_of`, by what follows the name in one statement."""
    rest = words[words.index(name) + 1 :][:_LONGEST] if name in words else ()
    return _route(_AFTER.match(" ".join(rest)))


def _route(found: re.Match[str] | None) -> Path:
    return tuple(re.findall(r"\w+", found[found.lastindex or 0])) if found else ()
