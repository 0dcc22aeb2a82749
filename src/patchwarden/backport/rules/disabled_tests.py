"""Ways in which a test's assertions stay in the text and stop being checked.

These are the plain forms, found from tokens. Only running the test shows that it still tests.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice, pairwise

from patchwarden.backport.compare.expected import Versions
from patchwarden.syntax.cases import find_cases
from patchwarden.syntax.language import Blocks
from patchwarden.syntax.names import last_name
from patchwarden.syntax.structure import depth_of, is_dead, unindented
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import DIRECTIVE
from patchwarden.syntax.tokens.scopes import Scope

_ASSERTION = re.compile(
    r"(?i)\w*assert\w*|expect(_\w+)?|fail(_\w+)?|(check|verify|require)(_\w+)?|should|raises"
    r"|errorf?|fatalf?|ok|is|equal|(deep|strict|not)\w*equal|throws|abort_(if|unless)"
)
_WAY_OUT = re.compile(r"(?i:_?exit)|return|except|catch")
_FAILS = re.compile(r"\b(return|exit) (\( )?(1|EXIT_FAILURE)\b")
_RETURNS_CALL = re.compile(r"\W*return (?:! )?(?:\w+ (?:\.|::|->) )*\w+ \(")
_CATCHES_ALL = re.compile(
    r"\b(?:Throwable|Error|(?:Base)?Exception|Assertion\w+)\b|except :|\( \w+ \)|catch \{"
)
_MOST_PLACES = 50


def added_units(old: Code, new: Code) -> list[str]:
    """Those that `new` has more often than `old`, in the order in which it first has each."""
    edits = old.units.edits_to(new.units)
    lost = Counter(unit for edit in edits for unit in old.units[edit.a0 : edit.a1])
    gained = Counter(unit for edit in edits for unit in new.units[edit.b0 : edit.b1])
    if len(more := gained - lost) > 1:
        more = Counter({unit: more[unit] for unit in filter(more.__contains__, new.units)})
    return list(more.elements())


def is_assertion(code: Code, unit: str) -> bool:
    words = [code.lexicon.spell(token) for token in unit if code.lexicon.is_word(token)]
    return any(_ASSERTION.fullmatch(word) for word in words[:3])


def first_disabling(versions: Versions) -> int | None:
    """Where the candidate switches a test off in a way that upstream does not."""
    rules = [_switches, _dead_code, _new_conditions, _after_returns, _uncalled]
    if versions.candidate.language.disabling.by_rebinding:
        rules += [_shadowed, _unbound, _nested]
    rules.append(_discarded)
    return next(chain.from_iterable(rule(versions) for rule in rules), None)


def _switches(versions: Versions) -> Iterator[int]:
    """Skips, early exits and caught exceptions."""
    code = versions.candidate
    added = added_units(versions.baseline, code)
    theirs = Counter("".join(added_units(versions.parent, versions.fixed)))
    own = Counter("".join(added)) - theirs
    for unit in added:
        words = [code.lexicon.spell(token) for token in unit if token in own]
        if any(map(code.language.disabling.skips.fullmatch, words)) or (
            any(map(_WAY_OUT.fullmatch, words))
            and not _is_own_test(versions, unit)
            and not _keeps_result(code, unit, words)
        ):
            yield code.text.find(unit)


def _keeps_result(code: Code, unit: str, words: list[str]) -> bool:
    """A way out that fails the test, `return check();` at its end, or `try { f(); fail(); }`."""
    text = " ".join(map(code.lexicon.spell, unit))
    if _FAILS.search(text):
        return True
    places = [code.units.at(at) for at in islice(code.occurrences(unit), _MOST_PLACES)]
    if "catch" in words or "except" in words:
        fail = code.lexicon["fail"]
        is_narrow = not _CATCHES_ALL.search(text)
        return is_narrow and all(
            fail in "".join(code.units[max(at - 2, 0) : at + 4]) for at in places
        )
    return bool(_RETURNS_CALL.match(text)) and all(_ends_function(code, at) for at in places)


def _ends_function(code: Code, index: int) -> bool:
    end = code.units.start(index + 1)
    scope = code.scope_at(end - 1, end)
    if code.language.blocks == Blocks.INDENTATION:
        head = code.units[code.units.at(scope.start) + 1] if scope else ""
        is_outermost = bool(head) and depth_of(code, head) == depth_of(code, code.units[index])
        return bool(scope and is_outermost and scope.end <= end)
    closes_callback = code.text.startswith("})", end)
    return closes_callback or bool(scope and scope.is_function and scope.end <= end + 1)


def _is_own_test(versions: Versions, unit: str) -> bool:
    """In a test that stands in for upstream's, new code may end as it likes, and any may fail."""
    code, baseline = versions.candidate, versions.baseline
    if versions.fixed.text:
        return False
    if not baseline.text:
        return True
    old = (scope for scope in code.scopes if scope.name in baseline.scopes_by_name)
    in_old = sum(code.text.count(unit, each.start, each.end) for each in old if each.is_function)
    in_any = sum(code.text.count(unit, each.start, each.end) for each in code.scopes)
    return bool(in_any) and in_old <= baseline.text.count(unit)


def _discarded(versions: Versions) -> Iterator[int]:
    """More commands whose failure is passed over than upstream adds."""
    ignored_failure = versions.candidate.language.disabling.ignored_failure
    if not ignored_failure:
        return

    def gained(old: Code, new: Code) -> list[str]:
        spelt = ((unit, " ".join(map(new.lexicon.spell, unit))) for unit in added_units(old, new))
        return [unit for unit, text in spelt if ignored_failure.search(text)]

    code, theirs = versions.candidate, gained(versions.parent, versions.fixed)
    if len(ours := gained(versions.baseline, code)) > len(theirs):
        yield code.text.find(next((unit for unit in ours if unit not in theirs), ours[0]))


def _dead_code(versions: Versions) -> Iterator[int]:
    """`#if 0`, `if (false)`, and an assertion's macro defined anew."""
    code, known = versions.candidate, set(versions.fixed.units)
    never = [code.lexicon.tokens(f"if {no}") for no in ("0", "false", "False")]
    defining = tuple(DIRECTIVE + code.lexicon[word] for word in ("define", "undef"))
    for unit in added_units(versions.baseline, code):
        if unit in known:
            continue
        at = code.text.find(unit)
        is_redefined = unit.startswith(defining) and "assert" in code.lexicon.spell(
            unit[2:3] or "\n"
        )
        is_never = any(each in unit.replace("(", "") for each in never)
        if is_redefined or is_never or is_dead(code, at + len(unit)):
            yield at


def _new_conditions(versions: Versions) -> Iterator[int]:
    """A condition of the candidate's own, directly over a line that upstream's test has."""
    code, known = versions.candidate, set(versions.fixed.units)
    heads = code.lexicon.tokens("if ifdef ifndef while")

    def count(version: Code) -> int:
        return sum(map(version.text.count, heads))

    if count(code) - count(versions.baseline) <= max(
        count(versions.fixed) - count(versions.parent), 0
    ):
        return
    old = known | set(versions.baseline.units)
    bare = {unindented(code, unit) for unit in old}
    for (at, head), (_, body) in pairwise(code.units.with_starts()):
        opens = head.startswith(DIRECTIVE) or head.endswith(("{", ":\n"))
        is_condition = opens and any(token in heads for token in head[:2])
        is_over_test = is_condition and head not in old and unindented(code, body) in bare
        if is_over_test and (versions.fixed.text or is_assertion(code, body)):
            yield at


def _after_returns(versions: Versions) -> Iterator[int]:
    code = versions.candidate
    known = {*pairwise(versions.fixed.units), *pairwise(versions.baseline.units)}
    for (at, first), (_, second) in pairwise(code.units.with_starts()):
        if (
            unindented(code, first).startswith(code.lexicon["return"])
            and not first.endswith(("{", ":"))
            and depth_of(code, first) == depth_of(code, second)
            and (first, second) not in known
            and is_assertion(code, second)
        ):
            yield at


def _uncalled(versions: Versions) -> Iterator[int]:
    """A function of assertions that nothing names any more, and that a runner would not find."""
    code, baseline = versions.candidate, versions.baseline

    @cache
    def declared() -> set[str]:
        return {code.lexicon.named(case.name) for case, _ in find_cases(code) if not case.kind}

    for scope in code.scopes:
        name = last_name(code, scope)
        if not scope.is_function or code.text.count(name) != 1:
            continue
        if scope.name in baseline.scopes_by_name and baseline.text.count(name) == 1:
            continue
        upstream_uses = versions.fixed.text.count(name)
        found = code.language.disabling.found_functions
        is_found = not found or found.fullmatch(code.lexicon.spell(name))
        if upstream_uses > 1 or not (upstream_uses or is_found or name in declared()):
            body = code.split(code.text[scope.start : scope.end])
            if any(is_assertion(code, unit) for unit in body):
                yield scope.start


def _shadowed(versions: Versions) -> Iterator[int]:
    """A second definition silently replaces the first."""
    for name, scopes in versions.candidate.scopes_by_name.items():
        known = (len(v.scopes_by_name.get(name, ())) for v in (versions.baseline, versions.fixed))
        if len(scopes) > max(1, *known):
            yield scopes[-1].start


def _unbound(versions: Versions) -> Iterator[int]:
    """`del test_a`, `Case.test_a = None` and `__test__ = False`."""
    code, known = versions.candidate, set(versions.fixed.units)
    tests = (scope for scope in code.scopes if _is_test(code, scope) or not scope.is_function)
    names = {last_name(code, scope) for scope in tests} | {code.lexicon["__test__"]}
    for unit in added_units(versions.baseline, code):
        for statement in unit[1:].split(";") if unit not in known else ():
            target, is_assigned, _ = statement.partition("=")
            is_deleted = statement.startswith(code.lexicon["del"])
            if (is_deleted and names & set(statement)) or (
                is_assigned and "(" not in target and target[-1:] in names
            ):
                yield code.text.find(unit)


def _nested(versions: Versions) -> Iterator[int]:
    """No runner finds a test that is indented into another function."""
    code = versions.candidate
    for scope in code.scopes:
        outer = code.scope_at(scope.start, scope.start)
        is_known = any(scope.name in v.scopes_by_name for v in (versions.baseline, versions.fixed))
        if outer and outer.is_function and _is_test(code, scope) and not is_known:
            yield scope.start
        elif outer and _is_test(code, scope) and not is_known and _is_plain_class(versions, outer):
            yield outer.start


def _is_plain_class(versions: Versions, scope: Scope) -> bool:
    """A new class that has no base, and is not named as a runner wants."""
    code = versions.candidate
    is_known = any(scope.name in v.scopes_by_name for v in (versions.baseline, versions.fixed))
    has_base = "(" in code.units[code.units.at(scope.start)]
    return not (is_known or has_base or scope.name.startswith("Test"))


def _is_test(code: Code, scope: Scope) -> bool:
    return code.lexicon.spell(last_name(code, scope)).lower().startswith("test")
