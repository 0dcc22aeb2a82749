"""The statements that a change adds to a test, each read for what it feeds, calls and claims."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from itertools import pairwise

from patchwarden.backport.rules.added_tests import checks
from patchwarden.backport.rules.added_tests.checks import RAISES, Check, Claim, is_text
from patchwarden.syntax.language import Blocks
from patchwarden.syntax.structure import depth_of
from patchwarden.syntax.tokens.code import Code

OWN = "(own function)"
"""Stands for the name of a function that the change itself defines."""
MARKS = ("==", "!=", "<=", ">=", "!", "+", "-", "*", "<<")

_LOOSE_WORD = re.compile(
    r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|(?:#|//|/\*|^\s*\*).*|\d[\w.]*|\w+|[=!]==?|->|::|\S"""
)
_FAILS = re.compile(
    r"\b(?:[tb]|tb) \. (?:Error|Fatal|Fail)\w* \(|\b(?i:fail\w*|abort|panic|unreachable) (?:! )?\("
    r"|\b(?:return|exit) (?:\( )?(?:(?:- )?[1-9]\d*|EXIT_FAILURE)(?: \))*(?: ;)?$"
    r"|\b(?:throw new|raise) (?:Assertion)?Error\b|\b(?:fail|err)\w* (?:\+\+|\+= 1)"
)
_PRINTS = re.compile(
    r"(?:print(?:f|ln)?|puts|eprintln|g_test_message|(?:console|t|fmt|System \. \w+) \. "
    r"(?i:log|print)\w*) (?:! )?\(|fprintf \( std(?:err|out)"
)
_TITLED = re.compile(
    r"it|test|describe|context|suite|specify|Run|subTest|DisplayName|g_test_add\w*|TEST_CASE"
    r"|SECTION|expect|parametrize"
)
_FRAMEWORK = re.compile(
    rf"{_TITLED.pattern}|TEST(?:_[FP])?|(?:START|END|RUN)_TEST|param|each|Test|plan"
    r"|Parallel|Helper|done|end|cfg|derive|allow|SuppressWarnings|unwrap|function|func|Ok"
)
_DEFINERS = ("def", "func", "fn", "function", "void", "class")
_CONSTRUCTED = re.compile(r"^(?:const )?\w+ :: \w+ (?:< [^()]* > )?(\w+) \(.*;$")
"""The variable of C++'s `std::string input(4096, 'x');`."""
_NUMBER = re.compile(r"(0[xX][\da-fA-F]+|\d+)(?:[uUlLn]*|[iu](?:\d+|size))")
_CONSTANT = re.compile(r"[A-Z][A-Z\d]*_[A-Z\d_]+|[A-Z]{2,}\d*")
_ERROR = re.compile(r"(?:[A-Z]\w*)?(?:Error|Exception)|Err[A-Z]\w+|Throwable")
_SYNONYMS = {
    "True": "true",
    "TRUE": "true",
    "False": "false",
    "FALSE": "false",
    "not": "!",
    "===": "==",
    "!==": "!=",
} | dict.fromkeys(("NULL", "nullptr", "nil", "None"), "null")
_LOOKAHEAD, _LONGEST = 4, 200


@dataclass(frozen=True)
class Statement:
    """Two are equal if they say the same, whatever their variables and framework are called."""

    claim: Claim | None
    expected: tuple[str, ...]
    """The values that a check compares with."""
    inputs: tuple[str, ...]
    calls: tuple[str, ...]
    members: frozenset[str]
    """Fields, keys and named values that are not the change's own."""
    is_bare_call: bool
    """Nothing is done with its result."""
    names: frozenset[str] = field(compare=False)
    errors: frozenset[str] = field(compare=False)
    words: list[str] = field(compare=False)
    position: int = field(compare=False)


def words_of(code: Code, unit: str) -> list[str]:
    """A unit's tokens as text, with no layout, even in a file that is compared exactly."""
    spellings = code.lexicon.spell_all(unit)
    if code.exact:
        found = _LOOSE_WORD.findall("".join(spellings))
        return [word for word in found if not word.lstrip().startswith(("#", "//", "/*", "*"))]
    return [word for word in spellings if word.strip("\x02 \t\n")]


def changed_units(old: Code, new: Code) -> list[int]:
    """The indexes of the units that `new` has in place of `old`'s."""
    return [at for edit in old.units.edits_to(new.units) for at in range(edit.b0, edit.b1)]


def own_names(old: Code, new: Code) -> set[str]:
    """The functions, variables and macros that a change defines, and may call what it likes."""
    names = {re.split(r"[.:]", name)[-1] for name in new.scopes_by_name.keys() - old.scopes_by_name}
    for at in changed_units(old, new):
        if not is_import(new, new.units[at]):
            words = words_of(new, new.units[at])
            names.update(a for a, b in pairwise(words) if b in ("=", ":=") and a.isidentifier())
            names.update(b for a, b in pairwise(words) if a in ("define", *_DEFINERS))
            names.update(_CONSTRUCTED.findall(" ".join(words)))
    return names


def is_import(code: Code, unit: str) -> bool:
    """Also the end of one whose list in braces made it several units."""
    words = words_of(code, unit)
    is_rest = words[:3] == ["=", "require", "("] or (words[:1] == ["from"] and len(words) <= 3)
    return is_rest or words[:1] == ["package"] or code.language.is_import(code, unit)


def added_statements(old: Code, new: Code, own: Set[str]) -> list[Statement]:
    """What `new` says in the places where it differs from `old`."""
    return list(_Reader(new, own).statements(changed_units(old, new)))


class _Reader:
    def __init__(self, code: Code, own: Set[str]) -> None:
        self.code, self.own = code, own
        self.is_indented = code.language.blocks == Blocks.INDENTATION
        self.failures: set[int] = set()
        """Units that only report the failure of a guard above them."""

    def statements(self, indexes: list[int]) -> Iterator[Statement]:
        done, changed = 0, set(indexes)
        for at in indexes:
            if at < done or at in self.failures or is_import(self.code, self.code.units[at]):
                continue
            words, done = self._words(at), at + 1
            while done - at < _LONGEST and done < len(self.code.units):
                is_key = words[-1:] == [":"] and not self.is_indented and done in changed
                if not is_key and not _is_open_check(words):
                    break
                words, done = words + self._words(done), done + 1
            is_docstring = self.is_indented and all(map(is_text, words))
            if words and not is_docstring and not _PRINTS.match(" ".join(words[:8])):
                yield self._read(words, self._check(words, at, done), self.code.units.start(at))

    def _words(self, at: int) -> list[str]:
        return words_of(self.code, self.code.units[at]) if 0 <= at < len(self.code.units) else []

    def _check(self, words: list[str], at: int, end: int) -> Check | None:
        text = " ".join(words)
        if re.search(r"\[ should_panic|@ Test \( expected", text):
            return Check(Claim(False, (RAISES,)), words)
        if not set(_DEFINERS).isdisjoint(words[:3]) and words[-1] in ("{", ":"):
            return None
        if (opener := checks.opener_in(words)) is not None:
            is_keyword = words[opener] == "assert" and self.is_indented
            return checks.read_assertion(words, opener, is_keyword=is_keyword)
        earlier = self._words(at - 1)
        has_start = "if" in earlier[:2] and earlier[-1] == ";" and "(" not in earlier[1:2]
        condition = words[words.index("if") + 1 :] if "if" in words[:2] else words * has_start
        if words[-1] in ("{", ":"):
            is_guard = bool(condition) and self._block_fails(at, end)
            return checks.read_guard(condition[:-1]) if is_guard else None
        if not (failure := _FAILS.search(" ".join(condition or words))):
            return None
        if condition:
            return checks.read_guard(condition[: len(_unjoined(condition, failure.start()))])
        near = {word for each in range(at - 4, at + 4) for word in self._words(each)[:2]}
        return Check(Claim(False, (RAISES if near & {"catch", "except"} else "fails",)), [])

    def _block_fails(self, head: int, start: int) -> bool:
        units = self.code.units
        for at in range(start, min(start + _LOOKAHEAD, len(units))):
            words = self._words(at)
            is_outside = depth_of(self.code, units[at]) <= depth_of(self.code, units[head])
            if (self.is_indented and is_outside) or words[:1] in (["}"], ["if"]):
                break
            if _FAILS.search(" ".join(words)):
                self.failures.add(at)
                return True
        return False

    def _read(self, words: list[str], check: Check | None, position: int) -> Statement:
        operands = _without_titles(check.operands if check else words)
        has_expected = check is not None and RAISES not in check.claim.relations
        expected: list[str] = []
        inputs: list[str] = []
        calls: list[str] = []
        in_calls: list[bool] = []
        for before, word, after in zip(
            ["", *operands], operands, [*operands[1:], ""], strict=False
        ):
            is_call = after == "(" and self._is_callee(before, word)
            if word in ("(", ")"):
                in_calls[-1:] = [*in_calls[-1:], before.isidentifier()] if word == "(" else []
            elif is_call:
                calls.append(OWN if word in self.own else word)
            elif value := self._value(before, word, after, is_checked=has_expected):
                (expected if has_expected and not any(in_calls) else inputs).append(value)
        is_end = words[:2] == ["return", "0"] or words[:1] == ["#"] != words[1:2] == ["endif"]
        return Statement(
            claim=check.claim if check else None,
            expected=tuple(sorted(expected)),
            inputs=() if is_end else tuple(inputs),
            calls=() if _is_definition(words) else tuple(sorted(calls)),
            members=frozenset(_members(operands)) - self.own,
            is_bare_call=not check and bool(calls) and _is_bare_call(words),
            names=frozenset(filter(str.isidentifier, operands)),
            errors=frozenset(filter(_ERROR.fullmatch, operands)),
            words=words,
            position=position,
        )

    def _is_callee(self, before: str, word: str) -> bool:
        is_known = word in self.code.language.names.keywords or _FRAMEWORK.fullmatch(word)
        return word.isidentifier() and not is_known and before not in ("@", *_DEFINERS)

    def _value(self, before: str, word: str, after: str, *, is_checked: bool) -> str | None:
        word = _SYNONYMS.get(word, word)
        if is_text(word):
            text = re.sub(r"""\A\0|\0\Z|\A[bBuUL8]*["'`]+|["'`]+\Z""", "", word)
            return '"' + re.sub(r"""\\(["'])""", r"\1", text)
        if number := _NUMBER.fullmatch(word.replace("_", "")) if word[0].isdigit() else None:
            return str(int(number[1], 16)) if number[1][:2] in ("0x", "0X") else number[1]
        if word[0].isdigit() or word in ("true", "false", "null") or re.match("/.*/", word):
            return word
        if word in (*MARKS, "<", ">"):
            is_macro = word == "!" and before.isidentifier() and after in ("(", "[", "{")
            is_arithmetic = word not in "*<>" or before[:1].isdigit() or after[:1].isdigit()
            return word if is_arithmetic and not is_macro else None
        if word in self.own or after in (".", "::", "(") or _ERROR.fullmatch(word):
            return None
        is_member = is_checked and before in (".", "::") and word[0].isupper()
        return word if is_member or (_CONSTANT.fullmatch(word) and word != "END_TEST") else None


def _members(words: list[str]) -> Iterator[str]:
    if (
        not words
        or words[0] in ("@", "#")
        or (words[0], words[-1]) == ("TEST", "{")
        or set(_DEFINERS) & {*words[:3]}
        or _is_definition(words)
    ):
        return
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if (
            not word.isidentifier()
            or word in _SYNONYMS
            or word == "class"
            or _ERROR.fullmatch(word)
        ):
            continue
        is_operand = after in ("", ",", ")", "]", "}", ";", "+", "-", "==", "!=")
        if after == ":" and before in ("", "{", ",") and word not in ("default", "else", "try"):
            yield from {word} - {"name", "desc", "title", "except", "finally"}
        elif is_operand and (before in (".", "::", "->") or word[0].isupper()):
            yield from {word} - {"END_TEST"}


def _unjoined(words: list[str], length: int) -> list[str]:
    """The words that make up the first characters of their text, and a receiver left off."""
    kept: list[str] = []
    for word in words:
        if length <= 0:
            break
        kept.append(word)
        length -= len(word) + 1
    return kept[:-2] if kept[-1:] == ["."] else kept


def _is_open_check(words: list[str]) -> bool:
    is_open = words.count("(") > words.count(")")
    return is_open and (words[0] == "if" or checks.opener_in(words[:12]) is not None)


def _is_definition(words: list[str]) -> bool:
    """The head of a C or Java function: a type, a name, parameters and a brace."""
    if words[-1] != "{" or "(" not in words or not {"=", ":=", ".", "if", "for"}.isdisjoint(words):
        return False
    head = words[: words.index("(")]
    return len(head) > 1 and head[0] not in ("while", "switch", "else", "return", "match")


def _is_bare_call(words: list[str]) -> bool:
    text = re.sub(r"^(?:\( void \)|(?:let )?_ =) ", "", " ".join(words))
    return bool(
        re.match(r"\w+(?: (?:\.|::|->) \w+)* \((?:.*\)(?: ;)?|.* then \(.*)$", text)
    ) and words[0] not in (
        ("return", "if", "while", "exit", "await", "sys", "process", "os", "System")
    )


def _without_titles(words: list[str]) -> list[str]:
    """A test's title, and the label of a case in a table, may be reworded."""

    def is_title(at: int) -> bool:
        name, sign = words[at - 2 : at]
        is_label = (sign == ":" and name in ("name", "desc", "title")) or (name, sign) == (
            "id",
            "=",
        )
        if is_label:
            return bool(re.fullmatch(r".\w+(?:[ ,-]+\w+)+.", words[at]))
        is_method = words[at - 3 : at - 2] == ["."] and name == "test"  # of a pattern
        return sign == "(" and not is_method and bool(_TITLED.fullmatch(name))

    if words[1:] and _TITLED.fullmatch(words[0]) and is_text(words[1]):
        words = [words[0], *words[2:]]  # Ruby writes no brackets
    return [w for at, w in enumerate(words) if not (at >= 2 and is_text(w) and is_title(at))]
