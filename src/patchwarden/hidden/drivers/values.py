"""Arguments from JSON and results to JSON, inside the sandbox; ../typed_values.py has the forms.

It runs no method of the candidate's: a subclass is read through its plain base's own functions.
"""

from binascii import a2b_base64, b2a_base64
from collections import Counter, OrderedDict, defaultdict
from json.encoder import encode_basestring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

INFINITY = float("inf")
EXACT_INTEGERS = 2**53
DIGITS = 600  # Python converts this many at once, however low its limit is set
PLAIN = (str, int, float, list, tuple, dict, bytes, bytearray, memoryview, set, frozenset)


class Refused(Exception):
    """Its argument is the answer to send in place of a value."""


def decode(value: "Any", as_key: bool = False) -> "Any":
    """The Python value of a normalised typed one."""
    if type(value) is list:
        items = [decode(item, as_key) for item in value]
        return tuple(items) if as_key else items
    if type(value) is not dict:
        return value
    form = next(iter(value), "")
    content: Any = value.get(form)
    if form == "$bytes":
        return a2b_base64(content)
    if form == "$int":
        return whole_number(content)
    if form == "$float":
        return float(content)
    if form == "$set":
        return (frozenset if as_key else set)(decode(item, True) for item in content)
    if form == "$map":
        return {decode(key, True): decode(item) for key, item in content}
    return {key: decode(item) for key, item in (content if form == "$object" else value).items()}


def whole_number(text: str) -> int:
    digits, number = text.lstrip("-"), 0
    for start in range(0, len(digits), DIGITS):
        piece = digits[start : start + DIGITS]
        number = number * 10 ** len(piece) + int(piece)
    return -number if text[0] == "-" else number


def digits_of(number: int) -> str:
    rest, pieces = abs(number), []
    while rest:
        rest, piece = divmod(rest, 10**DIGITS)
        pieces.append(repr(piece).zfill(DIGITS))
    return "-" * (number < 0) + "".join(reversed(pieces)).lstrip("0")


def plain_base(value: "Any") -> "Any":
    kind = type(value)
    for base in PLAIN:
        if issubclass(kind, base):
            return base
    return None


class Encoder:
    """JSON text of one result. A cycle ends at the depth limit."""

    def __init__(self, max_bytes: int, max_depth: int, typed: bool) -> None:
        self.pieces: list[str] = []
        self.room, self.max_depth = max_bytes, max_depth
        self.visit = self.visit_typed if typed else self.visit_json

    def text(self, value: "Any") -> str:
        try:
            self.visit(value, 0)
        except (RuntimeError, ValueError):  # changed by a thread, released, or too deep for Python
            raise Refused("not_json") from None
        return "".join(self.pieces)

    def put(self, piece: str) -> None:
        self.room -= len(piece)
        if self.room < 0:
            raise Refused("output_limit")
        self.pieces.append(piece)

    def visit_json(self, value: "Any", depth: int) -> None:
        kind = type(value)  # compared with `is`: a metaclass can answer `==`
        if value is None or kind is bool:
            self.put("null" if value is None else "true" if value else "false")
        elif kind is str:
            self.put(encode_basestring(value))
        elif kind is int and value.bit_length() <= 1024:
            self.put(repr(value))
        elif kind is float and -INFINITY < value < INFINITY:
            self.put(repr(value).removesuffix(".0"))
        elif kind is list or kind is tuple:
            self.array(value, depth)
        elif kind is dict or kind is OrderedDict or kind is defaultdict or kind is Counter:
            if any(type(key) is not str for key in dict.keys(value)):
                raise Refused("not_json")
            self.members(value, depth)
        elif type(kind) is type and kind.__base__ is tuple and "_fields" in vars(kind):
            self.array(tuple.__iter__(value), depth)  # a named tuple
        else:
            raise Refused("not_json")

    def visit_typed(self, value: "Any", depth: int) -> None:
        base = plain_base(value)
        if value is None or type(value) is bool:
            self.visit_json(value, depth)
        elif base is str:
            self.put(encode_basestring(value))
        elif base is int:
            self.whole(int.__int__(value))
        elif base is float:
            text = float.__repr__(value)  # with its ".0", by which the host knows a float
            self.put(text if text[-1].isdigit() else f'{{"$float":"{text}"}}')
        elif base is list or base is tuple:
            self.array(base.__iter__(value), depth)
        elif base is dict:
            self.mapping(value, depth)
        elif base is set or base is frozenset:
            self.form("$set", self.array, base.__iter__(value), depth)
        elif base is None:
            raise Refused("not_json")
        else:
            data = bytes(base.__getitem__(value, slice(None)))
            self.put(f'{{"$bytes":"{b2a_base64(data, newline=False).decode()}"}}')

    def whole(self, number: int) -> None:
        if number.bit_length() > 4 * self.room + 64:  # before the work of finding its digits
            raise Refused("output_limit")
        exact = abs(number) <= EXACT_INTEGERS
        self.put(repr(number) if exact else f'{{"$int":"{digits_of(number)}"}}')

    def mapping(self, value: "Any", depth: int) -> None:
        keys = dict.keys(value)
        if not all(issubclass(type(key), str) for key in keys):
            self.form("$map", self.array, dict.items(value), depth)
        elif any(str.startswith(key, "$") for key in keys):
            self.form("$object", self.members, value, depth)
        else:
            self.members(value, depth)

    def form(self, name: str, write: "Any", content: "Any", depth: int) -> None:
        self.put(f'{{"{name}":')
        write(content, depth + 1)
        self.put("}")

    def begin(self, bracket: str, depth: int) -> None:
        if depth >= self.max_depth:
            raise Refused("not_json")
        self.put(bracket)

    def array(self, items: "Any", depth: int) -> None:
        self.begin("[", depth)
        for index, item in enumerate(items):
            if index:
                self.put(",")
            self.visit(item, depth + 1)
        self.put("]")

    def members(self, mapping: "Any", depth: int) -> None:
        self.begin("{", depth)
        for index, (key, item) in enumerate(dict.items(mapping)):
            self.put(("," if index else "") + encode_basestring(key) + ":")
            self.visit(item, depth + 1)
        self.put("}")
