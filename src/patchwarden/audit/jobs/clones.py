"""Finding clones in a folder, and which of them hold a commit."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from patchwarden.claims.references import PUBLISHED
from patchwarden.errors import InputError, LimitExceeded, PatchwardenError
from patchwarden.findings import Note
from patchwarden.limits.audit import LAYER_FILES
from patchwarden.source.gitdir import git_dir_at
from patchwarden.source.repository import Repository

UNFINISHED = ".patchwarden-fetching"
"""Where `--fetch` keeps a clone until it is whole."""

_ID = re.compile(r"[0-9a-f]{7,64}")


@dataclass
class Holders:
    """The clones that hold each commit id, and why any clone could not be asked."""

    by_id: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    notes: list[Note] = field(default_factory=list)


def find_clones(root: Path) -> list[str]:
    """Every repository at any depth. Links are followed; a clone's work tree is not searched."""
    if not root.is_dir():
        raise InputError(f"--upstreams {root} is not a folder; name a folder of git clones")
    top = os.path.abspath(root)
    clones, seen, pending = [], set(), [top]
    while pending:
        folder = pending.pop()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        if len(seen) > LAYER_FILES:
            raise LimitExceeded(f"{root} has over {LAYER_FILES:,} folders; name a smaller one")
        try:
            if found := git_dir_at(Path(folder)):
                clones.append(folder)
                if folder != top or not found.work_tree:
                    continue
            with os.scandir(folder) as listing:
                inside = [
                    entry.path
                    for entry in listing
                    if entry.is_dir() and entry.name not in (".git", UNFINISHED)
                ]
            pending += sorted(inside, reverse=True)
        except (OSError, ValueError):  # its commits are then reported as not found
            continue
    return clones


def locate(
    clones: Sequence[str], ids: Collection[str], held: Callable[[str, list[str]], list[str]]
) -> Holders:
    """Ask each clone once for all the ids."""
    holders, wanted = Holders(), sorted(filter(_ID.fullmatch, ids))
    if not wanted:
        return holders

    def ask(clone: str) -> list[str] | Note:
        try:
            return held(clone, wanted)
        except (PatchwardenError, OSError) as error:
            return Note("clone_unreadable", f"the clone {clone} was left out: {error}")

    with ThreadPoolExecutor(max_workers=4) as pool:
        answers = list(pool.map(ask, clones))
    for clone, answer in zip(clones, answers, strict=True):
        if isinstance(answer, Note):
            holders.notes.append(answer)
        else:
            for commit in answer:
                holders.by_id[commit].append(clone)
    return holders


def held_by(clone: str, ids: list[str]) -> list[str]:
    with Repository(clone) as repository:
        question = "".join(f"{each}\n" for each in ids).encode()
        lines = repository.git("cat-file", "--batch-check=%(objecttype)", stdin=question)
    answers = zip(ids, lines.splitlines(), strict=False)
    return [each for each, line in answers if line.endswith((b"commit", b"tag", b"ambiguous"))]


def published_in(clone: str) -> int:
    """How many commits its branches and tags have; none if it cannot be read."""
    try:
        with Repository(clone) as repository:
            return int(repository.git("rev-list", "--count", *PUBLISHED))
    except (PatchwardenError, OSError):
        return 0


def state_of(clone: str) -> str:
    """A digest that changes when a clone's refs, depth or objects do."""
    digest = hashlib.sha256()
    if not (found := git_dir_at(Path(clone))):
        return ""
    places = ["packed-refs", "shallow", "objects", "objects/pack", "objects/info/alternates"]
    paths = [str(found.common / place) for place in places]
    paths += sorted(map(str, (found.common / "objects").glob("[0-9a-f][0-9a-f]")))
    for name in ("refs/heads", "refs/tags", "refs/remotes", "reftable"):
        for folder, _, files in sorted(os.walk(found.common / name)):
            paths += (os.path.join(folder, file) for file in sorted(files))
    for path in filter(os.path.exists, paths):
        status = os.stat(path)
        digest.update(ascii((path, status.st_ino, status.st_size, status.st_ctime_ns)).encode())
    return digest.hexdigest()
