"""One of the two trees, as code in which a name can be looked up."""

import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from patchwarden import progress
from patchwarden.backport.context.lookup.links import Link, links_in
from patchwarden.backport.gather.tree_search import READ_IN_TURN, is_known_to_lack
from patchwarden.backport.surroundings import Files
from patchwarden.errors import LimitExceeded
from patchwarden.limits.backport import CONTEXT_LOOKUPS
from patchwarden.memo import SizedCache
from patchwarden.syntax.languages import UNKNOWN, language_of
from patchwarden.syntax.outline.definitions import Definition, Kind, definitions_in
from patchwarden.syntax.outline.idioms import Types
from patchwarden.syntax.outline.source_lines import Sought
from patchwarden.syntax.outline.statements import Statement
from patchwarden.syntax.reader import Reader
from patchwarden.syntax.tokens.code import Code

_KEPT_STATEMENTS = 30_000
_KEPT_ANSWERS = 150_000
_QUESTION_SIZE = 8
"""Answers that take as much memory."""
_NONE_YET: dict[str | None, int] = {}
_DECORATOR = re.compile(rb"\s*@(?:\w+\.)*(\w+)")


class Spot(NamedTuple):
    """Some lines of a file. Without `is_witness` they only show where the other side's would be."""

    path: str
    lines: range
    is_witness: bool = True


class Found(NamedTuple):
    path: str
    definition: Definition

    @property
    def spot(self) -> Spot:
        return Spot(self.path, self.definition.lines)


class Meanings(NamedTuple):
    """The definitions of one name, in each tree."""

    theirs: list[Found]
    ours: list[Found]


def counterparts(theirs: list[Found], ours: list[Found]) -> Iterator[tuple[Found, list[Found]]]:
    """Each of upstream's with those of ours that may stand for it: its own class's, or else all."""
    by_owner: dict[str, list[Found]] = defaultdict(list)
    for each in ours:
        by_owner[each.definition.owner].append(each)
    for one in theirs if ours else ():
        yield one, by_owner.get(one.definition.owner, ours)


class _Known(threading.local):
    """Neighbouring jobs look up much the same names in the same files."""

    def __init__(self) -> None:
        self.definitions: SizedCache[object, list[Definition]] = SizedCache(_KEPT_STATEMENTS)
        self.links: SizedCache[object, list[Link]] = SizedCache(_KEPT_STATEMENTS)
        self.numbers: dict[object, dict[str | None, int]] = {}
        """For each question, and each file's id: where it first has a name, or how often."""
        self.answers = 0

    def note(self, question: object, blob: str | None, answer: int) -> int:
        if self.answers >= _KEPT_ANSWERS:
            self.numbers.clear()
            self.answers = 0
        answers = self.numbers.setdefault(question, {})
        self.answers += 1 if answers else _QUESTION_SIZE
        answers[blob] = answer
        return answer


_known = _Known()


class Side:
    """Upstream's fixed tree, or the candidate."""

    def __init__(self, files: Files, reader: Reader, *, reads_afresh: bool = False) -> None:
        """With `reads_afresh`, nothing is taken from earlier jobs, so `files` sees every read."""
        self.files, self.reader = files, reader
        self._known = _Known() if reads_afresh else _known
        self._definitions, self._numbers = self._known.definitions, self._known.numbers
        self._reads_afresh, self._lookups = reads_afresh, 0
        self._nowhere: set[object] = set()
        self._codes: dict[str, Code | None] = {}
        self._outlines: dict[str, list[Statement]] = {}
        self._namespaces: dict[str, list[tuple[str, range]]] = {}

    def code(self, path: str, like: Code) -> Code | None:
        """A file's tokens; None if it is absent or cannot be read as code. A file whose name gives
        no language, such as `table.inc`, is read in that of `like`."""
        if path not in self._codes:
            data = self.files.read(path) or b""
            language = language_of(path, data)
            code = self.reader.read(data, like.language if language is UNKNOWN else language)
            self._codes[path] = code if data and not code.exact else None
        return self._codes[path]

    def outline(self, path: str, code: Code) -> list[Statement]:
        """Every statement of a file."""
        if path not in self._outlines:
            self._outlines[path] = code.language.idioms.outline(code, 0, len(code.text))
        return self._outlines[path]

    def defined_in(self, path: str, name: str, like: Code) -> list[Found]:
        key = self.files.id_of(path), name, like.language.name
        found = self._definitions.get(key)
        if found is None:
            code = self.code(path, like) if self._may_have(path, name) else None
            found = definitions_in(code, name) if code else []
            if code and code.language.idioms.types == Types.AFTER:
                _name_owners(code, name, found)
            self._definitions.put(key, found, 1 + sum(len(each.body) for each in found))
        return [Found(path, each) for each in found]

    def links(self, path: str, like: Code) -> list[Link]:
        """A file's imports and exports."""
        key = self.files.id_of(path), like.language.name
        if (found := self._known.links.get(key)) is None:
            code = self.code(path, like)
            found = links_in(code) if code else []
            self._known.links.put(key, found, 1 + len(found))
        return found

    def namespaces(self, path: str, like: Code) -> list[tuple[str, range]]:
        """The name and the lines of each that a file opens, outer before inner."""
        if path not in self._namespaces:
            code = self.code(path, like)
            self._namespaces[path] = _namespaces_in(code) if code else []
        return self._namespaces[path]

    def _may_have(self, path: str, name: str) -> bool:
        return path in self._codes or self.has(path, Sought(name))

    def defined_among(self, paths: Iterable[str], name: str, like: Code) -> list[Found]:
        return [found for path in paths for found in self.defined_in(path, name, like)]

    def has(self, path: str, sought: Sought) -> bool:
        return self._first_place(path, sought) >= 0

    def first_line(self, path: str, sought: Sought) -> Spot | None:
        start = self._first_place(path, sought)
        return line_at(path, self.files.read(path) or b"", start) if start >= 0 else None

    def _first_place(self, path: str, sought: Sought) -> int:
        self._lookups += 1
        if self._lookups > CONTEXT_LOOKUPS:
            raise LimitExceeded(
                f"the search around the fix is past {CONTEXT_LOOKUPS:,} lookups; split the fix"
            )
        question, blob = (sought.name, sought.before, sought.after), self.files.id_of(path)
        if (start := self._numbers.get(question, _NONE_YET).get(blob)) is None:
            if blob and not self._reads_afresh and is_known_to_lack(blob, sought.name):
                return -1
            start, _ = next(sought.places(self.files.read(path) or b""), (-1, -1))
            self._known.note(question, blob, start)
        return start

    def count(self, path: str, text: str) -> int:
        """How often a file has some text, in code or not."""
        blob = self.files.id_of(path)
        if (count := self._numbers.get(text, _NONE_YET).get(blob)) is None:
            data = self.files.read(path) or b""
            count = self._known.note(text, blob, data.count(text.encode("latin-1")))
        return count

    def decorators(self, path: str, line: int) -> list[str]:
        """The last names of the decorators on the lines just above one."""
        above = reversed((self.files.read(path) or b"").split(b"\n", line)[: max(line - 1, 0)])
        matches = takewhile(bool, map(_DECORATOR.match, above))
        return [match[1].decode() for match in matches if match]

    def first_in(self, paths: Iterable[str], sought: Sought) -> Spot | None:
        return next((self.first_line(path, sought) for path in self.having(paths, sought)), None)

    def search(self, sought: Sought, endings: tuple[str, ...], near: str) -> Iterator[str]:
        """The files of the tree that have a name, nearest first."""
        question, path = (sought.name, sought.before, sought.after, endings), None
        if question not in self._nowhere:
            for path in self.having(self.files.naming((sought.name,), endings, near), sought):
                yield path
            if path is None and not self._reads_afresh:
                self._nowhere.add(question)

    def is_in_more_than(self, count: int, name: str, endings: tuple[str, ...], near: str) -> bool:
        """Whether so many files have a name. `files.naming` alone gives some that do not."""
        return next(islice(self.search(Sought(name), endings, near), count, None), None) is not None

    def having(self, paths: Iterable[str], sought: Sought) -> Iterator[str]:
        return self.fitting(paths, lambda path: self.has(path, sought))

    def fitting(self, paths: Iterable[str], fits: Callable[[str], object]) -> Iterator[str]:
        """As `filter`. The far part of a long list is tried in the order in which git stores it."""
        paths = iter(paths)
        yield from filter(fits, islice(paths, READ_IN_TURN))
        if rest := list(paths):
            stored = progress.counted(self.files.in_stored_order(rest), "searching files")
            yield from filter(set(filter(fits, stored)).__contains__, rest)


def _name_owners(code: Code, name: str, found: list[Definition]) -> None:
    """A constant in an `impl` is a scope of its own, and belongs to the one around it."""
    values = {e.lines.start: e for e in found if e.kind == Kind.VALUE and not e.owner}
    for at in code.occurrences(code.lexicon[name]) if values else ():
        parts = (code.name_at(at, at + 1) or "").split(".")
        if parts[1:] and parts[-1] == name and (each := values.get(code.line_of(at))):
            each.owner = parts[0]


def _namespaces_in(code: Code) -> list[tuple[str, range]]:
    found: list[tuple[int, str, range]] = []
    opened: list[tuple[int, int]] = []
    keyword, start = code.lexicon["namespace"], 0
    for mark in re.finditer("[{};]", code.text):
        if mark[0] == "{":
            opened.append((code.text.find(keyword, start, mark.start()), mark.start()))
        elif mark[0] == "}" and opened and (head := opened.pop())[0] >= 0:
            lines = range(code.line_of(head[0]), code.line_of(mark.start()) + 1)
            words = map(code.lexicon.spell, code.text[head[0] + 1 : head[1]])
            found += ((head[0], word, lines) for word in words if word != "::")
        start = mark.end()
    return [each[1:] for each in sorted(found, key=lambda each: each[0])]


def line_at(path: str, data: bytes, offset: int) -> Spot:
    line = data.count(b"\n", 0, offset) + 1
    return Spot(path, range(line, line + 1))


def spot_of(path: str, code: Code, statement: Statement, *, is_witness: bool = True) -> Spot:
    last = code.line_of(max(statement.end - 2, statement.start))
    return Spot(path, range(code.line_of(statement.start), last + 1), is_witness)
