"""The entries of a git index (versions 2 to 4), read without running git."""

from collections.abc import Iterator

from patchwarden.source.objects import Entry

_HEADER = 12
_MODE_AT = 24
_ID_AT = 40
_EXTENDED = 0x40
_LONGEST_PATH = 4096


def index_entries(data: bytes, id_bytes: int) -> Iterator[tuple[str, Entry]]:
    """Each path with its staged mode and id, as far as the data is well formed."""
    version, count = int.from_bytes(data[4:8]), int.from_bytes(data[8:12])
    if data[:4] != b"DIRC" or version not in (2, 3, 4):
        return
    start, path = _HEADER, b""
    for _ in range(count):
        flags = start + _ID_AT + id_bytes
        if flags + 2 >= len(data):
            return
        name = flags + (4 if data[flags] & _EXTENDED else 2)
        kept = b""
        if version == 4:
            dropped, name = _varint(data, name)
            if dropped > len(path):
                return
            kept = path[: len(path) - dropped]
        end = data.find(b"\0", name, name + _LONGEST_PATH - len(kept))
        if end < 0:
            return
        path = kept + data[name:end]
        mode = int.from_bytes(data[start + _MODE_AT : start + _MODE_AT + 4])
        entry = Entry(f"{mode:o}", data[start + _ID_AT : flags].hex())
        yield path.decode("utf-8", "surrogateescape"), entry
        start = end + 1 if version == 4 else start + (end - start + 8) // 8 * 8


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Git's offset encoding. Two bytes hold the length of any path."""
    first, second = data[at : at + 2].ljust(2, b"\xff")
    if first < 0x80:
        return first, at + 1
    return ((first & 0x7F) + 1) * 0x80 + second if second < 0x80 else _LONGEST_PATH, at + 2
