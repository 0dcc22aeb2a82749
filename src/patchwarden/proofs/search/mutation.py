"""Variations of an input. With one seed they are always the same."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from random import Random

from patchwarden.limits.proofs import GROWN_BYTES
from patchwarden.proofs.search.hints import Hints
from patchwarden.proofs.search.inputs import (
    Group,
    Input,
    Value,
    as_bytes,
    in_turns,
    like,
    parts,
    size_of,
    with_part,
)

_WORDS = (
    *(bytes([each]) for each in b"\0\t\n\r !\"#%&'()*+,-./0:;<=>?@A[\\]_a{|}~\x7f\xff"),
    *(b"..", b"\r\n", b"%00", b"0x", "\u00e9".encode(), "\U0001f600".encode()),
)
_ODD_CHARACTERS = tuple(
    each.encode() for each in "\u2028\x0b\x85\xa0\x0c\x1c\u0661\uff0e\u0130\u212a\u00df\ufeff\u00b2"
)
"""Those that some functions take for a line's end, a space, a digit or a letter, and others not."""
_CHARACTERS = (*_ODD_CHARACTERS, *_WORDS, *(bytes([each]) for each in range(128)))
_POWERS = (4, 5, 6, 7, 8, 10, 12, 15, 16, 24, 31, 32, 63, 64)
_NUMBERS = (*range(-1, 11), *((1 << power) + step for power in _POWERS for step in (-1, 0, 1)))
_OTHER_TYPES: tuple[Value, ...] = (None, True, 0, 1, "", "a", Group("array", (), resizable=True))
_TOKEN = re.compile(rb"\w+|.", re.S)
_DIGITS = re.compile(rb"0[xX][0-9a-fA-F]+|\d+")
_OBVIOUS_PARTS = 20
_CHEAP_LENGTH = 1100
"""Longer texts are slow to run, so they are made less often."""


class Mutator:
    def __init__(self, hints: Hints, random: Random) -> None:
        self._hints, self._random = hints, random
        self._edits: tuple[Callable[[bytes, bytes], bytes], ...] = (
            *(self._insert, self._replace, self._renumber, self._delete) * 2,
            *(self._affix, self._compose, self._resize, self._resize_token, self._repeat),
            *(self._splice, self._any_byte, self._change_case, self._binary_number),
        )

    def obvious(self, start: Input) -> Iterator[Input]:
        """Each literal of the patches, in the places where it most often matters."""
        found = islice(parts(start.value), _OBVIOUS_PARTS)
        changes = (map(partial(with_part, start.value, at), self._obvious(e)) for at, e in found)
        return (start._replace(value=each) for each in in_turns(changes))

    def varied(self, start: Input, other: Input) -> Input:
        """`start` after a few edits, which may borrow from `other`."""
        value, choice = start.value, self._random.choice
        donors = [part for _, part in parts(other.value)]
        for _ in range(choice((1, 1, 1, 2, 2, 3, 5))):
            if not (found := list(parts(value))):
                break
            place, part = choice(found)
            if self._hints.other_types and len(place) > 1 and self._random.random() < 0.03:
                value = with_part(value, place, choice(_OTHER_TYPES))
            else:
                kin = [each for each in donors if type(each) is type(part)]
                value = with_part(value, place, self._varied(part, choice(kin or [part])))
        return start._replace(value=value)

    def _obvious(self, part: Value) -> Iterator[Value]:
        hints = self._hints
        lengths = [each for each in hints.numbers if 0 <= each <= GROWN_BYTES]
        if isinstance(part, str | bytes):
            data = as_bytes(part)
            spans = [each.span() for each in _DIGITS.finditer(data[:100])]
            middle = (len(data) + 1) // 2
            rarer = (
                (each for length in lengths for each in _pushed_back(data, length)),
                (data[:middle] + each + data[middle:] for each in dict.fromkeys(_CHARACTERS)),
            )
            texts = (
                (each for word in hints.words for each in (word + data, data + word, word)),
                (_padded(data, length, len(data)) for length in (*lengths, 0)),
                (b"%s%d%s" % (data[:a], n, data[b:]) for n in hints.numbers for a, b in spans),
                (each for word in hints.words for each in _almost(data, word)),
                (each for word in hints.words for each in _as_a_field(data, word)),
                hints.samples,
                in_turns(rarer),
            )
            yield from (like(part, each) for each in in_turns(texts))
        elif isinstance(part, Group):
            yield from (_resized(part, each) for each in lengths if each <= _CHEAP_LENGTH)
        elif isinstance(part, int | float) and not isinstance(part, bool):
            yield from (type(part)(sign * each) for each in hints.numbers for sign in (1, -1))

    def _varied(self, part: Value, donor: Value) -> Value:
        random = self._random
        if isinstance(part, str | bytes) and isinstance(donor, str | bytes):
            data = as_bytes(part)
            edited = random.choice(self._edits)(data, as_bytes(donor))
            return like(part, edited[: max(GROWN_BYTES, len(data))])
        if isinstance(part, Group) and isinstance(donor, Group):
            return self._varied_group(part, donor)
        if isinstance(part, bool):
            return not part
        if isinstance(part, int | float):
            step = random.randint(-16, 16) / (4 if isinstance(part, float) else 1)
            number = self._number()
            options = (number, number, -number, part + type(part)(step), random.randrange(300))
            return type(part)(random.choice(options))
        return part

    def _varied_group(self, group: Group, donor: Group) -> Group:
        random, items = self._random, list(group.items)
        pool = (*items, *(donor.items if donor.kind == group.kind else ()))
        way = random.randrange(6)
        if way < 2 and items:
            del items[random.randrange(len(items))]
        elif way == 2:
            random.shuffle(items)
        elif way == 3:
            return _resized(group, min(self._length(), _CHEAP_LENGTH))
        elif pool and size_of(group) < GROWN_BYTES:
            items.insert(random.randint(0, len(items)), random.choice(pool))
        return group._replace(items=tuple(items))

    def _word(self) -> bytes:
        hints = self._hints
        common = self._random.choice((_WORDS, _WORDS, _CHARACTERS))
        pool = self._random.choice((hints.words, hints.words, hints.other_words, common))
        return self._random.choice(pool or _WORDS)

    def _number(self) -> int:
        hints = self._hints
        pool = self._random.choice((hints.numbers, hints.numbers, hints.other_numbers, _NUMBERS))
        return self._random.choice(pool or _NUMBERS)

    def _length(self) -> int:
        length = abs(self._number())
        is_fit = length <= GROWN_BYTES and self._random.randint(0, length) <= _CHEAP_LENGTH
        return length if is_fit else self._random.randrange(80)

    def _token(self, data: bytes) -> tuple[int, int]:
        """A word or another character; a long word is no likelier than a short one."""
        start = self._random.randint(0, max(0, len(data) - 40))
        spans = [each.span() for each in _TOKEN.finditer(data, start, start + 120)]
        return self._random.choice(spans or [(0, 0)])

    def _span(self, data: bytes) -> tuple[int, int]:
        start, end = self._token(data)
        for _ in range(self._random.choice((0, 0, 1, 1, 2, 4, 12))):
            end = found.end() if (found := _TOKEN.match(data, end)) else end
        return start, end

    def _insert(self, data: bytes, _: bytes) -> bytes:
        at = self._random.choice((*self._token(data), self._random.randint(0, len(data))))
        return data[:at] + self._word() + data[at:]

    def _replace(self, data: bytes, _: bytes) -> bytes:
        start, end = self._token(data)
        return data[:start] + self._word() + data[end:]

    def _affix(self, data: bytes, _: bytes) -> bytes:
        word = self._word() + self._random.choice((b"", self._word()))
        return self._random.choice((word + data, data + word))

    def _compose(self, data: bytes, _: bytes) -> bytes:
        pieces = [self._word(), self._word(), data[slice(*self._token(data))]]
        return b"".join(self._random.choices(pieces, k=self._random.randint(1, 5)))

    def _renumber(self, data: bytes, donor: bytes) -> bytes:
        spans = [each.span() for each in _DIGITS.finditer(data)]
        if not spans and self._random.random() < 0.7:
            return self._insert(data, donor)
        start, end = self._random.choice(spans) if spans else self._token(data)
        form = self._random.choice((*[b"%d"] * 6, b"0x%x", b"%x", b"0%o", b"-%d"))
        return data[:start] + form % self._number() + data[end:]

    def _delete(self, data: bytes, _: bytes) -> bytes:
        at = self._random.randint(0, len(data))
        spans = (*[self._span(data)] * 3, (at, at + 1), (at, len(data)), (0, at))
        start, end = self._random.choice(spans)
        return data[:start] + data[end:]

    def _resize(self, data: bytes, _: bytes) -> bytes:
        at = self._random.choice((len(data), self._token(data)[1]))
        return _padded(data, self._length(), at)

    def _resize_token(self, data: bytes, _: bytes) -> bytes:
        start, end = self._token(data)
        return data[:start] + _padded(data[start:end], self._length(), end - start) + data[end:]

    def _repeat(self, data: bytes, _: bytes) -> bytes:
        start, end = self._span(data)
        times = self._random.choice((2, 2, 3, self._length()))
        times = min(times, GROWN_BYTES // max(1, end - start))
        return data[:start] + data[start:end] * times + data[end:]

    def _splice(self, data: bytes, donor: bytes) -> bytes:
        at, (start, end) = self._random.choice(self._token(data)), self._span(donor)
        options = (data[:at] + donor[start:], data[:at] + donor[start:end] + data[at:])
        return self._random.choice((*options, data + donor))

    def _any_byte(self, data: bytes, _: bytes) -> bytes:
        random = self._random
        at = random.randint(0, len(data))
        near = (data[at : at + 1] or b"a")[0] + random.choice((-1, 1))
        byte = random.choice(
            (random.randrange(256), random.randrange(32, 127), near, self._number())
        )
        return data[:at] + bytes([byte % 256]) + data[at + random.randrange(2) :]

    def _change_case(self, data: bytes, _: bytes) -> bytes:
        start, end = self._span(data)
        return data[:start] + data[start:end].swapcase() + data[end:]

    def _binary_number(self, data: bytes, _: bytes) -> bytes:
        """In place of a field, which is often among the first bytes."""
        random = self._random
        width = random.choice((1, 1, 2, 4, 8))
        at = random.randint(0, random.choice((0, min(8, len(data)), len(data))))
        number = self._number() % (1 << 8 * width)
        field = number.to_bytes(width, "big" if random.randrange(2) else "little")
        room = b"A" * random.choice((0, number if number <= _CHEAP_LENGTH else 0))
        return data[:at] + field + data[at + width :] + room


def _almost(data: bytes, word: bytes) -> Iterator[bytes]:
    """The text with its first `word` a little out of place, or not quite there."""
    head, found, tail = data.partition(word)
    if found:
        for changed in (b"a" + word, word + b"a", word[:-1], word * 2, word.swapcase()):
            yield head + changed + tail
        yield from (head + word, word + tail, head + tail + word, tail + data)


def _as_a_field(data: bytes, word: bytes) -> Iterator[bytes]:
    """`word` before and after the text, set apart as the text's own parts are."""
    if len(word) > 2 and (found := re.search(rb"[/\\,;&\n ]", data)):
        yield from (word + found[0] + data, data + found[0] + word)


def _pushed_back(data: bytes, length: int) -> Iterator[bytes]:
    """The text behind a filler, where a check that reads only so much does not see it."""
    if length > len(data):
        yield b"a" * length + data
        if found := re.search(rb"[A-Za-z]", data):
            yield data[: found.start()] + b"a" * length + data[found.start() :]


def _padded(data: bytes, length: int, at: int) -> bytes:
    """Cut to `length`, or filled at `at` with the letter or digit before it."""
    filler = data[at - 1 : at] if data[at - 1 : at].isalnum() else b"a"
    return (data[:at] + filler * (length - len(data)) + data[at:])[:length]


def _resized(group: Group, length: int) -> Group:
    last = group.items[-1:]
    more = min(length - len(group.items), GROWN_BYTES // size_of(group))
    return group._replace(items=(*group.items, *last * more)[:length])
