"""The switches, such as `set -e`, that change what a file's statements do."""

import re
from collections.abc import Iterator
from functools import cache
from posixpath import basename, commonprefix
from typing import NamedTuple

from patchwarden.backport.context.sides import Spot, line_at
from patchwarden.backport.context.sites import Body, Mismatch, Site
from patchwarden.syntax.outline.statements import Statement

_SOURCES = re.compile(
    rb"""(?m)^(?:source|\.)[ \t][^\n;&|#]{0,200}?([\w.-][\w./-]*+)["']?[ \t]*(?:[;&|#]|$)"""
)
_MOST_SOURCED = 20


class _Setting(NamedTuple):
    line: int
    """Of the changed file, where it takes effect."""
    spot: Spot
    is_on: bool


def modes_are_alike(site: Site) -> Iterator[Mismatch]:
    """A switch such as `set -e`, on which a change depends, is on here if it is upstream."""
    idioms, settings = site.theirs.code.language.idioms, cache(_settings)
    for change in site.changes:
        for name, (setting, depends) in idioms.modes.items():
            if depends.search(" ".join(change.theirs.words)):
                theirs, ours = (
                    _in_force(body, settings(body, setting), statement)
                    for body, statement in zip((site.theirs, site.ours), change, strict=True)
                )
                if theirs and theirs.is_on and not (ours and ours.is_on):
                    why = f"upstream's file has {name} in force at the change, and ours has not"
                    top = Spot(site.ours.path, range(1, 2), is_witness=False)
                    shown = ours.spot if ours and ours.spot.path != site.ours.path else top
                    yield site.mismatch("context_mode_differs", why, change, theirs.spot, shown)


def _in_force(body: Body, settings: list[_Setting], at: Statement) -> _Setting | None:
    line = body.code.line_of(at.start)
    return next((each for each in reversed(settings) if each.line <= line or body.scope), None)


def _settings(body: Body, setting: re.Pattern[bytes]) -> list[_Setting]:
    """In order, the lines that turn a mode on or `off`, and those at the margin of the scripts that
    it sources. A mode that is on by default is set by the empty start of the file."""
    data, found = body.side.files.read(body.path) or b"", []
    for match in setting.finditer(data):
        spot = line_at(body.path, data, match.start())
        found.append(_Setting(spot.lines.start, spot, not match.groupdict().get("off")))
    for line, path in _sourced(body, data) if body.code.language.has_commands else ():
        text = body.side.files.read(path) or b""
        for match in [each for each in setting.finditer(text) if each[0].startswith(b"set")][-1:]:
            spot = line_at(path, text, match.start())
            found.append(_Setting(line, spot, not match.groupdict().get("off")))
    return sorted(found, key=lambda each: each.line)


def _sourced(body: Body, data: bytes) -> Iterator[tuple[int, str]]:
    """Each `source` line's file: of those with its name, the one whose path ends most like it, and
    then the nearest."""
    for match in list(_SOURCES.finditer(data))[:_MOST_SOURCED]:
        written = match[1].decode("latin-1")
        name = basename(written)
        ranked = [
            (
                -len(commonprefix([path[::-1], written[::-1]])),
                -len(commonprefix([path, body.path])),
                path,
            )
            for path in (body.side.files.paths((name,)) if name else ())
            if basename(path) == name
        ]
        if ranked:
            yield line_at(body.path, data, match.start()).lines.start, min(ranked)[-1]
