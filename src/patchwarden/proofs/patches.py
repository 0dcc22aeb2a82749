"""What the two patches ask of a comparison: upstream's trees, the lines that must run, hints."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from patchwarden.backport import Capture, Circumstances, Hunk, PathClass, Reference
from patchwarden.backport.gather.blobs import texts_of
from patchwarden.backport.gather.series import sum_steps
from patchwarden.backport.manifest import FileCase
from patchwarden.backport.path_classes import is_build_file, is_code
from patchwarden.backport.records import ContextDifference, Lines, Passage
from patchwarden.backport.rules import context, lifting
from patchwarden.backport.rules.facts import Facts
from patchwarden.limits.proofs import SEED_BYTES, SEEDS_TOTAL_BYTES
from patchwarden.proofs.coverage.gaps import Changed, Gap
from patchwarden.proofs.search.hints import Hints, hints_of, strings_in
from patchwarden.source.objects import Entry
from patchwarden.source.tree import Tree
from patchwarden.syntax.reader import shared_reader
from patchwarden.syntax.tokens.diff import Edit, diff

_NEARBY_LINES = 40
_IMPORT = re.compile(rb"\s*(from [\w.]+ )?import [\w., ]+\s*")
"""It decides nothing, and one that only a type checker reads never runs."""

_SURROUNDINGS = re.compile(
    rb"(getenv|(?:\bos\.|import |\*)environb?|process\W{1,2}env)\b"
    rb"|\b(?:time|now|today|gettimeofday|clock_gettime|Date|rand|random"
    rb"|gete?uid|getpid|gethostname|getlogin|getuser)\("
)
"""The environment, which is group 1; or the clock, chance and the process's identity."""


class Backport(NamedTuple):
    reference: Reference
    capture: Capture
    baseline: Tree
    candidate: Tree

    def facts(self) -> Facts:
        """What the source alone shows."""
        manifest = self.reference.manifest
        return Facts(shared_reader(), manifest, self.capture, None, True, None, Circumstances())

    @property
    def is_adapted(self) -> bool:
        return any(map(lifting.is_adaptation, self.facts().hunks))


class Demand(NamedTuple):
    """What must run in the candidate, and what in upstream's fixed tree, each by its own paths."""

    ours: dict[str, Changed]
    theirs: dict[str, Changed]


def upstream_trees(reference: Reference) -> tuple[Tree, Tree] | None:
    """Upstream's tree without the reference and with it; None if there is no such pair.

    A series is the sum of its own commits, so both have whatever came between those.
    """
    upstream, steps, sources = reference.upstream, reference.manifest.steps, {**reference.sources}
    sums = sum_steps(steps, sources)
    if upstream is None or not all(each.is_whole for each in sums.values()):
        return None
    for made in sources.keys() - reference.sources.keys():
        upstream.add("blob", sources[made])
    last = Tree(upstream, upstream.commit(steps[-1].commit).tree)
    return (
        last.with_entries({path: each.old for path, each in sums.items()}),
        last.with_entries({path: each.new for path, each in sums.items()}),
    )


class _Patch(NamedTuple):
    """One side's change to one file."""

    path: str
    old: list[bytes]
    new: list[bytes]
    edits: list[Edit]

    def changed(self, is_asked: Callable[[int], bool]) -> Changed:
        added = (line for each in self.edits for line in range(each.b0 + 1, each.b1 + 1))
        lines = (line for line in added if not _IMPORT.fullmatch(self.new[line - 1]))
        places = (each.b0 + 1 for each in self.edits if each.a1 - each.a0 > each.b1 - each.b0)
        asked = (frozenset(filter(is_asked, each)) for each in (lines, places))
        return Changed(b"\n".join(self.new), *asked)

    def lines(self, reach: int) -> Iterator[bytes]:
        for a0, a1, b0, b1 in self.edits:
            yield from self.new[max(0, b0 - reach) : b1 + reach]
            yield from self.old[a0:a1]


class Patches:
    def __init__(self, backport: Backport, fix: Tree) -> None:
        self._backport, self._fix, self._facts = backport, fix, backport.facts()
        self._cases = [e for e in backport.capture.files if e.path_class == PathClass.RUNTIME]
        self._ours = {c.path: self._patch(c.path, c.baseline, c.candidate) for c in self._cases}
        self._theirs = {
            each.path: self._patch(each.upstream_path, each.parent, each.fixed)
            for each in self._cases
            if each.upstream_path
        }

    @cached_property
    def whole(self) -> Demand:
        """Both patches. It only steers the search."""
        return self._demand(lambda *_: lambda _: True)

    @cached_property
    def adapted(self) -> Demand:
        """In a file with an adaptation, every changed line that is not shown to be upstream's.

        Upstream's lines count too, or a check that the candidate left out would ask for nothing.
        """

        def asked(path: str, side: Callable[[Hunk], Lines | None]) -> Callable[[int], bool]:
            hunks = [each for each in self._facts.hunks if each.path == path]
            others = [each for each in hunks if not each.status.accepted]
            if not any(map(lifting.is_adaptation, others)):
                return lambda _: False
            same = _lines(side(each) for each in hunks if each.status.accepted)
            same -= _lines(map(side, others))
            return lambda line: line not in same

        return self._demand(asked)

    @cached_property
    def unvaried(self) -> list[Gap]:
        """Adapted lines that read what no input varies, where upstream's change does not."""

        def kinds(lines: Iterable[bytes]) -> set[bool]:
            return {bool(each[1]) for line in lines for each in _SURROUNDINGS.finditer(line)}

        known = kinds(line for each in self._theirs.values() for line in each.lines(0))
        for each in self._ours.values():
            known |= kinds(line for a0, a1, _, _ in each.edits for line in each.old[a0:a1])
        return [
            Gap(path, line, "reads the environment, the clock or the like, which no input varies")
            for path, changed in self.adapted.ours.items()
            for line in sorted(changed.lines)
            if kinds([self._ours[path].new[line - 1]]) - known
        ]

    @cached_property
    def context(self) -> dict[int, tuple[ContextDifference, Demand]]:
        """By its place in the capture: both versions of what differs, and the hunks beside it."""
        reported = context.differences(self._facts)
        return {
            index: (each, self._of_context(each))
            for index, each in enumerate(self._backport.capture.context or ())
            if each in reported
        }

    @cached_property
    def hints(self) -> Hints:
        patches = [*self._ours.values(), *self._theirs.values()]
        ours, theirs = (
            [line for each in side.values() for line in each.lines(0)]
            for side in (self._ours, self._theirs)
        )
        files = [b"\n".join(each.new) for each in patches]
        for _, demand in self.context.values():
            for found, side in zip((ours, theirs), demand, strict=True):
                for text, lines, _ in side.values():
                    found += (line for at, line in enumerate(text.split(b"\n"), 1) if at in lines)
        around = [line for each in patches for line in each.lines(_NEARBY_LINES)]
        samples = [data for _, data in self.test_data]
        return hints_of(b"\n".join(ours), b"\n".join(theirs), b"\n".join(around), files, samples)

    @cached_property
    def test_data(self) -> list[tuple[str | None, bytes]]:
        """The data files that the reference adds, by name, and the strings in its test code."""
        found: list[tuple[str | None, bytes]] = []
        room = SEEDS_TOTAL_BYTES
        for case in self._backport.capture.files:
            if case.path_class == PathClass.TEST and case.fixed and case.fixed.is_file:
                for name, data in self._data_in(case):
                    if len(data) <= min(SEED_BYTES, room):
                        found.append((name, data))
                        room -= len(data)
        return found

    def _data_in(self, case: FileCase) -> Iterator[tuple[str | None, bytes]]:
        path = case.upstream_path or case.path
        if not is_code(path) and not is_build_file(path):
            yield path, self._fix.read(path) or b""
        added = b"\n".join(self._patch(path, case.parent, case.fixed).lines(0))
        yield from ((None, each) for each in strings_in(added))

    def _patch(self, path: str, old: Entry | None, new: Entry | None) -> _Patch:
        """Indentation alone changes no line, but in Python."""
        texts = texts_of(self._backport.capture.sources, old, new) or [b"", b""]
        before, after = (text.split(b"\n") for text in texts)
        strip = bytes.rstrip if path.endswith(".py") else bytes.strip
        return _Patch(path, before, after, diff([*map(strip, before)], [*map(strip, after)]))

    def _demand(
        self, asked: Callable[[str, Callable[[Hunk], Lines | None]], Callable[[int], bool]]
    ) -> Demand:
        ours, theirs = self._ours.items(), self._theirs.items()
        return Demand(
            {each.path: each.changed(asked(path, lambda h: h.backport)) for path, each in ours},
            {each.path: each.changed(asked(path, lambda h: h.upstream)) for path, each in theirs},
        )

    def _of_context(self, difference: ContextDifference) -> Demand:
        path, hunks = difference.path, self._facts.hunks
        beside = [h for h in hunks if h.path == path and h.function == difference.function]
        lines = _lines(each.backport for each in beside)
        ours = {}
        if patch := self._ours.get(path):
            ours[path] = patch.changed(lambda line: line in lines or not lines)
        return Demand(
            _with_passage(ours, difference.backport, self._backport.candidate),
            _with_passage({}, difference.upstream, self._fix),
        )


def _with_passage(files: dict[str, Changed], passage: Passage, tree: Tree) -> dict[str, Changed]:
    known = files.get(passage.path) or Changed(tree.read(passage.path) or b"", frozenset())
    if not passage.count:
        return files
    lines = known.lines.union(range(passage.first, passage.first + passage.count))
    return files | {passage.path: known._replace(lines=lines)}


def _lines(spans: Iterable[Lines | None]) -> set[int]:
    """A removal stands at the line after it."""
    return {
        line
        for each in filter(None, spans)
        for line in range(each.new_start, each.new_start + max(each.new_count, 1))
    }
