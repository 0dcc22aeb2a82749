"""Clones and updates the listed repositories. A clone appears whole or not at all."""

import contextlib
import fcntl
import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from patchwarden.audit.jobs.clones import UNFINISHED
from patchwarden.audit.upstreams.fetch_list import FAILED, read_fetch_list, without_password
from patchwarden.audit.upstreams.network_git import NetworkGit, Redirected
from patchwarden.claims.addresses import identity_of
from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.findings import Note
from patchwarden.limits.audit import FETCHES_AT_ONCE

Say = Callable[[str], object]

_PUBLISHED = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")


def fetch_upstreams(listed: Path, folder: Path, say: Say | None = None) -> list[Note]:
    """Fetch the URLs of the file `listed` into `folder`. Give a note for each that fails."""
    say = say or (lambda _: None)
    urls, notes = read_fetch_list(listed)
    for note in notes:
        say(note.message)
    with _alone_in(folder, say) as unfinished:
        return notes + _fetch_all(urls, folder, unfinished, say)


def _fetch_all(urls: Sequence[str], folder: Path, unfinished: Path, say: Say) -> list[Note]:
    failures = {}
    with ThreadPoolExecutor(FETCHES_AT_ONCE) as pool, NetworkGit() as git:
        jobs = {pool.submit(_fetch, git, url, folder, unfinished): url for url in urls}
        if urls:
            say(f"fetching into {folder}: 0 of {len(urls)}")
        for done, job in enumerate(as_completed(jobs), 1):
            url = jobs[job]
            try:
                outcome = f"{job.result()} {without_password(url)}"
            except (CannotEvaluate, OSError) as error:
                is_kept = os.path.isdir(folder / _name_for(url))
                kept = "; its clone is used as it was" if is_kept else ""
                outcome = failures[url] = without_password(f"could not fetch {url}: {error}{kept}")
            say(f"{done} of {len(urls)}: {outcome}")
    return [Note(FAILED, failures[url]) for url in urls if url in failures]


def _fetch(git: NetworkGit, url: str, folder: Path, unfinished: Path) -> str:
    """A redirect leads to a URL that nobody listed. GitLab's only adds `.git`, so that is tried."""
    clone, partial = folder / _name_for(url), unfinished / _name_for(url)
    try:
        return _clone_or_update(git, url, clone, partial)
    except Redirected:
        if url.endswith(".git"):
            raise
    return _clone_or_update(git, f"{url.rstrip('/')}.git", clone, partial)


def _clone_or_update(git: NetworkGit, url: str, clone: Path, unfinished: Path) -> str:
    if clone.is_dir():
        options = ("--atomic", "--prune", "--no-write-fetch-head", "--no-recurse-submodules")
        git.run(f"--git-dir={clone}", "fetch", "--progress", *options, "--", url, *_PUBLISHED)
        return "updated"
    shutil.rmtree(unfinished, ignore_errors=True)
    options = ("--bare", "--no-local", "--template=", "--origin=origin")
    git.run("clone", "--progress", *options, "--", url, str(unfinished))
    if (shown := without_password(url)) != url:
        git.run(f"--git-dir={unfinished}", "config", "remote.origin.url", shown)
    unfinished.rename(clone)
    return "cloned"


def _name_for(url: str) -> str:
    """One plain name, whatever the URL holds. The digest keeps like URLs apart."""
    shown = without_password(url)
    words = re.findall(r"[a-z0-9_-]+", identity_of(shown))
    digest = hashlib.sha256(shown.encode()).hexdigest()[:8]
    return f"{'.'.join(words)[-100:].lstrip('.-')}-{digest}.git"


@contextlib.contextmanager
def _alone_in(folder: Path, say: Say) -> Iterator[Path]:
    """One fetch at a time in a folder, so what is unfinished there is ours or a dead one's."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot make --upstreams {folder}: {error}; name a folder") from None
    unfinished = folder.absolute() / UNFINISHED
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another fetch into {folder}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(unfinished, ignore_errors=True)
        try:
            yield unfinished
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)
    finally:
        os.close(lock)
