"""What a whole file may have that makes Ruby cut it otherwise than the scanner did."""

import re
from typing import Final

from patchwarden.syntax.languages.ruby.blocks import SPACE
from patchwarden.syntax.languages.scanning.scanner import Marks
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import END, Unreadable

_OTHER_ENCODING: Final = re.compile(
    r"(?i)(?:[^\n]*\n)?[ \t]*#[^\n]*coding\s*[:=]\s*+"
    r"(?!utf-8|(?:us-)?ascii|binary|iso-8859|euc-jp)|#![^\n]* -\w*[Kx]"
)
"""In Shift JIS and its like, a character may end in the byte of a backslash."""
_GROUP: Final = re.compile(r"\(\?[<'](\w+)")
_OWNERS: Final = frozenset((".", "&.", "def"))
_AFTER_A_VARIABLE: Final = frozenset(
    ["", END, *", ) ] { } | in = += -= *= /= %= |= &= ^= **= <<= >>= &&= ||=".split()]
)
_MOST_CALLERS: Final = 200


def check_file(source: str, code: Code, callers: Marks) -> None:
    """`a /b/` divides if `a` is a variable, and passes a pattern if it is a method. The same goes
    for `%`, `<<` and `?`. The marks are at the names that were taken for methods."""
    if not source.isascii() and _OTHER_ENCODING.match(source):
        raise Unreadable
    names = {code.text[at] for at in callers}
    groups = set(_GROUP.findall(source)) if names else set()
    if len(names) > _MOST_CALLERS or any(_may_be_bound(code, each, groups) for each in names):
        raise Unreadable


def _may_be_bound(code: Code, token: str, groups: set[str]) -> bool:
    """As a constant, a block's `_1`, a pattern's group, a keyword parameter or a variable."""
    lexicon, text = code.lexicon, code.text
    name = lexicon.spell(token)
    if name[-1] in "?!":
        return False
    labels = [lexicon[form.format(name)] for form in ("{}:", '"{}":', "'{}':")]
    if name[0].isupper() or name[0] == "_" or name in groups or any(x in text for x in labels):
        return True
    for at in code.occurrences(token):
        following = lexicon.spell(text[at + 1 : at + 2])
        is_modified = following == SPACE and lexicon.is_word(text[at + 2 : at + 3])
        is_bare = lexicon.spell(text[at - 1 : at]) not in _OWNERS
        if is_bare and (is_modified or following in _AFTER_A_VARIABLE):
            return True
    return False
