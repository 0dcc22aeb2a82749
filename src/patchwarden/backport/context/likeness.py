"""Pairs the statements of two versions of a function, and tells a rename from a difference."""

import re
from collections import Counter
from collections.abc import Iterator, Set
from functools import cached_property
from itertools import pairwise

from rapidfuzz.distance import Indel

from patchwarden.syntax.names import parts_of
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.expressions import Words, is_constant, is_name, is_text
from patchwarden.syntax.outline.statements import Statement
from patchwarden.syntax.tokens.diff import Edit, diff

_SIMILAR = 0.55
_LARGEST_GAP = 4_000
"""Pairs of statements that are scored in one stretch that differs."""
_REPORTS = re.compile(r"(?i)log|^f?print|debug|trace|warn|err|fail|assert|info|msg|^echo|^console")
_ACTS = frozenset("open readFileSync file_get_contents system popen exec execSync eval".split())
"""What is printed of these is the work itself."""
_DOTS = frozenset((".", "->", "?.", "::"))
_MEANINGFUL = frozenset("min max safe unsafe checked unchecked wrapping saturating raw try".split())
"""Prefixes of a name that say what it does, and not whose it is."""
_BEFORE_A_VALUE = frozenset("= := == != === !== return".split())
_STRINGS = frozenset(("+", "%", ",", "(", ")", ".", "format"))


class Pairing:
    """Renames our statements' variables to upstream's, where that is consistent."""

    def __init__(self, theirs: list[Statement], ours: list[Statement]) -> None:
        self._theirs, self._ours = theirs, ours
        self.twins: dict[Statement, Statement] = {}
        """Each paired statement's counterpart, in both directions."""
        self.renames: dict[str, str] = {}
        are_equal = self._pair([each.words for each in theirs], [each.words for each in ours])
        self.is_same = are_equal and all(
            len(one.body) == len(other.body) for one, other in zip(theirs, ours, strict=True)
        )
        """They have the same statements, in the same blocks."""
        if are_equal:
            return
        self.renames = self._consistent_renames()
        if self.renames:
            for each in ours:
                if not self.renames.keys().isdisjoint(each.words):
                    each.rename(self.renames)
            self.our_words = set(self.renamed(tuple(self.our_words)))
            self._pair([each.key for each in theirs], [each.key for each in ours])

    @cached_property
    def their_words(self) -> set[str]:
        return set().union(*(each.words for each in self._theirs))

    @cached_property
    def our_words(self) -> set[str]:
        return set().union(*(each.words for each in self._ours))

    def renamed(self, words: Words) -> Words:
        return tuple(self.renames.get(word, word) for word in words)

    def matters(self, theirs: Words, ours: Words, subjects: Set[str], *, strict: bool) -> bool:
        """Whether two statements differ by more than names, messages and extra plain arguments.

        `subjects` are the names that the hunk is about. With `strict`, the statements compute one
        of them, so another function or another literal is a difference too.
        """
        if theirs == ours:
            return False
        if strict and _ends_in_another_value(theirs, ours):
            return True
        steps = {
            (w[at - 1], w[at + 1])
            for w in (theirs, ours)
            for at in range(1, len(w) - 1)
            if w[at] in _DOTS
        }
        fields = _fields(ours) - _fields(theirs) - subjects
        theirs, ours = (_loose(words, subjects, fields) for words in (theirs, ours))
        if _without_casts(ours) == ours:  # upstream has only spelt out a conversion
            theirs = _without_casts(theirs)
        may_tell = theirs[:1] != ("if",)  # a text in a condition is no message
        for edit in diff(theirs, ours):
            lost, gained = theirs[edit.a0 : edit.a1], ours[edit.b0 : edit.b1]
            if not subjects.isdisjoint((*lost, *gained)):
                return True
            if len(lost) == len(gained) == 1 and is_name(lost[0]) and is_name(gained[0]):
                is_call = theirs[edit.a1 : edit.a1 + 1] == ("(",)
                is_on_one_path = bool({(*lost, *gained), (*gained, *lost)} & steps)
                if not is_on_one_path and self._is_another(lost[0], gained[0], is_call, strict):
                    return True
            elif not (_spells_it(*lost, *gained) or _is_harmless(lost, gained, strict, may_tell)):
                return True
        return False

    def _is_another(self, theirs: str, ours: str, is_call: bool, strict: bool) -> bool:
        """Whether a name in the place of another is more than a new name for the same thing."""
        if _is_respelt(theirs, ours):
            return False
        if is_call:
            return strict
        is_swap = theirs in self.our_words and ours in self.their_words
        return is_swap or is_constant(theirs) or is_constant(ours)

    def _pair(self, their_keys: list[Words], our_keys: list[Words]) -> bool:
        """Whether all are equal."""
        theirs, ours, self.twins = self._theirs, self._ours, {}
        a = b = 0
        edits = diff(their_keys, our_keys)
        for edit in (*edits, Edit(len(theirs), len(theirs), len(ours), len(ours))):
            equal = zip(theirs[a : edit.a0], ours[b : edit.b0], strict=True)
            for one, other in (
                *equal,
                *_similar(theirs[edit.a0 : edit.a1], ours[edit.b0 : edit.b1]),
            ):
                self.twins[one], self.twins[other] = other, one
            a, b = edit.a1, edit.b1
        return not edits

    def _consistent_renames(self) -> dict[str, str]:
        """A variable that only we have, wherever upstream has one that only it has."""
        votes: Counter[tuple[str, str]] = Counter()
        for theirs in self._theirs:
            ours = self.twins.get(theirs)
            if ours and ours.words != theirs.words:
                votes.update(_swaps(theirs.key, ours.key))
        renames: dict[str, str] = {}
        for (old, new), _ in votes.most_common():
            is_free = old not in self.their_words and new not in self.our_words
            if is_free and old not in renames and new not in renames.values():
                renames[old] = new
        return renames


def only_reports(words: Words) -> bool:
    """A call that logs, asserts or words an error."""
    if words[:1] == ("assert",):
        return True
    callee = words[: words.index("(") + 1] if "(" in words else ()
    first = next(iter(expressions.mentions(callee)), None)
    return bool(
        first and first.is_call and not first.start and _REPORTS.search(".".join(first.path))
    ) and not any(word in _ACTS and after == "(" for word, after in pairwise(words))


def _swaps(theirs: Words, ours: Words) -> Iterator[tuple[str, str]]:
    for a0, a1, b0, b1 in diff(theirs, ours):
        if a1 - a0 == b1 - b0 == 1 and theirs[a1 : a1 + 1] != ("(",):
            names = ours[b0], theirs[a0]
            is_variable = not _is_named_value(theirs, a0)
            if is_variable and all(is_name(name) and not is_constant(name) for name in names):
                yield names


def _is_named_value(words: Words, at: int) -> bool:
    """The `Deny` of `x = Deny` and `return Verdict::Deny`, but not the field in `x = user.Name`."""
    start = at
    while start > 1 and words[start - 1] in _DOTS and words[start - 2][0].isupper():
        start -= 2
    is_last = words[at + 1 : at + 2] in ((), (")",), ("&&",), ("||",))
    return is_last and words[at][0].isupper() and words[start - 1] in _BEFORE_A_VALUE


def _similar(theirs: list[Statement], ours: list[Statement]) -> list[tuple[Statement, Statement]]:
    """Best pairs first, never crossing."""
    if len(theirs) * len(ours) > _LARGEST_GAP:
        return []
    is_lone = len(theirs) == len(ours) == 1
    scored = [
        (-score, a, b)
        for a, one in enumerate(theirs)
        for b, other in enumerate(ours)
        if one.opens == other.opens
        and (one.first == other.first or not one.opens or not one.parent)
        and (score := Indel.normalized_similarity(one.key, other.key))
        >= (_SIMILAR / 2 if is_lone else _SIMILAR)
        and (score > 0.7 or one.first == other.first or _share_a_name(one.key, other.key))
    ]
    pairs: list[tuple[int, int]] = []
    for _, a, b in sorted(scored):
        if all((a - x) * (b - y) > 0 for x, y in pairs):
            pairs.append((a, b))
    return [(theirs[a], ours[b]) for a, b in pairs]


def _ends_in_another_value(theirs: Words, ours: Words) -> bool:
    return (
        theirs[:-1] == ours[:-1]
        and all(_is_named_value(each, len(each) - 1) for each in (theirs, ours) if each)
        and not _is_respelt("".join(theirs[-1:]), "".join(ours[-1:]))
    )


def _share_a_name(one: Words, other: Words) -> bool:
    return any(is_name(word) and word in other for word in one)


def _is_harmless(lost: Words, gained: Words, strict: bool, may_tell: bool) -> bool:
    """Another message, or one more plain argument."""
    changed = (*lost, *gained)
    if may_tell and not strict and any(map(is_text, changed)):
        return all(is_text(word) or is_name(word) or word in _STRINGS for word in changed)
    is_argument = "," in changed and not (lost and gained)
    return is_argument and all(word == "," or _is_plain_value(word, strict) for word in changed)


def _spells_it(*words: str) -> bool:
    """`"GET"` and `MethodGet`."""
    text, name = sorted(words) if len(words) == 2 else ("", "")
    parts = parts_of(name)
    is_denied = not {"no", "non", "not", "un"}.isdisjoint(parts)
    return is_text(text) and parts[-1:] == [text[1:-1].lower()] and not is_denied


def _is_plain_value(word: str, strict: bool) -> bool:
    if is_name(word):
        return not (strict and is_constant(word))
    return not strict and word in ("NULL", "None", "null", "nil", "0", "false", "true", "&", "=")


def _fields(words: Words) -> set[str]:
    """The members that are passed as arguments, and not called."""
    return {
        words[at]
        for at in range(3, len(words) - 1)
        if words[at - 1] in _DOTS and words[at + 1] in (",", ")") and words[at - 3] in (",", "(")
    }


def _loose(words: Words, subjects: Set[str], fields: Set[str]) -> Words:
    """Each path by its last name, since fields move between records and behind accessors, and
    with no pointer casts."""
    kept: list[str] = []
    for word in words:
        made = kept.index("new") + 2 if word == "(" and "new" in kept else len(kept)
        if kept[made : made + 1] == ["<"] and kept[-1] in (">", ">>"):
            del kept[made:]  # arguments of a type, which newer code leaves out
        if word == ")" and kept[-1:] == ["("] and kept[-2:-1] and kept[-2] in fields:
            del kept[-1]  # `group.name()` for `group.name`
            continue
        if word == ":" and kept[-2:] == ["[", "0"]:
            del kept[-1]  # `items[0:n]` is `items[:n]`
        if word == "at" and kept[-1:] == ["."]:
            del kept[-1]
        elif len(kept) > 1 and kept[-1] in _DOTS and is_name(kept[-2]) and kept[-2] not in subjects:
            del kept[-2:]
        if word == ")" and kept[-1:] == ["*"] and "(" in kept:
            del kept[len(kept) - 1 - kept[::-1].index("(") :]
        elif word == ")" and kept[-2:-1] == ["("] and "_get_" in "".join(kept[-3:-2]):
            kept[-3:] = [kept[-3].rpartition("_get_")[2]]
        else:
            kept.append(word)
        if kept[-4:-2] == ["at", "("] and word == ")":  # `items.at(n)` is `items[n]`
            kept[-4:] = ["[", kept[-2], "]"]
    return tuple(kept)


def _without_casts(words: Words) -> Words:
    kept: list[str] = []
    for at, word in enumerate(words):
        start = len(kept) - 1
        while word == ")" and start >= 0 and kept[start].isidentifier():
            start -= 1
        is_bracketed = word == ")" and 0 <= start < len(kept) - 1 and kept[start] == "("
        is_call = start > 0 and kept[start - 1].isidentifier() and kept[start - 1] != "return"
        if is_bracketed and not is_call and is_name("".join(words[at + 1 : at + 2])):
            del kept[start:]
        else:
            kept.append(word)
    return tuple(kept)


def _is_respelt(one: str, other: str) -> bool:
    """`Curl_read` and `curlx_read`, `isSafe` and `is_safe`; but not `stat` and `lstat`."""
    stems = []
    for name in (one, other):
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower().strip("_")
        prefix, _, rest = name.partition("_")
        stems.append({name, rest} if rest and prefix not in _MEANINGFUL else {name})
    return bool(stems[0] & stems[1])
