"""The ways to use a name that its definition dictates: how it is called, or is looked into."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from patchwarden.syntax.local_names import closer_of
from patchwarden.syntax.names import definitions, names_in, parts_of
from patchwarden.syntax.structure import live_occurrences
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import diff

POINTER, VALUE = "->", "."
_MOST_USES = 200
_LONGEST_CALL = 400


class Form(NamedTuple):
    """A name, and `(2)` for a call with two arguments, `->` for a pointer or `.` for a value."""

    name: str
    shape: str

    def __str__(self) -> str:
        return self.name + self.shape


def changed_forms(code: Code, lost: str, gained: str) -> Iterator[tuple[Form, Form]]:
    """Upstream's form and the candidate's, wherever two statements use a name in different ways."""
    names, a, b = names_in(code, lost + gained), 0, 0
    for a0, a1, b0, b1 in (*diff(lost, gained), (len(lost), len(lost), 0, 0)):
        swaps = a0 < a1 and b0 < b1 and lost[a0] in names and gained[b0] in names
        for offset in range(a0 - a + swaps):
            if lost[a + offset] in names:
                theirs, ours = _form_at(code, lost, a + offset), _form_at(code, gained, b + offset)
                if theirs != ours and (theirs.name == ours.name or _are_akin(theirs, ours)):
                    yield theirs, ours
        if (mark := lost[a0:a1] + gained[b0:b1]) in ("&", "*"):
            name = _end_of_path(code, lost, a1)
            theirs, ours = Form(name, VALUE), Form(name, POINTER)
            yield (theirs, ours) if (mark == "&") == (a0 < a1) else (ours, theirs)
        a, b = a1, b1


def is_used(code: Code, form: Form) -> bool:
    """Whether a file has a name in that form, in a use or in its definition."""
    token = code.lexicon.named(form.name)
    uses = islice(live_occurrences(code, token), _MOST_USES)
    return any(_form_at(code, code.text, at) == form for at in uses) or is_defined_as(code, form)


def is_defined_as(code: Code, form: Form) -> bool:
    """Whether a file defines a name so that it must be used in that form."""
    text = code.text
    for at in islice(definitions(code, code.lexicon.named(form.name)), _MOST_USES):
        if text[at + 1 : at + 2] == "(":
            shape = _form_at(code, text, at).shape
        else:
            shape = POINTER if "*" in text[at - 1 : at + 2] else VALUE
        if shape == form.shape:
            return True
    return False


def _form_at(code: Code, text: str, at: int) -> Form:
    name, after = code.lexicon.show(text[at]), code.lexicon.spell(text[at + 1 : at + 2])
    if after == "(":
        return Form(name, f"({_count_arguments(code, text, at + 1)})")
    return Form(name, POINTER if after == POINTER else VALUE if after == VALUE else "")


def _count_arguments(code: Code, text: str, opening: int) -> int:
    """A definition's receiver is not counted, so that it has the form of a call."""
    end = closer_of(text, opening, min(len(text), opening + _LONGEST_CALL))
    flat, at = "", opening + 1
    while at < end:
        flat += text[at]
        at = closer_of(text, at, end) + 1 if text[at] in "([{" else at + 1
    parts = [part for part in flat.split(",") if part]
    receiver = "&" + code.lexicon.tokens("self cls mut void")
    return len(parts) - bool(parts and not parts[0].strip(receiver))


def _are_akin(theirs: Form, ours: Form) -> bool:
    """Two callees whose names share a word, as `key` and `getKey` do."""
    one, other = (set(parts_of(each.name)) for each in (theirs, ours))
    return "(" in theirs.shape + ours.shape and not one.isdisjoint(other)


def _end_of_path(code: Code, text: str, at: int) -> str:
    """The `c` of `a->b.c`."""
    while code.lexicon.spell(text[at + 1 : at + 2]) in (POINTER, VALUE):
        at += 2
    return code.lexicon.show(text[at : at + 1])
