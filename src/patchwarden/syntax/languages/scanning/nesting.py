"""A file's tokens with their brackets paired, for finding its named scopes."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from patchwarden.errors import LimitExceeded
from patchwarden.limits.backport import SCOPE_STEPS
from patchwarden.syntax.languages.scanning.scanner import is_closer, is_opener
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.scopes import Scope

HEAD_TOKENS: Final = 600
"""How far a declaration's head is followed."""
_NAME_LENGTH: Final = 200


class Nesting:
    def __init__(self, code: Code) -> None:
        self.text, self.size, self._lexicon = code.text, i64(len(code.text)), code.lexicon
        self._found: list[tuple[int, int, str, bool]] = []
        self._steps = SCOPE_STEPS * (self.size + HEAD_TOKENS)
        text, outer = code.text, i64(-1)
        outers, mates = vec[i64](), vec[i64]()
        for at in range(self.size):
            token, mate = i64(ord(text[at])), at
            if is_closer(token):
                mate, mates[outer] = outer, at
                outer = outers[outer]
            outers, mates = append(outers, outer), append(mates, mate)
            if is_opener(token):
                outer = at
        self._outers, self._mates = outers, mates

    def word(self, at: i64) -> str:
        """A token's spelling; nothing outside the file."""
        self._step()
        return self._lexicon.spell_code(ord(self.text[at])) if 0 <= at < self.size else ""

    def is_name(self, at: i64) -> bool:
        """An identifier or a keyword."""
        return 0 <= at < self.size and self._lexicon.is_word(self.text[at])

    def is_comment(self, at: i64) -> bool:
        return self.word(at).startswith(("//", "/*", "\0"))

    def positions(self, spellings: str) -> list[int]:
        """Where any of some tokens are, in order."""
        found: list[int] = []
        for token in self._lexicon.tokens(spellings):
            at = self.text.find(token)
            while at >= 0:
                found.append(at)
                at = self.text.find(token, at + 1)
        found.sort()
        return found

    def outer(self, at: i64) -> i64:
        """The bracket that a token lies in; -1 if there is none."""
        return self._outers[at]

    def after(self, at: i64) -> i64:
        """Past a token, or past all that it opens."""
        self._step()
        return max(self._mates[at], at) + 1 if at < self.size else at + 1

    def before(self, at: i64) -> i64:
        """The start of the token, or of the pair of brackets, that ends at `at`."""
        return min(self._mates[at - 1], at - 1) if at > 0 else -1

    def first(self, at: i64, stops: str, reach: i64 = 1 << 40) -> i64:
        """The first of some one-character tokens outside inner brackets, or the outer closer.
        Past `reach` steps, it is the end of the file."""
        while at < self.size and reach > 0:
            if is_closer(ord(self.text[at])) or self.text[at] in stops:
                return at
            at, reach = self.after(at), reach - 1
        return self.size

    def after_angles(self, at: i64) -> i64:
        """Past type arguments, if they start here."""
        depth, end = 0, at
        while self.word(at) == "<" and end < min(self.size, at + HEAD_TOKENS):
            word = self.word(end)
            if word == ";" or word == "\n" or is_closer(ord(self.text[end])):
                break
            depth += 1 if word == "<" else -1 if word == ">" else 0
            end = self.after(end)
            if depth == 0:
                return end
        return at

    def name(self, start: i64, end: i64) -> str:
        tokens = self.text[start : min(end, start + _NAME_LENGTH)]
        return "".join(self._lexicon.show(tokens).split())[:_NAME_LENGTH]

    def add(self, start: i64, end: i64, name: str, is_function: bool) -> None:
        if name and start < min(end, self.size):
            self._found.append((start, -min(end, self.size), name, is_function))

    def _step(self) -> None:
        self._steps -= 1
        if self._steps < 0:
            raise LimitExceeded(
                f"finding a file's functions takes over {SCOPE_STEPS} steps a token; "
                "a person must review it"
            )

    def scopes(self) -> list[Scope]:
        """What was added, each named after those around it."""
        found: list[Scope] = []
        around: list[tuple[int, str]] = []
        for start, minus_end, name, is_function in sorted(self._found):
            while around and around[-1][0] <= start:
                around.pop()
            name = f"{around[-1][1]}.{name}"[-_NAME_LENGTH:] if around else name
            end = min(-minus_end, around[-1][0]) if around else -minus_end
            around.append((end, name))
            found.append(Scope(start, end, name, is_function))
        return found
