"""Which scope of one version is which scope of another, though renamed or since moved out."""

from functools import cached_property

from patchwarden.backport.compare.alignment import Alignment
from patchwarden.syntax.names import last_name, names_in
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import Edit, similarity
from patchwarden.syntax.tokens.scopes import Scope

_RENAMED = 0.7
_PROBE = 24
"""Tokens that name a place if each file has them once."""
_STATEMENT, _NAMES = 8, 3
"""Or so many tokens, with so many names among them."""
_MOST_STRANGERS = 300


class Aligner:
    """Aligns the innermost scope around a hunk that both versions have under one name."""

    def __init__(self, source: Code, target: Code) -> None:
        self.source, self.target = source, target
        self._made: dict[Edit, Alignment] = {}
        self._renamed: dict[Scope, Scope | None] = {}
        self._known_callers: dict[Scope, set[str]] = {}

    def around(self, start: int, end: int) -> Alignment:
        span = Edit(0, len(self.source.units), 0, len(self.target.units))
        if self.source.text != self.target.text:
            for scope in self.source.scopes_around(start, end):
                if twin := self.twin(scope):
                    span = Edit(*_units_of(self.source, scope), *_units_of(self.target, twin))
                    break
        return self.over(span)

    def over(self, span: Edit) -> Alignment:
        if span not in self._made:
            self._made[span] = Alignment(self.source, self.target, span)
        return self._made[span]

    def twin(self, scope: Scope) -> Scope | None:
        """The target's scope of that name; overloads are told apart by their headers."""
        if scope.name not in self.target.scopes_by_name:
            if scope not in self._renamed:
                self._renamed[scope] = self._under_another_name(scope)
            return self._renamed[scope]
        ours = self.source.scopes_by_name[scope.name]
        theirs = self.target.scopes_by_name.get(scope.name, [])
        if len(ours) > 1 or len(theirs) > 1:
            header = _header(self.source, scope)
            ours = [each for each in ours if _header(self.source, each) == header]
            theirs = [each for each in theirs if _header(self.target, each) == header]
        return theirs[0] if len(ours) == len(theirs) == 1 else None

    def moved_out(self, start: int, end: int) -> Alignment | None:
        """Where upstream has since moved code into a new function: the function that it was in.

        The tokens at the hunk, or its own statements, must be telling.
        """
        source, target = self.source, self.target
        scope = source.scope_at(start, end)
        if not scope or not scope.is_function or scope.name in target.scopes_by_name:
            return None
        for before, after in ((_PROBE // 2, _PROBE // 2), (_PROBE, 0), (0, _PROBE), (0, 0)):
            probe = source.text[max(start - before, scope.start) : min(end + after, scope.end)]
            if (len(probe) >= _PROBE or not before + after) and self.is_telling(probe):
                at = next(target.occurrences(probe))
                host, callers = target.scope_at(at, at + len(probe)), self._callers(scope)
                if host and host.is_function and (not callers or host.name in callers):
                    return self.over(Edit(*_units_of(source, scope), *_units_of(target, host)))
        return None

    def is_telling(self, tokens: str) -> bool:
        """Whether a run of tokens is long enough to name a place, and is once in each file."""
        is_long = len(tokens) >= _PROBE or (
            len(tokens) >= _STATEMENT and len(names_in(self.source, tokens)) >= _NAMES
        )
        return is_long and self.source.is_once(tokens) and self.target.is_once(tokens)

    def is_called_from(self, start: int, end: int, position: int) -> bool:
        """Whether the function around a span is named in upstream's form of the target's at
        `position`."""
        helper, host = self.source.scope_at(start, end), self.target.name_at(position, position + 1)
        return helper is not None and host in self._callers(helper)

    def is_same_scope(self, theirs: Scope | None, ours: Scope | None) -> bool:
        if not theirs or not ours:
            return theirs is ours
        return theirs.name == ours.name or self.twin(theirs) == ours

    def _under_another_name(self, scope: Scope) -> Scope | None:
        """A scope that only the target has, if the two are clearly each other's nearest."""
        only_theirs, only_ours = self._strangers
        found = _nearest(self.source, scope, self.target, only_ours)
        is_mutual = found and _nearest(self.target, found, self.source, only_theirs) == scope
        return found if found and is_mutual and self._callers_agree(scope, found) else None

    def _callers(self, scope: Scope) -> set[str]:
        """The scopes that name one of upstream's, and that the target has too."""
        if scope not in self._known_callers:
            names = _users(self.source, scope)
            self._known_callers[scope] = {n for n in names if n in self.target.scopes_by_name}
        return self._known_callers[scope]

    def _callers_agree(self, theirs: Scope, ours: Scope) -> bool:
        callers = self._callers(theirs)
        return not callers or not callers.isdisjoint(_users(self.target, ours))

    @cached_property
    def _strangers(self) -> list[list[Scope]]:
        """The scopes whose names only the source has, and those that only the target has."""
        return [
            [scope for scope in one.scopes if scope.name not in other.scopes_by_name]
            for one, other in ((self.source, self.target), (self.target, self.source))
        ]


def _nearest(code: Code, scope: Scope, other: Code, strangers: list[Scope]) -> Scope | None:
    if len(strangers) > _MOST_STRANGERS:
        return None
    text = code.text[scope.start : scope.end]
    strangers = [each for each in strangers if each.is_function == scope.is_function]
    scored = sorted(
        ((similarity(text, other.text[each.start : each.end]), each) for each in strangers),
        reverse=True,
    )
    if not scored or scored[0][0] < _RENAMED or (scored[1:] and scored[1][0] > scored[0][0] - 0.1):
        return None
    return scored[0][1]


def _users(code: Code, scope: Scope) -> set[str]:
    """The names of the other scopes in which a scope's name occurs."""
    users = (code.name_at(at, at + 1) for at in code.occurrences(last_name(code, scope)))
    return {name for name in users if name and name != scope.name}


def _header(code: Code, scope: Scope) -> str:
    return code.text[scope.start : min(scope.end, scope.start + 300)].partition("{")[0]


def _units_of(code: Code, scope: Scope) -> tuple[int, int]:
    return code.units.at(scope.start), code.units.at(scope.end - 1) + 1
