"""Functions and classes of Python, by indentation."""

from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.scopes import Scope


def find_scopes(code: Code) -> list[Scope]:
    lexicon = code.lexicon
    function, klass, asynchronous = lexicon["def"], lexicon["class"], lexicon["async"]
    scopes: list[Scope] = []
    opened: list[tuple[int, int, str, bool]] = []  # indentation, start, name, is a function
    decorated: int | None = None
    widths: dict[str, int] = {}
    for start, unit in code.units.with_starts():
        if (width := widths.get(unit[0])) is None:
            width = widths[unit[0]] = lexicon.indentation(unit)
        while opened and opened[-1][0] >= width:
            _, first, name, is_function = opened.pop()
            scopes.append(Scope(first, start, name, is_function))
        head = unit[1:4].removeprefix(asynchronous)
        first = start if decorated is None else decorated
        decorated = first if head[:1] == "@" else None
        if len(head) > 1 and head[0] in (function, klass):
            name = lexicon.show(head[1])
            name = f"{opened[-1][2]}.{name}"[-200:] if opened else name
            opened.append((width, first, name, head[0] == function))
    return scopes + [Scope(each[1], len(code.text), each[2], each[3]) for each in opened]
