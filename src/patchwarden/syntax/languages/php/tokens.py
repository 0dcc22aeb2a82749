"""PHP's tokens, cut by PHP's own rules.

The grammar trims inline HTML, reads on past `__halt_compiler` and is laxer about comments, so it
only says whether a file is well formed and where its functions are.
"""

import re
from collections.abc import Iterable, Iterator, Set

from patchwarden.syntax.languages.treesitter.leaves import Leaf, Spelling
from patchwarden.syntax.tokens.lexicon import END, Unreadable

SPACE = " "
"""The token for a space beside a backslash: `new \\A` is not `new\\A`."""
KEYWORDS = frozenset(
    """abstract and array as break callable case catch class clone const continue declare default
    die do echo else elseif empty enddeclare endfor endforeach endif endswitch endwhile enum eval
    exit extends false final finally fn for foreach function global goto if implements include
    include_once instanceof insteadof interface isset list match namespace new null or parent print
    private protected public readonly require require_once return self static switch throw trait
    true try unset use var while xor yield bool int float string void mixed never object
    iterable""".split()
)

POWERS = {
    "ends the process": "exit die posix_kill register_shutdown_function",
    "starts a program": "` system exec shell_exec passthru popen proc_open pcntl_exec pcntl_fork "
    "mail putenv",
    "opens a socket": "fsockopen pfsockopen stream_socket_client stream_socket_server "
    "socket_create socket_connect curl_init curl_exec ftp_connect",
    "evaluates text": "eval assert create_function call_user_func call_user_func_array "
    "unserialize include include_once require require_once extract dl FFI",
}
"""What code can do with some names. A function's name has any case."""

_DANGEROUS = frozenset(" ".join(POWERS.values()).split())
_IN_WORD = r"[\w\x80-\xff]"
_WORD = rf"[A-Za-z_\x80-\xff]{_IN_WORD}*+"
_CODE_IN_TEXT = (
    r"""(?:\{\$|\$\{)(?:[^{}"'`/#<?\n]|\?(?!>)|'[^'\\\n]*+'|"[^"\\$\n]*+"|\{\$?\w++\})*+\}"""
)
"""Only what plainly ends at its brace. With anything else the literal does not match."""
_PLAIN_MARK = r"\{(?!\$)|\$(?!\{)"
_TOKEN = re.compile(
    rf"""[ \t\n]*+(?:
    (?P<literal>[bB]?(?:'(?:[^'\\]++|\\.)*+'|"(?:[^"\\{{$]++|\\.|{_PLAIN_MARK}|{_CODE_IN_TEXT})*+"))
    |(?P<heredoc>[bB]?<<<[ \t]*+(?P<quote>["']?)(?P<label>{_WORD})(?P=quote)(?=\n))
    |(?P<word>{_WORD})
    |(?P<comment>(?://|\#(?!\[))(?:[^\n?]++|\?(?!>))*+|/\*.*?\*/)
    |(?P<close>\?>)
    |(?P<command>`(?:[^`\\{{$]++|\\.|{_PLAIN_MARK}|{_CODE_IN_TEXT})*+`)
    |(?P<plain>\${_WORD}|0[xXbBoO][\da-fA-F_]++|(?:\d[\d_]*+(?:\.[\d_]*+)?|\.\d[\d_]*+)(?:[eE][-+]?\d+)?
        |[-=]>|\?->|::|\.\.\.|[=!]==?|<=>|<>|\+\+|--|&&|\|\||\|>|(?:\*\*|<<(?!<)|>>|\?\?)=?
        |(?!/\*|<<<)[-+*/%&|^.<>]=?|[][(){{}};,:?=!~@$])
    |(?P<mark>[\\\#])
    |(?P<end>\Z))""",
    re.ASCII | re.DOTALL | re.VERBOSE,
)
_HEREDOC_TEXT = re.compile(rf"(?:[^\\{{$]++|\\.?|{_PLAIN_MARK}|{_CODE_IN_TEXT})*+", re.DOTALL)
_OPEN_TAG = re.compile(r"<\?(?:=|(?i:php)(?![^ \t\n]))")
_ANNOTATION = re.compile(
    r"(?<![\w{])@(?:(?:[A-Z][A-Za-z]*\\)*[A-Z]+[a-z].*"
    r"|(?:test|dataProvider|testWith|depends|group|requires|expectedException\w*|before\w*|after\w*"
    r"|doesNotPerformAssertions|runInSeparateProcess|required)\b[^\n]*)",
    re.DOTALL,
)
"""What Doctrine, Symfony and PHPUnit read in a docblock."""
_MARGIN = re.compile(r"\s*\n\s*\*?\s*")
_MEMBER_MARKS = frozenset("-> ?-> :: const case function new & \\".split())
_WITH_A_HEAD = frozenset("if elseif while for foreach switch declare".split())
_BLOCK_ENDS = frozenset("endif endwhile endfor endforeach endswitch enddeclare".split())
_RESPELT = frozenset("( ) , array elseif public".split())
_IMPLIED = (("array", "("), ("public", "function"))
_CASELESS = KEYWORDS - {"bool", "int", "float", "string", "void", "mixed", "never", "object"}
_CASELESS -= {"iterable", "enum", "parent", "self", "match", "readonly", "fn"}


def spellings(source: str, leaves: Iterable[Leaf], _: Set[int]) -> Iterator[Spelling]:
    """For the grammar's `spellings`."""
    found = scan(source)
    has_colon_blocks = any(text in _BLOCK_ENDS for _, text in found)
    return _plainly(list(_with_braces(found)) if has_colon_blocks else found)


def scan(source: str) -> list[Spelling]:
    """The tokens. Text outside the tags is one, and `?>` is followed by the `;` that it implies."""
    found: list[Spelling] = []
    at = _inline_text(source, 0, found)
    while match := _TOKEN.match(source, at):
        kind = match.lastgroup or ""
        start, at = match.span(kind)
        text = match[kind]
        if kind == "plain" or kind == "literal":
            found.append((start, text))
        elif kind == "word":
            if text.lower() == "__halt_compiler":
                return [*found, (start, text), (at, "\0" + source[at:])]
            found.append((start, text if text.islower() else _word(source, at, text, found)))
        elif kind == "comment":
            if "@" in text and text[:3] == "/**" and text[3].isspace():
                found += [(start, each) for each in _annotations(text)]
        elif kind == "heredoc":
            at = _heredoc_end(source, match)
            found.append((start, source[start:at]))
        elif kind == "close":
            found += [(start, text), (start, ";")]
            at = _inline_text(source, at + source.startswith("\n", at), found)
        elif kind == "command":
            found += [(start, "`"), (start, text)]
        elif kind == "mark":
            found += [(start, each) for each in _marked(source, start, found[-1][1])]
        else:
            return found
    raise Unreadable


def _inline_text(source: str, at: int, found: list[Spelling]) -> int:
    """Adds what is printed as it is, and the next tag. A setting decides whether `<?` is one."""
    start = source.find("<?", at)
    tag = _OPEN_TAG.match(source, start) if start >= 0 else None
    if start >= 0 and not tag:
        raise Unreadable
    if text := source[at : start if tag else len(source)]:
        found += [(at, f"\0{text}"), (at + len(text), END)]
    if not tag:
        return len(source)
    found += [(start, "<?=")] if tag[0] == "<?=" else [(start, "<?php"), (start, END)]
    return tag.end()


def _word(source: str, end: int, text: str, found: list[Spelling]) -> str:
    """`NULL` is `null`, and `SYSTEM(` is `system(`. A constant's or a member's case counts."""
    lower, following = text.lower(), source[end : end + 40].lstrip()[:1]
    if found[-1][1] in _MEMBER_MARKS and not (found[-1][1] == "\\" and following == "("):
        return text
    is_function = following == "(" and found[-1][1] != "new" and lower in _DANGEROUS
    is_keyword = lower in _CASELESS and following not in (":", "=", "\\")
    return lower if is_keyword or is_function else text


def _annotations(docblock: str) -> list[str]:
    return [_MARGIN.sub(" ", each).strip() for each in _ANNOTATION.findall(docblock[:-2])]


def _heredoc_end(source: str, opening: re.Match[str]) -> int:
    label = re.compile(rf"\n[ \t]*+{opening['label']}(?!{_IN_WORD})", re.ASCII)
    closing = label.search(source, opening.end())
    if not closing:
        raise Unreadable
    if opening["quote"] != "'" and not _HEREDOC_TEXT.fullmatch(
        source, opening.end(), closing.start()
    ):
        raise Unreadable
    return closing.end()


def _marked(source: str, start: int, before: str) -> list[str]:
    """A backslash or an attribute's `#`. Before PHP 8, the rest of the latter's line is a comment,
    so it counts whether code follows there."""
    if source[start] == "#":
        stop = source.find("\n", start, start + 500)
        return ["#"] if stop > 0 and source[start:stop].rstrip().endswith("]") else ["#", SPACE]
    is_apart = before[-1].isalnum() and not source.endswith(before, 0, start)
    if not re.match(r"[\w{\x80-\xff]", source[start + 1 : start + 2]):
        raise Unreadable
    return [SPACE, "\\"] if is_apart else ["\\"]


def _plainly(found: list[Spelling]) -> Iterator[Spelling]:
    """One spelling for what means the same: `array(1,)` is `[1]`, `elseif` is `else if`, and a
    method is public unless it says otherwise."""
    texts = [*(text for _, text in found), "", ""]
    closers: list[str] = []
    for at, each in enumerate(found):
        offset, text = each
        if text not in _RESPELT:
            yield each
        elif text == "(":
            is_array = texts[at - 1] == "array" and texts[at - 2] not in _MEMBER_MARKS
            closers.append("]" if is_array else ")")
            yield offset, "[" if is_array else text
        elif text == ")":
            yield offset, closers.pop() if closers else text
        elif text == ",":
            following = closers[-1] if closers and texts[at + 1] == ")" else texts[at + 1]
            if following != "]" or texts[at - 1] in (",", "[", "("):
                yield each
        elif texts[at - 1] in _MEMBER_MARKS:
            yield each
        elif text == "elseif" and texts[at + 1] == "(":
            yield from ((offset, "else"), (offset, "if"))
        elif (text, texts[at + 1 + (texts[at + 1] == "static")]) not in _IMPLIED:
            yield each


def _with_braces(found: list[Spelling]) -> Iterator[Spelling]:
    """`if (a): b; else: c; endif;` as `if (a) { b; } else { c; } endif;`."""
    opened: list[int] = []
    colons: dict[int, int] = {}
    """From the keyword of a head to its colon."""
    texts = [text for _, text in found]
    for at, text in enumerate(texts):
        if text == "(":
            opened.append(at - 1)
        head = opened.pop() if text == ")" and opened else at if text == "else" else -1
        is_head = head > 0 and (texts[head] in _WITH_A_HEAD or head == at)
        is_name = texts[head - 1] in _MEMBER_MARKS or texts[head - 1] in ("(", ",")
        if is_head and not is_name and texts[at + 1 : at + 2] == [":"]:
            colons[head] = at + 1
    braces = set(colons.values())
    for at, (offset, text) in enumerate(found):
        is_end = text in _BLOCK_ENDS and texts[at - 1] not in _MEMBER_MARKS
        if is_end or (at in colons and text in ("else", "elseif")):
            yield offset, "}"
        yield offset, "{" if at in braces else text
