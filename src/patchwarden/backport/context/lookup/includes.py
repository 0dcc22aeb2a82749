"""The headers that a C file includes."""

import re
from collections.abc import Iterable
from posixpath import basename

from patchwarden.backport.context.sides import Side


def included_by(
    side: Side, path: str, interfaces: tuple[str, ...], names: Iterable[str] | None = None
) -> set[str]:
    """The project's headers that a file includes at any depth, or that those with `names` do."""
    by_name: dict[str, list[str]] = {}
    for header in side.files.paths(interfaces):
        by_name.setdefault(basename(header).removesuffix(".in"), []).append(header)
    pending = list(includes_in(side, path) if names is None else names)
    reached: set[str] = set()
    while pending:
        for header in by_name.pop(basename(pending.pop()), ()):
            reached.add(header)
            pending += includes_in(side, header)
    return reached


def includes_in(side: Side, path: str) -> list[str]:
    found = re.findall(rb"""#[ \t]*include[ \t]*["<]([^">\n]+)""", side.files.read(path) or b"")
    return [name.decode("latin-1") for name in found]
