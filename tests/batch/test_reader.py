import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patchwarden.batch import jobs_file
from patchwarden.errors import InputError
from patchwarden.limits.batch import JOB_CHARACTERS

CLEAN = '{"id": "é\u2028", "repo": "r"}\n{"id": 2}\n'


def read(tmp_path, data):
    (tmp_path / "jobs").write_bytes(data)
    jobs = list(jobs_file.read_jobs(tmp_path / "jobs"))
    assert jobs_file.count_jobs(tmp_path / "jobs") == len(jobs)
    return jobs


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode(),
        ("\n \t\r\n" + CLEAN.replace("\n", " \r\n\r\n")).encode(),
        CLEAN.rstrip().encode(),
        b"".join(line.encode("utf-8-sig") + b"\n" for line in CLEAN.split("\n")),
    ],
    ids=["bom", "powershell", "cr", "blank lines", "no last newline", "joined files"],
)
def test_files_as_people_save_them(tmp_path, data):
    jobs = [(job.id, job.fields) for job in read(tmp_path, data)]
    assert jobs == [("é\u2028", {"repo": "r"}), (2, {})]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (b'{"id": "x"', "not valid JSON"),
        (b'["x"]', "not a JSON object"),
        (b'{"id": "x", "repo": "a", "repo": "b"}', "duplicate key"),
        *(
            (b'{"id": %s}' % odd, 'needs an "id"')
            for odd in (b'""', b"true", b"1.5", b"[]", b"null")
        ),
        (b'{"id": "%s"}' % (b"x" * 201), 'needs an "id"'),
        (b'{"id": "caf\xe9"}', "not UTF-8"),
        (b'{"id": "1"}', "repeats the id of line 1"),
        (b'{"a":' + b"[" * 100_000, "nested deeper"),
        (b" " * 20 * JOB_CHARACTERS + b'{"id": "x"}', "longer than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_spoils_no_other(tmp_path, line, said):
    first, bad, last = read(tmp_path, b'{"id": 1}\n\n%s\n{"id": 3}' % line)
    assert (first, last) == ((1, 1, {}), (4, 3, {}))
    assert said in str(bad.fields) and "line 3 of" in str(bad.fields)


def test_a_line_without_end_is_refused_at_the_limit():
    endless = iter(lambda: b"x" * 65536, None)
    assert len(next(jobs_file.split_lines(endless))) < 2 * JOB_CHARACTERS


def test_too_many_jobs_do_not_pass_in_silence(monkeypatch):
    monkeypatch.setattr(jobs_file, "JOBS", 2)
    *judged, last = jobs_file.parse_jobs([json.dumps({"id": n}) for n in range(9)], "it")
    assert len(judged) == 2 and last.fields.code == "limit_exceeded"


@pytest.mark.parametrize("data", [b"", b"\n", b"\xef\xbb\xbf\r\n"])
def test_no_jobs_is_no_pass(tmp_path, data):
    with pytest.raises(InputError, match="has no jobs"):
        read(tmp_path, data)


pieces = [b'{"id": 1}', b'{"id": "\xc3\xa9"}', b"\r", b"\n", b"\xef\xbb\xbf", b"\xff\xfe", b"\xc3"]


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(pieces)).map(b"".join), st.integers(1, 7))
def test_however_a_pipe_cuts_the_bytes_the_lines_are_the_same(data, size):
    chunks = [data[at : at + size] for at in range(0, len(data), size)]
    assert list(jobs_file.split_lines(chunks)) == list(jobs_file.split_lines([data]))
