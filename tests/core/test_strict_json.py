import json
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patchwarden import strict_json
from patchwarden.errors import InputError
from patchwarden.limits.source import JSON_DEPTH

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def loads(data):
    return strict_json.loads(data, what="the file")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", None])
def test_files_as_people_save_them(encoding):
    text = '\r\n{"name":\r\n\t"café"}\r\n\r\n'
    marked = "\ufeff" + text if encoding in ("utf-16-be", None) else text
    assert loads(marked.encode(encoding) if encoding else marked) == {"name": "café"}


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b'{"a": {"b": "secret", "\\u0062": 2}}', "duplicate key 'b'"),
        *((b"[%s]" % word, "not finite") for word in (b"NaN", b"-Infinity", b"1e999")),
        (b"9" * 5000, "too many digits"),
        (b'{"a":\n"secret', "string starting at line 2, column 1"),
        (b'{"a": 1} "secret"', "Extra data"),
        (b"", "not valid JSON"),
        (b'\xef\xbb\xbf\n\n"\xe9"', "not UTF-8 at line 3"),
        (b"[" * 1_000_000, "nested deeper"),
        (b'{"]]":' * (JSON_DEPTH + 1), "nested deeper"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_has_no_one_meaning_is_refused_and_not_quoted(data, said):
    with pytest.raises(InputError, match=said) as caught:
        loads(data)
    assert str(caught.value).startswith("the file") and "secret" not in str(caught.value)


def test_depth_is_counted_outside_strings():
    assert loads("[" * JSON_DEPTH + "]" * JSON_DEPTH)
    assert loads(json.dumps(['\\"' + "[" * 999, *[[]] * 999]))


class Record(msgspec.Struct, forbid_unknown_fields=True):
    size: float = 0
    names: tuple[str, ...] = ()


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ({"names": ["a", 1]}, r"\$.names\[1\]"),
        ({"size": True}, r"\$.size"),
        ({"size": 10**400}, "the file"),
        ({"\ud800": 1}, "the file"),
        ({"x" * 10_000: 1}, "unknown field"),
    ],
)
def test_a_wrong_field_is_named_briefly(value, said):
    with pytest.raises(InputError, match=said) as caught:
        strict_json.convert(value, Record, what="the file")
    assert len(str(caught.value)) < 500


def test_versions():
    assert strict_json.require_version({"schema_version": 1}, 2, what="it") == 1
    with pytest.raises(InputError, match="upgrade patchwarden"):
        strict_json.require_version({"schema_version": 3}, 2, what="it")
    for value in ([], {}, *({"schema_version": odd} for odd in (True, 0, 1.0, "1"))):
        with pytest.raises(InputError, match="must be a JSON object with"):
            strict_json.require_version(value, 2, what="it")


def test_records_and_paths_are_written_as_ascii():
    written = strict_json.dumps([Record(names=("\udcff\x1b",)), Path("é")], indent=None)
    assert written == '[{"size": 0, "names": ["\\udcff\\u001b"]}, "\\u00e9"]\n'


texts = st.text('a"\\[]{}\n\0é\udcff', max_size=6)
scalars = st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner))


@seeded
@given(values)
def test_what_is_written_reads_back(value):
    assert loads(strict_json.dumps(value).encode("ascii")) == value
    assert strict_json.dumps(value) == json.dumps(value, indent=2) + "\n"  # digests rest on it


@seeded
@given(values, st.integers(0, 200), st.binary(max_size=2))
def test_damaged_json_is_refused_or_means_what_it_means_to_python(value, at, noise):
    data = json.dumps(value).encode()
    data = data[:at] + noise + data[at + 1 :]
    try:
        parsed = loads(data)
    except InputError:
        return
    assert parsed == json.loads(data)
