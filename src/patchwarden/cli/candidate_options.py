"""The options that name the candidate of `hidden run` and `hidden verify`."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from patchwarden.cli.output import PATH, say
from patchwarden.hidden.candidate_files import Candidate, if_uncommitted, resolved
from patchwarden.source.repository import Repository


@dataclass(frozen=True)
class NamedCandidate:
    repo: Path | None
    commit: str | None
    folder: Path | None
    patches: tuple[Path, ...]

    @contextlib.contextmanager
    def open(self, *, warn: bool = False) -> Iterator[Candidate]:
        """With `warn`, say so if the work tree has changes that are not judged."""
        if self.folder or self.patches:
            from patchwarden.batch.candidates import open_candidate

            with open_candidate(**vars(self)) as candidate:
                yield candidate
            return
        if not self.repo:
            raise click.UsageError("name the candidate with --repo, or with --folder")
        commit = "HEAD" if self.commit is None else self.commit
        warning = f"warning: {self.repo} has uncommitted changes; only {commit} is judged"
        with Repository(self.repo) as repository, resolved(repository, commit) as candidate:
            watch = if_uncommitted(repository, lambda: say(warning, err=True))
            with watch if warn else contextlib.nullcontext():
                yield candidate


def candidate_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Passes `named: NamedCandidate`."""

    @click.option("--repo", type=PATH, metavar="DIR", help="The repository.")
    @click.option("--commit", metavar="REV", help="The candidate in it.  [default: HEAD]")
    @click.option("--folder", type=PATH, metavar="DIR", help="A plain folder, in place of both.")
    @click.option(
        "--patch",
        "patches",
        type=PATH,
        metavar="FILE",
        multiple=True,
        help="Apply this patch to the commit or folder first, in memory. Repeatable.",
    )
    @functools.wraps(command)
    def with_candidate(*args: Any, **values: Any) -> Any:
        named = NamedCandidate(*map(values.pop, ("repo", "commit", "folder", "patches")))
        return command(*args, named=named, **values)

    return with_candidate
