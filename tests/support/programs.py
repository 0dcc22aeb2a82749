"""Small programs in nine languages, built from tokens, so that a test knows them without a lexer.

A program maps function names to statements. A statement is `(kind, name, value)`; a block is
`("if", name, statements)`.
"""

import re
from typing import NamedTuple

LINE = "\n"
INDENT = "\t"


class Dialect(NamedTuple):
    """Templates of tokens with spaces between. `~` ends a line and `@` is the body."""

    file: str
    function: str
    block: str
    call: str
    assign: str
    leave: str


_BRACES = ("if ( NAME > 8 ) { ~ @ } ~", "NAME ( buf , VALUE ) ; ~", "NAME = n + VALUE ; ~")
_RETURN = "return VALUE ; ~"
DIALECTS = {
    "c": Dialect("@", "int NAME ( char * buf , int n ) { ~ @ } ~", *_BRACES, _RETURN),
    "cpp": Dialect(
        "namespace io { ~ @ } ~",
        "int Box :: NAME ( Buf & buf , int n ) { ~ @ } ~",
        *_BRACES,
        _RETURN,
    ),
    "java": Dialect(
        "class Box { ~ @ } ~", "int NAME ( byte [ ] buf , int n ) { ~ @ } ~", *_BRACES, _RETURN
    ),
    "js": Dialect("@", "function NAME ( buf , n ) { ~ @ } ~", *_BRACES, _RETURN),
    "ts": Dialect(
        "export class Box { ~ @ } ~", "NAME ( buf : Buf , n : number ) { ~ @ } ~", *_BRACES, _RETURN
    ),
    "rs": Dialect(
        "impl Box { ~ @ } ~",
        "fn NAME ( buf : & mut Buf , n : usize ) -> i32 { ~ @ } ~",
        "if NAME > 8 { ~ @ } ~",
        *_BRACES[1:],
        _RETURN,
    ),
    "go": Dialect(
        "package box ~ @",
        "func ( b * Box ) NAME ( buf [ ] byte , n int ) int { ~ @ } ~",
        "if NAME > 8 { ~ @ } ~",
        "NAME ( buf , VALUE ) ~",
        "NAME = n + VALUE ~",
        "return VALUE ~",
    ),
    "py": Dialect(
        "class Box : ~ @",
        "def NAME ( buf , n ) : ~ @",
        "if NAME > 8 : ~ @",
        "NAME ( buf , VALUE ) ~",
        "NAME = n + VALUE ~",
        "return VALUE ~",
    ),
    "sh": Dialect(
        "@",
        "NAME() { ~ @ } ~",
        'if [ "$NAME" -gt 8 ] ; then ~ @ fi ~',
        'NAME "$buf" VALUE ~',
        "NAME=VALUE ~",
        "return VALUE ~",
    ),
}
_COMMENTS = ("why", "if (n > 8) { return 1; }", "don't", 'a "quote', "caf\xe9", "`x` $(y)")


def tokens_of(suffix, program):
    """The tokens, with the line ends and indentation that the language heeds."""
    dialect = DIALECTS[suffix]

    def fill(template, depth, name="", value="", body=()):
        result = []
        for word in template.split():
            if word == "@":
                result += body
            elif word == "~":
                result.append(LINE)
            else:
                if suffix == "py" and not result:
                    result.append(INDENT * depth)
                result.append(word.replace("NAME", name).replace("VALUE", str(value)))
        return result

    def statements(body, depth):
        result = []
        for kind, name, value in body:
            if kind == "if":
                result += fill(dialect.block, depth, name, body=statements(value, depth + 1))
            else:
                result += fill(getattr(dialect, kind), depth, name, value)
        return result

    functions = [
        token
        for name, body in program.items()
        for token in fill(dialect.function, 1, name, body=statements(body, 2))
    ]
    return fill(dialect.file, 0, body=functions)


def significant(suffix, tokens):
    return [token for token in tokens if token != LINE or suffix in ("go", "py", "sh")]


def written(suffix, tokens, dice=None):
    """Source text; with `dice`, in a layout and with comments of its own."""
    text, previous = [], LINE
    for token in tokens:
        if token == LINE:
            text.append(_line_end(suffix, dice) if dice else LINE)
        elif not token.strip(INDENT):
            text.append("    " * len(token))
        elif previous.strip() or (dice and suffix != "py"):
            text.append((_gap(suffix, previous, token, dice) if dice else " ") + token)
        else:
            text.append(token)
        previous = token
    source = "".join(text)
    is_crlf = dice and suffix != "sh" and dice.random() < 0.2
    return source.replace("\n", "\r\n") if is_crlf else source


def _line_end(suffix, dice):
    comment = ("# " if suffix in ("py", "sh") else "// ") + dice.choice(_COMMENTS)
    ends = ["\n"] * 6 + ["  \n", "\n\n", f" {comment}\n", f"\n{comment}\n"]
    return dice.choice(ends + [" "] * (suffix in ("c", "cpp", "java", "rs")))


def _gap(suffix, previous, token, dice):
    gaps = [" "] * 6 + ["  ", "\t"]
    if suffix != "sh" and re.search(r"^[(),;]|[(),;]$", previous + token):
        gaps += [""] * 6
    if suffix not in ("py", "sh"):
        gaps += [" /* a */ "]
    if previous == ",":
        gaps += ["\n      "]
    elif previous == '"$buf"':
        gaps += [" \\\n  "]
    return dice.choice(gaps)


def source(suffix, program, dice=None):
    return written(suffix, tokens_of(suffix, program), dice)
