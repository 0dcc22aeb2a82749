"""A digest of the code that a review is about: it changes with that code, and with no other.

That code is each function that the patch changes or that a finding points to; outside functions,
the lines around the change; and the definitions of what the new lines call. It is read as tokens,
both where the patch is applied and at the end of its series.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from patchwarden.backport.path_classes import classify
from patchwarden.backport.records import HunkKind, PathClass, Validation
from patchwarden.claims.lines import is_product_path
from patchwarden.errors import LimitExceeded
from patchwarden.findings import Finding
from patchwarden.limits.backport import FILE_BYTES
from patchwarden.source.tree import Tree
from patchwarden.syntax.languages import language_of
from patchwarden.syntax.names import names_in
from patchwarden.syntax.outline.definitions import definitions_in
from patchwarden.syntax.reader import Reader, shared_reader
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import diff
from patchwarden.syntax.tokens.scopes import Scope
from patchwarden.waivers.binding import digest_of

_AROUND = 3
"""Lines on each side of a change that is in no function."""
_WORD = re.compile(rb"\w+")


def code_digest(
    steps: Iterable[tuple[Tree, Tree]],
    validation: Validation | None,
    final: Tree,
    patched: "PatchedFiles | None" = None,
) -> str:
    """`steps` are the trees before and after each patch of the review.

    Code that is too large to read changes no verdict: its digest is that of the whole tree.
    """
    try:
        return digest_of(_facts(steps, validation, final, patched))
    except LimitExceeded:
        return digest_of(final.id)


def _facts(
    steps: Iterable[tuple[Tree, Tree]],
    validation: Validation | None,
    final: Tree,
    patched: "PatchedFiles | None",
) -> list[object]:
    reader, facts, names = shared_reader(), list[object](), set[str]()
    findings = validation.findings if validation else ()
    faults = [each for each in findings if not each.status.accepted]
    for before, after in steps:
        for path in _paths(before, after, faults):
            old, new, last = before.read(path), after.read(path), final.read(path)
            if not (_is_text(old or b"\n") and _is_text(new) and _is_text(last)):
                facts.append((path, after.entry(path), final.entry(path)))
                continue
            assert new is not None and last is not None
            applied, shipped = reader.read_alike([new, last], language_of(path, new))
            edits = diff((old or b"").split(b"\n"), new.split(b"\n"))
            changed = [range(each.b0 + 1, each.b1 + 1) for each in edits]
            own = [each for each in faults if each.path == path]
            named = [each.function for each in own if each.function]
            lines = [range(f.line, f.line + 1) for f in own if f.line and not f.function]
            if not (changed or lines or named) and classify(path) == PathClass.RUNTIME:
                changed = [range(1, new.count(b"\n") + 2)]  # a finding is about the whole file
            place = _Place(applied, changed + lines, named)
            used = _used(applied, changed)
            facts.append((path, place.read_in(applied), place.read_in(shipped)))
            facts.append(_definitions(shipped, used))
            names |= used
    facts += _passages(validation, final, reader) if validation else ()
    facts += patched.redefinitions(names, reader) if patched else ()
    return facts


def _paths(before: Tree, after: Tree, faults: Iterable[Finding]) -> list[str]:
    """A changelog or a test counts only if a finding is about it, or the patch has no more."""
    changed = {each.path for each in before.changes_to(after)}
    named = {each.path for each in faults if each.path}
    return sorted(named | (set(filter(is_product_path, changed)) or changed))


class _Place:
    """The functions that some lines are in, and the tokens around those that are in none."""

    def __init__(self, code: Code, lines: Iterable[range], functions: Iterable[str] = ()) -> None:
        self._functions, self._runs = set(functions), set[str]()
        for each in lines:
            start, end = _span(code, each.start, each.stop)
            reached = _functions_in(code, start, end)
            self._functions.update(scope.name for scope in reached)
            if not any(scope.start <= start and end <= scope.end for scope in reached):
                around = _span(code, each.start - _AROUND, each.stop + _AROUND)
                self._runs.update(_outside_functions(code, *around))

    def read_in(self, code: Code) -> list[str]:
        """Those functions and runs as another version of the file has them."""
        found = [
            (scope.start, code.text[scope.start : scope.end])
            for name in self._functions
            for scope in code.scopes_by_name.get(name, ())
        ]
        found += [(at, run) for run in self._runs for at in code.occurrences(run)]
        return sorted(
            {
                digest_of(code.name_at(at, at + 1), _spelt(code, *code.conditions_at(at), tokens))
                for at, tokens in found
            }
        )


class PatchedFiles:
    """The files that a series changes, any of which may define what a reviewed patch calls."""

    def __init__(self, release: Tree, final: Tree) -> None:
        self._release, self._final = release, final
        self._redefined = cache(self._redefined_in)

    def redefinitions(self, names: set[str], reader: Reader) -> list[object]:
        """The definitions of these names that are not as in the release."""
        return [
            (path, name, found)
            for path, words in self._words.items()
            for name in sorted(names & words)
            if (found := self._redefined(path, name, reader)) is not None
        ]

    @cached_property
    def _words(self) -> dict[str, set[str]]:
        changes = self._release.changes_to(self._final)
        paths = sorted(each.path for each in changes if is_product_path(each.path))
        texts = {path: self._final.read(path) or b"" for path in paths}
        return {
            path: {word.decode() for word in set(_WORD.findall(text))}
            for path, text in texts.items()
            if _is_text(text) and language_of(path, text).is_known
        }

    def _redefined_in(self, path: str, name: str, reader: Reader) -> object:
        texts = [tree.read(path) or b"" for tree in (self._release, self._final)]
        language = language_of(path, texts[1])
        old, new = (_definitions(reader.read(text, language), [name]) for text in texts)
        return new if new != old else None


def _is_text(data: bytes | None) -> bool:
    return data is not None and 0 < len(data) <= FILE_BYTES and b"\0" not in data


def _span(code: Code, first: int, stop: int) -> tuple[int, int]:
    """The tokens of a range of lines."""
    positions = range(len(code.text))
    start, end = (bisect_left(positions, line, key=code.line_of) for line in (first, stop))
    return start, end


def _functions_in(code: Code, start: int, end: int) -> list[Scope]:
    around = (each for each in code.scopes_around(start, min(start + 1, end)) if each.is_function)
    inside = [each for each in code.scopes_starting(start, end) if each.is_function]
    return [*filter(None, [next(around, None)]), *inside]


def _outside_functions(code: Code, start: int, end: int) -> Iterator[str]:
    for scope in _functions_in(code, start, end):
        if start < scope.start:
            yield code.text[start : scope.start]
        start = max(start, scope.end)
    if start < end:
        yield code.text[start:end]


def _spelt(code: Code, *runs: str) -> list[list[str]]:
    """A token's character depends on what was read before it, and its spelling does not."""
    return [list(map(code.lexicon.spell, run)) for run in runs]


def _used(code: Code, lines: Iterable[range]) -> set[str]:
    """The functions and constants that some lines name."""
    text = "".join(code.text[slice(*_span(code, each.start, each.stop))] for each in lines)
    has_bare_calls = code.language.is_known and code.language.idioms.has_bare_calls
    spellings = {token: code.lexicon.spell(token) for token in names_in(code, text)}
    return {
        name
        for token, name in spellings.items()
        if has_bare_calls or name.isupper() or f"{token}(" in text
    }


def _definitions(code: Code, names: Iterable[str]) -> list[object]:
    return [
        (name, each.words, [statement.words for statement in each.body])
        for name in (() if code.exact else sorted(names))
        for each in definitions_in(code, name)
    ]


def _passages(validation: Validation, final: Tree, reader: Reader) -> list[str]:
    """What a context finding shows, which may be in a file that the patch leaves alone."""
    digests = set()
    for hunk in validation.hunks:
        shown = hunk.backport
        if hunk.kind == HunkKind.CONTEXT and shown and shown.new_blob and shown.new_count:
            data = final.store.blob(shown.new_blob)
            code = reader.read(data, language_of(hunk.path, data))
            lines = range(shown.new_start, shown.new_start + shown.new_count)
            digests.add(digest_of(_Place(code, [lines]).read_in(code)))
    return sorted(digests)
