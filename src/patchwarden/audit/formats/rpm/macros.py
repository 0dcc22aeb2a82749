"""RPM's macros. Shell and Lua are not run: what they give, or an unknown macro, is `${rpm_NAME}`.

A macro that the spec does not define may be the distribution's. Text that tests for one is
expanded as if it were not, and marked with `GUESS`.
"""

import getopt
import os
import re
from collections.abc import Callable
from typing import NamedTuple

from patchwarden.audit.formats.rpm.expressions import evaluate
from patchwarden.audit.formats.scripts.words import GUESS, closing, guessed, is_known, plain
from patchwarden.errors import InputError, LimitExceeded
from patchwarden.limits.audit import EXPANSION_CHARACTERS, MACRO_CALLS, RECIPE_DEPTH

SOURCES, BUILD = "/sources", "/build"
CODE = "${rpm_code}"
"""What shell or Lua prints."""

_DEFAULTS = {
    "nil": "",
    "_sourcedir": SOURCES,
    "_specdir": SOURCES,
    "_builddir": BUILD,
    "buildroot": "/buildroot",
    "_bindir": "/usr/bin",
    "_default_patch_fuzz": "0",
    "_default_patch_flags": "-f",
    "__scm": "patch",
    "__mkdir_p": "mkdir -p",
    "__ln_s": "ln -s",
}
_TOOL = re.compile(r"__([a-z][a-z0-9]++)")
_MACRO = re.compile(r"%(?:[%{(\[]|[!?]*+(?:-?[A-Za-z_]\w*+\*?|\d++|\*\*?|#))")
_NO_MACRO = re.compile(r"..?|-.*|patch\d*+|(?:el)?if(?:n?(?:arch|os))?|else|endif|include")
_BRACED = re.compile(r"([!?]*+)([^\s:]*+)(?:([:\s])(.*))?", re.S)
_PATCH_OR_COMMAND = re.compile(r"\s*+(?:%?patch|[\w/.${}]++\s++\S)", re.I)
_DEFINITION = re.compile(r"\s*+(\w++)(?:\(([^)\n]*+)\))?[ \t]*+(.*)", re.S)
_LINE_PIECE = re.compile(r"\\.|%%|%[{(]|\n", re.S)
_LINE_BUILTINS = frozenset("define global undefine dnl bcond bcond_with bcond_without".split())
_OF_TEXT: dict[str, Callable[[str], str]] = {
    "basename": os.path.basename,
    "dirname": os.path.dirname,
    "lower": str.lower,
    "upper": str.upper,
    "quote": str,
    "shrink": lambda text: " ".join(text.split()),
    "suffix": lambda text: os.path.splitext(text)[1][1:],
    "uncompress": lambda text: f"cat {text}",
    "echo": lambda _: "",
    "warn": lambda _: "",
    "error": lambda _: "",
}


class _Macro(NamedTuple):
    body: str
    options: str | None = None


class Macros:
    """`builtins` are macros that take a line of arguments, written in Python."""

    def __init__(self) -> None:
        self.builtins: dict[str, Callable[[str], str]] = {}
        self.is_guessing = False
        """Whether what is defined now is defined in some builds only."""
        self.is_passed_over = False
        """Whether a build that defines nothing more would skip what is defined now."""
        self._known = {name: [_Macro(body)] for name, body in _DEFAULTS.items()}
        self._guessed: set[str] = set()
        self._arguments: dict[str, str] = {}
        self._is_defining = False
        self._depth = self._size = self._calls = 0

    @property
    def names(self) -> list[str]:
        return [name for name, stack in self._known.items() if stack]

    def is_own(self, name: str) -> bool:
        """Whether the spec has defined it."""
        return len(self._known.get(name, ())) > (name in _DEFAULTS)

    def define(
        self, name: str, body: str, options: str | None = None, *, always: bool = False
    ) -> None:
        if always or not self.is_passed_over:
            self._known.setdefault(name, []).append(_Macro(body, options))
        (self._guessed.add if self.is_guessing else self._guessed.discard)(name)

    def expand(self, text: str) -> str:
        if "%" not in text:
            return text
        self._depth += 1
        if self._depth > RECIPE_DEPTH:
            raise LimitExceeded(f"its macros are over {RECIPE_DEPTH} deep; look for a loop")
        parts, at = [], 0
        while found := _MACRO.search(text, at):
            before = text[at : found.start()]
            result, at = self._one(text, found)
            parts += [before, result]
            self._size, self._calls = self._size + len(result), self._calls + 1
            if self._size > EXPANSION_CHARACTERS or self._calls > MACRO_CALLS:
                raise LimitExceeded("its macros expand past the limit; look for a loop")
        self._depth -= 1
        return "".join([*parts, text[at:]])

    def _one(self, text: str, found: re.Match[str]) -> tuple[str, int]:
        """The macro's text, and where the rest starts."""
        written, at = found[0][1:], found.end()
        if written == "%":
            return "%", at
        if written == "[":
            inner = text[at:].partition("]")[0]
            return self._expression(inner), at + len(inner) + 1
        if written in "{(":
            if (end := closing(text, at - 1)) == len(text):
                raise InputError(f"{text[found.start() :][:40]!r} is never closed")
            return CODE if written == "(" else self._braced(text[at:end]), end + 1
        name = written.lstrip("!?")
        if name != written:
            return self._braced(written), at
        if name.endswith("*") and name[0] not in "-*":
            name, at = name[:-1], at - 1
        macro = self._macro(name)
        if name in _LINE_BUILTINS:
            end = end_of_line(text, at, is_continued=name != "dnl")
            return self._statement(name, text[at:end]), end
        if (macro and macro.options is not None) or (not macro and name in self.builtins):
            end = end_of_line(text, at, is_continued=True)
            return self._call(name, text[at:end].replace("\\\n", " ")), end
        is_text = not macro and name not in self._arguments and _NO_MACRO.fullmatch(name)
        return f"%{name}" if is_text else self._call(name, ""), at

    def _macro(self, name: str) -> _Macro | None:
        return next(reversed(self._known.get(name, ())), None)

    def _braced(self, inner: str) -> str:
        found = _BRACED.fullmatch(inner)
        assert found
        flags, name, separator, rest = found[1], found[2], found[3], found[4] or ""
        if "?" in flags or name.startswith("-"):
            return self._tested(name, flags.count("!") % 2 == 1, rest if separator == ":" else None)
        if self._macro(name):
            return self._call(name, rest)
        if name in _OF_TEXT:
            return _OF_TEXT[name](self._used(rest))
        match name:
            case "expand":
                return self.expand(self.expand(rest))
            case "lua":
                return CODE
            case "expr":
                return self._expression(rest)
            case "S" | "P":
                return self._call({"S": "SOURCE", "P": "PATCH"}[name] + self.expand(rest), "")
            case "with" | "without" | "defined" | "undefined":
                tested = ("with_" if name[0] == "w" else "") + self.expand(rest).strip()
                is_true = bool(self._macro(tested)) == (name in ("with", "defined"))
                return str(int(is_true)) + self._mark(tested)
        return self._statement(name, rest) if name in _LINE_BUILTINS else self._call(name, rest)

    def _mark(self, name: str) -> str:
        is_argument = not (name[:1].isalpha() or name[:1] == "_")
        is_sure = is_argument or (name in self._known and name not in self._guessed)
        return "" if is_sure else GUESS

    def _tested(self, name: str, is_negated: bool, body: str | None) -> str:
        mark = self._mark(name)
        holds = (name in self._arguments or bool(self._macro(name))) != is_negated
        if body is None:
            return self._call(name, "") if holds and not is_negated else mark
        if not (holds or mark):
            return ""
        state = self.is_guessing, self.is_passed_over
        self.is_guessing, self.is_passed_over = state[0] or bool(mark), state[1] or not holds
        text = self.expand(body)
        self.is_guessing, self.is_passed_over = state
        if re.fullmatch(r"\s*+(?:-[abnqv]\s*+[^\s-]*+\s*+)++", text):
            mark = ""  # options of %setup that leave the patches as they are
        # A patch or an edit that only some builds have must still be seen.
        is_kept = holds or _PATCH_OR_COMMAND.match(text)
        return (guessed(text) if mark else text) if is_kept else mark

    def _call(self, name: str, arguments: str) -> str:
        if name in self._arguments:
            return self._arguments[name]
        if not (macro := self._macro(name)):
            if name in self.builtins:
                return self.builtins[name](self.expand(arguments))
            if self._is_defining:  # it may be defined by the time that the definition is used
                return f"%{{{name}}}"
            tool = _TOOL.fullmatch(name)
            return tool[1] if tool else f"${{rpm_{re.sub(r'[^A-Za-z0-9]', '_', name)}}}"
        outer, mark = self._arguments, self._mark(name)
        if macro.options is not None:
            self._arguments = _bound(name, macro.options, self.expand(arguments).split())
        text = self.expand(macro.body)
        self._arguments = outer
        return guessed(text) if mark else text

    def _used(self, text: str) -> str:
        """Expand text that is worked on at once, even within a definition."""
        outer, self._is_defining = self._is_defining, False
        text, self._is_defining = self.expand(text), outer
        return text

    def _expression(self, text: str) -> str:
        result = evaluate(self._used(text))
        return str(result[0]) + GUESS * (not result[1]) if result else CODE

    def _statement(self, verb: str, line: str) -> str:
        if verb == "dnl" or not (found := _DEFINITION.match(line)):
            return ""
        name, options, body = found[1], found[2], re.sub(r"\\(.)", r"\1", found[3], flags=re.S)
        if verb == "undefine":
            stack = self._known.setdefault(name, [])
            del stack[len(stack) - (not self.is_passed_over) :]
            self._guessed |= {name} if self.is_guessing else set()
        elif verb.startswith("bcond"):
            default = self._expression(body) if verb == "bcond" else str(int(verb != "bcond_with"))
            if is_known(default) and plain(default) != "0":
                self.define(f"with_{name}", "1")
            self._guessed.add(f"with_{name}")  # `rpmbuild --with` and `--without` change it
        else:
            is_expanded = verb == "global" and options is None
            outer, self._is_defining = self._is_defining, True
            body = self.expand(body.rstrip()) if is_expanded else body.rstrip()
            self._is_defining = outer
            extended = f"${{rpm_{name}}}"  # what the distribution had defined it as
            self.define(
                name, body.replace(f"%{{{name}}}", extended) if is_expanded else body, options
            )
        return ""


def end_of_line(text: str, at: int, *, is_continued: bool) -> int:
    """Where a line ends. It goes on within a macro's brackets, and perhaps after a backslash."""
    while found := _LINE_PIECE.search(text, at):
        at = found.end()
        if found[0] == "\n" or (found[0] == "\\\n" and not is_continued):
            return at - 1
        if found[0] in ("%{", "%("):
            at = closing(text, at - 1)
    return len(text)


def _bound(name: str, letters: str, words: list[str]) -> dict[str, str]:
    try:
        options, rest = getopt.gnu_getopt(words, letters) if letters != "-" else ([], words)
    except getopt.GetoptError:
        options, rest = [], words
    bound = {"0": name, "*": " ".join(rest), "**": " ".join(words), "#": str(len(rest))}
    bound |= {str(at): each for at, each in enumerate(rest, 1)}
    for option, given in options:
        bound |= {option: f"{option} {given}".strip(), f"{option}*": given}
    return bound
