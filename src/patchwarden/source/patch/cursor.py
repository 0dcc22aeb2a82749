"""A place in the lines of a patch file."""

import io

from patchwarden.errors import InputError

_WARNINGS = 20
_RENEW = "make it again with git format-patch or diff -u"


def split_lines(data: bytes) -> list[bytes]:
    """Lines with their ends. Only LF ends a line."""
    return io.BytesIO(data).readlines()


def split_margin(line: bytes) -> tuple[int, bytes]:
    """The width of a line's indentation, and the rest. `X` indents too, as in shell archives."""
    rest = line.lstrip(b" \tX")
    if len(rest) == len(line):
        return 0, line
    return len(line[: len(line) - len(rest)].expandtabs(8)), rest


class Cursor:
    """Reads hunk lines less the current diff's indentation and, if it was saved so, its CRs."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        self.lines = split_lines(data)
        self.end = len(self.lines) - (bool(data) and not data.endswith(b"\n"))
        """GNU patch does not read a last line that has no line end."""
        self.at = 0
        self.warnings: list[str] = []
        self.skipped_hunks: list[str] = []
        self.indent = 0
        self.strips_cr = False

    def take(self) -> bytes:
        """The next line that is not a `#` comment; empty at the end."""
        while self.at < self.end:
            line = self._clean(self.lines[self.at])
            self.at += 1
            if not line.startswith(b"#"):
                return line
        return b""

    def peek(self) -> bytes:
        at = self.at
        line = self.take()
        self.at = at
        return line

    def take_unfinished(self) -> bytes:
        """The last line, if it is next and has no line end."""
        if not self.at == self.end < len(self.lines):
            return b""
        self.at += 1
        return self._clean(self.lines[-1] + b"\n")

    def end_side(self, text: bytes) -> bytes:
        """The last line of a hunk's side, less its line end if `\\ No newline` follows."""
        if self.at >= len(self.lines) or not self.lines[self.at].startswith(b"\\"):
            return text
        self.at += 1
        if len(text) < 2:
            raise self.malformed("an empty line is said to have no line end")
        return text[:-1]

    def warn(self, number: int, what: str, *, is_hunk: bool = False) -> None:
        warning = f"{self.name}, line {number}: GNU patch {what}"
        if len(self.warnings) < _WARNINGS and warning not in self.warnings:
            self.warnings.append(warning)
            if is_hunk:
                self.skipped_hunks.append(warning)

    def malformed(self, problem: str) -> InputError:
        return InputError(
            f"{self.name}, line {self.at}: {problem}; {_RENEW}", code="malformed_patch"
        )

    def unsupported(self, form: str) -> InputError:
        return InputError(
            f"{self.name}, line {self.at}: GNU patch reads this as {form}, which Patchwarden "
            f"does not apply; {_RENEW}",
            code="unsupported_patch",
        )

    def _clean(self, line: bytes) -> bytes:
        if self.indent:
            width = cut = 0
            while width < self.indent and line[cut] in b" \tX":
                width = (width + 8) & ~7 if line[cut] == ord("\t") else width + 1
                cut += 1
            line = line[cut:]
        return line[:-2] + b"\n" if self.strips_cr and line.endswith(b"\r\n") else line
