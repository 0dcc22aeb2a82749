"""Turns bytes into `Code`. Tokens can be compared only between files of one `Reader`."""

import threading

from patchwarden import progress
from patchwarden.memo import SizedCache
from patchwarden.syntax.language import Language, Lexer
from patchwarden.syntax.languages.plain import ExactLexer
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import Lexicon, Unreadable

_CACHED_SOURCE_BYTES = 4 << 20
_MEMO_WEIGHT = 40 << 20
_LEXICON_SIZE = 60_000
"""So that a token seldom needs more than two bytes."""
_BYTE_ORDER_MARK = "\xef\xbb\xbf"

_local = threading.local()


def shared_reader() -> "Reader":
    """This thread's reader, for one comparison. Sharing it changes speed, never a result."""
    reader: Reader | None = getattr(_local, "reader", None)
    if reader is None or len(reader.lexicon) > _LEXICON_SIZE:
        if reader:
            reader.forget_lines()
        reader = _local.reader = Reader()
    return reader


class Reader:
    def __init__(self) -> None:
        self.lexicon = Lexicon()
        self._exact = ExactLexer(self.lexicon)
        self._lexers: dict[Language, Lexer] = {}
        self._cache: SizedCache[tuple[bytes, Language, bool], Code] = SizedCache(
            _CACHED_SOURCE_BYTES
        )

    def read(self, data: bytes, language: Language, *, exact: bool = False) -> Code:
        """The file's code; exact if asked, or if its syntax is unknown or cannot be followed."""
        key = data, language, exact
        if known := self._cache.get(key):
            return known
        if sum(lexer.weight() for lexer in (self._exact, *self._lexers.values())) > _MEMO_WEIGHT:
            self.forget_lines()
        progress.report(f"reading a file of {len(data):,} bytes")
        source = data.decode("latin-1")
        try:
            if exact or not language.is_known:
                raise Unreadable
            code = self._tokens(source, language)
        except Unreadable:
            code = self._exact.read(source, language)
        # the four versions of even the largest file are kept together
        return self._cache.put(key, code, min(len(data), _CACHED_SOURCE_BYTES // 4))

    def read_alike(self, versions: list[bytes], language: Language) -> list[Code]:
        """Versions of one file, all read exactly if one has to be."""
        codes = []
        for data in versions:
            codes.append(self.read(data, language))
            if codes[-1].exact and language.is_known:
                return [self.read(each, language, exact=True) for each in versions]
        return codes

    def read_edited(self, versions: list[bytes], language: Language) -> list[Code]:
        """As `read_alike`, and exactly if the last is broken where it differs from the one before.

        A lexer does not notice a line end that only makes a syntax error; a grammar does.
        """
        codes = self.read_alike(versions, language)
        if codes[-1].exact or self._edits_parse(versions, codes[-1]):
            return codes
        return [self.read(each, language, exact=True) for each in versions]

    def is_readable(self, data: bytes, language: Language) -> bool:
        """Whether a whole file has tokens, and is well formed as far as we can tell."""
        return not self.read_edited([b"", data], language)[-1].exact

    def read_fragment(self, source: str, like: Code) -> str:
        """The tokens of part of a statement, as they would be in `like`, without layout."""
        if like.exact:
            return self._exact.read_fragment(source, like)
        return self._lexer(like.language).read_fragment(" ".join(source.splitlines()), like)

    def forget_lines(self) -> None:
        """Free what the lexers keep of earlier files."""
        for lexer in (self._exact, *self._lexers.values()):
            lexer.forget()

    @staticmethod
    def _edits_parse(versions: list[bytes], code: Code) -> bool:
        check, (*others, new) = code.language.edits_parse, versions
        return not check or new in others[1:] or check(others[-1], new, code)

    def _tokens(self, source: str, language: Language) -> Code:
        if language.ignores_crlf_and_bom:
            source = source.removeprefix(_BYTE_ORDER_MARK)
            if "\r" in source:
                source = source.replace("\r\n", "\n")
                if "\r" in source:
                    raise Unreadable  # a lone CR ends a comment for some tools and not for others
        return self._lexer(language).read(source, language)

    def _lexer(self, language: Language) -> Lexer:
        if language.lexer and language not in self._lexers:
            self._lexers[language] = language.lexer(self.lexicon)
        return self._lexers[language]
