"""The statements of a shell script, written as other languages would write them.

`cp "$name" out` becomes `cp ( "{}" + name , 'out' )`, and `a=$1` becomes `a = "{}" + _1`.
"""

import re

from patchwarden.syntax.outline.statements import Outline, Statement
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import END

_OPENERS = frozenset("if elif else for while until case select".split())
_CLOSERS = frozenset("fi done esac } )".split())
_STOPS = frozenset((END, ";", ";;", "then", "do"))
_JOINERS = frozenset("| || && ! &".split())
_AS_THEY_ARE = _OPENERS | _JOINERS | frozenset("local export readonly declare function".split())
_JUMPS = frozenset("return exit break continue".split())
_RUNNERS = ("exec", "command", "builtin")
"""Each runs the command after it. `exec` never comes back."""
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?=)(.*)", re.S)
_VARIABLE = re.compile(r"\$\{?#?(\w+)\}?")
_NAME = re.compile(r"[A-Za-z_]\w*")
_COMMAND = re.compile(r"[A-Za-z_]\w*(?:(?:-|::)\w+)*")
_SUBSTITUTED = re.compile(rf"(?:\$\(|\| )\s*({_COMMAND.pattern})")
_REPLACED = re.compile(r"\$\{\w+/")
_DEFAULT = re.compile(r'"?\$\{(\w+):?=([^}]*)\}"?')
_MOST_CALLED = 20
"""Of the commands in one word."""
_DEEPEST = 200
_POSITIONALS = " , ".join(f"& _{n}" for n in range(1, 10)).split()
"""`shift` and `set --` are handed these, as a function is handed what it writes."""


def statements(code: Code, start: int, end: int) -> list[Statement]:
    """A subshell, a group and a piped loop are blocks too."""
    outline = Outline(code)
    words = code.lexicon.spell_all(code.text[start:end])
    blocks: list[Statement] = []
    first, is_new_arm = 0, False
    for at, word in enumerate([*words, END]):
        taken = words[first:at]
        is_header = words[at - 1 : at + 1] == ["(", ")"] or words[at : at + 2] == ["(", ")"]
        opens = (word in ("{", "(") and not is_header) or (word == "in" and taken[:1] == ["case"])
        if not taken and word in ("elif", "else") and blocks:
            blocks.pop()
        closes = word in _CLOSERS and not is_header and (not taken or word == ")")
        if not (word in _STOPS or opens or closes or (word == "else" and not taken)):
            continue
        opens = opens or word == "else" or _opens(taken)
        taken += [word] if word in ("else", "(") else []
        parent = blocks[-1] if blocks else None
        if parent and parent.first == "switch" and is_new_arm and taken:
            pattern = next((n + 1 for n, each in enumerate(taken) if each.endswith(")")), 0)
            taken, is_new_arm = taken[pattern:], False
            opens = opens or _opens(taken)
        is_new_arm = is_new_arm or word in ("in", ";;")
        if taken or opens:
            statement = outline.add(_call_shaped(taken), start + first, start + at + 1, parent)
            if opens and len(blocks) < _DEEPEST:
                statement.opens = True
                blocks.append(statement)
        if closes and blocks and not (word == ")" and blocks[-1].first == "switch"):
            blocks.pop()
        first = at + 1
    return outline.statements


def _opens(words: list[str]) -> bool:
    return any(
        word in _OPENERS and (not at or words[at - 1] in _JOINERS) for at, word in enumerate(words)
    )


def _call_shaped(words: list[str]) -> list[str]:
    if words[-2:] == ["(", ")"]:
        return words  # a function's header
    if words[:1] == [":"] and (default := _DEFAULT.fullmatch("".join(words[1:]))):
        return [default[1], "=", *_value(default[2])]
    shaped: list[str] = []
    is_open = False
    for word, after in zip(words, [*words[1:], ""], strict=False):
        if word in _RUNNERS and not is_open and _NAME.fullmatch(after):
            shaped += ["exit"] if word == "exec" and not shaped else []
            continue
        assignment = None if is_open else _ASSIGNMENT.fullmatch(word)
        if word in _JOINERS or (not is_open and word in _AS_THEY_ARE | _JUMPS):
            shaped += [")", word] if is_open else ["switch" if word == "case" else word]
            is_open = False
        elif assignment:
            shaped += [assignment[1], assignment[2], *_value(assignment[3])]
        elif shaped and shaped[-1] in _JUMPS | {"switch"} and words[0] != "exec":
            shaped += _value(word)
        elif is_open:
            shaped += ([] if shaped[-1] == "(" else [","]) + _value(word)
        else:
            shaped += [word, "("] if _COMMAND.fullmatch(word) else ["(", *_value(word)]
            is_open = True
        if shaped[-2:] == ["shift", "("]:
            shaped += _POSITIONALS
        elif shaped[-3:] == ["set", "(", '"--"']:
            shaped += [",", *_POSITIONALS]
    return [*shaped, ")"] if is_open else shaped


def _value(word: str) -> list[str]:
    if word.isdigit():
        return [word]
    names = [name if _NAME.fullmatch(name) else f"_{name}" for name in _VARIABLE.findall(word)]
    shaped = [f'"{_VARIABLE.sub("{}", word)}"', *(each for name in names for each in ("+", name))]
    commands = _SUBSTITUTED.findall(word)[:_MOST_CALLED]
    if _REPLACED.search(word):
        commands.append("replace")
    for command in commands:
        shaped += ["+", command, "(", *" , ".join(names).split(), ")"]
    return shaped
