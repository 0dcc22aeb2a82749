"""The fixed driver for Python; ../channel.py describes what it reads and writes.

It runs inside the sandbox, on the image's Python. The candidate shares this process and may patch
any module, so the driver has its own copy of the builtins, binds what it needs before the first
import, and takes itself out of `sys.modules`.
"""

import builtins
import os
import site
import sys
from collections import Counter, OrderedDict, defaultdict
from json import loads
from json.encoder import encode_basestring
from os import _exit, write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__builtins__ = dict(vars(builtins))  # type: ignore[assignment]

RESULT_FD = 3
INFINITY = float("inf")
class_name = vars(type)["__name__"].__get__


class Refused(Exception):
    """Its argument is the answer to send in place of a value."""


class Encoder:
    """JSON text of plain data. It runs no method of the candidate's.

    A cycle ends at the depth limit.
    """

    def __init__(self, max_bytes: int, max_depth: int) -> None:
        self.pieces: list[str] = []
        self.room, self.max_depth = max_bytes, max_depth

    def put(self, piece: str) -> None:
        self.room -= len(piece)
        if self.room < 0:
            raise Refused("output_limit")
        self.pieces.append(piece)

    def visit(self, value: "Any", depth: int = 0) -> None:
        kind = type(value)  # compared with `is`: a metaclass can answer `==`
        if value is None or kind is bool:
            self.put("null" if value is None else "true" if value else "false")
        elif kind is str:
            self.put(encode_basestring(value))
        elif kind is int and value.bit_length() <= 1024:
            self.put(repr(value))
        elif kind is float and -INFINITY < value < INFINITY:
            self.put(repr(value).removesuffix(".0"))
        elif depth >= self.max_depth:
            raise Refused("not_json")
        elif kind is list or kind is tuple:
            self.array(value, depth)
        elif kind is dict or kind is OrderedDict or kind is defaultdict or kind is Counter:
            self.members(value, depth)
        elif type(kind) is type and kind.__base__ is tuple and "_fields" in vars(kind):
            self.array(tuple.__iter__(value), depth)  # a named tuple
        else:
            raise Refused("not_json")

    def array(self, items: "Any", depth: int) -> None:
        self.put("[")
        for index, item in enumerate(items):
            if index:
                self.put(",")
            self.visit(item, depth + 1)
        self.put("]")

    def members(self, mapping: "Any", depth: int) -> None:
        self.put("{")
        for index, (key, item) in enumerate(dict.items(mapping)):
            if type(key) is not str:
                raise Refused("not_json")
            self.put(("," if index else "") + encode_basestring(key) + ":")
            self.visit(item, depth + 1)
        self.put("}")


class Driver:
    def __init__(self, request: "dict[str, Any]", loader: "Any") -> None:
        self.request, self.loader = request, loader
        self.modules: dict[str, Any] = {}
        self.loop: Any = None

    def run(self) -> None:
        self.send("ready")
        for index, call in enumerate(self.request["calls"]):
            try:
                answer = self.answer(index, call)
            except Refused as refusal:
                answer = refusal.args[0]
                if self.request["explain"]:
                    cause = repr(refusal.__cause__) if refusal.__cause__ else answer
                    print(f"{call['path']}, {call['name']}: {cause}", file=sys.stderr, flush=True)
            self.send(f"{index} {answer}")
        self.send("end")

    def send(self, text: str) -> None:
        line = f"{self.request['token']} {text}\n".encode("utf-8", "backslashreplace")
        rest = memoryview(line)
        while rest:
            rest = rest[write(RESULT_FD, rest) :]

    def answer(self, index: int, call: "dict[str, Any]") -> str:
        function = self.export(call["path"], call["name"])
        if self.request["explain"]:
            return "missing_export"  # nothing is called, and the answers are not read
        self.send(f"{index} start")
        try:
            value = function(*call["args"], **call["kwargs"])
            if hasattr(type(value), "__await__"):
                value = self.wait_for(value)
        except SystemExit:
            raise
        except BaseException as error:
            name = class_name(type(error))
            return "raised " + encode_basestring(name if len(name) <= 128 else "")
        encoder = Encoder(self.request["maxBytes"], self.request["maxDepth"])
        try:
            encoder.visit(value)
        except RuntimeError:  # a thread changed the value, or the recursion limit was lowered
            return "not_json"
        return "value " + "".join(encoder.pieces)

    def export(self, path: str, name: str) -> "Any":
        if path not in self.modules:
            try:
                self.modules[path] = (self.loader.load(path), None)
            except SystemExit:
                raise
            except BaseException as error:
                self.modules[path] = (None, error)
        module, failure = self.modules[path]
        if module is None:
            raise Refused("missing_module" if failure is None else "import_failed") from failure
        try:
            function = getattr(module, name)
        except Exception as error:
            raise Refused("missing_export") from error
        if not callable(function):
            raise Refused("missing_export")
        return function

    def wait_for(self, awaitable: "Any") -> "Any":
        import asyncio

        if asyncio.isfuture(awaitable):
            return awaitable.get_loop().run_until_complete(awaitable)
        if self.loop is None or self.loop.is_closed():
            self.loop = asyncio.new_event_loop()
            asyncio.set_event_loop(self.loop)
        return self.loop.run_until_complete(awaitable)


def make_loader(paths: "list[str]") -> "Any":
    """modules.py is run beside this file, under no name that a candidate's module might have."""
    file = os.path.join(os.path.dirname(__file__), "modules.py")
    scope: dict[str, Any] = {"__name__": "modules", "__builtins__": __builtins__}
    with open(file, "rb") as source:
        exec(compile(source.read(), file, "exec"), scope)
    return scope["Loader"](os.getcwd(), paths)


def main() -> None:
    request = loads(sys.stdin.buffer.read())
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    os.set_inheritable(RESULT_FD, False)
    os.environ.pop("LC_CTYPE", None)  # Python sets it when it leaves the C locale
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    loader = make_loader([call["path"] for call in request["calls"]])
    site.setquit()
    site.addsitedir(request["packages"])
    sys.modules["__main__"] = type(sys)("__main__")
    status = 1
    try:
        Driver(request, loader).run()
        status = 0
    finally:
        _exit(status)  # threads and exit handlers are no reason to wait


if __name__ == "__main__":
    main()
