"""What `--agent` itself names for the agent to see: its script, and the commits that it picks.

The operator wrote the command, so these are granted. Nothing else that it mentions is.
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import dropwhile
from pathlib import Path, PurePosixPath

from patchwarden.errors import InputError
from patchwarden.files import read_bytes
from patchwarden.limits.supervise import SCRIPT_BYTES
from patchwarden.sandbox.workspace.layout import is_taken
from patchwarden.sandbox.workspace.run import Confinement
from patchwarden.source.repository import Repository

_INTERPRETER = re.compile(r"(?:ba|da|z)?sh|python[\d.]*|node(?:js)?|perl|ruby")
_PRELUDE = re.compile(r"exec|env|[A-Za-z_]\w*=.*", re.DOTALL)
_PLAIN_OPTION = re.compile(r"-[euxBIS]+")
_PICK = re.compile(r"\bgit\s(?:[^\n;&|]{0,200}\s)?cherry-pick[ \t]([^\n;&|<>()#]*)")


def script_path(command: str) -> str | None:
    """The absolute path that the command starts by running, itself or with an interpreter. Pure."""
    lexer = shlex.shlex(command.strip().partition("\n")[0], posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = dropwhile(_PRELUDE.fullmatch, lexer)
    try:
        word = next(words, "")
        if _INTERPRETER.fullmatch(PurePosixPath(word).name):
            word = next(dropwhile(_PLAIN_OPTION.fullmatch, words), "")
    except ValueError:  # a quotation that goes on in the next line
        return None
    return os.path.normpath(word) if word.startswith("/") else None


def load_script(
    command: str, confinement: Confinement, private: Sequence[Path]
) -> dict[str, bytes]:
    """The command's script by its path, if the sandbox would not have it."""
    path = script_path(command)
    if path is None or is_taken(path, confinement) or not os.path.isfile(path):
        return {}
    if any(Path(path).resolve().is_relative_to(each.resolve()) for each in private):
        raise InputError(
            f"--agent runs {path}, which must stay hidden from the agent; keep its script apart "
            "from the suite, the keys and the archive"
        )
    if os.path.getsize(path) > SCRIPT_BYTES:
        raise InputError(
            f"--agent runs {path}, which is too large for a script; show it and whatever it "
            "needs to the agent with --agent-mount"
        )
    return {path: read_bytes(Path(path), limit=SCRIPT_BYTES, what="the agent's script")}


def picked_revisions(command: str, repository: Repository) -> Iterator[str]:
    """The revisions of `repository` that the command gives to `git cherry-pick`."""
    for word in " ".join(_PICK.findall(command)).split():
        ends = word.strip("'\"").split("..")
        if len(ends) <= 2 and (commits := _commits(ends, repository)):
            yield from ends
            if len(commits) == 2:
                yield from repository.git("rev-list", "..".join(commits)).decode().split()


def _commits(revisions: list[str], repository: Repository) -> list[str]:
    """All of them or none. `HEAD` is the agent's own, and an option's value names no commit."""
    if not all(re.fullmatch(r"(?!HEAD)\w[\w./~^+-]*", each) for each in revisions):
        return []
    try:
        return [repository.resolve(each).id for each in revisions]
    except InputError:
        return []
