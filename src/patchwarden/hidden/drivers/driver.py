"""The fixed driver for Python; ../driver_protocol.py describes what it reads and writes.

It runs inside the sandbox, on the image's Python. The candidate shares this process and may patch
any module, so the driver has its own copy of the builtins, binds what it needs before the first
import, and takes itself out of `sys.modules`.
"""

import builtins
import os
import site
import sys
from json import loads
from json.encoder import encode_basestring
from os import _exit, write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__builtins__ = dict(vars(builtins))  # type: ignore[assignment]

RESULT_FD = 3
class_name = vars(type)["__name__"].__get__


def beside(name: str) -> "Any":
    """A file beside this one, run under no name that a candidate's module might have."""
    file = os.path.join(os.path.dirname(__file__), f"{name}.py")
    module = type(sys)(name)
    vars(module)["__builtins__"] = __builtins__
    with open(file, "rb") as source:
        exec(compile(source.read(), file, "exec"), vars(module))
    return module


values = beside("values")
Refused = values.Refused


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
        typed = self.request["typed"]
        self.send(f"{index} start")
        try:
            value = function(*call["args"], **call["kwargs"])
            if not (typed and values.plain_base(value)) and hasattr(type(value), "__await__"):
                value = self.wait_for(value)
        except SystemExit:
            raise
        except BaseException as error:
            if fault := self.loader.fault(call["path"], error):
                return str(fault)
            name = class_name(type(error))
            return f"raised {encode_basestring(name if len(name) <= 128 else '')}{self.said(error)}"
        if fault := self.loader.fault(call["path"], None):
            return str(fault)
        encoder = values.Encoder(self.request["maxBytes"], self.request["maxDepth"], typed)
        return f"value {encoder.text(value)}"

    def said(self, error: BaseException) -> str:
        if not self.request["messageCharacters"]:
            return ""
        try:
            return " " + encode_basestring(str(error)[: self.request["messageCharacters"]])
        except Exception:
            return ' ""'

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
            function = module
            for part in name.split("."):
                function = getattr(function, part)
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


def main() -> None:
    request = loads(sys.stdin.buffer.read())
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    os.set_inheritable(RESULT_FD, False)
    os.environ.pop("LC_CTYPE", None)  # Python sets it when it leaves the C locale
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    for call in request["calls"] if request["typed"] else ():
        call["args"] = values.decode(call["args"])
        call["kwargs"] = {name: values.decode(value) for name, value in call["kwargs"].items()}
    paths = [call["path"] for call in request["calls"]]
    loader = beside("modules").Loader(os.getcwd(), paths, request["adapters"])
    site.setquit()
    site.addsitedir(request["packages"])
    loader.watch(request["packages"])
    sys.modules["__main__"] = type(sys)("__main__")
    status = 1
    try:
        Driver(request, loader).run()
        status = 0
    finally:
        _exit(status)  # threads and exit handlers are no reason to wait


if __name__ == "__main__":
    main()
