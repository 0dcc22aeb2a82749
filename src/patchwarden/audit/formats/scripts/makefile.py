"""A package's makefile, read as text. What is not known stays written as `${name}`.

Both branches of a condition that is not settled are read, and what they set is marked `GUESS`.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping

from patchwarden.audit.formats.scripts.words import GUESS, closing, guessed, is_known, plain
from patchwarden.errors import InputError, LimitExceeded
from patchwarden.limits.audit import (
    EXPANSION_CHARACTERS,
    MACRO_CALLS,
    RECIPE_DEPTH,
    RECIPE_FILES,
    VALUE_CHARACTERS,
)

_UNKNOWN = "${unknown}"
_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s++)*+([^\s:=+?!]++)\s*+([:+?!]*+)=\s*+(.*)")
_DEFINE = re.compile(r"(?:(?:export|override)\s++)*+define\s++([^\s:=+?]++)\s*+([+?]?)")
_CONDITION = re.compile(r"(ifn?eq|ifn?def|else|endif)(?![\w/-])\s*+(.*)")
_INCLUDE = re.compile(r"[-s]?include\s++(.*)")
_COMMENT = re.compile(r"(?<!\\)#.*")
_ALTERNATIVES = 64


def _matches(pattern: str, word: str) -> str | None:
    """What `%` stands for, if the word fits."""
    start, percent, end = pattern.partition("%")
    if not percent:
        return "" if word == pattern else None
    fits = word.startswith(start) and word[len(start) :].endswith(end)
    return word[len(start) : len(word) - len(end)] if fits else None


def _patsubst(pattern: str, new: str, text: str) -> str:
    stems = ((word, _matches(pattern.strip(), word)) for word in text.split())
    return " ".join(word if stem is None else new.replace("%", stem, 1) for word, stem in stems)


def _filter(patterns: str, text: str, *, keeps: bool = True) -> str:
    def fits(word: str) -> bool:
        return any(_matches(each, word) is not None for each in patterns.split())

    return " ".join(word for word in text.split() if fits(word) == keeps)


_FUNCTIONS: dict[str, tuple[int, Callable[..., str]]] = {
    "addprefix": (2, lambda start, text: " ".join(start + each for each in text.split())),
    "addsuffix": (2, lambda end, text: " ".join(each + end for each in text.split())),
    "basename": (1, lambda text: " ".join(os.path.splitext(each)[0] for each in text.split())),
    "filter": (2, _filter),
    "filter-out": (2, lambda patterns, text: _filter(patterns, text, keeps=False)),
    "findstring": (2, lambda wanted, text: wanted if wanted in text else ""),
    "firstword": (1, lambda text: "".join(text.split()[:1])),
    "lastword": (1, lambda text: "".join(text.split()[-1:])),
    "notdir": (1, lambda text: " ".join(map(os.path.basename, text.split()))),
    "patsubst": (3, _patsubst),
    "sort": (1, lambda text: " ".join(sorted(set(text.split())))),
    "strip": (1, lambda text: " ".join(text.split())),
    "subst": (3, lambda old, new, text: text.replace(old, new) if old else text + new),
    "wildcard": (1, lambda text: text + GUESS),
    "word": (2, lambda at, text: "".join(text.split()[int(at) - 1 : int(at)])),
    "wordlist": (3, lambda first, last, text: " ".join(text.split()[int(first) - 1 : int(last)])),
}


class Makefile:
    """`known` are the build system's variables. `included` gives a file's text, if it is found."""

    def __init__(self, known: Mapping[str, str], included: Callable[[str], str | None]) -> None:
        self.variables = {name: [text] for name, text in known.items()}
        """Each one's text, unexpanded; more than one if it differs between builds."""
        self.statements: list[str] = []
        """Lines that set nothing, such as rules and `$(eval ...)`."""
        self._included = included
        self._conditions: list[tuple[bool | None, bool | None]] = []
        """Whether each open branch is taken, and whether an earlier one was; None if unsure."""
        self._files = self._depth = self._size = self._calls = 0

    def read(self, text: str) -> None:
        if "\0" in text:
            raise InputError("it is not text")
        self._files += 1
        if self._files > RECIPE_FILES:
            raise LimitExceeded(f"it includes over {RECIPE_FILES} files; look for a loop")
        depth = len(self._conditions)
        first, *continued = re.sub(r"\r\n?", "\n", text).split("\\\n")
        text = " ".join([first.rstrip(" \t"), *(each.strip(" \t") for each in continued)])
        lines = iter(text.split("\n"))
        for written in lines:
            line = _COMMENT.sub("", written).strip()
            if found := _CONDITION.match(line):
                self._branch(found[1], found[2])
            elif found := _DEFINE.match(line):
                self._assign(found[1], found[2], "\n".join(_body(lines, found[1])))
            elif not line or any(taken is False for taken, _ in self._conditions):
                continue
            elif found := _ASSIGNMENT.match(line):
                self._assign(found[1], found[2], found[3])
            elif found := _INCLUDE.match(line):
                for name in plain(self.expand(found[1])).split():
                    self.read(self._included(name) or "")
            else:
                self.statements.append(written)
        if len(self._conditions) > depth:
            raise InputError("a condition has no endif")

    def get(self, name: str) -> str:
        """A variable's value; empty if it is not set."""
        return self._reference(name).strip() if name in self.variables else ""

    def choices(self, name: str) -> list[str]:
        """The values that a variable has in one build or another."""
        return [self.expand(each).strip() for each in self.variables.get(name, ())]

    def expand(self, text: str) -> str:
        self._depth += 1
        if self._depth > RECIPE_DEPTH:
            raise LimitExceeded(f"its variables are over {RECIPE_DEPTH} deep; look for a loop")
        parts, at = [], 0
        while (start := text.find("$", at)) >= 0:
            sign = text[start + 1 : start + 2]
            end = closing(text, start + 1) if sign in ("(", "{") else start + 1
            inner = text[start + 2 : end] if sign in ("(", "{") else sign
            result = "$" if sign == "$" else self._inner(inner)
            parts += [text[at:start], result]
            at, self._size, self._calls = end + 1, self._size + len(result), self._calls + 1
            if self._size > EXPANSION_CHARACTERS or self._calls > MACRO_CALLS:
                raise LimitExceeded("its variables expand past the limit; look for a loop")
        self._depth -= 1
        return "".join([*parts, text[at:]])

    def _reference(self, name: str) -> str:
        if not (texts := self.variables.get(name)):
            return f"${{{re.sub(r'[^A-Za-z0-9]', '_', name)}}}"
        return guessed(self.expand(texts[-1])) if len(texts) > 1 else self.expand(texts[-1])

    def _inner(self, inner: str) -> str:
        name, rest = [*re.split(r"[ \t]++", inner, maxsplit=1), ""][:2]
        if not rest or "$" in name:
            name, _, change = self.expand(inner).partition(":")
            old, is_change, new = change.partition("=")
            text, start = self._reference(plain(name)), "" if "%" in old else "%"
            return _patsubst(start + old, start + new, text) if is_change else text
        parts = _arguments(rest)
        if name == "call":
            called, *given = map(self.expand, parts)
            bound = {str(at): each for at, each in enumerate([*given, *[""] * 4], 1)}
            return self._within(bound, f"$({plain(called).strip()})")
        if name == "foreach" and len(parts) > 2:
            words, body = self.expand(parts[1]).split(), ",".join(parts[2:])
            return " ".join(self._within({parts[0].strip(): word}, body) for word in words)
        if name == "if" and len(parts) > 1:
            test, ways = self.expand(parts[0]).strip(), [parts[1], ",".join(parts[2:])]
            if _is_sure(test):
                return self.expand(ways[not test])
            return guessed(" ".join(self.expand(way) for way in ways if way))
        return self._function(name, parts) if name in _FUNCTIONS else _UNKNOWN

    def _function(self, name: str, parts: list[str]) -> str:
        count, function = _FUNCTIONS[name]
        given = [*map(self.expand, parts[: count - 1]), self.expand(",".join(parts[count - 1 :]))]
        whole = "".join(given)
        if len(given[-1]) * len("".join(given[:-1])) > VALUE_CHARACTERS:
            raise LimitExceeded(f"$({name}) is given too much text")
        if len(parts) < count or not (is_known(whole) or name in ("strip", "addprefix", "subst")):
            return _UNKNOWN
        try:
            return function(*map(plain, given)) + GUESS * (GUESS in whole)
        except ValueError:
            return _UNKNOWN

    def _within(self, bound: Mapping[str, str], text: str) -> str:
        outer = {name: self.variables.get(name, []) for name in bound}
        self.variables |= {name: [each.replace("$", "$$")] for name, each in bound.items()}
        self._calls += 1
        result = self.expand(text)
        self.variables |= outer
        return result

    def _assign(self, name: str, operator: str, text: str) -> None:
        branches = {taken for taken, _ in self._conditions}
        name = plain(self.expand(name))
        old = self.variables.get(name, [])
        if False in branches or (operator == "?" and old):
            return
        if operator[:1] in (":", "!"):
            text = (self.expand(text) if operator != "!" else _UNKNOWN).replace("$", "$$")
        mark = GUESS * (None in branches)
        if operator == "+":
            self._size += sum(map(len, old)) // 64
            if self._size > EXPANSION_CHARACTERS:
                raise LimitExceeded(f"{name} grows past the limit")
            self.variables[name] = [f"{each} {text}{mark}" for each in old or [""]]
        else:
            self.variables[name] = [*(old or [""])[-_ALTERNATIVES:], text] if mark else [text]

    def _branch(self, verb: str, rest: str) -> None:
        if verb.startswith("if"):
            if len(self._conditions) >= RECIPE_DEPTH:
                raise LimitExceeded(f"its conditions are over {RECIPE_DEPTH} deep")
            self._conditions.append((self._holds(verb, rest), False))
            return
        if not self._conditions:
            raise InputError(f"an {verb} has no condition")
        earlier = set(self._conditions.pop())
        if verb == "else":
            chained = _CONDITION.match(rest)
            holds = self._holds(chained[1], chained[2]) if chained else True
            was = True if True in earlier else None if None in earlier else False
            taken = False if was or holds is False else None if was is None else holds
            self._conditions.append((taken, was))

    def _holds(self, verb: str, rest: str) -> bool | None:
        if verb.endswith("def"):
            text = self._reference(self.expand(rest))
            return bool(text) != verb.startswith("ifn") if _is_sure(text) else None
        sides = [self.expand(each).strip() for each in _arguments(rest[1:-1])]
        if rest[:1] != "(" or len(sides) != 2 or not all(map(_is_sure, sides)):
            return None
        return (sides[0] == sides[1]) != verb.startswith("ifn")


def as_shell(recipe: str) -> str:
    """An expanded recipe as one script. Make gives each line a shell of its own."""
    lines = (line.lstrip("-@+ \t") for line in plain(recipe).split("\n"))
    return "".join(
        f"(\n{line}\n)\n"
        for line in lines
        if line and not _CONDITION.match(line) and line[0] != "#"
    )


def _is_sure(text: str) -> bool:
    return is_known(text) and GUESS not in text


def _body(lines: Iterator[str], name: str) -> Iterator[str]:
    depth = 1
    for line in lines:
        depth += bool(_DEFINE.match(line.strip())) - (line.split()[:1] == ["endef"])
        if not depth:
            return
        yield line
    raise InputError(f"`define {name[:80]}` has no endef")


def _arguments(text: str) -> list[str]:
    parts, start, depth = [], 0, 0
    for found in re.finditer(r"[(){},]", text):
        depth += (found[0] in "({") - (found[0] in ")}")
        if found[0] == "," and not depth:
            parts.append(text[start : found.start()])
            start = found.end()
    return [*parts, text[start:]]
