"""A shell function's `local` variables, and its words with one of them under another name.

Every function that is called sees a local, so one is renamed only where nothing else in the script
can name it.
"""

import re

from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.scopes import Scope

_DECLARED = re.compile(r"(_?[a-z][a-z0-9_]*)(?<!_proxy)(?:=.*)?", re.S)
"""Programs read `http_proxy` and names in upper case from the environment."""
_REACHES_ANY = re.compile(
    r"(?m)(?:^|[;&|({`]|\b(?:then|do|else|if|command|builtin|!)) *"
    r"(?:(?:source|\.|eval|trap|set +-\w*a\w*|set +-o +allexport|(?:local|declare|typeset) +-\w*n)"
    r"\s|(?:set|declare|typeset|compgen -v) *(?:$|[|)]))|\$\{!"
)
_OPENS, _CLOSES = frozenset("if case do {".split()), frozenset("fi esac done }".split())
_FORKS = frozenset("else elif ;;".split())


def locals_of(code: Code, function: Scope) -> dict[str, int]:
    """The names that a function declares with a plain `local`, each with its first position."""
    found: dict[str, int] = {}
    for start in code.occurrences(code.lexicon["local"], function.start, function.end):
        at = start + 1
        while code.text[start - 1] in ";\n{" and (name := _DECLARED.fullmatch(_spell(code, at))):
            found.setdefault(name[1], at)
            at += 1
    return found


def mentions(code: Code, name: str, start: int, end: int) -> list[int]:
    """The positions of the words that have a name in any way."""
    word = _word(name)
    having = {
        token for token in set(code.text[start:end]) if word.search(code.lexicon.spell(token))
    }
    return [at for at in range(start, end) if code.text[at] in having]


def respelt(code: Code, function: Scope, old: str, new: str) -> dict[int, str] | None:
    """The function's tokens that change with the name. None if it may be more than a local."""
    uses = mentions(code, old, function.start, function.end)
    if not uses:
        return {}
    if not _is_private(code, function, old, uses):
        return None
    tokens = {}
    for at in uses:
        spelling = _spell(code, at)
        is_declared = _spell(code, code.units.start(code.units.at(at))) == "local"
        is_set = code.text[at - 1] in ";\n{" or _spell(code, at - 1) in ("then", "do", "else")
        forms = [rf"(?<![\\$])\$(?:\{{#?)?{old}(?!\w)"]
        forms += [rf"^{old}(?=\+?=)"] if is_declared or is_set else []
        forms += [rf"^{old}$"] if is_declared or _spell(code, at - 1) == "for" else []
        is_quoted = "'" in spelling or "<<" in spelling
        if is_quoted or len(re.findall("|".join(forms), spelling)) != len(
            _word(old).findall(spelling)
        ):
            return None
        tokens[at] = code.lexicon[_word(old).sub(new, spelling)]
    return tokens


def _is_private(code: Code, function: Scope, name: str, uses: list[int]) -> bool:
    if _REACHES_ANY.search(" ".join(map(code.lexicon.spell, code.text)).replace("\n ", "\n")):
        return False
    if not _is_declared_first(code, function, name, uses):
        return False
    others = {code.scope_at(at, at + 1) for at in mentions(code, name, 0, len(code.text))}
    return all(
        each and _is_declared_first(code, each, name, mentions(code, name, each.start, each.end))
        for each in others - {function}
    )


def _is_declared_first(code: Code, function: Scope, name: str, uses: list[int]) -> bool:
    """No use can be reached without passing the declaration."""
    first, depth = uses[0], 0
    if locals_of(code, function).get(name) != first:
        return False
    declaration = (at for at in uses if code.units.at(at) == code.units.at(first))
    if sum(len(_word(name).findall(_spell(code, at))) for at in declaration) > 1:
        return False  # `local n=$n` reads the caller's
    for word in map(code.lexicon.spell, code.text[first : uses[-1]]):
        depth += (word in _OPENS) - (word in _CLOSES)
        if depth < 0 or (not depth and word in _FORKS):
            return False
    return True


def _word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){name}(?!\w)")


def _spell(code: Code, at: int) -> str:
    return code.lexicon.spell(code.text[at : at + 1])
