"""How a call of `patch`, `git apply` or `git am` applies which files."""

import getopt
import os
from collections.abc import Iterable
from typing import NamedTuple

from patchwarden.audit.formats.scripts.trace import Command
from patchwarden.audit.plan import PatchRules
from patchwarden.source.patch.file_names import ALL_FOLDERS

_PATCH = (
    "bB:d:EfF:g:i:lNp:r:RstTuV:z:Z",
    """backup backup-if-mismatch batch binary directory= dry-run force forward fuzz= get=
    ignore-whitespace input= no-backup-if-mismatch prefix= quiet reject-file= remove-empty-files
    reverse set-utc silent strip= suffix= unified verbose version-control=""".split(),
)
_GIT = (
    "3kp:qRsv",
    """3way check committer-date-is-author-date directory= ignore-space-change ignore-whitespace
    index keep-cr numstat quiet reject reverse signoff stat verbose whitespace=""".split(),
)
_LONG = {"d": "directory", "E": "remove-empty-files", "F": "fuzz", "i": "input", "p": "strip"}
_LONG |= {"R": "reverse"}
_ONLY_LOOKS = {"dry-run", "check", "stat", "numstat"}


class Application(NamedTuple):
    """`files` and `folder` are absolute, as the script has them."""

    files: tuple[str, ...]
    folder: str
    strip: int
    reverse: bool
    rules: PatchRules
    by_git: bool


def application_of(command: Command) -> Application | None:
    """None for any other command, and for one with an option whose effect is not modelled."""
    arguments = list(command.words[1:])
    verb = arguments.pop(0) if command.name == "git" and arguments else None
    if command.name != "patch" and verb not in ("am", "apply"):
        return None
    try:
        given, names = getopt.gnu_getopt(arguments, *(_GIT if verb else _PATCH))
    except getopt.GetoptError:
        return None
    options = {_LONG.get(key.lstrip("-"), key.lstrip("-")): each for key, each in given}
    numbers = [options[key] for key in ("strip", "fuzz") if key in options]
    if (names and not verb) or not all(each.isdecimal() and len(each) < 4 for each in numbers):
        return None
    folder = os.path.normpath(os.path.join(command.folder, options.get("directory", "")))
    names = [options["input"]] if "input" in options else names
    files = _paths(command.folder if verb else folder, names) or command.input
    if not files:
        return None
    return Application(
        files=() if _ONLY_LOOKS & options.keys() else files,
        folder=folder,
        strip=int(options.get("strip", 1 if verb else ALL_FOLDERS)),
        reverse="reverse" in options,
        rules=PatchRules(
            max_fuzz=int(options.get("fuzz", 0 if verb else 2)),
            removes_empty_files="remove-empty-files" in options,
            decodes_mail=verb == "am",
        ),
        by_git=bool(verb),
    )


def _paths(folder: str, names: Iterable[str]) -> tuple[str, ...]:
    return tuple(os.path.normpath(os.path.join(folder, each)) for each in names if each != "-")
