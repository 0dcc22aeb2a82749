"""Finding the report files that a test command wrote in its checkout."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from patchwarden.errors import InputError
from patchwarden.limits.evidence import REPORT_SEARCH_ENTRIES, TEST_LOG_BYTES
from patchwarden.sandbox.workspace.run import read_left_file


def stamp_reports(checkout: Path, patterns: tuple[str, ...]) -> dict[str, tuple[int, int]]:
    """The files that match now, each with a stamp that changes when it is written."""
    return {path: _identity(checkout / path) for path in _find(checkout, patterns)}


def fresh_reports(
    checkout: Path, patterns: tuple[str, ...], stale: dict[str, tuple[int, int]]
) -> Iterator[tuple[PurePosixPath, bytes]]:
    seen: set[str] = set()
    for pattern in patterns:
        found = _find(checkout, (pattern,))
        fresh = [path for path in found if stale.get(path) != _identity(checkout / path)]
        if not fresh:
            raise InputError(f"the test command wrote no file that matches {pattern!r}")
        for path in sorted(set(fresh) - seen):
            seen.add(path)
            yield PurePosixPath(path), read_left_file(checkout, path, limit=TEST_LOG_BYTES) or b""


def _identity(path: Path) -> tuple[int, int]:
    status = path.lstat()
    return status.st_ino, status.st_mtime_ns


def _find(checkout: Path, patterns: tuple[str, ...]) -> set[str]:
    """As `glob`, which would follow the candidate's links out of the checkout."""
    found: set[str] = set()
    pending = [("", tuple(each.removeprefix("./").split("/"))) for each in patterns]
    budget = REPORT_SEARCH_ENTRIES
    while pending:
        folder, (part, *rest) = pending.pop()
        if part == "**":
            pending.append((folder, tuple(rest) or ("*",)))
        for name, is_folder in _entries(checkout, folder):
            budget -= 1
            if part == "**" and is_folder:
                pending.append((f"{folder}{name}/", (part, *rest)))
            elif part != "**" and fnmatchcase(name, part):
                if rest and is_folder:
                    pending.append((f"{folder}{name}/", tuple(rest)))
                elif not rest and not is_folder:
                    found.add(folder + name)
        if budget < 0:
            raise InputError(f"the search for reports passed {REPORT_SEARCH_ENTRIES:,} files")
    return found


def _entries(checkout: Path, folder: str) -> list[tuple[str, bool]]:
    try:
        with os.scandir(checkout / folder) as entries:
            return [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries]
    except OSError as error:
        raise InputError(f"cannot search {folder[:200]!r} for reports: {error.strerror}") from None
