"""Tokens for text of unknown syntax: words, runs of blanks, and every other character."""

from patchwarden.syntax.lexicon import END, Lexicon, is_alphanumeric


def lex(lexicon: Lexicon, state: None, lines: list[str]) -> tuple[str, list[int], None]:
    tokens: list[str] = []
    sizes: list[int] = []
    for line in lines:
        before, start = len(tokens), 0
        while start < len(line):
            end = _token_end(line, start)
            tokens.append(lexicon.within(line, start, end))
            start = end
        tokens.append(END)
        sizes.append(len(tokens) - before)
    return "".join(tokens), sizes, state


def _token_end(line: str, start: int) -> int:
    if kind := _kind(ord(line[start])):
        for at in range(start + 1, len(line)):
            if _kind(ord(line[at])) != kind:
                return at
        return len(line)
    return start + 1


def _kind(code: int) -> int:
    """Neighbours of one kind, other than 0, are one token."""
    if is_alphanumeric(code) or 0x80 <= code <= 0xFF:
        return 1
    return 2 if code == ord(" ") or code == ord("\t") else 0
