"""The shape of some code: what is left when its variables are renamed and it is minified."""

from typing import Final

from patchwarden.syntax.outline.expressions import is_constant, is_name
from patchwarden.syntax.tokens.lexicon import Lexicon

VARIABLE: Final = "_"
_SILENT: Final = frozenset("; { } \n : const let var final mut".split(" "))
_ALIKE: Final = {"===": "==", "!==": "!=", "nullptr": "NULL"}


def shape(lexicon: Lexicon, tokens: str) -> str:
    """Tokens with every plain variable spelt alike, and no layout or terminators."""
    kept: list[str] = []
    arrow, last = lexicon["->"], len(tokens) - 1
    for at in range(len(tokens)):
        token = tokens[at]
        word = lexicon.spell(token)
        if word in _SILENT or ord(word[0]) < ord(" "):
            continue
        if lexicon.is_word(token):
            is_member = at > 0 and (tokens[at - 1] == "." or tokens[at - 1] == arrow)
            is_called = at < last and tokens[at + 1] == "("
            if not is_member and not is_called and is_name(word) and not is_constant(word):
                token = VARIABLE
        elif word[0] == "'" and len(word) > 1:
            token = lexicon[f'"{word[1:-1]}"']
        kept.append(lexicon[_ALIKE[word]] if word in _ALIKE else token)
    return "".join(kept)
