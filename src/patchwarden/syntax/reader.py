"""Turns bytes into `Code`. Tokens can be compared only between files of one `Reader`."""

import re
import threading
from collections import OrderedDict
from itertools import accumulate, pairwise

from patchwarden.syntax.languages.c import lexer as c_lexer
from patchwarden.syntax.languages.c import scopes as c_scopes
from patchwarden.syntax.languages.plain import lexer as exact_lexer
from patchwarden.syntax.languages.plain import scopes as margin_scopes
from patchwarden.syntax.languages.python import lexer as python_lexer
from patchwarden.syntax.languages.python import scopes as python_scopes
from patchwarden.syntax.tokens.chunks import Chunk, joined, of_lines
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.language import Language
from patchwarden.syntax.tokens.lexicon import END, Lexicon, Unreadable
from patchwarden.syntax.tokens.line_lexer import LineLexer

_OPERATORS = "-+*/%&|^!=<>:.?"
_FRAGMENT_TOKEN = re.compile(
    rf""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\d[\w.]*|[\w$\x80-\xff]+|[{_OPERATORS}]+|\S""", re.A
)
_CACHED_SOURCE_BYTES = 4 << 20
_MEMO_WEIGHT = 64 << 20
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
        self._c = LineLexer(self.lexicon, c_lexer.START, c_lexer.lex, "}", by_line=False)
        self._python = LineLexer(
            self.lexicon, python_lexer.START, python_lexer.lex, "", by_line=True
        )
        self._exact = LineLexer(self.lexicon, None, exact_lexer.lex, "", by_line=True)
        self._c_scopes = c_scopes.ScopeFinder(self.lexicon)
        self._cache: OrderedDict[tuple[int, bytes, Language, bool], tuple[bytes, Code]] = (
            OrderedDict()
        )
        self._cached_bytes = 0

    def read(self, data: bytes, language: Language, *, exact: bool = False) -> Code:
        """The file's code; exact if asked, or if its syntax is unknown or cannot be followed."""
        key = (len(data), data[:: len(data) // 64 + 1], language, exact)  # quick to hash
        if (known := self._cache.get(key)) and known[0] != data:
            known = self._cache.get(key := (len(data), data, language, exact))
        if known:
            self._cache.move_to_end(key)
            return known[1]
        if self._c.weight + self._python.weight + self._exact.weight > _MEMO_WEIGHT:
            self.forget_lines()
        source = data.decode("latin-1")
        try:
            if exact or language == Language.UNKNOWN:
                raise Unreadable
            code = self._tokens(source, language)
        except Unreadable:
            code = self._exactly(source, language)
        self._cache[key] = data, code
        self._cached_bytes += len(data)
        while self._cached_bytes > _CACHED_SOURCE_BYTES:
            self._cached_bytes -= len(self._cache.popitem(last=False)[1][0])
        return code

    def read_alike(self, versions: list[bytes], language: Language) -> list[Code]:
        """Versions of one file, all read exactly if one has to be."""
        codes = [self.read(data, language) for data in versions]
        if len({code.exact for code in codes}) > 1:
            return [self.read(data, language, exact=True) for data in versions]
        return codes

    def read_fragment(self, source: str, like: Code) -> str:
        """The tokens of part of a statement, as they would be in `like`, without layout."""
        if like.exact:
            exact = exact_lexer.lex(self.lexicon, None, source)[0]
            return "".join(token for token in exact if self.lexicon.spell(token).strip())
        fragment = " ".join(source.splitlines())
        if like.language == Language.C:
            return c_lexer.lex(self.lexicon, c_lexer.START, fragment)[0].rstrip(END)
        # a token that the file has whole, such as `===`, is not cut further
        tokens = ""
        for word in _FRAGMENT_TOKEN.findall(fragment):
            while word:
                size = len(word)
                while (
                    size > 1
                    and word[0] in _OPERATORS
                    and self.lexicon[word[:size]] not in like.text
                ):
                    size -= 1
                spelling, word = word[:size], word[size:]
                tokens += self.lexicon[spelling]
        return tokens

    def forget_lines(self) -> None:
        for lexer in (self._c, self._python, self._exact):
            lexer.forget()
        self._c_scopes.forget()

    def _tokens(self, source: str, language: Language) -> Code:
        if language != Language.SHELL:
            source = source.removeprefix(_BYTE_ORDER_MARK)
            if "\r" in source and "\r" in (source := source.replace("\r\n", "\n")):
                raise Unreadable  # a lone CR ends a comment for some tools and not for others
        if language == Language.C:
            chunks, closed = self._c.run(source, "\n")
            if not closed:
                raise Unreadable
            return Code(self.lexicon, language, chunks, self._c_scopes.find)
        if language == Language.PYTHON:
            return self._python_tokens(source)
        from patchwarden.syntax.languages.treesitter.parse import Parse

        lines, scopes = Parse(language, source).tokens(self.lexicon)
        chunk = of_lines(lines, by_line=language == Language.SHELL)
        return Code(self.lexicon, language, [chunk], lambda _: scopes)

    def _python_tokens(self, source: str) -> Code:
        chunks, closed = self._python.run(source)
        if not closed:
            raise Unreadable
        head = joined(chunks[:2])
        lines = [head.text[a:b] for a, b in pairwise(accumulate(head.line_sizes, initial=0))]
        for index, line in enumerate(source.split("\n", 2)[:2]):
            lines[index] += python_lexer.acting_comment(self.lexicon, index + 1, line)
        chunks[:2] = [of_lines(lines, by_line=True)]
        return Code(self.lexicon, Language.PYTHON, chunks, python_scopes.find_scopes)

    def _exactly(self, source: str, language: Language) -> Code:
        chunks, _ = self._exact.run(source)
        last = chunks.pop()  # its last line has no end
        *sizes, size = last.line_sizes
        chunks.append(Chunk(last.text[:-1], [*sizes, size - 1], by_line=True))
        return Code(self.lexicon, language, chunks, margin_scopes.find_scopes, exact=True)
