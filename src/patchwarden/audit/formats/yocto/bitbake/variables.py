"""A recipe's variables: assignment, overrides and expansion.

The machine and the distribution are unknown, so a list such as SRC_URI has no single value.
It is bounded instead: what `Bound.MOST` lacks is in no build, and what `Bound.LEAST` has is
in every build. What cannot be expanded stays in the text as `${...}`.
"""

import re
from collections import defaultdict, deque
from enum import Enum, auto
from typing import Any, NamedTuple

from patchwarden.audit.formats.yocto.bitbake.inline import outcomes
from patchwarden.audit.formats.yocto.bitbake.statements import Assign
from patchwarden.errors import InputError
from patchwarden.limits.audit import EXPANSION_CHARACTERS, RECIPE_DEPTH, VALUE_CHARACTERS

LOCAL = "file://"

_NAME = re.compile(r"\$\{([\w\-+./~:]++)\}")
INLINE = re.compile(r"\$\{@((?:[^{}]++|\{[^{}]*+\})*+)\}")
_OPERATION = re.compile(r":(append|prepend|remove)(?::|$)")
_ALWAYS = frozenset({"forcevariable", "linux", "libc-glibc"})
_OVERRIDES = ("linux", "pn-", "class-", "class-devupstream", "libc-", "forcevariable")
_CALL_COST = 64
_SOME_BUILDS = "some-builds"
"""An override of which it is never known whether it holds."""
_AS_OPERATION = {"+=": "append", ".=": "append", "=+": "prepend", "=.": "prepend"}


class Bound(Enum):
    USUAL = auto()
    MOST = auto()
    LEAST = auto()


class _Operation(NamedTuple):
    kind: str
    conditions: list[str]
    value: str


class Variables:
    def __init__(self, defaults: dict[str, str]) -> None:
        self.values = {name: deque([value]) for name, value in defaults.items()}
        self.weak: dict[str, str] = {}
        self.operations: dict[str, list[_Operation]] = defaultdict(list)
        self.overriders: dict[str, dict[str, None]] = defaultdict(dict)
        self._unnamed: list[tuple[Assign, bool]] = []
        self._budget = EXPANSION_CHARACTERS

    def __copy__(self) -> "Variables":
        other = Variables({})
        other.values = {name: parts.copy() for name, parts in self.values.items()}
        other.weak, other._unnamed = self.weak.copy(), self._unnamed.copy()
        other.operations.update((name, each.copy()) for name, each in self.operations.items())
        other.overriders.update((name, each.copy()) for name, each in self.overriders.items())
        return other

    def set(self, name: str, value: str) -> None:
        self.values[name] = deque([value])

    def has(self, name: str) -> bool:
        return any(name in table for table in self._tables)

    @property
    def _tables(self) -> tuple[dict[str, Any], ...]:
        return self.values, self.weak, self.operations, self.overriders

    def unset(self, name: str, *, sure: bool) -> None:
        if not sure:
            self.assign(Assign(name, "=", ""), sure=False)
            return
        for table in self._tables:
            table.pop(name, None)

    def expand_names(self) -> None:
        """Make the assignments to names such as `${LIST}:remove`, which BitBake leaves to last."""
        view, waiting = View(self), self._unnamed
        named = [(each._replace(name=view.expand(each.name)), sure) for each, sure in waiting]
        self._unnamed = []
        for statement, sure in named:
            self.assign(statement, sure=sure)

    def assign(self, statement: Assign, *, sure: bool) -> None:
        """Obey an assignment. One that is not `sure` holds only in some builds."""
        name, operator, value = statement
        if "${" in name.partition(":")[0]:
            self._unnamed.append((statement, sure))
            return
        if operator == ":=":
            value = View(self).expand(value)
        value = {"+=": f" {value}", "=+": f"{value} "}.get(operator, value)
        if not sure:
            if operator in ("?=", "??=") and name in self.values:
                return
            if operator in _AS_OPERATION and not _OPERATION.search(name):
                name += f":{_AS_OPERATION[operator]}"
            name += f":{_SOME_BUILDS}-{self._budget}"
        if ":" in name:
            operation = _OPERATION.search(name)
            target = name[: operation.start()] if operation else name
            if ":" in target:
                self.overriders[target.partition(":")[0]][target] = None
            if operation:
                conditions = [each for each in name[operation.end() :].split(":") if each]
                self.operations[target].append(_Operation(operation[1], conditions, value))
                return
        if operator == "??=":
            self.weak[name] = value
        elif operator in ("+=", ".="):
            self.values.setdefault(name, deque()).append(value)
        elif operator in ("=+", "=."):
            self.values.setdefault(name, deque()).appendleft(value)
        elif operator != "?=" or name not in self.values:
            self.set(name, value)

    def spend(self, characters: int) -> None:
        self._budget -= characters + _CALL_COST
        if self._budget < 0 or characters > VALUE_CHARACTERS:
            raise _too_much(f"expand past the limit of {VALUE_CHARACTERS:,} characters")


def words_of(text: str, variables: Variables) -> dict[str, bool]:
    """Expand a list of names, such as classes: each word, and whether every build has it."""
    if "${" not in text:
        return dict.fromkeys(text.split(), True)
    least, most = (
        INLINE.sub("${@}", View(variables, bound, of_words=True).expand(text)).split()
        for bound in (Bound.LEAST, Bound.MOST)
    )
    return {word: word in least for word in most}


class View:
    """The variables as one bound of one variant (`target`, `native`...) sees them.

    An `extended` variant is made by BBCLASSEXTEND, and has a PN of its own. With `of_words`,
    every value is bounded as a list, and not only those that hold URLs.
    """

    def __init__(
        self,
        variables: Variables,
        bound: Bound = Bound.USUAL,
        variant: str = "target",
        *,
        extended: bool = False,
        of_words: bool = False,
    ) -> None:
        self._variables, self._bound, self._variant = variables, bound, variant
        self._extended, self._of_words = extended, of_words
        self._known: dict[str, str | None] = {}
        self._depth = 0
        self.lists: set[str] = set()
        """The variables met so far that hold local files, or say what to remove."""

    def get(self, name: str) -> str | None:
        if name == "PV" and self._bound is not Bound.USUAL and name not in self._known:
            self._known[name] = self._read_as(Bound.USUAL).get(name)
        if name not in self._known:
            self._known[name] = None  # a variable that names itself stays unexpanded
            if (raw := self._raw(name)) is not None:
                self._known[name] = self._without_removed(name, self.expand(raw))
            if LOCAL in (self._known[name] or ""):
                self.lists.add(name)
        return self._known[name]

    def expand(self, text: str) -> str:
        if "${" not in text:
            return text
        if self._depth >= RECIPE_DEPTH:
            raise _too_much(f"nest deeper than the limit of {RECIPE_DEPTH}")
        self._depth += 1
        for _ in range(RECIPE_DEPTH):
            before, text = text, INLINE.sub(self._inline, _NAME.sub(self._variable, text))
            self._variables.spend(len(text))
            if text == before or "${" not in text:
                break
        self._depth -= 1
        return text

    def _variable(self, found: re.Match[str]) -> str:
        value = self.get(found[1])
        self._variables.spend(len(value or ""))
        return found[0] if value is None else value

    def _inline(self, found: re.Match[str]) -> str:
        self._variables.spend(_CALL_COST * len(found[0]))
        values = outcomes(found[1], self.get, as_set=self._bound is Bound.USUAL) or []
        if len(set(values)) == 1:
            return values[0]
        are_lists = values and (self._of_words or any("://" in each for each in values))
        return self._either(values) if are_lists and self._bound is not Bound.USUAL else found[0]

    def _either(self, values: list[str]) -> str:
        if self._bound is Bound.MOST:
            return " ".join(values)
        common = set.intersection(*(set(value.split()) for value in values))
        return " ".join(word for word in values[0].split() if word in common)

    def _raw(self, name: str) -> str | None:
        parts = self._variables.values.get(name)
        value = self._variables.weak.get(name) if parts is None else "".join(parts)
        value = self._overridden(name, value)
        added = deque([] if value is None else [value])
        for kind, conditions, text in self._variables.operations.get(name, ()):
            self._variables.spend(0)
            if kind != "remove" and self._counts(conditions, when_unsure=Bound.MOST):
                (added.append if kind == "append" else added.appendleft)(text)
        self._variables.spend(sum(map(len, added)) + len(parts or ()))
        return "".join(added) if added else None

    def _overridden(self, name: str, value: str | None) -> str | None:
        possible = []
        for overrider in sorted(self._variables.overriders.get(name, ()), key=_precedence):
            self._variables.spend(0)
            holds = self._holds(overrider.split(":")[1:])
            if holds is not False and (other := self._raw(overrider)) is not None:
                if holds:
                    value = other
                else:
                    possible.append(other)
        if not possible or self._bound is Bound.USUAL:
            return value
        values = [self.expand(each) for each in (value or "", *possible)]
        if self._of_words or any(LOCAL in each for each in values):
            return self._either(values)
        is_unsettled = self._bound is Bound.LEAST and len(set(values)) > 1
        return None if is_unsettled else value

    def _without_removed(self, name: str, value: str) -> str:
        removed = {
            word
            for kind, conditions, text in self._variables.operations.get(name, ())
            if kind == "remove" and self._counts(conditions, when_unsure=Bound.LEAST)
            for word in self._removals(text)
        }
        if self._bound is Bound.LEAST and any("${" in word for word in removed):
            return ""
        return " ".join(w for w in value.split() if w not in removed) if removed else value

    def _removals(self, text: str) -> list[str]:
        """The most is left when the least is removed, and the other way round."""
        if "${" not in text:
            return text.split()
        opposite = {Bound.MOST: Bound.LEAST, Bound.LEAST: Bound.MOST}
        view = self._read_as(opposite.get(self._bound, self._bound))
        words = view.expand(text).split()
        self.lists.update(view._known)
        return words

    def _read_as(self, bound: Bound) -> "View":
        view = View(
            self._variables, bound, self._variant, extended=self._extended, of_words=self._of_words
        )
        view._depth = self._depth + 1
        return view

    def _counts(self, conditions: list[str], *, when_unsure: Bound) -> bool:
        holds = self._holds(conditions)
        return self._bound is when_unsure if holds is None else holds

    def _holds(self, conditions: list[str]) -> bool | None:
        answers = {self._is_active(self.expand(condition)) for condition in conditions}
        return False if False in answers else None if None in answers else True

    def _is_active(self, override: str) -> bool | None:
        if override in _ALWAYS or override in (
            f"class-{each}" for each in self._variant.split(":")
        ):
            return True
        if override.startswith("pn-"):
            return self._is_named(override.removeprefix("pn-"))
        if override.startswith("class-"):
            other_variant = self._bound is Bound.MOST and override != "class-devupstream"
            return None if other_variant else False
        return None

    def _is_named(self, name: str) -> bool | None:
        own = self.get("PN")
        if self._extended:
            base = self._variant.rpartition(":")[2]
            return name in ((own,) if base == "target" else (f"{own}-{base}", f"{base}-{own}"))
        if self._bound is Bound.MOST and name in (f"{own}-native", f"nativesdk-{own}"):
            return None
        return name == own


def _precedence(name: str) -> tuple[int, int]:
    """Of the overrides that hold, the most specific wins, then the last in OVERRIDES."""
    overrides = name.split(":")[1:]
    ranks = (at for at, start in enumerate(_OVERRIDES) for o in overrides if o.startswith(start))
    return len(overrides), max(ranks, default=0)


def _too_much(what: str) -> InputError:
    return InputError(f"its variables {what}; simplify them", code="recipe_unreadable")
