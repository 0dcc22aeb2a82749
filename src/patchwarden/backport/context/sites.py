"""A function that the fix changes, in both trees, with the statements that the fix gives it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

from patchwarden.backport.compare.hunks import hunks_between
from patchwarden.backport.context.base_classes import bases_of
from patchwarden.backport.context.likeness import Pairing, only_reports
from patchwarden.backport.context.sides import Meanings, Side, Spot, spot_of
from patchwarden.syntax.names import call_of, last_name
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.declarations import (
    Declared,
    Signature,
    closure_parameters,
    declared,
    is_a_header,
    receiver,
    signature,
)
from patchwarden.syntax.outline.definitions import header_of
from patchwarden.syntax.outline.expressions import SELF, Path
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.statements import JUMPS, Statement, opens_a_function
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import Edit
from patchwarden.syntax.tokens.scopes import Scope

_CLAMPS = frozenset("min max MIN MAX clamp CLAMP".split())
_IMPORTS = frozenset("import from use".split())
_LONG = 40
"""Words. Of a longer statement, such as a table, only what the fix wrote is relied on."""
_MANY_CALLS = 5
"""The first argument of so many different functions is what they belong to, and no input."""


class Change(NamedTuple):
    """A statement that the fix adds or rewrites, and the same in the candidate."""

    theirs: Statement
    ours: Statement


class Mismatch(NamedTuple):
    """Something that a change relies on, and that differs. `why` holds names, never source."""

    code: str
    why: str
    theirs: Spot
    ours: Spot
    hunk: Spot
    function: str | None = None


@dataclass
class FixedFile:
    """One file of the fix. `edits` are upstream's hunks, in tokens from `parent` to `fixed`."""

    upstream: Side
    candidate: Side
    upstream_path: str
    path: str
    parent: Code
    fixed: Code
    ours: Code
    fix_paths: frozenset[str]
    """All of upstream's paths that the fix changes."""

    def was_called(self, name: str) -> bool:
        """Whether our file calls a function in more places than the fix does."""
        call = call_of(self.ours, name)
        added = sum(self.fixed.text.count(call, edit.b0, edit.b1) for edit in self.edits)
        return self.ours.text.count(call) > added

    @cached_property
    def edits(self) -> list[Edit]:
        old, new = self.parent.units, self.fixed.units
        return [
            Edit(old.start(a0), old.start(a1), new.start(b0), new.start(b1))
            for (a0, a1, b0, b1), *_ in hunks_between(self.parent, old, new)
        ]


class Body:
    """One side of a site: a function, or else the statements that are in none."""

    def __init__(self, side: Side, path: str, code: Code, scope: Scope | None, span: range) -> None:
        self.side, self.path, self.code, self.scope = side, path, code, scope
        self.name = code.lexicon.show(last_name(code, scope)) if scope else ""
        self.names: dict[str, str] = {}
        """This side's spelling of upstream's variables, where it has another."""
        self._by_word: dict[str, list[Statement]] = {}
        self._declared: dict[str, list[tuple[Statement, Declared]]] = {}
        self._span = range(scope.start, scope.end) if scope else span

    @cached_property
    def statements(self) -> list[Statement]:
        code, scope, idioms = self.code, self.scope, self.code.language.idioms
        if idioms.reach == Reach.HEADERS:  # no statement outside a function runs
            return idioms.outline(code, self._span.start, self._span.stop)
        every = self.side.outline(self.path, code)
        if outer := scope and _outermost(code, scope.start, scope.start + 1):
            return [each for each in every if outer.start < each.end and each.start < outer.end]
        return [each for each in every if not _outermost(code, each.end - 1, each.end)]

    def spot(self, statement: Statement, *, is_witness: bool = True) -> Spot:
        return spot_of(self.path, self.code, statement, is_witness=is_witness)

    @cached_property
    def header(self) -> Statement | None:
        scope = self.scope
        return scope and header_of([each for each in self.statements if each.end > scope.start])

    @cached_property
    def signature(self) -> Signature | None:
        types = self.code.language.idioms.types
        return signature(self.header.words, self.name, types) if self.header else None

    @cached_property
    def bases(self) -> frozenset[str]:
        return bases_of(self.code, self.scope)

    def local(self, name: str, at: Statement) -> tuple[Statement, Declared] | None:
        """The declaration of a parameter or local variable that is in force at a statement."""
        around = (at, *at.heads())
        for statement, variable in reversed(self._declarations(name)):
            is_in_force = statement in around or statement.parent in around or not statement.parent
            if statement.index <= at.index and is_in_force:
                return statement, variable
        return None

    def owns(self, name: str) -> bool:
        """Whether a name is one of its parameters, labels or variables."""
        if self._declarations(name):
            return True
        assigning = self.scope and self.code.language.idioms.assignment_declares
        return any(
            (each.is_label and each.words == (name,))
            or (
                assigning
                and (each.words[-2:] == ("as", name) or (name,) in expressions.written(each.words))
            )
            for each in self.naming(name)
        )

    def naming(self, name: str) -> list[Statement]:
        """The statements that have one of upstream's names, or ours for it."""
        if name not in self._by_word:
            word = self.names.get(name, name)
            self._by_word[name] = [each for each in self.statements if word in each.words]
        return self._by_word[name]

    def _declarations(self, name: str) -> list[tuple[Statement, Declared]]:
        if name not in self._declared:
            self._declared[name] = [
                (statement, variable)
                for statement in self.naming(name)
                for variable in self._declared_by(statement)
                if variable.name == self.names.get(name, name)
            ]
        return self._declared[name]

    def _declared_by(self, statement: Statement) -> Sequence[Declared]:
        types, words, own = self.code.language.idioms.types, statement.words, self.signature
        if statement is self.header and own:
            return (*own.parameters, *own.unpacked, *receiver(words))
        inner = closure_parameters(words, types) if statement.opens else []
        # a macro's statements are in a `do`, or in the function that it makes
        is_macro = self.code.language.idioms.reach == Reach.HEADERS
        is_local = self.scope or any(
            opens_a_function(head) or head.first == "do" or (is_macro and is_a_header(head.words))
            for head in statement.heads()
        )
        return [*inner, *declared(words, types)] if is_local else inner


class Site:
    """`changes` has only those statements of the fix that the candidate has too."""

    def __init__(self, file: FixedFile, theirs: Body, ours: Body, edits: list[Edit]) -> None:
        self.file, self.theirs, self.ours, self.edits = file, theirs, ours, edits
        self.pairing = Pairing(theirs.statements, ours.statements)
        self.twins = self.pairing.twins
        self.added = _within(theirs.statements, edits)
        self.new = set(self.added)
        self.changes = [
            Change(each, self.twins[each])
            for each in self.added
            if each in self.twins and (each.first not in _IMPORTS or _is_for_effect(each))
        ]
        self.is_alike = self.pairing.is_same
        self.function = ours.scope.name if ours.scope else None
        self.resolved: dict[object, Meanings] = {}
        """What `lookup` has found."""
        ours.names = {new: old for old, new in self.pairing.renames.items()}
        self.is_table = cache(_is_table)
        self._subjects: dict[Statement, list[Path]] = {}

    def mismatch(
        self,
        code: str,
        why: str,
        change: Change,
        theirs: Statement | Spot | None,
        ours: Statement | Spot | None,
    ) -> Mismatch:
        """A side that has nothing to show shows the place where the other's statement would be."""

        def spot(body: Body, own: Statement | Spot | None, other: object, at: Statement) -> Spot:
            if isinstance(own, Spot):
                return own
            if own:
                return body.spot(own)
            others = self.ours if body is self.theirs else self.theirs
            if isinstance(other, Statement):
                earlier = (s for s in reversed(others.statements) if s.index <= other.index)
                at = next((self.twins[each] for each in earlier if each in self.twins), at)
            return body.spot(at, is_witness=False)

        sides = (
            spot(self.theirs, theirs, ours, change.theirs),
            spot(self.ours, ours, theirs, change.ours),
        )
        return Mismatch(code, why, *sides, self.ours.spot(change.ours), self.function)

    @cached_property
    def old_words(self) -> set[str]:
        """The words that upstream's function had before the fix."""
        parent, scope = self.file.parent, self.theirs.scope
        spans = [(edit.a0, edit.a1) for edit in self.edits]
        spans += (
            [(s.start, s.end) for s in parent.scopes_by_name.get(scope.name, ())] if scope else []
        )
        return {parent.lexicon.spell(t) for a, b in spans for t in set(parent.text[a:b])}

    @cached_property
    def written_words(self) -> set[str]:
        """The words of the fix's own lines."""
        code = self.file.fixed
        return {code.lexicon.spell(t) for e in self.edits for t in set(code.text[e.b0 : e.b1])}

    def relies_on(self, statement: Statement, name: str) -> bool:
        return name in self.written_words or not self.is_table(statement)

    def _is_handle(self, path: Path) -> bool:
        """A record that is passed around whole, such as a parser's state."""
        code, scope = self.theirs.code, self.theirs.scope
        text = code.text[scope.start : scope.end] if scope else code.text
        token = code.lexicon[path[-1]]
        if path == (SELF,) or token + code.lexicon["->"] in text:
            return True
        is_field = "=".__eq__ if code.language.idioms.has_bare_calls else "(".__ne__
        members, length = text.split(token + ".")[1:], code.lexicon["length"]
        has_fields = any(is_field(part[1:2]) and part[:1] != length for part in members)
        step = code.lexicon["->"] if code.lexicon["->"] in text else "."
        opening = "(" + step.join(map(code.lexicon.__getitem__, path)) + ","
        callers = {part[-1:] for part in text.split(opening)[:-1]}
        return has_fields or len(callers) >= _MANY_CALLS

    def guarded(self, statement: Statement) -> list[Path]:
        """What a condition, a clamp or a bare check of the fix looks at."""
        key = statement.key
        is_check = (
            "?" in key
            or not JUMPS.isdisjoint(key[1:])
            or key[:1] == ("assert",)
            or not _CLAMPS.isdisjoint(key)
            or (self.theirs.code.language.has_commands and ("||" in key or "&&" in key))
        )
        return self.subjects(statement) if statement.is_condition or is_check else []

    def subjects(self, statement: Statement) -> list[Path]:
        """What a statement of the fix works on; nothing for one that only reports or tidies up."""
        if statement not in self._subjects:
            self._subjects[statement] = self._worked_on(statement)
        return self._subjects[statement]

    def _worked_on(self, statement: Statement) -> list[Path]:
        key, parent = statement.key, statement.parent
        is_on_the_way_out = parent in self.new and parent and parent.body[-1].first in JUMPS
        if only_reports(key) and key[0] != "assert":
            return []
        if statement is self.theirs.header or (is_on_the_way_out and not statement.is_condition):
            return []
        found = []
        for each in expressions.mentions(key):
            path = each.path[:-1] if each.is_call else each.path
            is_passed = key[each.start - 1] in ("(", ",") and key[each.end :][:1] in (
                (")",),
                (",",),
            )
            is_handle = bool(path) and (is_passed or each.is_call) and self._is_handle(path)
            is_handle |= is_passed and ".".join(path) in self.ours.code.language.idioms.handle_names
            following = key[each.end : each.end + 2]
            is_slot = following[:1] == ("[",) and expressions.is_constant(following[-1])
            if (
                path
                and path != ("",)
                and following[:1] not in (("=",), (":=",))
                and not is_slot
                and not is_handle
                and not (each.is_call and each.is_qualified)
            ):
                found.append(path)
        own = expressions.written(key) if ":=" in key else []
        return [
            path
            for path in dict.fromkeys(found)
            if not expressions.is_constant(path[-1])
            and path not in own
            and self.relies_on(statement, path[-1])
        ]


def _is_table(statement: Statement) -> bool:
    """It lists things, most of which the fix has nothing to do with."""
    openings = {before for before, word in pairwise(statement.key) if word in ("{", "[")}
    is_long = len(statement.key) > _LONG and not statement.is_condition
    if not statement.opens and _has_fields(statement.key):
        return True
    return "=" in openings or (is_long and not openings.isdisjoint(("(", ",", "return")))


def _has_fields(words: tuple[str, ...]) -> bool:
    """`a: 1, b: 2, c: 3`: the rows of a record's type or value, whose braces are elsewhere."""
    return words.count(":") > 2 and sum(":" in row[:6] for row in expressions.split(words)) > 2


def _is_for_effect(statement: Statement) -> bool:
    """An import that binds no name, as `import "polyfill"`."""
    return len(statement.words) == 2 and expressions.is_text(statement.words[1])


def _outermost(code: Code, start: int, end: int) -> Scope | None:
    return next((s for s in reversed(code.scopes_around(start, end)) if s.is_function), None)


def _within(statements: list[Statement], edits: list[Edit]) -> list[Statement]:
    """The statements that overlap what the edits add. Both lists are in order."""
    found, spans = [], [edit for edit in reversed(edits) if edit.b0 < edit.b1]
    for each in statements:
        while spans and spans[-1].b1 <= each.start:
            spans.pop()
        if spans and spans[-1].b0 < each.end and each.words:
            found.append(each)
    return found
