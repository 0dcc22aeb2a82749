"""Which `local` of a shell function the candidate has under another name."""

from patchwarden.backport.compare.expected import Versions
from patchwarden.syntax.shell_locals import locals_of, mentions, respelt
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.scopes import Scope

_LARGEST = 20_000
"""Tokens in a script whose names are still paired."""
_Tokens = dict[int, str]


def renamed_local(versions: Versions, function: Scope) -> tuple[str, str, _Tokens, _Tokens] | None:
    """Upstream's name, ours, and the new tokens of upstream's parent and of its fixed version.

    Either the fix declares the variable, or every statement of the baseline that has it is
    upstream's but for the name.
    """
    parent, fixed = versions.parent, versions.fixed
    baseline, candidate = versions.baseline, versions.candidate
    codes = (parent, fixed, baseline, candidate)
    namesakes = [code.scopes_by_name.get(function.name, []) for code in codes]
    if any(len(each) > 1 for each in namesakes) or max(len(e.text) for e in codes) > _LARGEST:
        return None
    older, _, ours, host = (each[0] if each else Scope(0, 0, "", True) for each in namesakes)
    olds = [n for n in locals_of(fixed, function) if not mentions(candidate, n, *host[:2])]
    news = [n for n in locals_of(candidate, host) if not mentions(fixed, n, *function[:2])]
    for old, new in zip(olds, news, strict=False):
        before, after = respelt(parent, older, old, new), respelt(fixed, function, old, new)
        if before is None or not after or not respelt(candidate, host, new, old):
            continue
        if mentions(parent, new, *older[:2]) or mentions(baseline, old, *ours[:2]):
            continue
        own = {at: baseline.text[at] for at in mentions(baseline, new, *ours[:2])}
        if _shapes(parent, before) == _shapes(baseline, own):
            return old, new, before, after
    return None


def _shapes(code: Code, tokens: _Tokens) -> list[list[str]]:
    """The statements that have the variable; only its own word, of a line that declares several."""
    shapes = []
    for at, token in tokens.items():
        unit = code.units.at(at)
        span = range(code.units.start(unit), code.units.start(unit + 1))
        is_declaration = code.text[span.start] == code.lexicon["local"]
        shapes.append([token] if is_declaration else [tokens.get(p, code.text[p]) for p in span])
    return shapes
