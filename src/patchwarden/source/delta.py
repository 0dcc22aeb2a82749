"""Git's deltas, which make an object out of pieces of another. gitformat-pack(5) has the layout."""

from typing import Final

from mypy_extensions import i64

_MOST_PIECES: Final = 50_000


def applied(delta: bytes, base: bytes, most: i64) -> bytes | None:
    """None if the delta is damaged, has very many pieces, or makes more than `most` bytes."""
    base_size, at = _number(delta, 0)
    left, at = _number(delta, at)
    if base_size != len(base) or not 0 < left <= most:
        return None
    pieces: list[bytes] = []
    end = i64(len(delta))
    while at < end:
        code, at = i64(delta[at]), at + 1
        if code < 0x80:
            source, start, size, at = delta, at, code, at + code
        else:
            fields = i64(0)
            for place in range(i64(7)):
                if code >> place & 1:
                    if at == end:
                        return None
                    fields, at = fields | i64(delta[at]) << 8 * place, at + 1
            source, start, size = base, fields & 0xFFFF_FFFF, fields >> 32
            if not size:
                size = 0x10000
        if not 0 < size <= left or start + size > len(source) or len(pieces) == _MOST_PIECES:
            return None
        pieces.append(source[start : start + size])
        left -= size
    return None if left else b"".join(pieces)


def _number(delta: bytes, at: i64) -> tuple[i64, i64]:
    """A size and where it ends; -1 for one that is cut off or absurd."""
    number, shift = i64(0), i64(0)
    while at < len(delta) and shift < 35:
        code, at = i64(delta[at]), at + 1
        number, shift = number | (code & 0x7F) << shift, shift + 7
        if code < 0x80:
            return number, at
    return -1, at
