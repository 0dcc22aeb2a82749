"""Whether a change of the candidate's own goes with a hunk that had to be adapted."""

from collections.abc import Iterator

from patchwarden.backport.compare.differences import Difference
from patchwarden.backport.compare.expected import Versions
from patchwarden.syntax.names import is_defined, names_in
from patchwarden.syntax.structure import is_import, only_declares
from patchwarden.syntax.tokens.diff import Edit
from patchwarden.syntax.tokens.lexicon import DIRECTIVE


def codes_of_extras(
    versions: Versions, extras: list[Difference], adapted: list[Edit]
) -> Iterator[tuple[Difference, str]]:
    """Each with its code. `adapted` are the candidate's spans of the hunks that need review."""
    if not extras:
        return
    candidate = versions.candidate
    functions = {candidate.name_at(span.b0, span.b1) for span in adapted} - {None}
    texts = [candidate.text[span.b0 : span.b1] for span in adapted]
    texts += [each.gained for each in extras if each.function in functions]
    new_names = names_in(candidate, "".join(texts)) - set(versions.baseline.text)
    for each in extras:
        serves = each.function in functions or (adapted and _supports(versions, each, new_names))
        yield each, "part_of_adaptation" if serves else "extra_change"


def _supports(versions: Versions, each: Difference, new_names: set[str]) -> bool:
    """Imports, and new declarations of names that the adapted code uses."""
    candidate, span = versions.candidate, each.span
    if each.lost or not only_declares(candidate, span.b0, span.b1):
        return False
    define = DIRECTIVE + candidate.lexicon["define"]
    units = candidate.split(each.gained)
    macros = [unit[2] for unit in units if unit.startswith(define) and unit[2:]]
    if any(versions.baseline.has(m) or versions.parent.has(m) for m in macros):
        return False
    return all(is_import(candidate, unit) for unit in units) or any(
        is_defined(candidate, name, span.b0, span.b1) for name in new_names & set(each.gained)
    )
