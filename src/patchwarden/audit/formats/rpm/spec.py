"""A spec's tags, patches and build scripts, with its macros and conditions worked out."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from patchwarden.audit.formats.rpm.expressions import evaluate
from patchwarden.audit.formats.rpm.macros import CODE, SOURCES, Macros, end_of_line
from patchwarden.audit.formats.rpm.prep_macros import SURE, PrepMacros
from patchwarden.audit.formats.scripts.words import GUESS, plain
from patchwarden.errors import InputError, LimitExceeded
from patchwarden.limits.audit import RECIPE_DEPTH, RECIPE_FILES, SERIES_PATCHES

SCRIPTS = ("prep", "conf", "generate_buildrequires", "build", "install")
_SECTION = re.compile(
    rf"%({'|'.join(SCRIPTS)}|package|description|check|clean|files|changelog|patchlist|sourcelist"
    r"|(?:pre|post)(?:un)?(?:trans)?|(?:trans)?(?:file)?trigger\w*+|verifyscript|end)(?:\s|$)",
    re.I,
)
_DIRECTIVE = re.compile(r"\s*+%((?:el)?if(?:n?(?:arch|os))?|else|endif|include)\b(.*)", re.S)
_TAG = re.compile(r"\s*+([A-Za-z]++(?:\(prep\))?)(\d{0,10})\s*+:\s*+(.*?)\s*$")
_PATCH_LINE = re.compile(r"%patch\d*+(?:\s|$)")
_DEFINES = re.compile(r"\s*+%(?:define|global)\b")
_OPTIONAL_MACRO = re.compile(r"\s*+%\{\?(\w++)\}\s*+")
_PREAMBLES = ("", "package")
_SOME_MACRO = "its line depends on a macro that the spec does not settle"


class Line(NamedTuple):
    """`doubt` is why some builds may not have it."""

    text: str
    doubt: str | None


@dataclass
class _Condition:
    """`holds` is the branch's truth in a build that defines nothing more."""

    text: str
    holds: bool = False
    is_sure: bool = True
    has_held: bool = False
    is_settled: bool = False
    """Whether an earlier branch is taken in every build that gets this far."""


class Spec:
    """`own_text` gives a file of the package by its name, for `%include`."""

    def __init__(self, text: str, own_text: Callable[[str], str | None]) -> None:
        self.tags: dict[str, str] = {}
        self.sources: dict[int, str] = {}
        self.patches: dict[int, str] = {}
        """Each number's file, marked with `GUESS` if some builds have another or none."""
        self.addresses: dict[str, str] = {}
        self.comments: dict[str, str] = {}
        """By a patch's file, the comment above its tag."""
        self.scripts: dict[str, list[Line]] = {}
        self.changelog: list[str] = []
        self.blind: str | None = None
        """Why it may have patches that were not seen."""
        self.macros = Macros()
        self._prep = PrepMacros(self.macros, self.patches)
        self.macros.builtins["load"] = self._load
        self._own_text, self._included = own_text, 0
        self._highest, self._has_optional_patch = {"patch": -1, "source": -1}, False
        self._section, self._comment = "", ""
        self._conditions: list[_Condition] = []
        self._skipped: list[bool] = []
        if "\0" in text:
            raise InputError("it is not text")
        self._read(text)
        if self._conditions:
            raise InputError(f"`{self._conditions[-1].text}` has no %endif")
        if "buildsystem" in self.tags and "prep" not in self.scripts:
            self._read(f"%prep\n%autosetup -p1 {self.tags.get('buildoption(prep)', '')}")
        for tag in ("name", "version"):
            if tag not in self.tags and not self.blind:
                raise InputError(f"it has no {tag.title()}: tag")

    def _read(self, text: str) -> None:
        text, at, number = re.sub(r"\r\n?", "\n", text), 0, 1
        while at < len(text):
            end = text.find("\n", at) % (len(text) + 1)
            line = text[at:end]
            is_open = "%" in line and self._section != "changelog" and line.lstrip()[:1] != "#"
            if is_open and not any(self._skipped):
                is_continued = bool(_DEFINES.match(line) or _DIRECTIVE.match(line))
                end = end_of_line(text, at, is_continued=is_continued)
                line = text[at:end]
            try:
                self._line(line)
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
            at, number = end + 1, number + line.count("\n") + 1

    def _line(self, line: str) -> None:
        if found := _DIRECTIVE.match(line):
            self._directive(found[1], found[2].replace("\\\n", " "))
        elif any(self._skipped):
            return
        elif section := _SECTION.match(line):
            self._section = section[1].lower()
        elif self._section == "changelog":
            self.changelog.append(line)
        elif line.lstrip().startswith("#"):
            self._commented(line)
        elif self._section in (*_PREAMBLES, *SCRIPTS, "patchlist", "sourcelist") or "%" in line:
            if self._section == "prep" and (alone := _OPTIONAL_MACRO.fullmatch(line)):
                line = line if self.macros.is_own(alone[1]) else f"%{alone[1]}"
            for each in self.macros.expand(line).split("\n"):
                self._expanded(each)

    def _commented(self, line: str) -> None:
        """Rpm expands macros in comments too, so definitions and a macro's later lines count."""
        names = re.findall(r"%\{?\??(\w++)", line.replace("%%", ""))
        is_live = any(each in ("define", "global") or self.macros.is_own(each) for each in names)
        if is_live and line.count("{") == line.count("}") and line.count("(") == line.count(")"):
            for each in self.macros.expand(line).split("\n")[1:]:
                self._expanded(each)
        self._comment += line + "\n"

    def _expanded(self, line: str) -> None:
        text = plain(line)
        if directive := _DIRECTIVE.match(line):
            self._directive(directive[1], directive[2])
        elif any(self._skipped):
            return
        elif self._section in SCRIPTS:
            self._script_line(line)
        elif self._section in ("patchlist", "sourcelist") and text.strip():
            self._file(self._section.removesuffix("list"), "", line.strip())
        elif self._section in _PREAMBLES and (tag := _TAG.match(text)):
            self._tag(tag[1].lower(), tag[2], tag[3] + GUESS * (GUESS in line))
        elif self._section in _PREAMBLES and text.lstrip().startswith(CODE):
            self.blind = "shell or Lua writes a part of its preamble"
        self._comment = ""

    def _script_line(self, line: str) -> None:
        if _PATCH_LINE.match(plain(line).lstrip()) and (GUESS in line or line[0] == "%"):
            line = self._prep.patch(line)
        for each in line.split("\n"):
            doubt = self._doubt() or (_SOME_MACRO if GUESS in each else None)
            kept = Line(plain(each).replace(SURE, ""), None if SURE in each else doubt)
            self.scripts.setdefault(self._section, []).append(kept)

    def _doubt(self) -> str | None:
        unsure = next((each for each in self._conditions if not each.is_sure), None)
        return f"it is under `{unsure.text}`" if unsure else None

    def _tag(self, name: str, number: str, value: str) -> None:
        if name in ("patch", "source"):
            self._file(name, number, value)
        elif not self._section and not (self.macros.is_passed_over and name in self.tags):
            self.tags[name] = plain(value)
            if name in ("name", "version", "release", "url", "epoch"):
                self.macros.define(name, value, always=True)
                self.macros.define(name.upper(), value, always=True)

    def _file(self, kind: str, number: str, address: str) -> None:
        files = self.patches if kind == "patch" else self.sources
        if len(files) >= SERIES_PATCHES:
            raise LimitExceeded(f"it is past the limit of {SERIES_PATCHES:,} {kind} tags")
        at = int(number) if number else self._highest[kind] + 1
        self._highest[kind] = max(at, self._highest[kind])
        name = plain(address).rpartition("/")[2].rpartition("=")[2]
        is_guess = self.macros.is_guessing or GUESS in address
        if at in files and not (is_guess or GUESS in files[at]):
            raise InputError(f"{kind.title()}{at} is given twice")
        if kind == "patch":
            self.comments[name] = self._comment
            self._prep.numbers_vary |= not number and self._has_optional_patch
            self._has_optional_patch |= is_guess
        if at in files and self.macros.is_passed_over:
            return
        files[at] = name + GUESS * is_guess
        self.addresses[name] = plain(address)
        self.macros.define(f"{kind.upper()}{at}", f"{SOURCES}/{files[at]}", always=True)

    def _directive(self, verb: str, rest: str) -> None:
        if verb == "include":
            if not any(self._skipped):
                self._read(self._file_text(self.macros.expand(rest)))
            return
        if verb.startswith("if"):
            if len(self._conditions) >= RECIPE_DEPTH:
                raise LimitExceeded(f"its conditions are over {RECIPE_DEPTH} deep")
            self._conditions.append(_Condition(" ".join(f"%{verb}{rest}".split())[:80]))
            self._skipped.append(False)
        elif not self._conditions:
            raise InputError(f"%{verb} has no %if")
        if verb == "endif":
            del self._conditions[-1], self._skipped[-1]
        else:
            self._skipped[-1] = any(self._skipped[:-1]) or not self._may_hold(verb, rest)
        self.macros.is_guessing = bool(self._doubt())
        self.macros.is_passed_over = not all(each.holds for each in self._conditions)

    def _may_hold(self, verb: str, rest: str) -> bool:
        condition = self._conditions[-1]
        if condition.is_settled:
            return False
        if verb == "else":
            holds, is_sure = True, True
        elif verb in ("if", "elif"):
            result, is_sure = evaluate(self.macros.expand(rest)) or (0, False)
            holds = bool(result)
        elif verb.endswith("os"):
            holds, is_sure = ("linux" in rest.lower()) != verb.endswith("nos"), "%" not in rest
        else:
            holds, is_sure = ("x86_64" in self.macros.expand(rest)) != ("narch" in verb), False
        condition.holds = holds and not condition.has_held
        condition.has_held |= holds
        condition.is_sure &= is_sure
        condition.is_settled = holds and is_sure
        return holds or not is_sure

    def _file_text(self, path: str) -> str:
        self._included += 1
        if self._included > RECIPE_FILES:
            raise LimitExceeded(f"it includes over {RECIPE_FILES} files; look for a loop")
        name = os.path.basename(plain(path).strip())
        if (text := self._own_text(name)) is None:
            self.blind = f"it includes {name[:80]}, which is not in its folder"
        return text or ""

    def _load(self, path: str) -> str:
        text, at = self._file_text(path), 0
        while found := re.compile(r"^%(?=\w)", re.M).search(text, at):
            at = end_of_line(text, found.end(), is_continued=True)
            self.macros.expand(f"%define {text[found.end() : at]}")
        return ""
