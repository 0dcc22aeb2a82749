"""Git's deltas, which make an object out of pieces of another. gitformat-pack(5) has the layout."""

from mypy_extensions import i64


def applied(delta: bytes, base: bytes, most: i64) -> bytes | None:
    """None if the delta is damaged, or would make more than `most` bytes."""
    pieces: list[bytes] = []
    end, at = i64(len(delta)), _past_number(delta, _past_number(delta, 0))
    while at < end:
        code, at = i64(delta[at]), at + 1
        if code < 0x80:
            source, start, size, at = delta, at, code, at + code
        else:
            fields = i64(0)
            for place in range(i64(7)):
                if code >> place & 1 and at < end:
                    fields, at = fields | i64(delta[at]) << 8 * place, at + 1
            source, start, size = base, fields & 0xFFFF_FFFF, fields >> 32
            if not size:
                size = 0x10000
        most -= size
        if not size or most < 0 or start + size > len(source):
            return None
        pieces.append(source[start : start + size])
    return b"".join(pieces)


def _past_number(delta: bytes, at: i64) -> i64:
    """A delta starts with two sizes. The object's hash makes checking them needless."""
    while at < len(delta) and delta[at] & 0x80:
        at += 1
    return at + 1
