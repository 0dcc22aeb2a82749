"""Where a function's local variable or label is used, for those who would rename it.

The answer is None at any doubt: a name that also means something else, or that is read as text,
cannot be changed without changing what the code does.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from patchwarden.syntax.language import Blocks
from patchwarden.syntax.languages.common.local_forms import BY_LANGUAGE, LocalForms
from patchwarden.syntax.names import names_in
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import DIRECTIVE
from patchwarden.syntax.tokens.scopes import Scope

_STATEMENT = 120
"""Tokens before a name that are searched for the start of its statement."""
_LOCAL_NAME = re.compile(r"\$?_*[a-z]\w*", re.A)
_SELECTORS = frozenset(". -> ?. ?-> &. ::".split())
_JUMPS = frozenset("goto break continue".split())
_HEADS = frozenset("for if while switch catch try else".split())
_NOT_BEFORE = frozenset("struct union enum class new def function fn func use @ </ #".split())
_BINDS_ELSEWHERE = frozenset("import global nonlocal extern typedef".split())
_READS_NAMES = "eval exec locals vars compact extract get_defined_vars binding f_locals"
_BRACKET = re.compile(r"[(\[{}\])]")


class Binding(NamedTuple):
    """One variable or label. All of its `uses`, the declaration among them, are before `end`."""

    declared: int
    uses: list[int]
    start: int
    end: int
    is_parameter: bool = False


def uses_of(code: Code, function: Scope, name: str) -> list[int]:
    """Where a function has a name, other than as a member or to label a call's argument."""
    found = code.occurrences(name, function.start, function.end)
    return [at for at in found if not _is_selected(code, function, at)]


def variables_in(code: Code, text: str) -> set[str]:
    """The names that a run of tokens uses other than as members."""
    spell = code.lexicon.spell
    bare = (token for before, token in pairwise(" " + text) if spell(before) not in _SELECTORS)
    return names_in(code, "".join(bare))


def bindings(code: Code, function: Scope, name: str) -> list[Binding] | None:
    """The locals of a function that have this name, if every use is certainly one of theirs."""
    forms = BY_LANGUAGE.get(code.language.name)
    if code.exact or not forms:
        return None
    if not (uses := uses_of(code, function, name)):
        return []
    reading = _Function(code, function, forms)
    found = reading.label(uses) or reading.variables(uses)
    return None if not found or reading.is_read_as_text(name, found[0].start) else found


class _Function:
    def __init__(self, code: Code, scope: Scope, forms: LocalForms) -> None:
        self.code, self.text, self.scope, self.forms = code, code.text, scope, forms
        self.body = _body_of(code, scope)

    def label(self, uses: list[int]) -> list[Binding] | None:
        text = self.text
        marks = [at for at in uses if text[at + 1 : at + 2] == ":" and text[at - 1] in ";{}:\n"]
        jumps = [at for at in uses if self._spell(at - 1) in _JUMPS]
        if len(marks) != 1 or not jumps or len(jumps) + 1 != len(uses):
            return None
        return [Binding(marks[0], uses, self.scope.start, self.scope.end)]

    def variables(self, uses: list[int]) -> list[Binding] | None:
        if not _LOCAL_NAME.fullmatch(self._spell(uses[0])) or any(map(self._is_doubtful, uses)):
            return None
        whole = self.scope.start, self.scope.end
        if uses[0] < self.body:
            is_once = not uses[1:] or uses[1] >= self.body
            is_parameter = is_once and self._is_parameter(uses[0])
            return [Binding(uses[0], uses, *whole, is_parameter=True)] if is_parameter else None
        if self.forms.span_the_function:
            own = (at for at in uses if self.code.scope_at(at, at + 1) == self.scope)
            declared = next(filter(self._declares, own), None)
            return None if declared is None else [Binding(declared, uses, *whole)]
        return self._by_blocks(uses)

    def is_read_as_text(self, name: str, start: int) -> bool:
        """By reflection, in a string that is filled in, or by a macro."""
        code, body = self.code, self.text[self.scope.start : self.scope.end]
        tokens = set(body)
        if not tokens.isdisjoint(code.lexicon.tokens(_READS_NAMES)):
            return True
        bare = re.escape(code.lexicon.spell(name).removeprefix("$"))
        if (doubt := self.forms.doubt) and re.search(
            doubt.replace("NAME", bare), " ".join(map(code.lexicon.spell, body))
        ):
            return True
        word = re.compile(rf"(?<!\w){re.escape(code.lexicon.spell(name))}(?!\w)")
        literals = (code.lexicon.spell(each) for each in tokens if not code.lexicon.is_word(each))
        if any(word.search(each) and re.search(r"[{$]", each) for each in literals):
            return True
        return self.forms.has_macros and self._is_within_macros_reach(name, start)

    def _is_within_macros_reach(self, name: str, start: int) -> bool:
        """`CHECK(step());` may set a variable or jump to a label without showing its name."""
        code, text = self.code, self.text
        define = DIRECTIVE + code.lexicon["define"]
        macros = re.findall(rf"{re.escape(define)}([^\n]+)", text)
        used = text[start : self.scope.end]
        if any(name in macro and macro[0] in used for macro in macros):
            return True
        called = set(re.findall(r"(?<=[;{}):\n])(.)[(;]", used)) - {macro[0] for macro in macros}
        return any(code.lexicon.is_word(t) and code.lexicon.spell(t).isupper() for t in called)

    def _by_blocks(self, uses: list[int]) -> list[Binding] | None:
        found: list[Binding] = []
        for at in uses:
            if found and at < found[-1].end:
                found[-1].uses.append(at)
            elif self._declares(at) and not self._is_in_a_type(at):
                found.append(Binding(at, [at], at, self._reach(at)))
            else:
                return None
        if found[1:] and any("var" in self._head(each.declared) for each in found):
            return None  # in JavaScript these are one variable
        are_apart = all(self._is_a_blocks(each.declared) for each in found)
        if found[1:] and self.forms.outlives_its_block and not are_apart:
            return None
        return found if all(map(self._is_sound, found)) else None

    def _is_sound(self, binding: Binding) -> bool:
        """No use is compiled without the declaration, or is an outer variable's: `let n = n;`."""
        at, conditions_at = binding.declared, self.code.conditions_at
        if self._is_a_blocks(at):
            return True
        around = conditions_at(at)
        if any(conditions_at(use)[: len(around)] != around for use in binding.uses):
            return False
        ends = ";\n{" if self._is_in_head(at) else ";\n"
        end = next((p for p in self._level(at) if self.text[p] in ends), self.scope.end)
        end = min(end, self._first(";", at)) if self._is_in_head(at) else end
        early = (use for use in binding.uses[1:] if use < end)
        return all(self.code.lexicon["sizeof"] in self.text[use - 3 : use] for use in early)

    def _reach(self, at: int) -> int:
        """A position up to which a declaration certainly holds."""
        if self._is_a_blocks(at) and self._head(at)[0] != "|":
            return closer_of(self.text, self._first("{", at), self.scope.end)
        if self._is_in_head(at):
            stops = "{" if self.forms.has_bare_heads else "{;"
            end = next((p for p in self._level(at) if self.text[p] in stops), at)
            return closer_of(self.text, end, self.scope.end) if self.text[end] == "{" else end
        cases = self.code.lexicon.tokens("case default") + "}"
        ends = (p for p in self._level(at) if self.text[p] in cases and self.text[p - 1] != ".")
        return next(ends, self.scope.end)

    def _level(self, at: int) -> Iterator[int]:
        """The positions from a name on that are in no deeper brackets than its statement."""
        position = self._statement_start(at)
        while position < self.scope.end:
            if position > at:
                yield position
            if self.text[position] in "([{":
                position = closer_of(self.text, position, self.scope.end)
            position += 1

    def _is_doubtful(self, at: int) -> bool:
        """It may name a field, a method, an attribute or a tag, or be bound outside."""
        code = self.code
        before, after = self._spell(at - 1), self._spell(at + 1)
        if before in _NOT_BEFORE or after in ("::", "!", "<-") or self.text[at - 1] == DIRECTIVE:
            return True
        if not _BINDS_ELSEWHERE.isdisjoint(self._head(at)) or self._is_in_inner_header(at):
            return True
        if after == "(" and not self.forms.calls_variables:
            return True
        if at < self.body or self._declares(at):
            return False
        if code.language.blocks is Blocks.INDENTATION:
            return False
        is_key = before in ("{", "(", ",") and after == ":"
        is_short = before in ("{", ",", "ref", "mut") and after in (",", "}", "=")
        is_short = is_short and _opener_of(self.text, at, self.scope.start) == "{"
        is_tag = (before == "<" and after != ")" and code.lexicon.is_word(self.text[at + 1])) or (
            before + after in ("<>", "</", "</>", "/>")
        )
        is_attribute = after == "=" and (
            self._spell(at + 2)[:1] in "{\"'" and self.text[at - 1] not in ";{\n)"
        )
        return is_key or is_short or is_tag or is_attribute

    def _is_in_inner_header(self, at: int) -> bool:
        """Callers may name an inner function's parameter, and an inner class has attributes."""
        inner = self.code.scope_at(at, at + 1)
        if not inner or inner == self.scope or not self.forms.span_the_function:
            return False
        return not inner.is_function or at < _body_of(self.code, inner)

    def _is_in_a_type(self, at: int) -> bool:
        """A field of a type that the function declares."""
        brace = _opening(self.text, self._statement_start(at), self.scope.start)
        if brace < self.body:
            return False
        return not {"struct", "union", "class", "enum", "new"}.isdisjoint(self._head(brace))

    def _is_parameter(self, at: int) -> bool:
        opening = _opening(self.text, at, self.scope.start)
        if opening < 0 or self.text[opening] != "(":
            return False
        is_outermost = _opening(self.text, opening, self.scope.start) < 0
        return is_outermost and bool(self.forms.parameter.search(self._spelt(opening, at)))

    def _declares(self, at: int) -> bool:
        statement = self._spelt(self._statement_start(at), at)
        return bool(self.forms.declaration.match(statement)) or self._is_a_blocks(at)

    def _is_a_blocks(self, at: int) -> bool:
        form = self.forms.block_parameter
        return bool(form and form.match(self._spelt(self._statement_start(at), at)))

    def _is_in_head(self, at: int) -> bool:
        return not _HEADS.isdisjoint(self._head(at)[:1])

    def _spelt(self, start: int, at: int) -> str:
        """The statement with spaces between its tokens, and `@@` for the name."""
        after = self.text[at + 1 : at + 12].partition("\n")[0]
        words = [*map(self._spell, range(start, at)), "@@", *map(self.code.lexicon.spell, after)]
        return " ".join(words).lstrip("\x02 \t") + " "

    def _head(self, at: int) -> list[str]:
        return [self._spell(each) for each in range(self._statement_start(at), at)]

    def _statement_start(self, at: int) -> int:
        floor = max(at - _STATEMENT, self.scope.start)
        return max(floor, *(self.text.rfind(edge, floor, at) + 1 for edge in ";{}\n"))

    def _first(self, token: str, start: int) -> int:
        found = self.text.find(token, start, self.scope.end)
        return self.scope.end if found < 0 else found

    def _spell(self, at: int) -> str:
        return self.code.lexicon.spell(self.text[at : at + 1])


def closer_of(text: str, opening: int, end: int) -> int:
    """The position of the bracket that closes the one at `opening`, or else `end`."""
    depth = 0
    for bracket in _BRACKET.finditer(text, opening, end):
        depth += 1 if bracket[0] in "([{" else -1
        if not depth:
            return bracket.start()
    return end


def _opening(text: str, at: int, floor: int) -> int:
    """The position of the innermost bracket that is open at `at`, or -1."""
    depth = 0
    for position in range(at - 1, floor - 1, -1):
        depth += (text[position] in ")]}") - (text[position] in "([{")
        if depth < 0:
            return position
    return -1


def _opener_of(text: str, at: int, floor: int) -> str:
    opening = _opening(text, at, floor)
    return text[opening] if opening >= 0 else ""


def _is_selected(code: Code, function: Scope, at: int) -> bool:
    text = code.text
    if code.lexicon.spell(text[at - 1 : at]) in _SELECTORS:
        forms = BY_LANGUAGE.get(code.language.name)
        if forms and forms.selects_by_variable and code.lexicon.spell(text[at])[0] == "$":
            return False
        return not (forms and forms.arrow_is_lambda and text[at - 1] == code.lexicon["->"])
    if code.language.blocks is not Blocks.INDENTATION or text[at + 1 : at + 2] != "=":
        return False
    is_argument = text[at - 1] in "(," and _opener_of(text, at, function.start) == "("
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return is_argument and set(code.lexicon.tokens("def lambda")).isdisjoint(line)


def _body_of(code: Code, function: Scope) -> int:
    """Where a function's header ends."""
    text, at = code.text, function.start
    by_indentation = code.language.blocks is Blocks.INDENTATION
    while at < function.end and text[at] != (":" if by_indentation else "{"):
        at = closer_of(text, at, function.end) + 1 if text[at] in "([" else at + 1
    return at + 1
