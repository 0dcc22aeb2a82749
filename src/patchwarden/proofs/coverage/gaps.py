"""What a set of changed lines asks of one tree's coverage, and what of that is missing. Pure."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from patchwarden.proofs.coverage.points import Point
from patchwarden.syntax.languages import language_of
from patchwarden.syntax.reader import shared_reader
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import DIRECTIVE, END

_DEFINES = re.compile(
    rb"\s*#\s*define\s+(?P<macro>\w+)(?P<takes>\()?"
    rb"|(?:\w++[ \t*]++(?=\w)){0,4}(?P<name>\w++)(?:\[\w*\])? *=[^=]"
)
_NOT_RUN, _ONE_WAY = "did not run", "has a condition that went only one way"
_NOT_BUILT = "is not in what was built and run"


class Changed(NamedTuple):
    """Part of one file."""

    text: bytes
    lines: frozenset[int]
    """These must run, and their conditions go both ways."""
    places: frozenset[int] = frozenset()
    """Lines beside which something was removed. The code around them must run."""


class Gap(NamedTuple):
    path: str
    line: int
    why: str


class _Need(NamedTuple):
    any_of: int
    gap: Gap
    only_after: int = 0
    """If there are such marks, it holds only once one of them is reached."""


class Needs:
    """`is_measured` is false if some of the changed code has no coverage at all.

    The points' marks start at bit `shift`. With `by_use`, a macro or a constant outside every
    function has run only where these files use it.
    """

    def __init__(
        self, changes: Mapping[str, Changed], points: Sequence[Point], shift: int, *, by_use: bool
    ) -> None:
        self.is_measured = True
        files = []
        ways = {language_of(path).coverage for path in {each.path for each in points}}
        for path, changed in sorted(changes.items()):
            language = language_of(path, changed.text)
            own = {n + shift: each for n, each in enumerate(points) if each.path == path}
            code = shared_reader().read(changed.text, language)
            is_compiled = language.coverage == "compiler" and "compiler" in ways
            if not code.exact and (own or is_compiled):
                files.append(_File(path, changed, code, own))
            elif changed.lines or changed.places:
                self.is_measured = False
        self._needs = [need for file in files for need in file.unbuilt_statements()]
        definitions = [each for file in files if by_use for each in file.definitions()]
        for name, gap in definitions:
            used = [file.add_uses(name) for file in files]
            if gap and not any(used):
                self._needs.append(_Need(0, gap))
        self._needs += (need for file in files for need in file.needs())

    @property
    def marks(self) -> int:
        return reduce(or_, (each.any_of for each in self._needs), 0)

    def gaps(self, reached: int) -> list[Gap]:
        """One for each line that has any."""
        found: dict[tuple[str, int], Gap] = {}
        for any_of, gap, only_after in self._needs:
            if not reached & any_of and (not only_after or reached & only_after):
                found.setdefault(gap[:2], gap)
        return sorted(found.values())


class _File:
    def __init__(self, path: str, changed: Changed, code: Code, points: dict[int, Point]) -> None:
        self._path, self._changed, self._code, self._points = path, changed, code, points
        self._lines, self._texts = set(changed.lines), changed.text.split(b"\n")
        self._statements = sorted((p.first, n) for n, p in points.items() if p.kind == "line")
        self._measured = {line for p in points.values() for line in range(p.first, p.last + 1)}
        self._functions = [
            self._code.lines_of(s.start, s.end) for s in code.scopes if s.is_function
        ]

    def needs(self) -> Iterator[_Need]:
        for number, point in sorted(self._points.items(), key=lambda each: each[1].kind != "line"):
            if not self._lines.isdisjoint(range(point.first, point.last + 1)):
                gap = Gap(self._path, point.first, _NOT_RUN if point.kind == "line" else _ONE_WAY)
                other = 1 << number + point.to_other_way if point.to_other_way else 0
                yield _Need(1 << number, gap, other)
        unmeasured = (each for each in self._changed.lines - self._measured if self._has_code(each))
        yield from filter(None, map(self._place, sorted({*unmeasured, *self._changed.places})))

    def definitions(self) -> Iterator[tuple[bytes, Gap | None]]:
        """Each name, with the gap that it is if nothing uses it: a macro with arguments is code."""
        for line in sorted(self._lines):
            found = _DEFINES.match(self._texts[line - 1]) if line <= len(self._texts) else None
            if found and (found["macro"] or not self._function_at(line)):
                gap = Gap(self._path, line, _NOT_RUN) if found["takes"] else None
                yield found["macro"] or found["name"], gap

    def add_uses(self, name: bytes) -> bool:
        word = re.compile(rb"\b%s\b" % name)
        uses = {at for at, text in enumerate(self._texts, 1) if name in text and word.search(text)}
        self._lines |= uses
        return not uses.isdisjoint(self._measured)

    def unbuilt_statements(self) -> Iterator[_Need]:
        """A C compiler puts a statement on any of its lines, and on none if it left it out."""
        code = self._code
        if code.language.coverage != "compiler" or not self._lines:
            return
        acts = set(code.lexicon.tokens("if return"))
        units = [
            (at, unit, self._code.lines_of(at, at + len(unit.rstrip(END))))
            for at, unit in code.units.with_starts()
        ]
        built = {self._region(at) for at, _, span in units if self._measured.intersection(span)}
        for at, unit, span in units:
            if self._changed.lines.isdisjoint(span):
                continue
            self._lines.update(span)
            is_statement = self._function_at(span[-1]) and len(unit) > 2 and DIRECTIVE not in unit
            is_left_out = self._region(at) not in built or acts.intersection(unit)
            if is_statement and is_left_out and self._measured.isdisjoint(span):
                yield _Need(0, Gap(self._path, span.start, _NOT_BUILT))

    def _place(self, line: int) -> _Need | None:
        """The statement before it or the one after, in its function."""
        if not (function := self._function_at(line)):
            return None
        body = [each for each in self._statements if each[0] in function]
        body = [each for each in body if each[0] > function.start] or body
        before = [number for first, number in body if first < line][-1:]
        after = [number for first, number in body if first >= line][:1]
        gap = Gap(self._path, line, _NOT_RUN if body else _NOT_BUILT)
        return _Need(sum(1 << each for each in before + after), gap)

    def _has_code(self, line: int) -> bool:
        text = self._texts[line - 1] if line <= len(self._texts) else b""
        return bool(re.match(rb"\s*\w", text))

    def _function_at(self, line: int) -> range | None:
        return min((each for each in self._functions if line in each), key=len, default=None)

    def _region(self, position: int) -> tuple[str | None, ...]:
        """A function, and the `#if` branches within it."""
        return self._code.name_at(position, position + 1), *self._code.conditions_at(position)
