"""The build tags and attributes under which a change is compiled."""

import re
from collections.abc import Iterator
from itertools import takewhile
from posixpath import join, split

from patchwarden.backport.context.sides import Spot
from patchwarden.backport.context.sites import Body, Mismatch, Site
from patchwarden.syntax.outline.source_lines import Sought

_DECLARES_A_MODULE = re.compile(rb"\s*(?:#\[.*\]\s*)?(?:pub(?:\(.*\))? )?mod "), re.compile(rb" *;")
_ABOVE_AN_ITEM = (b"#[", b"//")
_ITEM = re.compile(rb"(?:\s|#\[.*?\]|//.*|pub\(\w+\))*+((?:pub )? ?use [^;]*|[\w ]*)")
_KEYWORDS = frozenset(b"pub use mod as crate self super".split())
_LONGEST_ITEM = 2_000


def build_conditions_are_alike(site: Site) -> Iterator[Mismatch]:
    """A build tag or attribute that only we have may keep the fixed code out of a build."""
    for change in site.changes[:1] if site.ours.code.language.idioms.build_condition else ():
        theirs, ours = _build_conditions(site.theirs), _build_conditions(site.ours)
        for text in sorted(ours.keys() - theirs.keys()):
            why = "the changed code is compiled under another condition here"
            other = next(iter(theirs.values()), None)
            yield site.mismatch("context_condition_differs", why, change, other, ours[text])


def _build_conditions(body: Body) -> dict[bytes, Spot]:
    """Those at the file's top, and just above the function, a block or a module around it."""
    data, code = body.side.files.read(body.path) or b"", body.code
    pattern, scope = code.language.idioms.build_condition, body.scope
    starts = [s.start for s in code.scopes_around(scope.start, scope.start + 1)] if scope else []
    tops = [code.line_of(code.units.start(code.units.at(start))) for start in starts]
    spans = [range(top, code.line_of(start) + 1) for top, start in zip(tops, starts, strict=True)]
    found = {}
    for match in pattern.finditer(data) if pattern else ():
        line = data.count(b"\n", 0, match.start()) + 1
        if match["file"] or any(line in span for span in spans):
            found[_spelling(match)] = Spot(body.path, range(line, line + 1))
    return found | dict(_on_its_modules(body))


def _on_its_modules(body: Body) -> Iterator[tuple[bytes, Spot]]:
    """Rust compiles `a/b.rs` only where `mod b;` is compiled, and `mod a;`. That matters if other
    code is compiled in its stead."""
    module, pattern = body.path.removesuffix(".rs"), body.code.language.idioms.build_condition
    module = module.removesuffix("/mod") if module != body.path else ""
    while module and pattern:
        module, name = split(module)
        for path in (f"{module}.rs", *(join(module, f"{e}.rs") for e in ("mod", "lib", "main"))):
            if spot := body.side.first_line(path, Sought(name, *_DECLARES_A_MODULE)):
                data = body.side.files.read(path) or b""
                stand_ins = _on_namesakes(pattern, data, name)
                for condition, place in _above(pattern, data, spot):
                    if any(_opposite(condition) in each for each in stand_ins - {condition}):
                        yield condition, place


def _above(pattern: re.Pattern[bytes], data: bytes, item: Spot) -> Iterator[tuple[bytes, Spot]]:
    line = item.lines.start
    own, *above = data.split(b"\n")[line - 1 :: -1]
    marks = takewhile(lambda each: each.lstrip().startswith(_ABOVE_AN_ITEM), above)
    for back, text in enumerate((own, *marks)):
        if match := pattern.match(text.lstrip()):
            yield _spelling(match), Spot(item.path, range(line - back, line + 1))


def _on_namesakes(pattern: re.Pattern[bytes], data: bytes, module: str) -> set[bytes]:
    """The conditions on the items that have a module's name, or one that is taken from it."""
    names = {
        name for start, _ in Sought(module).places(data) for name in _names_of_item(data, start)
    }
    return {
        _spelling(match)
        for match in pattern.finditer(data)
        if not names.isdisjoint(_names_of_item(data, match.end()))
    }


def _names_of_item(data: bytes, start: int) -> set[bytes]:
    item = _ITEM.match(data, start, start + _LONGEST_ITEM)
    return set(re.findall(rb"\w+|\*", item[1] if item else b"")) - _KEYWORDS


def _opposite(condition: bytes) -> bytes:
    inner = condition.removeprefix(b"#[cfg(").removesuffix(b")]")
    return inner[4:-1] if inner.startswith(b"not(") else b"not(%s)" % inner


def _spelling(condition: re.Match[bytes]) -> bytes:
    return b"".join(condition[0].split()).replace(b"#![", b"#[")
