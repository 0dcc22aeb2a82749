"""A jobs file as a stream of jobs. A bad line spoils no other."""

import codecs
import io
import select
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

from patchwarden import strict_json
from patchwarden.batch.work import Json
from patchwarden.errors import InputError
from patchwarden.files import encoding_of
from patchwarden.limits.batch import ID_CHARACTERS, JOB_CHARACTERS, JOBS

JobId: TypeAlias = str | int

STDIN = Path("-")
_PAUSE_MILLISECONDS = 20
_UNDECODABLE = "\udcff"


class JobLine(NamedTuple):
    """`fields` are a job's without its id, or else what is wrong with it."""

    line: int
    id: JobId | None
    fields: Json | InputError


def read_jobs(path: Path) -> Iterator[JobLine | None]:
    """The jobs of a file, a pipe or stdin. None stands for a pause in a pipe."""
    name = "standard input" if path == STDIN else str(path)
    return parse_jobs(split_lines(_chunks(path)), name)


def count_jobs(path: Path) -> int | None:
    """How many rows a regular file will give; a pipe cannot be read twice."""
    if path == STDIN or not path.is_file():
        return None
    return sum(1 for line in split_lines(_chunks(path)) if line and not _is_blank(line))


def parse_jobs(lines: Iterable[str | None], name: str) -> Iterator[JobLine | None]:
    seen: dict[str, int] = {}
    number = count = 0
    for line in lines:
        if line is None:
            yield None
            continue
        number += 1
        if _is_blank(line):
            continue
        count += 1
        if count > JOBS:
            problem = f"{name} has over {JOBS:,} jobs; put line {number} and the rest in another"
            yield JobLine(number, None, InputError(problem, code="limit_exceeded"))
            return
        yield _parse_job(line, number, f"line {number} of {name}", seen)
    if not count:
        raise InputError(f"{name} has no jobs; write one JSON object a line", code="no_jobs")


def split_lines(chunks: Iterable[bytes | None]) -> Iterator[str | None]:
    """Lines of text. One that passes the limit is given at once, and the rest of it is dropped."""
    pending, dropping = "", False
    for text in _decode(chunks):
        if text is None:
            yield None
            continue
        *lines, pending = (pending + text).split("\n")
        if dropping and lines:
            lines, dropping = lines[1:], False
        yield from lines
        if not dropping and len(pending) > JOB_CHARACTERS:
            yield pending
            dropping = True
        if dropping:
            pending = ""
    if pending:
        yield pending


def _decode(chunks: Iterable[bytes | None]) -> Iterator[str | None]:
    decoder, head = None, b""
    for chunk in chunks:
        if chunk is None:
            yield None
        elif decoder:
            yield decoder.decode(chunk)
        elif len(head := head + chunk) >= len(codecs.BOM_UTF8):
            decoder = _decoder(head)
            yield decoder.decode(head)
    yield decoder.decode(b"", True) if decoder else _decoder(head).decode(head, True)


def _decoder(head: bytes) -> io.IncrementalNewlineDecoder:
    decoder = codecs.getincrementaldecoder(encoding_of(head))(errors=__name__)
    return io.IncrementalNewlineDecoder(decoder, translate=True)


def _mark_undecodable(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return _UNDECODABLE, error.end


codecs.register_error(__name__, _mark_undecodable)


def _chunks(path: Path) -> Iterator[bytes | None]:
    try:
        with open(0 if path == STDIN else path, "rb", buffering=0, closefd=path != STDIN) as file:
            poll = select.poll()
            poll.register(file, select.POLLIN)
            while True:
                chunk = file.read(1 << 16) if poll.poll(_PAUSE_MILLISECONDS) else None
                if chunk == b"":
                    return
                yield chunk
    except OSError as error:
        raise InputError(
            f"cannot read the jobs file {path}: {error.strerror}; check its path and permissions"
        ) from error


def _is_blank(line: str) -> bool:
    return len(line) <= JOB_CHARACTERS and not line.strip(" \t\ufeff\xa0\x1a")


def _parse_job(line: str, number: int, where: str, seen: dict[str, int]) -> JobLine:
    job_id = None
    try:
        fields = _parse_object(line, where)
        job_id = _checked_id(fields.pop("id", None), where)
        if (first := seen.setdefault(str(job_id), number)) != number:
            raise InputError(
                f"{where} repeats the id of line {first}; give each job its own",
                code="duplicate_id",
            )
    except InputError as error:
        return JobLine(number, job_id, error)
    return JobLine(number, job_id, fields)


def _parse_object(line: str, where: str) -> Json:
    if len(line) > JOB_CHARACTERS:
        raise InputError(
            f"{where} is longer than the limit of {JOB_CHARACTERS:,} characters; "
            "write one job a line",
            code="limit_exceeded",
        )
    if _UNDECODABLE in line:
        raise InputError(f"{where} is not UTF-8; save the file as UTF-8")
    # Files that were joined with cat have a byte order mark at each seam.
    if not line.lstrip("\ufeff \t").startswith("{"):
        raise InputError(
            f"{where} is not a JSON object; write one whole object a line, "
            "with no array around them and no comments"
        )
    fields: Json = strict_json.loads(line, what=where)
    return fields


def _checked_id(value: object, where: str) -> JobId:
    is_id = isinstance(value, str | int) and not isinstance(value, bool)
    if not is_id or not 1 <= len(str(value)) <= ID_CHARACTERS:
        raise InputError(
            f'{where} needs an "id": a string of 1 to {ID_CHARACTERS} characters, or an integer'
        )
    assert isinstance(value, str | int)
    return value
