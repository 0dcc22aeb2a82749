"""The namespaces of C++ that a definition is in, and those in which a function looks for names."""

import re

from patchwarden.backport.context.sides import Found
from patchwarden.backport.context.sites import Body
from patchwarden.memo import for_small_files
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.source_lines import Sought

_KEYWORD = Sought("namespace", after=re.compile(rb"\s+[\w:]+\s*\{"))
_USING = re.compile(rb"\n[ \t]*using (namespace )?([\w:]+);")


def namespaces_of(body: Body, found: Found) -> list[str]:
    """Outermost first."""
    return _around(body, found.path, found.definition.lines.start)


def in_sight(body: Body, name: str) -> set[str]:
    """Those that a function is in, or from which its file is `using` a name or all."""
    if body.code.language.idioms.reach != Reach.HEADERS:
        return set()
    usings = _usings_in(body.side.files.read(body.path) or b"")
    found = {*usings.get("", ()), *usings.get(name, ())}
    if body.scope:
        found.update(body.scope.name.partition("(")[0].split("::")[:-1])
        found.update(_around(body, body.path, body.code.line_of(body.scope.start)))
    return found


@for_small_files(8)
def _usings_in(data: bytes) -> dict[str, list[str]]:
    """The namespaces that give each name. Those that give all are under the empty one."""
    found: dict[str, list[str]] = {}
    for is_whole, path in _USING.findall(b"\n" + data) if b"using " in data else ():
        *spaces, name = path.decode().split("::") + ([""] if is_whole else [])
        found.setdefault(name, []).extend(spaces[-1:])
    return found


def _around(body: Body, path: str, line: int) -> list[str]:
    if body.code.language.idioms.reach != Reach.HEADERS or not body.side.has(path, _KEYWORD):
        return []
    return [name for name, lines in body.side.namespaces(path, body.code) if line in lines]
