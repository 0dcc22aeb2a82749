"""Standard output: its width, its colours, and wrapping of foreign text."""

import os
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import click

from patchwarden.printable import printable
from patchwarden.verdict import Status

COLOURS = {
    Status.REJECTED: "red",
    Status.DIVERGENT: "red",
    Status.NOT_EVALUATED: "magenta",
    Status.NEEDS_REVIEW: "yellow",
    Status.EQUIVALENT: "green",
    Status.VERIFIED: "green",
}

_NARROWEST = 40
_PROSE_WIDTH = 120


@dataclass(frozen=True)
class Screen:
    """`width` is None for a pipe, where no line is ever broken, so that grep finds it."""

    width: int | None
    colour: bool

    @classmethod
    def detect(cls) -> Self:
        is_terminal = sys.stdout.isatty()
        has_width = is_terminal or os.environ.get("COLUMNS", "").isdecimal()
        wanted = os.environ.get("FORCE_COLOR") or (is_terminal and os.environ.get("TERM") != "dumb")
        return cls(
            max(shutil.get_terminal_size().columns, _NARROWEST) if has_width else None,
            bool(wanted) and not os.environ.get("NO_COLOR"),
        )

    def paint(self, text: str, style: str) -> str:
        """`style` is a colour, `bold`, `dim` or `reverse`, or several of them."""
        if not (self.colour and text and style):
            return text
        words = style.split()
        flags = {word: True for word in words if word in ("bold", "dim", "reverse")}
        colour = next((word for word in words if word not in flags), None)
        return click.style(
            text, colour, bold=flags.get("bold"), dim=flags.get("dim"), reverse=flags.get("reverse")
        )

    def prose(
        self, text: str, *, lead: str = "", style: str = "", lead_style: str = ""
    ) -> list[str]:
        """Foreign `text` after our own `lead`, with later lines hanging below its start."""
        lines = [printable(text)]
        if self.width:
            room = max(min(self.width, _PROSE_WIDTH) - len(lead), _NARROWEST // 2)
            lines = textwrap.wrap(lines[0], room, break_long_words=False, break_on_hyphens=False)
        first, *rest = [self.paint(line, style) for line in lines or [""]]
        return [self.paint(lead, lead_style) + first, *(" " * len(lead) + line for line in rest)]

    def show(self, lines: Iterable[str]) -> None:
        text = "".join(f"{line.rstrip(' ')}\n" for line in lines)
        encoding = sys.stdout.encoding or "utf-8"
        text = text.encode(encoding, "backslashreplace").decode(encoding)
        click.echo(text, nl=False, color=self.colour)


def cells(text: str) -> int:
    """The columns that printable text fills."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )
