"""The words of one Ruby statement, as other languages would write them.

`save @name, force: true` becomes `save ( self . name , force = true )`.
"""

import re

from patchwarden.syntax.languages.ruby.blocks import SPACE
from patchwarden.syntax.outline.expressions import ASSIGNMENTS, CLOSING, OPENING, closing, is_text

KEYWORDS = frozenset(
    """BEGIN END __ENCODING__ __FILE__ __LINE__ __method__ alias and begin break case class def
    defined? do else elsif end ensure false for if in module next nil not or redo rescue retry
    return self super then true undef unless until when while yield""".split()
)
_SYNONYMS = {
    "&.": ".",
    "and": "&&",
    "or": "||",
    "not": "!",
    "next": "continue",
    "fail": "raise",
    "abort": "exit",
    "elsif": "elif",
    "begin": "try",
    "ensure": "finally",
    "case": "switch",
    "when": "case",
}
_NO_CALLS = KEYWORDS | {"raise", "fail", "throw", "exit", "abort", "lambda"}
_NEGATED = {"unless": "if", "until": "while"}
_PLAIN_HEADS = frozenset("if elsif else while for case when in begin rescue ensure".split())
DEFINERS = ("define_method", "define_singleton_method")
_CALLBACKS = frozenset(("->", "lambda", "Thread", "fork", *DEFINERS))
"""`return` in a block of theirs does not leave the method around it."""
_RUN_ONCE = frozenset("synchronize open transaction chdir mktmpdir timeout tap".split())
_ACCESSORS = frozenset("attr attr_reader attr_writer attr_accessor".split())
_NAME = re.compile(r"[A-Za-z_\x80-\xff][\w\x80-\xff]*[?!]?")
SYMBOL = re.compile(f":{_NAME.pattern}")
_LABEL = re.compile(r"\w+[?!]?:")
_VALUE = re.compile(r"""[\w@$"'`\x80-\xff]|:[^:]|[/%?][^=]|<<[^=]|->""")
_INTERPOLATION = re.compile(r"#\{([^{}]*)\}")
_PIECE = re.compile(r""""[^"]*"|'[^']*'|@{0,2}\w+[?!]?|::|\S""")


class Shaper:
    """Knows the local variables so far, since any other bare name is a method."""

    def __init__(self) -> None:
        self._locals: set[str] = set()

    def head(self, words: list[str], *, has_next: bool = False) -> list[str]:
        """What opens a block. With `has_next`, that word may leave the block as it does a loop."""
        first = words[0] if words else ""
        if "def" in words[:2]:
            return self._header(words[words.index("def") :])
        if first in _NEGATED:
            condition = self._expression(words[1:])
            is_simple = not {"&&", "||", "==", "!=", "<", ">", "<=", ">=", "=~"} & {*condition}
            return [_NEGATED[first], "!", *(condition if is_simple else ["(", *condition, ")"])]
        if first in ("class", "module"):
            return ["class", *words[1:]]
        if first in _PLAIN_HEADS:
            if first in ("for", "in", "rescue"):
                self._bind(
                    words[: words.index("in")] if first == "for" and "in" in words else words
                )
            return [
                "case" if first == "in" else _SYNONYMS.get(first, first),
                *self._expression(words[1:]),
            ]
        stop = words.index("do") if "do" in words else len(words)
        parameters = [word for word in words[stop:] if word not in ("do", "|")]
        if name := _defined_by(words[:stop]):
            return self._header(["def", name, "(", *parameters, ")"], is_closure=True)
        call = self._expression(words[:stop])
        self._bind(parameters)
        if not _CALLBACKS.isdisjoint(words):
            return [*call, "lambda", *parameters]
        if not has_next and not _RUN_ONCE.isdisjoint(words):
            return ["with", *call, *(["as", *parameters] if parameters else [])]
        return ["for", *parameters, "in", *call]

    def statement(self, words: list[str]) -> list[str]:
        """One with no block."""
        if words[:1] and words[0] in _ACCESSORS:
            return [word.lstrip(":") for word in words[1:] if word != "(" and word != ")"]
        if words[:1] in (["raise"], ["fail"]):
            rest = [word for word in words[1:] if word != SPACE]
            if rest[:1] == ["("] and closing(rest, 0) == len(rest) - 1:
                rest = rest[1:-1]
            words = ["raise", *(["RuntimeError", ","] if rest and is_text(rest[0]) else []), *rest]
        if "=" in words and "," in (targets := words[: words.index("=")]) and "(" not in targets:
            self._bind(targets)
        if words[1:2] == ["<<"]:
            words = [words[0], ".", "push", "(", *words[2:], ")"]
        if words[-2:] == [".", "freeze"]:
            words = words[:-2]
        return self._expression(words)

    def _header(self, words: list[str], *, is_closure: bool = False) -> list[str]:
        words = [word for word in words if word != SPACE]
        named = 4 if words[2:3] == ["."] else 2
        rest = words[named + 1 : -1] if words[named : named + 1] == ["("] else words[named:]
        self._locals = self._locals if is_closure else set()
        self._bind(rest)
        parameters = self._expression(rest)
        required = (n for n, word in enumerate(parameters) if word == "=")
        bare = {n for n in required if parameters[n + 1 : n + 2] in ([], [","])}
        kept = [word for n, word in enumerate(parameters) if n not in bare]
        return ["def", *words[named - 1 : named], "(", *kept, ")"]

    def _bind(self, words: list[str]) -> None:
        self._locals.update(word.removesuffix(":") for word in words)

    def _expression(self, words: list[str]) -> list[str]:
        words = _opened(words)
        shaped: list[str] = []
        brackets: list[str] = []
        """Those that are open; a space stands for one that the source leaves out."""
        in_parameters = False
        for at, word in enumerate(words):
            before, after = words[at - 1] if at else "", "".join(words[at + 1 : at + 2])
            if word in CLOSING or word in ("and", "or"):
                while brackets[-1:] == [SPACE]:
                    shaped.append(")")
                    brackets.pop()
                del brackets[len(brackets) - (word in CLOSING) :]
            in_parameters = word != "|" if in_parameters else (before, word) == ("{", "|")
            if in_parameters or (after in ASSIGNMENTS and before != "."):
                self._locals.add(word)
            if word in OPENING:
                brackets.append(word)
            if _NAME.fullmatch(word) and (before in (".", "&.") or self._is_method(word)):
                following = "".join(words[at + 2 : at + 3]) if after == SPACE else after
                has_arguments = _starts_argument(after, following)
                shaped += _call(word, before, after, has_arguments)
                if has_arguments:
                    brackets.append(SPACE)
            elif _LABEL.fullmatch(word):
                shaped += [word[:-1], ":" if brackets[-1:] in (["{"], ["["]) else "="]
            elif word != SPACE:
                shaped += _value(word)
        return _without_new(shaped + [")"] * brackets.count(SPACE))

    def _is_method(self, word: str) -> bool:
        return not (word in _NO_CALLS or word in self._locals or word[0].isupper())


def _defined_by(call: list[str]) -> str:
    """The name in `define_method(:name)`; nothing for any other call."""
    words = [word for word in call if word not in (SPACE, "(", ")")]
    is_definition = len(words) == 2 and words[0] in DEFINERS
    return words[1][1:] if is_definition and SYMBOL.fullmatch(words[1]) else ""


def _starts_argument(after: str, following: str) -> bool:
    if after == SPACE:
        return following not in ("?", ":") and following not in KEYWORDS
    is_value = after not in KEYWORDS or after in ("self", "nil", "true", "false", "__FILE__")
    return is_value and bool(_VALUE.match(after))


def _call(name: str, before: str, after: str, has_arguments: bool) -> list[str]:
    """A bare name that is a receiver or an argument is taken for a field's reader."""
    if has_arguments:
        return [name, "("]
    if after == "(" or after in ASSIGNMENTS:
        return [name]
    is_read = after in (".", "&.", "[") or (before in ("(", ",") and after in (")", ",", ""))
    if is_read and before not in (".", "&.", "::") and name[-1] not in "?!":
        return ["self", ".", name]
    return [name, "(", ")"]


def _without_new(words: list[str]) -> list[str]:
    """`Name.new(a)` as `Name(a)`."""
    dropped = {at for at, word in enumerate(words) if word == "new" and words[at - 1] == "."}
    return [word for at, word in enumerate(words) if at not in dropped and at + 1 not in dropped]


def _value(word: str) -> list[str]:
    if word[0] == "@":
        return ["self", ".", word.lstrip("@")]
    if word[0] == ":" and _NAME.match(word, 1):
        return [f'"{word}"']
    return [_SYNONYMS.get(word, word)]


def _opened(words: list[str]) -> list[str]:
    """With the code in each literal taken out, and put after it."""
    opened: list[str] = []
    for word in words:
        parts = _INTERPOLATION.findall(word) if "#{" in word and word[0] != "'" else []
        opened.append(_INTERPOLATION.sub("{}", word) if parts else word)
        for part in parts:
            opened += ["+", "(", *_PIECE.findall(part), ")"]
    return opened
