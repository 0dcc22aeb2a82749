"""The macros that decide whether a change is compiled."""

import re
from collections.abc import Iterator
from itertools import pairwise

from patchwarden.backport.context.lookup.resolution import BUILD_FILES
from patchwarden.backport.context.sides import Spot
from patchwarden.backport.context.sites import Body, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.source_lines import Sought
from patchwarden.syntax.outline.statements import DIRECTIVE, Statement
from patchwarden.syntax.tokens.code import Code

_TESTS = (("if",), ("ifdef",), ("ifndef",), ("elif",))
_DEFINES = re.compile(rb".*define\s+")
_ZERO = rb"[ \t]+\(?(?:0[uUlL]*|false)\)?[ \t]*(?:/[*/]|\r?\n|\Z)"
_AS_ZERO, _AS_OTHER = re.compile(_ZERO), re.compile(rb"(?!%s)" % _ZERO)
_AS_NUMBER = re.compile(rb"[ \t]+\(?(?:[1-9]|true\b)")


def spelt(code: Code, branch: str) -> list[str]:
    """`#ifdef A` and `#if defined(A)` are spelt alike."""
    words = code.lexicon.spell_all(branch)
    same = {"ifdef": ["if"], "ifndef": ["if", "!"], "defined": [], "(": [], ")": []}
    return [each for word in words for each in same.get(word, [word])]


def _branches(code: Code, statement: Statement) -> list[str]:
    branches = code.conditions_at(statement.start)
    if statement.first == DIRECTIVE and statement.words[1:2] in _TESTS:
        return [*branches, code.text[statement.start : statement.end - 1]]
    return list(branches)


def switches_are_defined(site: Site) -> Iterator[Mismatch]:
    """A macro that the change is conditional on is defined by our build, if it is by upstream's."""
    seen: set[str] = set()
    for change in site.changes:
        code = site.ours.code
        wanted = (
            name
            for branch in _branches(code, change.ours)
            for before, name in pairwise(spelt(code, branch.rpartition("\n")[2]))
            if before != "!" and expressions.is_name(name) and not name.startswith("_")
        )
        for name in [name for name in wanted if name not in seen]:
            seen.add(name)
            if not is_switched_on(site.ours, name) and (spot := is_switched_on(site.theirs, name)):
                why = f"the change depends on {name}, which only upstream's build defines"
                yield site.mismatch("context_condition_differs", why, change, spot, None)


def switches_are_set_alike(site: Site) -> Iterator[Mismatch]:
    """No `#define A 0` of ours leaves out a change under `#if A`, nor a 1 under its `#else`."""
    seen: set[str] = set()
    for change in site.changes:
        for branch in _branches(site.ours.code, change.ours):
            for name, is_wanted in _tested(site.ours.code, branch) if branch not in seen else ():
                ours = _set_to(site.ours, name, is_on=not is_wanted)
                is_shared = ours and any(
                    (name, is_wanted) in _tested(site.theirs.code, each)
                    for each in _branches(site.theirs.code, change.theirs)
                )
                if ours and not (is_shared and _set_to(site.theirs, name, is_on=not is_wanted)):
                    why = f"the value of {name} here leaves the change out of the build"
                    theirs = _definition(site.theirs, name)
                    yield site.mismatch("context_condition_differs", why, change, theirs, ours)
            seen.add(branch)


def _tested(code: Code, branch: str) -> Iterator[tuple[str, bool]]:
    """The macros whose truth a branch asks for, and the answer that leads into it."""
    lines = branch.split("\n")
    for number, line in enumerate(lines, 1):
        words = [*(word for word in map(code.lexicon.spell, line) if word not in "()"), ""]
        for before, name, after in zip(words, words[1:], words[2:], strict=False):
            is_bare = before in ("if", "elif", "!", "&&", "||") and after in ("", "&&", "||")
            if is_bare and expressions.is_name(name) and not name.startswith("_"):
                yield name, (before != "!") == (number == len(lines))


def _set_to(body: Body, name: str, *, is_on: bool) -> Spot | None:
    """A macro's definition, if its file defines it only as zero, or else never so."""
    spot = _definition(body, name)
    wanted, unwanted = (_AS_NUMBER, _AS_ZERO) if is_on else (_AS_ZERO, _AS_OTHER)
    if not spot or body.side.has(spot.path, Sought(name, _DEFINES, unwanted)):
        return None
    return body.side.first_line(spot.path, Sought(name, _DEFINES, wanted))


def _definition(body: Body, name: str) -> Spot | None:
    side, defining = body.side, Sought(name, _DEFINES)
    return side.first_line(body.path, defining) or side.first_in(
        side.files.naming((name,), body.code.language.idioms.interfaces, body.path), defining
    )


def is_switched_on(body: Body, name: str) -> Spot | None:
    """Where a macro is defined, or a build file names it or the feature that it stands for."""
    side = body.side
    feature = name.removeprefix("HAVE_").removeprefix("DECL_").lower()
    feature = feature.split("_")[-2] if feature.endswith("_h") else feature
    spellings = (name, f"D{name}", feature) if name.startswith("HAVE_") else (name, f"D{name}")
    found = side.first_line(body.path, Sought(name, _DEFINES))
    for word in spellings:
        found = found or side.first_in(
            side.files.naming((word,), BUILD_FILES, body.path), Sought(word)
        )
    return found or _definition(body, name)
