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
                yield from _with_a_stand_in(pattern, body.side.files.read(path) or b"", spot)


def _with_a_stand_in(
    pattern: re.Pattern[bytes], data: bytes, item: Spot
) -> Iterator[tuple[bytes, Spot]]:
    """The conditions on an item, whose opposites its file has too."""
    line, every = item.lines.start, set(map(_spelling, pattern.finditer(data)))
    own, *above = data.split(b"\n")[line - 1 :: -1]
    marks = takewhile(lambda each: each.lstrip().startswith(_ABOVE_AN_ITEM), above)
    for back, text in enumerate((own, *marks)):
        if match := pattern.match(text.lstrip()):
            inner = _spelling(match).removeprefix(b"#[cfg(").removesuffix(b")]")
            opposite = inner[4:-1] if inner.startswith(b"not(") else b"not(%s)" % inner
            if any(opposite in each for each in every - {_spelling(match)}):
                yield _spelling(match), Spot(item.path, range(line - back, line + 1))


def _spelling(condition: re.Match[bytes]) -> bytes:
    return b"".join(condition[0].split()).replace(b"#![", b"#[")
