"""The lexer of a language that has a scanner."""

from collections.abc import Callable
from dataclasses import dataclass

from patchwarden.syntax.language import Language, Lexer
from patchwarden.syntax.languages.common import fragments
from patchwarden.syntax.languages.scanning.scanner import Scanner
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import Lexicon


def scanned_by(scanner: Callable[[Lexicon, str], Scanner]) -> Callable[[Lexicon], Lexer]:
    """For the `lexer` of a language's record."""
    return lambda lexicon: _Lexer(scanner, lexicon)


@dataclass(frozen=True)
class _Lexer:
    scanner: Callable[[Lexicon, str], Scanner]
    lexicon: Lexicon

    def read(self, source: str, language: Language) -> Code:
        scanner = self.scanner(self.lexicon, source)
        scanner.run()
        return Code(self.lexicon, language, [scanner.chunk()], scanner.scope_finder())

    def read_fragment(self, source: str, like: Code) -> str:
        return fragments.tokens_like(source, like)

    def weight(self) -> int:
        return 0

    def forget(self) -> None:
        """It keeps nothing."""
