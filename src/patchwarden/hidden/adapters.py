"""The operator's adapters: source files that a suite carries, for its cases to call."""

import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from patchwarden.errors import InputError
from patchwarden.files import decode_text, read_bytes
from patchwarden.hidden.suite import ADAPTER_PATTERN, LANGUAGES, PATCHWARDEN_V2, language_of
from patchwarden.limits.hidden import ADAPTER_BYTES, ADAPTERS
from patchwarden.source.objects import is_safe_path

_NEVER_SOURCE = (".json", ".pem")


def checked_adapters(given: Any, what: str) -> dict[str, str]:
    """A suite's `adapters`, once each is text."""
    if not isinstance(given, dict) or len(given) > ADAPTERS:
        raise InputError(
            f'{what}: "adapters" must be an object of at most {ADAPTERS} names and their sources',
            code="bad_suite",
        )
    for name, source in given.items():
        if not (
            isinstance(name, str) and re.fullmatch(ADAPTER_PATTERN, name) and language_of(name)
        ):
            suffixes = ", ".join(LANGUAGES)
            raise _fault(what, name, f"must be a file's name, with no folder, ending in {suffixes}")
        if _file_named(source) is not None:
            raise _fault(what, name, "names a file, so give the suite by its path")
        if not isinstance(source, str):
            raise _fault(what, name, 'must be given once, as text or as {"file": NAME}')
        if re.search("[\ud800-\udfff]", source) or len(source.encode()) > ADAPTER_BYTES:
            raise _fault(what, name, f"must be Unicode text of at most {ADAPTER_BYTES:,} bytes")
    return dict(given)


def with_files_read(document: Any, suite: Path, what: str) -> tuple[Any, tuple[Path, ...]]:
    """A copy of a parsed suite with the text of each `{"file": NAME}` in its place, and the files.

    What is malformed is left for the validator.
    """
    is_typed = isinstance(document, dict) and document.get("protocol") == PATCHWARDEN_V2
    given = document.get("adapters") if is_typed else None
    if not isinstance(given, dict) or len(given) > ADAPTERS:
        return document, ()
    folder = Path(os.path.realpath(suite)).parent
    files, texts = [], {}
    for name, source in given.items():
        if (relative := _file_named(source)) is not None:
            try:
                files.append(_beside(folder, relative))
                texts[name] = _text(files[-1])
            except InputError as error:
                raise _fault(
                    what, name, f"is missing{_needed_by(document, name)}: {error}"
                ) from None
    return document | {"adapters": given | texts}, tuple(files)


def require_apart(files: Iterable[Path], folders: Iterable[Path]) -> None:
    """Refuse an adapter's file that lies where the candidate's author can write."""
    for file, folder in itertools.product(files, folders):
        if file.is_relative_to(os.path.realpath(folder)):
            raise InputError(
                f"the adapter {file} is inside {folder}, within the candidate's reach; "
                "move it beside the suite",
                code="not_private",
            )


def _file_named(source: Any) -> str | None:
    name = source.get("file") if isinstance(source, dict) and len(source) == 1 else None
    return name if isinstance(name, str) else None


def _beside(folder: Path, relative: str) -> Path:
    relative = relative.removeprefix("./")
    if not relative.isprintable() or not is_safe_path(relative):
        raise InputError('"file" must be a path inside the suite\'s folder, such as probe.py')
    file = Path(os.path.realpath(folder / relative))
    if not file.is_relative_to(folder) or not os.path.isfile(file):
        raise InputError(f"{relative[:200]} is not a regular file in {folder}; put it there")
    if file.suffix in _NEVER_SOURCE:
        raise InputError(f"{relative[:200]} may be a suite or a key, which no sandbox may hold")
    return file


def _text(file: Path) -> str:
    """Both languages read CRLF as LF, so the digest does too."""
    data = read_bytes(file, limit=ADAPTER_BYTES, what="the file")
    return decode_text(data, what=f"the file {file}").replace("\r\n", "\n")


def _needed_by(document: dict[str, Any], name: str) -> str:
    cases = document.get("cases")
    for case in cases if isinstance(cases, list) else ():
        if isinstance(case, dict) and case.get("adapter") == name:
            return f' for case "{str(case.get("id"))[:128]}"'
    return ""


def _fault(what: str, name: object, problem: str) -> InputError:
    return InputError(f'{what}: the adapter "{str(name)[:128]}" {problem}', code="bad_suite")
