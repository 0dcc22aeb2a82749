"""Where a token of C or C++ ends. tests/syntax/test_c_tokens.py has the same rules as a pattern."""

from typing import Final

from mypy_extensions import i64

from patchwarden.syntax.tokens.lexicon import is_alphanumeric, is_digit, starts_word, word_end

_ENCODINGS: Final = ("u8", "u", "U", "L")
_TRIPLES: Final = frozenset("... <=> ->* <<= >>=".split())
_PAIRS: Final = frozenset(
    "-> .* << >> ++ -- && || ## :: -= += *= /= %= &= |= ^= != == <= >= /* //".split()
)
DIGRAPHS: Final = {"<%": "{", "%>": "}", "<:": "[", ":>": "]", "%:": "#", "%:%:": "##"}
"""Other spellings of the same tokens."""
_FOLLOWS: Final = bytes([chr(code) in "<>=+-*/&|#:.%" for code in range(256)])
"""Whether a character is in some operator, after its first."""
_LONGEST_DELIMITER: Final = 16


def token_start(text: str, at: i64) -> i64:
    size = i64(len(text))
    while at < size and ((code := i64(ord(text[at]))) == 32 or code == 9 or 11 <= code <= 12):
        at += 1
    return at


def token_end(text: str, at: i64) -> i64:
    """The opening of a comment or of a raw string counts as a token."""
    code = i64(ord(text[at]))
    if starts_word(code):
        end = word_end(text, at + 1)
        is_prefix = end - at <= 3 and _is_quote(_code(text, end))
        return _prefixed_end(text, at, end) if is_prefix else end
    if _is_quote(code):
        return _literal_end(text, at)
    following = _code(text, at + 1)
    if is_digit(code) or (code == ord(".") and is_digit(following)):
        return _number_end(text, at + 1)
    if _FOLLOWS[following]:
        if _FOLLOWS[_code(text, at + 2)] and text[at : at + 3] in _TRIPLES:
            return at + 3
        if (code == ord("-") and following == ord(">")) or text[at : at + 2] in _PAIRS:
            return at + 2
        if text[at : at + 2] in DIGRAPHS:
            return _digraph_end(text, at)
    return at + 1


def _digraph_end(text: str, at: i64) -> i64:
    if text.startswith("<::", at) and text[at + 3 : at + 4] not in (":", ">"):
        return at + 1  # as in `vector<::Name>`
    return at + 4 if text.startswith("%:%:", at) else at + 2


def raw_string_closer(token: str) -> str:
    """What ends the raw string that a token opens; nothing if it opens none."""
    if token[-1] != "(":
        return ""
    prefix, quote, delimiter = token[:-1].partition('"')
    return f'){delimiter}"' if quote and _is_raw(prefix) else ""


def _code(text: str, at: i64) -> i64:
    return ord(text[at]) if at < len(text) else 0


def _is_quote(code: i64) -> bool:
    return code == ord('"') or code == ord("'")


def _is_raw(prefix: str) -> bool:
    return prefix == "R" or (prefix.endswith("R") and prefix[:-1] in _ENCODINGS)


def _prefixed_end(text: str, start: i64, quote: i64) -> i64:
    if text[start:quote] in _ENCODINGS:
        return _literal_end(text, quote)
    if text[quote] == '"' and _is_raw(text[start:quote]):
        for at in range(quote + 1, min(quote + 2 + _LONGEST_DELIMITER, len(text))):
            if text[at] in ' ()\\\t\n"':
                return at + 1 if text[at] == "(" else quote
    return quote


def _literal_end(text: str, at: i64) -> i64:
    """Past its suffix, or the end of the line if it is not closed."""
    quote, at = i64(ord(text[at])), at + 1
    while at < len(text) and (code := i64(ord(text[at]))) != quote:
        if code == ord("\n"):
            return at
        at += 2 if code == ord("\\") else 1
    at = min(at + 1, len(text))
    if _code(text, at) == ord("_"):
        while is_alphanumeric(_code(text, at)):
            at += 1
    return at


def _number_end(text: str, at: i64) -> i64:
    while True:
        code, following = _code(text, at), _code(text, at + 1)
        is_sign = following == ord("+") or following == ord("-")
        if (is_sign and text[at] in "eEpP") or (code == ord("'") and is_alphanumeric(following)):
            at += 2
        elif is_alphanumeric(code) or code == ord("."):
            at += 1
        else:
            return at
