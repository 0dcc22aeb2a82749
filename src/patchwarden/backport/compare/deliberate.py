"""Tells a deliberate adaptation from a slip, where a hunk fits and the candidate departs from it.

Either way the hunk is not accepted. A slip is refused; an adaptation goes to review.
"""

import re
from collections.abc import Sequence

from patchwarden.backport.compare.differences import Difference
from patchwarden.backport.compare.expected import Expected
from patchwarden.backport.compare.placement import Place
from patchwarden.backport.compare.rewording import is_in_other_words
from patchwarden.syntax.language import Blocks
from patchwarden.syntax.local_names import uses_of, variables_in
from patchwarden.syntax.names import is_defined, names_in
from patchwarden.syntax.structure import is_balanced, is_import
from patchwarden.syntax.tokens.diff import diff

UNFITTING = ("forced_adaptation", "hunk_adapted", "hunk_not_carried", "other_solution")
"""The codes of hunks that did not fit the baseline as they were."""
IF_DELIBERATE = {
    "hunk_missing": "hunk_set_aside",
    "hunk_misplaced": "hunk_reworked",
    "hunk_altered": "hunk_reworked",
}
_OPERATORS = ("< <= > >= == != === !==", "&& ||", "and or")
_DOCSTRING = re.compile(r"[rRuU]?[\"']")
_MOST_STATEMENTS = 100
_BESIDE = 8
"""Tokens before a hunk that count as at it."""


def reconsidered(
    expected: Expected, place: Place, code: str, found: list[Difference], adapted: list[Place]
) -> str:
    """A hunk's final code, given its differences and the file's hunks that had to be adapted."""
    if code in ("forced_adaptation", "hunk_adapted"):
        is_slip = any(has_wrong_operator(expected, place, each) for each in found)
        return "hunk_altered" if is_slip else code
    if code not in IF_DELIBERATE or not place.applies:
        return code
    if code != "hunk_misplaced" and _only_documents(expected, found):
        return IF_DELIBERATE[code]
    if code == "hunk_altered":
        is_deliberate = all(
            _is_reworded(expected, each, among_adapted=bool(adapted))
            or _follows_the_baseline(expected, place, each)
            for each in found
        )
        is_deliberate |= _only_imports_otherwise(expected, found) or _keeps_a_function(
            expected, place
        )
        is_deliberate = is_deliberate or (
            is_in_other_words(expected, place, found)
            and not any(has_wrong_operator(expected, place, each) for each in found)
        )
    else:
        is_deliberate = code == "hunk_missing" and _is_still_needed(expected, place)
        is_deliberate |= _goes_with(expected, place, adapted) or _regroups(expected, place, found)
    return IF_DELIBERATE[code] if is_deliberate else code


def _goes_with(expected: Expected, place: Place, adapted: Sequence[Place]) -> bool:
    """Whether a hunk makes no sense without one of the `adapted` ones of its function.

    It has one end of a block, or both have a name that the fix brings to the function or removes.
    """
    versions, function = expected.versions, expected.function_of(place)
    others = [each for each in adapted if function and expected.function_of(each) == function]
    if not function or not others:
        return False
    old, new = expected.texts_of(place)
    if is_balanced(versions.parent, old) != is_balanced(versions.parent, new):
        return True
    later = versions.fixed.scopes_by_name.get(function.name, [])
    passing = {
        name
        for name in names_in(versions.parent, old + new)
        if versions.parent.has(name, *function[:2])
        != any(versions.fixed.has(name, *each[:2]) for each in later)
    }
    return any(passing & set("".join(expected.texts_of(each))) for each in others)


def _is_still_needed(expected: Expected, place: Place) -> bool:
    """Whether a hunk removes a local that upstream is done with, and the baseline uses further."""
    versions, function = expected.versions, expected.function_of(place)
    twin = expected.placer.aligner.twin(function) if function else None
    old, new = expected.texts_of(place)
    if not function or not twin or new:
        return False
    later = versions.fixed.scopes_by_name.get(function.name, [])
    return any(
        is_defined(versions.parent, name, *function[:2])
        and not any(uses_of(versions.fixed, each, name) for each in later)
        and len(uses_of(versions.baseline, twin, name))
        > len(uses_of(versions.parent, function, name))
        for name in variables_in(versions.parent, old)
    )


def _is_reworded(expected: Expected, each: Difference, *, among_adapted: bool) -> bool:
    """Whether a phrase gives way to another with other names, which no slip of the pen does.

    There must be a reason for it: other hunks of the file had to be adapted, or the baseline has no
    use of a name that went. One name for another counts only if the baseline alone has the new one.
    """
    versions = expected.versions
    parent, fixed, baseline = versions.parent, versions.fixed, versions.baseline
    edits = diff(each.lost, each.gained)
    swaps = [(each.lost[a0:a1], each.gained[b0:b1]) for a0, a1, b0, b1 in edits]
    went = names_in(parent, "".join(old for old, _ in swaps))
    came = names_in(parent, "".join(new for _, new in swaps)) - went
    are_unknown = any(not baseline.has(name) and not is_defined(fixed, name) for name in went)
    if not came or not (among_adapted or are_unknown):
        return False
    if all(len(old) == len(new) == 1 for old, new in swaps):
        are_names = all(len(names_in(parent, old + new)) == 2 for old, new in swaps)
        return are_names and all(baseline.has(name) and not fixed.has(name) for name in came)
    return bool(went) or among_adapted


def _follows_the_baseline(expected: Expected, place: Place, each: Difference) -> bool:
    """Whether the candidate only adds words that the baseline, unlike upstream, has at the hunk."""
    code, (old, new) = expected.versions.baseline, expected.texts_of(place)
    kept = code.text[max(place.start - _BESIDE, 0) : place.end]
    start = expected.versions.parent.units.start(place.edit.a0)
    old += expected.versions.parent.text[max(start - 2 * _BESIDE, 0) : start]
    edits = diff(each.lost, each.gained)
    added = [each.gained[b0:b1] for a0, a1, b0, b1 in edits if a0 == a1]
    return len(added) == len(edits) and all(
        any(map(code.lexicon.is_word, text)) and text in kept and set(text) - set(old + new)
        for text in added
    )


def _only_imports_otherwise(expected: Expected, found: Sequence[Difference]) -> bool:
    """Whether the differences are in imports, and in the modules that names are taken from."""
    code = expected.versions.candidate
    sides = (
        [unit for each in found for unit in code.split(each.lost)],
        [unit for each in found for unit in code.split(each.gained)],
    )
    imports = "".join(unit for side in sides for unit in side if is_import(code, unit))
    if not imports:
        return False
    words = re.findall(r"\w+", " ".join(map(code.lexicon.spell, imports)))
    lost, gained = ("".join(u for u in side if not is_import(code, u)) for side in sides)
    selectors = code.lexicon.tokens(". ::")

    def is_module(text: str, start: int, end: int) -> bool:
        is_path = all(t in selectors or code.lexicon.is_word(t) for t in text[start:end])
        return start == end or (is_path and any(t in selectors for t in text[end - 1 : end + 1]))

    return all(
        is_module(lost, a0, a1)
        and is_module(gained, b0, b1)
        and any(code.lexicon.spell(t) in words for t in lost[a0:a1] + gained[b0:b1])
        for a0, a1, b0, b1 in diff(lost, gained)
    )


def _only_documents(expected: Expected, found: Sequence[Difference]) -> bool:
    """Whether the differences are in statements that are one literal, as a docstring is."""
    code = expected.versions.candidate
    units = [unit for each in found for unit in code.split(each.lost) + code.split(each.gained)]
    return code.language.blocks is Blocks.INDENTATION and all(
        _DOCSTRING.match(code.lexicon.spell(unit[1:2]))
        and all(code.lexicon.spell(token)[0] in "\"'\0\n" for token in unit[2:])
        for unit in units
    )


def _regroups(expected: Expected, place: Place, found: Sequence[Difference]) -> bool:
    """Whether a hunk of imports is among others that the candidate puts in an order of its own."""
    code, hunk = expected.versions.candidate, "".join(expected.texts_of(place))
    units = {unit for each in found for unit in code.split(each.lost + each.gained)}
    others = units - set(code.split(hunk))
    return len(others) > 1 and all(is_import(code, unit) for unit in {*units, *code.split(hunk)})


def _keeps_a_function(expected: Expected, place: Place) -> bool:
    """Whether a hunk only removes whole functions, which a stable branch may have to keep."""
    parent = expected.versions.parent
    start, end = map(parent.units.start, place.edit[:2])
    inside = (each for each in parent.scopes_starting(start, end) if each.is_function)
    size = sum(each.end - each.start for each in inside if each.end <= end)
    return place.edit.b0 == place.edit.b1 and 0 < end - start <= size + 2


def has_wrong_operator(expected: Expected, place: Place, each: Difference) -> bool:
    """Whether a statement that upstream adds is there but for one comparison or connective.

    That is a slip however much else was adapted.
    """
    versions, code = expected.versions, expected.versions.candidate
    kinds = [set(code.lexicon.tokens(kind)) for kind in _OPERATORS]
    ours = code.split(each.gained)[:_MOST_STATEMENTS]
    for theirs in code.split(expected.texts_of(place)[1])[:_MOST_STATEMENTS]:
        for unit in (unit for unit in ours if len(unit) == len(theirs) and theirs not in ours):
            pairs = [{a, b} for a, b in zip(theirs, unit, strict=True) if a != b]
            is_one = len(pairs) == 1 and any(pairs[0] <= kind for kind in kinds)
            if is_one and not versions.baseline.has(unit) and not versions.fixed.has(unit):
                return True
    return False
