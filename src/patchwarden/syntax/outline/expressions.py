"""What the words of one statement read, write and call."""

import re
from collections.abc import Sequence
from typing import Final, NamedTuple

Words = tuple[str, ...]
Path = tuple[str, ...]
"""A variable and its fields: `ctxt->input->cur`. The root is empty after `f().` or `a[i].`."""

SELF: Final = "self"

RESERVED: Final = frozenset(
    """NULL False None True and as assert async auto await bool break case catch char class const
    continue def default defer define defined del delete do double elif else endif enum except
    export extends extern false final finally float fn for from func function go goto if ifdef
    ifndef impl import in include inline instanceof int is lambda let long loop match mut new nil
    not null nullptr of or pass private protected pub public raise range register return short
    signed sizeof static struct switch throw throws true try typedef typeof undef undefined union
    unsigned use using var void volatile while with yield TRUE FALSE local constexpr""".split()
)
ASSIGNMENTS: Final = frozenset(
    "= := += -= *= /= %= &= |= ^= <<= >>= //= **= ||= &&= ??= .=".split()
)
ORDERINGS: Final = frozenset("< > <= >=".split())
OPENING: Final = frozenset("([{")
CLOSING: Final = frozenset(")]}")
_DOTS: Final = frozenset((".", "->", "?.", "::"))
_RECEIVERS: Final = frozenset(("self", "Self", "this", "cls", "$this"))
_MUTATORS: Final = frozenset(
    """append add push pop remove clear insert extend update put reset resize truncate shift
    unshift splice erase discard""".split()
)
_SILENT: Final = frozenset(
    "const static register inline final var let mut struct public private protected pub".split()
)
_SYNONYMS: Final = {"nullptr": "NULL", "TRUE": "true", "FALSE": "false", "this": SELF}
_ADORNED_NAME: Final = re.compile(r"[$@#]*[^\W\d]\w*(?:(?:-|::)\w+)*[?!]*")
"""As `$name`, `@name`, `#name`, `name?`, and a shell's `git-name` and `log::name`."""
_PREFIXED: Final = re.compile(r"([bfruBFRU]{1,2})'(.*)'", re.S)
_BEFORE_A_TUPLE: Final = frozenset("= == != + += % : , ( [ { in return yield".split())
_LONGEST_ELEMENT: Final = 40


class Mention(NamedTuple):
    """A path among a statement's words. For a call, its last name is the function's."""

    path: Path
    start: int
    end: int
    is_call: bool
    is_qualified: bool
    """Its last step is `::`, so what comes before is a namespace or a type."""


def is_name(word: str) -> bool:
    if word.isidentifier():
        return word not in RESERVED
    return len(word) > 1 and _ADORNED_NAME.fullmatch(word) is not None


def is_text(word: str) -> bool:
    return len(word) > 1 and (word[-1] in "\"'`\0" or word[0] in "\"'`\0")


def is_constant(name: str) -> bool:
    """Written as constants are: `LIMIT`, `kLimit`."""
    return len(name) > 1 and (name.isupper() or (name[0] == "k" and name[1].isupper()))


def mentions(words: Words) -> list[Mention]:
    """Every variable, field and call, in order."""
    found: list[Mention] = []
    at, size = 0, len(words)
    while at < size:
        if not is_name(words[at]):
            at += 1
            continue
        start, root = at, words[at]
        path = (
            ["", root] if at and words[at - 1] in _DOTS else [SELF if root in _RECEIVERS else root]
        )
        at += 1
        while at + 1 < size and words[at] in _DOTS and words[at + 1].strip("#?!").isidentifier():
            path.append(words[at + 1])
            at += 2
        following = words[at : at + 2]
        is_call = following[:1] == ("(",) or following == ("!", "(")
        is_qualified = at - start > 1 and words[at - 2] == "::"
        found.append(Mention(tuple(path), start, at, is_call, is_qualified))
    return found


def operands(words: Words) -> list[Path]:
    """The paths whose values are used, a method's receiver included."""
    found: list[Path] = []
    for each in mentions(words):
        path = each.path[:-1] if each.is_call else each.path
        if path and path != ("",) and not (each.is_call and each.is_qualified):
            found.append(path)
    return found


def callees(words: Words) -> list[str]:
    return [each.path[-1] for each in mentions(words) if each.is_call]


def written(words: Words) -> list[Path]:
    """The paths that are assigned, stepped, looped over, mutated or handed over by address."""
    found: list[Path] = []
    targets_end = _targets_end(words)
    for each in mentions(words):
        if each.is_call:
            if len(each.path) > 1 and (each.path[-1] in _MUTATORS or each.path[-1][-1] == "!"):
                found.append(each.path[:-1])
            continue
        before = words[max(each.start - 2, 0) : each.start]
        after = words[each.end] if each.end < len(words) else ""
        if (
            after in ASSIGNMENTS
            or after in ("++", "--")
            or (not each.start and "=" in words and after == ":")
            or before[-1:] in (("++",), ("--",))
            or (before in (("(", "&"), (",", "&"), ("&", "mut")) and after in (",", ")"))
            or each.end <= targets_end
        ) and not _is_keyword_argument(words, each):
            found.append(each.path)
    return found


def _targets_end(words: Words) -> int:
    """Where the `a, b` of `a, b = f()` or of `for a, b in c` ends; 0 if there is none."""
    is_loop = words[:1] == ("for",)
    for at, word in enumerate(words):
        if word in ("=", ":=") or (is_loop and word in ("in", "of", ":")):
            return at if is_loop or "," in words[:at] else 0
        if word in (";", "[") and at > 1:
            return 0
        if word == "(" and at and is_name(words[at - 1]):
            return 0
    return 0


def _is_keyword_argument(words: Words, mention: Mention) -> bool:
    """The `a` of `f(a=1)`. In `if ((a = 1))` and `for (a = 1;` no name precedes the bracket."""
    if words[mention.end : mention.end + 1] != ("=",) or not mention.start:
        return False
    depth = 0
    for at in range(mention.start - 1, 0, -1):
        depth += (words[at] in CLOSING) - (words[at] in OPENING)
        if depth < 0:
            return words[at] == "(" and is_name(words[at - 1])
    return False


def closing(words: Sequence[str], opening: int) -> int:
    """The position of the bracket that closes the one at `opening`, or the end."""
    depth = 0
    for at in range(opening, len(words)):
        depth += (words[at] in OPENING) - (words[at] in CLOSING)
        if not depth:
            return at
    return len(words)


def split(words: Words, separator: str = ",", angles: bool = False) -> list[Words]:
    """The parts between separators that are in no bracket. With `angles`, `<` is one in a type."""
    parts: list[Words] = []
    depth = start = 0
    in_type = angles
    for at, word in enumerate(words):
        depth += (word in OPENING) - (word in CLOSING)
        if in_type:
            depth += (word == "<") - (word == ">") - 2 * (word == ">>")
            in_type = word != "=" or depth > 0
        if word == separator and depth <= 0:
            parts.append(words[start:at])
            start, in_type = at + 1, angles
    return [*parts, words[start:]] if start < len(words) else parts


def plain(words: Words) -> Words:
    """One spelling for what can be written in several ways, such as `++i` and `i++`."""
    found: list[str] = []
    at = 0
    while at < len(words):
        word, pair = words[at], words[at : at + 2]
        at += 1
        if word in _SILENT or (word == "void" and found == ["("]):
            continue
        if pair in (("!=", "NULL"), ("!=", "nullptr"), ("!", "!")):
            at += 1
        elif pair in (("==", "NULL"), ("==", "nullptr")) and found and is_name(found[-1]):
            found.insert(_path_start(found), "!")
            at += 1
        elif pair == ("+=", "1") and words[at + 1 : at + 2] in ((), (")",)):
            found.append("++")
            at += 1
        elif word in ("++", "--") and _is_whole_step(words, at - 1):
            found += [words[at], word]
            at += 1
        elif word[0] == "'" and len(word) > 1 and word[-1] == "'":
            found.append(f'"{word[1:-1]}"')
        elif word[-1] == "'" and (prefixed := _PREFIXED.fullmatch(word)):
            found.append(f'{prefixed[1]}"{prefixed[2]}"')
        elif word != "," or not CLOSING.issuperset(pair[1:]) or _makes_a_tuple(words, at - 1):
            found.append(_SYNONYMS.get(word, word))
    return _unwrapped(tuple(found))


def _makes_a_tuple(words: Words, comma: int) -> bool:
    """The comma of `x = (a,)`, and not that of `f(a,)` or `(a, b,)`."""
    depth = 0
    for at in range(comma - 1, max(comma - _LONGEST_ELEMENT, -1), -1):
        depth += (words[at] in CLOSING) - (words[at] in OPENING)
        if depth < 0:
            return words[at] == "(" and (not at or words[at - 1] in _BEFORE_A_TUPLE)
        if not depth and words[at] == ",":
            break
    return False


def _path_start(words: list[str]) -> int:
    at = len(words) - 1
    while at >= 2 and words[at - 1] in _DOTS:
        at -= 2
    return at


def _is_whole_step(words: Words, at: int) -> bool:
    """`++i`, where nothing uses its value."""
    is_first = not at or words[at - 1] == ";"
    return is_first and at + 1 < len(words) and words[at + 2 : at + 3] in ((), (")",))


def _unwrapped(words: Words) -> Words:
    """Without the brackets of `return (x)` and `if ((x))`, and the empty cast of `(void) f()`."""
    if words[:2] == ("(", ")"):
        return words[2:]
    while len(words) > 2 and words[1] == "(" and words[0] in ("return", "if", "while"):
        if closing(words, 1) != len(words) - 1:
            break
        words = (words[0], *words[2:-1])
    return words
