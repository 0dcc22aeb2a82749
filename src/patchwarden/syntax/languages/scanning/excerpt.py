"""A file without the insides of the blocks that an edit left alone."""

from mypy_extensions import i64

from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import diff
from patchwarden.syntax.tokens.offsets import Offsets


def edited_part(old: bytes, new: bytes, code: Code) -> bytes:
    """Of `new`, whose code is given. Each block that is emptied keeps its first and last line."""
    lines = new.split(b"\n")
    edited = _edited_before(old.split(b"\n"), lines)
    emptied: list[tuple[int, int]] = []
    for first, last in _blocks(code):
        is_plain = b"/*" not in lines[first] and b"*/" not in lines[last]
        if is_plain and edited[first] == edited[last + 1]:
            while emptied and emptied[-1][0] > first:
                emptied.pop()
            emptied.append((first + 1, last))
    kept: list[bytes] = []
    at = 0
    for start, end in emptied:
        kept += lines[at:start]
        at = end
    return b"\n".join(kept + lines[at:])


def _edited_before(old: list[bytes], new: list[bytes]) -> Offsets:
    """How many lines before each are new, or follow a removed one."""
    counts, at = Offsets(), 0
    for edit in diff(old, new):
        for line in range(at, max(edit.b1, edit.b0 + 1)):
            counts.add(1 if line >= edit.b0 else 0)
        at = max(edit.b1, edit.b0 + 1)
    for _ in range(at, len(new)):
        counts.add(0)
    return counts


def _blocks(code: Code) -> list[tuple[int, int]]:
    """The lines of each `{` that ends its line and of its `}`, if that starts one. Inner first."""
    found: list[tuple[int, int]] = []
    opened: list[int] = []
    text, start, closing_word = code.text, i64(0), ord(code.lexicon["end"])
    for line, size in enumerate(_line_sizes(code)):
        end = start + size
        for at in range(start, end):
            token = ord(text[at])
            if token == ord("{"):
                opened.append(line if at == end - 1 else -1)
            elif token == ord("}"):
                is_first = at == start or (at == start + 1 and ord(text[start]) == closing_word)
                if (first := opened.pop()) >= 0 and is_first:
                    found.append((first, line))
        start = end
    return found


def _line_sizes(code: Code) -> list[int]:
    """Each chunk starts on the last line of the one before."""
    sizes = [0]
    for chunk in code.chunks:
        own = chunk.line_sizes
        sizes[-1] += own[0]
        sizes += own[1:]
    return sizes
