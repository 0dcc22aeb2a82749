"""Git's storage written by hand, so that a test can break it on purpose."""

import hashlib
import struct
import zlib

BLOB, REF_DELTA = 3, 7


def loose_path(repo, name):
    return repo.path / ".git/objects" / name[:2] / name[2:]


def put_loose(repo, name, stored):
    """Store these bytes, as they are, under this id."""
    path = loose_path(repo, name)
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_bytes(stored)
    return name


def put_object(repo, kind, data, name=None):
    """Store an object with no check of its form, under its own id or a false one."""
    raw = b"%s %d\0%s" % (kind.encode(), len(data), data)
    return put_loose(repo, name or hashlib.sha1(raw).hexdigest(), zlib.compress(raw))


def tree_bytes(rows):
    return b"".join(b"%s %s\0%s" % (mode, name, bytes.fromhex(id_)) for mode, name, id_ in rows)


def deflated_zeros(start, mebibytes):
    """A zlib stream of `start` and many zeros, made without deflating each mebibyte."""
    stream, zeros = zlib.compressobj(), bytes(1 << 20)
    head = stream.compress(start) + stream.flush(zlib.Z_FULL_FLUSH)
    block = stream.compress(zeros) + stream.flush(zlib.Z_FULL_FLUSH)
    checksum = zlib.adler32(start)
    low, high = checksum & 0xFFFF, checksum >> 16
    high = (high + low * (mebibytes << 20)) % 65521
    return head + block * mebibytes + stream.flush()[:-4] + struct.pack(">HH", high, low)


def packed(kind, size, deflated, base=""):
    """One entry of a pack."""
    more = varint(size >> 4) if size >> 4 else b""
    first = bytes([(0x80 if more else 0) | kind << 4 | size & 15])
    return first + more + bytes.fromhex(base) + deflated


def packed_delta(base, base_size, copies, length):
    """An entry that is the first `length` bytes of `base`, `copies` times over."""
    delta = varint(base_size) + varint(copies * length)
    delta += (b"\xf0" + length.to_bytes(3, "little")) * copies
    return packed(REF_DELTA, len(delta), zlib.compress(delta), base)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def put_pack(repo, entries):
    """Write a pack of {id: entry} and its index. The ids are taken on trust."""
    pack, offsets = b"PACK" + struct.pack(">II", 2, len(entries)), {}
    for name, entry in entries.items():
        offsets[bytes.fromhex(name)] = len(pack)
        pack += entry
    checksum = hashlib.sha1(pack).digest()
    fan_out = (sum(name[0] <= first for name in offsets) for first in range(256))
    names = sorted(offsets)
    index = b"\xfftOc" + struct.pack(">257I", 2, *fan_out) + b"".join(names) + bytes(4 * len(names))
    index += b"".join(struct.pack(">I", offsets[name]) for name in names) + checksum
    stem = repo.path / ".git/objects/pack" / f"pack-{checksum.hex()}"
    stem.with_suffix(".pack").write_bytes(pack + checksum)
    stem.with_suffix(".idx").write_bytes(index + hashlib.sha1(index).digest())
