"""Keeps each job's suite and adapters out of every other job's candidate."""

import contextlib
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from patchwarden.batch.work import Json
from patchwarden.errors import InputError, PatchwardenError
from patchwarden.hidden.adapters import with_files_read
from patchwarden.hidden.candidate_files import repository_folders
from patchwarden.hidden.options import OperatorOptions
from patchwarden.hidden.suite_file import read_document
from patchwarden.source.repository import Repository


class Privacy:
    """The operator's files that are known so far, and the folders of the jobs that were let in."""

    def __init__(self, options: OperatorOptions) -> None:
        self._holders: dict[Path, Path] = {}
        """Each folder above a private file, with that file."""
        self._candidates: dict[Path, int] = {}
        self._files_of, self._folders_of = cache(_files_of), cache(_folders_of)
        files = options.private_files()
        self._keep(Path(os.path.realpath(each)) for each in files.values())
        if suite := files.get("--hidden-suite"):
            self._keep(_files_of(str(suite)))

    def expect(self, job: Json) -> list[Path]:
        """Note a job's own suite and adapters, so that no job that comes before it exposes them."""
        suite = job.get("hidden_suite")
        files = self._files_of(suite) if suite and isinstance(suite, str) else []
        self._keep(files)
        return files

    def admit(self, job: Json, line: int) -> None:
        """Refuse a job whose candidate holds a private file, or whose suite an earlier one held."""
        for file in self.expect(job):
            if folder := next((each for each in file.parents if each in self._candidates), None):
                raise InputError(
                    f"{file} is inside {folder}, the candidate of line {self._candidates[folder]}, "
                    "which may have read it; move it out",
                    code="not_private",
                )
        named = ((name, job.get(name)) for name in ("folder", "repo"))
        folders = [
            folder
            for name, path in named
            if path and isinstance(path, str)
            for folder in self._folders_of(path, name == "repo")
        ]
        if folder := next((each for each in folders if each in self._holders), None):
            raise InputError(
                f"{self._holders[folder]} is inside {folder}, within the candidate's reach; keep "
                "every job's suite, its adapters and the keys outside every candidate",
                code="not_private",
            )
        self._candidates |= dict.fromkeys(folders, line)

    def _keep(self, files: Iterable[Path]) -> None:
        for file in files:
            self._holders |= dict.fromkeys(file.parents, file)


def _files_of(suite: str) -> list[Path]:
    """A suite and its adapters' files. Its own job reports one that cannot be read."""
    files: list[Path] = []
    with contextlib.suppress(InputError, ValueError):
        if os.path.isfile(suite):
            files.append(real := Path(os.path.realpath(suite)))
            files += with_files_read(read_document(real), real, "the suite")[1]
    return files


def _folders_of(path: str, is_repository: bool) -> list[Path]:
    folders = [Path(path)]
    if is_repository:
        with contextlib.suppress(PatchwardenError), Repository(path) as repository:
            folders += repository_folders(repository)
    return [Path(os.path.realpath(each)) for each in folders]
