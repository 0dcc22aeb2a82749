"""Small differences that no slip of the pen makes: someone put upstream's hunk in other words."""

import re
from collections import Counter
from collections.abc import Sequence

from patchwarden.backport.compare.differences import Difference
from patchwarden.backport.compare.expected import Expected
from patchwarden.backport.compare.placement import Fit, Place
from patchwarden.syntax.language import Blocks
from patchwarden.syntax.names import is_defined, names_in
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import diff, similarity

_CAST = re.compile(r"\( (?:\w+ )+(?:\* )*\)")
_INDENTATION = re.compile(r"(?<=[\0\n])[ \t]+")
_OVERRIDE = re.compile(r"@ ?Override |# \[ +(?:\\ )?Override \] ")
_RESULT_TYPE = re.compile(r"\) -> [^\n]*:(?= \n)")
_BUILD_TAG = re.compile(r"//(?:go:build| \+build) (.*)")
_CONDITIONS = "if elif elsif unless while until for assert ? && || and or"
_MODIFIERS = "public protected private final static const readonly pub export inline abstract"
_RESPELT = 0.8
_LARGEST = 2_000
"""Tokens of a hunk's differences that are still looked into."""

_Swap = tuple[str, str]


def is_in_other_words(expected: Expected, place: Place, found: Sequence[Difference]) -> bool:
    """Whether the differences of a hunk that fits are such as only someone's choice makes."""
    if sum(len(each.lost) + len(each.gained) for each in found) > _LARGEST:
        return False
    code = expected.versions.candidate
    swaps = [swap for each in found for swap in _swaps(each.lost, each.gained)]
    if place.fit == Fit.MERGED and _has_not_merged(expected, place, found, swaps):
        return True
    if all(_changes_no_meaning(code, each) for each in found):
        return True
    if len(found) == 1 and _follows_its_neighbour(expected, place, found[0]):
        return True
    if any(not _has_words(code, old + new) and old and new for old, new in swaps):
        return False  # an operator or a literal for another, which none of the following explains
    return (
        _is_repeated(expected, place, swaps)
        or _has_its_own_local(expected, found)
        or all(_is_renamed(code, each) for each in found)
        or all(_is_computed_otherwise(code, each) for each in found)
    )


def _swaps(lost: str, gained: str) -> list[_Swap]:
    return [(lost[a0:a1], gained[b0:b1]) for a0, a1, b0, b1 in diff(lost, gained)]


def _has_words(code: Code, text: str) -> bool:
    return any(map(code.lexicon.is_word, text))


def _spelt(code: Code, text: str) -> str:
    return " ".join(map(code.lexicon.spell, text))


def _has_not_merged(
    expected: Expected, place: Place, found: Sequence[Difference], swaps: list[_Swap]
) -> bool:
    """The baseline's statement is not upstream's. The candidate takes upstream's whole, or goes on
    with the connective that the baseline has in the place of upstream's."""
    versions, (old, new) = expected.versions, expected.texts_of(place)
    start, end = min(each.span.b0 for each in found), max(each.span.b1 for each in found)
    if new and versions.candidate.has(new, max(start - len(new), 0), end + len(new)):
        return True
    ours = set(versions.baseline.text[place.start : place.end]) - set(old)
    own = ours & set(versions.baseline.lexicon.tokens("&& || and or"))
    return any(own & set(gained) for _, gained in swaps)


def _changes_no_meaning(code: Code, each: Difference) -> bool:
    """What a formatter, or an older compiler, asks for: a trailing comma, the indentation within a
    literal, a cast, no `Override`, Python's type of a result, PHP's leading backslash, or one more
    build tag in Go."""

    def plain(text: str) -> str:
        words = _INDENTATION.sub("", _spelt(code, text))
        words = _OVERRIDE.sub("", words)
        if code.language.blocks is Blocks.INDENTATION:
            words = _RESULT_TYPE.sub(") :", words) if " def " in words else words
        words = re.sub(r"(?<!\S), (?=[)\]}](?!\S))", "", words)
        if code.language.idioms.has_root_namespace:
            return re.sub(r"(?: {3}|(?<![\w ]) )\\ ", " ", words)
        return words

    def is_harmless(old: str, new: str) -> bool:
        old, new = _spelt(code, old), _spelt(code, new)
        if tag := _BUILD_TAG.fullmatch(new):
            theirs = _BUILD_TAG.fullmatch(old)
            return theirs[1] in tag[1].split(" && ") if theirs else not old and "+build" in new
        return bool(_CAST.fullmatch(old) and new == "! !")

    lost, gained = plain(each.lost), plain(each.gained)
    is_cast = any(
        gained[: cast.start()] + gained[cast.end() + 1 :] == lost
        and not re.search(r"[\w)\]] $", gained[: cast.start()].removesuffix("return "))
        for cast in _CAST.finditer(gained)
    )
    swaps = _swaps(each.lost, each.gained)
    return lost == gained or is_cast or all(is_harmless(*swap) for swap in swaps)


def _follows_its_neighbour(expected: Expected, place: Place, each: Difference) -> bool:
    """A new declaration has the modifiers, or the next number, of the one before it here."""
    parent, baseline = expected.versions.parent, expected.versions.baseline
    at = baseline.units.at(place.start - 1) if place.start else -1
    if not place.edit.a0 or at < 0 or place.edit.a0 < place.edit.a1:
        return False
    theirs, ours = parent.units[place.edit.a0 - 1], baseline.units[at]
    swaps, modifiers = _swaps(each.lost, each.gained), set(parent.lexicon.tokens(_MODIFIERS))
    marks = [
        [modifiers & set(t) for t in pair] for pair in ((theirs, ours), (each.lost, each.gained))
    ]
    if marks[0] == marks[1] and marks[0][0] != marks[0][1]:
        return True

    def follows(number: str, unit: str) -> bool:
        spelling = parent.lexicon.spell(number[:1])
        is_number = len(number) == 1 and spelling.isdecimal() and len(spelling) < 20
        return is_number and parent.lexicon[str(int(spelling) - 1)] in unit

    return all(
        follows(old, theirs) and follows(new, ours) and not follows(old, ours) for old, new in swaps
    )


def _is_repeated(expected: Expected, place: Place, swaps: list[_Swap]) -> bool:
    """The same callee, type or module gives way to the same other, twice or more."""
    fixed, (start, end) = expected.versions.fixed, expected.upstream_span(place)[2:]
    around = [each[:2] for each in fixed.scopes_around(start, end) if each.is_function]
    start, end = around[-1] if around else (start, end)

    def is_variable(name: str) -> bool:
        return not fixed.lexicon.spell(name)[0].isupper() and is_defined(fixed, name, start, end)

    return any(
        count > 1 and names_in(fixed, new) and not all(map(is_variable, names_in(fixed, old)))
        for (old, new), count in Counter(swaps).items()
    )


def _has_its_own_local(expected: Expected, found: Sequence[Difference]) -> bool:
    """It takes more statements, one of which sets a variable that no other version has there."""
    code = expected.versions.candidate
    for each in found:
        units = code.split(each.gained)
        if len(units) <= len(code.split(each.lost)) or not each.lost:
            continue
        for name in names_in(code, each.gained) - set(each.lost):
            is_set = name + "=" in each.gained or name + code.lexicon[":="] in each.gained
            if is_set and each.gained.count(name) > 1 and is_defined(code, name, *each.span[2:]):
                return True
    return False


def _is_renamed(code: Code, each: Difference) -> bool:
    """Locals have a like name throughout the function, which has upstream's no more."""
    function, swaps = code.scope_at(each.span.b0, each.span.b1), _swaps(each.lost, each.gained)
    spell = code.lexicon.spell
    return function is not None and all(
        len(old) == len(new) == 1
        and similarity(spell(old).lower(), spell(new).lower()) >= _RESPELT
        and is_defined(code, new, *function[:2])
        and not code.has(old, *function[:2])
        for old, new in swaps
    )


def _is_computed_otherwise(code: Code, each: Difference) -> bool:
    """Outside any condition, a value gives way to a phrase of several names."""
    if set(code.lexicon.tokens(_CONDITIONS)) & set(each.lost + each.gained):
        return False
    theirs, ours = code.split(each.lost), code.split(each.gained)
    if len(theirs) > len(ours) == 1:  # it does without a variable that upstream sets first
        theirs = theirs[-1:] if theirs[-1][0] == ours[0][0] else theirs
    lost = "".join(theirs)
    swaps = _swaps(lost, each.gained)
    return any(old and len(names_in(code, new) - set(lost)) > 1 for old, new in swaps)
