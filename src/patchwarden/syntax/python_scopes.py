"""Functions and classes of Python, by indentation."""

from patchwarden.syntax.code import Code
from patchwarden.syntax.lexicon import Lexicon
from patchwarden.syntax.python_lexer import INDENT
from patchwarden.syntax.scopes import Scope


def indentation(lexicon: Lexicon, unit: str) -> int:
    spelling = lexicon.spell(unit[:1])
    return len(spelling[1:].expandtabs()) if spelling.startswith(INDENT) else 0


def find_scopes(code: Code) -> list[Scope]:
    lexicon = code.lexicon
    function, klass, asynchronous = lexicon["def"], lexicon["class"], lexicon["async"]
    scopes: list[Scope] = []
    opened: list[tuple[int, Scope]] = []
    decorated: int | None = None
    widths: dict[str, int] = {}
    for start, unit in code.units.with_starts():
        if (width := widths.get(unit[0])) is None:
            width = widths[unit[0]] = indentation(lexicon, unit)
        while opened and opened[-1][0] >= width:
            scopes.append(opened.pop()[1]._replace(end=start))
        head = unit[1:4].removeprefix(asynchronous)
        first = start if decorated is None else decorated
        decorated = first if head[:1] == "@" else None
        if len(head) > 1 and head[0] in (function, klass):
            name = lexicon.show(head[1])
            name = f"{opened[-1][1].name}.{name}"[-200:] if opened else name
            opened.append((width, Scope(first, len(code.text), name, head[0] == function)))
    return scopes + [scope for _, scope in opened]
