"""The rows that a change puts in an object or dictionary that is written out."""

from collections.abc import Iterator

from patchwarden.backport.context.sites import Change, Mismatch, Site
from patchwarden.syntax.outline.expressions import CLOSING, OPENING, Words, is_name

_SPREADS = ("...", "**")
_SWITCHES = frozenset("true false True False null None nil undefined 0 1".split())

_Row = tuple[int, int]
"""Where it starts and stops among a statement's words."""


def rows_have_the_last_word(site: Site) -> Iterator[Mismatch]:
    """No spread or repeated key of our own comes after a row of the fix, and so replaces it."""
    for change in site.changes if not site.is_alike else ():
        names = _written(site, change)
        theirs, ours = (_replacing(each.key, names) if names else set() for each in change)
        if ours - theirs:
            why = "a later row that upstream lacks can replace the one that the change sets"
            yield site.mismatch("context_statement_merged", why, change, *change)


def without_unrelated_rows(site: Site, change: Change) -> Words:
    """Our statement without the plain rows that only we have beside the fix's. A row that is on
    or off is kept, since it may turn off what the fix sets."""
    names, key = _written(site, change), change.ours.key
    known = {word.strip('"') for word in change.theirs.key}
    dropped: set[int] = set()
    for rows in _tables(key) if names else ():
        if any(_name(key, row) in names for row in rows):
            for start, stop in rows:
                name, value = _name(key, (start, stop)), key[start + 2 : stop]
                is_plain = not any(w in _SWITCHES or (is_name(w) and w in known) for w in value)
                if name and name not in known and is_plain:
                    is_last = stop == rows[-1][1]
                    dropped.update(range(start, stop + (not is_last)))
    kept = [word for at, word in enumerate(key) if at not in dropped]
    ends = zip(kept, (*kept[1:], ""), strict=True)
    return tuple(word for word, following in ends if word != "," or following not in CLOSING)


def _written(site: Site, change: Change) -> set[str]:
    """The names of the rows that the fix's own lines have, in a statement that differs here."""
    statement, code = change.theirs, site.file.fixed
    key = statement.key
    if key == change.ours.key or not (":" in key or "=>" in key):
        return set()
    words = {
        code.lexicon.spell(token).strip("'\"")
        for edit in site.edits
        for token in code.text[max(edit.b0, statement.start) : min(edit.b1, statement.end)]
    }
    return {_name(key, row) for rows in _tables(key) for row in rows} & words - {""}


def _replacing(key: Words, names: set[str]) -> set[Words]:
    found: set[Words] = set()
    for rows in _tables(key):
        earlier: set[str] = set()
        for start, stop in rows:
            name = key[start] if stop == start + 1 else _name(key, (start, stop))
            if name in earlier or (earlier and key[start] in _SPREADS):
                found.add(key[start:stop])
            if name in names:
                earlier.add(name)
    return found


def _name(key: Words, row: _Row) -> str:
    start, stop = row
    return key[start].strip('"') if stop > start + 2 and key[start + 1] in (":", "=>") else ""


def _tables(key: Words) -> Iterator[list[_Row]]:
    """What is between the commas of each pair of brackets."""
    open_ones: list[list[int]] = []
    for at, word in enumerate(key):
        if word in OPENING:
            open_ones.append([at])
        elif open_ones and word == ",":
            open_ones[-1].append(at)
        elif open_ones and word in CLOSING:
            marks = open_ones.pop()
            yield [(a + 1, b) for a, b in zip(marks, (*marks[1:], at), strict=True)]
