"""Fuzz strict JSON, jobs files, workers' messages and broker URLs.

python fuzz/json_input.py CORPUS_DIR -max_total_time=600
"""

import contextlib
import json
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["patchwarden"]):
    from patchwarden import strict_json
    from patchwarden.batch.broker import Broker
    from patchwarden.batch.jobs_file import parse_jobs, split_lines
    from patchwarden.batch.ledger import SENT, LedgerEntry
    from patchwarden.errors import PatchwardenError
    from patchwarden.printable import printable

SEEDS = [
    b's{"a": [1, -2.5e3, null, true, "\\ud800\\n"], "b": {"c": {}}}',
    b"s" + b"[" * 199 + b'"]"' + b"]" * 199,
    b'j\xef\xbb\xbf{"id": "a", "repo": "r"}\r\n\r\n{"id": 1}\n{"id": "a"}\n[',
    b"j" + '{"id": "a"}\r\n{"id": "b"}'.encode("utf-16"),
    rb'm{"status": "SUCCESS", "result": {"worker": "w", "reply": "{\"result\": {\"a\": 1}}"}}',
    b'm{"status": "STARTED", "result": 1.5}',
    b"urediss://user:p%40ss@[::1]:6380/2?ssl_cert_reqs=required",
]


def strict(data):
    value = strict_json.loads(data, what="it")
    assert value == json.loads(data) == strict_json.loads(strict_json.dumps(value), what="it")


def jobs(data):
    """However a pipe cuts the bytes, the lines are the same."""
    lines = list(split_lines([data]))
    assert lines == list(split_lines(data[at : at + 3] for at in range(0, len(data), 3)))
    good = [str(job.id) for job in parse_jobs(lines, "it") if isinstance(job.fields, dict)]
    assert len(good) == len(set(good))


def message(data):
    if answer := LedgerEntry(None, b"", state=SENT).see(data, 1, queued=False, deadline=9):
        assert isinstance(answer.value, dict | PatchwardenError)


def url(data):
    broker = Broker.parse(data.decode("utf-8", "surrogateescape"))
    assert "@" not in str(broker) and broker.celery_url


def one_input(data):
    if parser := {b"s": strict, b"j": jobs, b"m": message, b"u": url}.get(data[:1]):
        with contextlib.suppress(PatchwardenError):
            parser(data[1:])
        printable(data).encode()


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup([sys.argv[0], "-timeout=10", *sys.argv[1:]], one_input)
    atheris.Fuzz()
