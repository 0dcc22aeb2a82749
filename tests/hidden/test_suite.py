"""Validation, the digest and the schema. Nothing here needs a sandbox."""

import copy
import json
import random
import struct
import subprocess
from pathlib import Path

import jsonschema
import pytest
import rfc8785
from support.operator import HEADLESSCODE, PATCHWARDEN, V2, adapted, case, suite

from patchwarden.errors import InputError
from patchwarden.hidden import load_suite, suite_digest, suite_schema
from patchwarden.hidden.validation import freeze
from patchwarden.hidden.values import canonical, equal

ROOT = Path(__file__).parents[2]
SECRET = "s3cret"

MALFORMED = [
    *({"$bytes": text} for text in (SECRET, f"{SECRET}!!", "QQ", "QQ==\n", "QUJD=", "é", 7)),
    *({"$int": text} for text in (SECRET, "", "-", "1.0", "1_0", " 1", "+1", "\u0661", "1\n", 7)),
    *({"$float": text} for text in (SECRET, "", "1e999", "1_0.0", " 1", "0x1p3", 3.5)),
    *({"$map": pairs} for pairs in ({SECRET: 1}, [[SECRET]], ["ab"], [[SECRET, 1], [SECRET, 2]])),
    *({"$set": members} for members in (SECRET, [SECRET, SECRET], [1, {"$float": "1.0"}])),
    {"$set": [{"$int": SECRET}]},
    {"$object": [SECRET]},
    {"$object": {"$a": {"$int": SECRET}}},
    {"$undefined": SECRET},
    {f"${SECRET}": 1},
    {"$int": "1", SECRET: 1},
]
NOT_FOR_PYTHON = [
    {"$undefined": True},
    {"$set": [{SECRET: 1}]},
    {"$set": [1, True]},
    {"$map": [[[{"$map": [[1, 2]]}], SECRET]]},
    {"$set": [3.0]},
    2**70,
]

NODE_DIGEST = """
const text = v => Array.isArray(v) ? `[${v.map(text)}]` : v && typeof v === 'object'
  ? `{${Object.keys(v).sort().map(k => JSON.stringify(k) + ':' + text(v[k]))}}` : JSON.stringify(v);
const suite = JSON.parse(require('fs').readFileSync(0, 'utf8'));
console.log(require('crypto').createHash('sha256').update(text(suite)).digest('hex'));
"""


def random_value(rng, depth=0):
    def text():
        return "".join(rng.choices('a9 1"\\\n\x1f\x7fé\u2028\ufb33😀', k=rng.randrange(4)))

    kind = rng.randrange(7 if depth < 3 else 5)
    if kind == 0:
        number = struct.unpack("d", rng.randbytes(8))[0]
        return number if number - number == 0 else 0.0
    if kind == 5:
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    if kind == 6:
        return {text(): random_value(rng, depth + 1) for _ in range(rng.randrange(5))}
    scaled = rng.randrange(-999, 999) * 10.0 ** rng.randrange(-9, 23)
    return rng.choice([text(), rng.randrange(-99, 99), scaled, None, True, False])


def test_the_digest_equals_one_computed_in_node():
    rng = random.Random(1)
    awkward = [
        *(1.0, -0.0, 1e20, 1e21, 1e-6, 1e-7, 0.1 + 0.2, 5e-324, 2**53 + 1, 2**64, 10**30, "\udc00"),
        {"9": 1, "10": 2, "😀": 3, "\ufb33": 4, "\ud800": 5, "": 6},
    ]
    value = [*awkward, *(random_value(rng) for _ in range(1500))]
    document = suite([case("m.js", expected=value)], protocol=HEADLESSCODE)
    node = subprocess.check_output(["node", "-e", NODE_DIGEST], input=json.dumps(document).encode())
    assert suite_digest(document) == node.decode().strip()


def test_the_canonical_form_equals_the_rfc8785_packages():
    rng = random.Random(2)
    for value in (random_value(rng) for _ in range(1500)):
        assert canonical(value) == rfc8785.dumps(value)


def test_however_a_suite_is_saved_it_freezes_the_same(tmp_path):
    document = suite([case("m.py", input={"b": 2, "a": "é"}, expected=1)])
    respelt = suite(
        [case("m.py", input={"a": "é", "b": 2}, expected=1e0)], limits={"maxCases": 256.0}
    )
    pretty = json.dumps(respelt, indent="\t", sort_keys=True, ensure_ascii=False)
    for data in (pretty.replace("\n", "\r\n").encode("utf-8-sig"), pretty.encode("utf-16")):
        (tmp_path / "suite.json").write_bytes(data)
        assert load_suite(tmp_path / "suite.json") == freeze(document)


@pytest.mark.parametrize(
    ("protocol", "fields", "named"),
    [
        (HEADLESSCODE, {"id": "first"}, "id"),
        (HEADLESSCODE, {"tolerance": 1}, "tolerance"),
        (HEADLESSCODE, {"expectd": SECRET}, "expectd"),
        (HEADLESSCODE, {"expected": ...}, "expected"),
        (HEADLESSCODE, {"input": ...}, "input"),
        (HEADLESSCODE, {"input": SECRET * 20_000}, "input"),
        (HEADLESSCODE, {"expected": SECRET * 20_000}, "expected"),
        (HEADLESSCODE, {"expected": [SECRET, float("nan")]}, "expected"),
        (HEADLESSCODE, {"expected": [SECRET, 10**400]}, "expected"),
        (HEADLESSCODE, {"input": json.loads("[" * 300 + "]" * 300)}, "input"),
        (HEADLESSCODE, {"exportName": "a.b"}, "exportName"),
        *(
            (HEADLESSCODE, {"modulePath": path}, "modulePath")
            for path in ("../m.js", "/m.js", "a\\m.js", ".git/m.js", "m.rb", "js", "m.js\n", 7)
        ),
        (PATCHWARDEN, {"args": [SECRET]}, "input"),
        (PATCHWARDEN, {"input": ..., "args": SECRET}, "args"),
        (PATCHWARDEN, {"input": ..., "kwargs": {"a": SECRET}}, "kwargs"),
        (PATCHWARDEN, {"expectedError": "E"}, "expectedError"),
        (PATCHWARDEN, {"expected": ..., "expectedError": f"{SECRET}!"}, "expectedError"),
        (PATCHWARDEN, {"tolerance": -1}, "tolerance"),
        (PATCHWARDEN, {"tolerance": True}, "tolerance"),
        (PATCHWARDEN, {"timeoutMs": 0}, "timeoutMs"),
        (PATCHWARDEN, {"isolation": ["case"]}, "isolation"),
        (PATCHWARDEN, {"modulePath": "m.py", "expected": 2**53 + 1}, "expected"),
        (PATCHWARDEN, {"modulePath": "m.py", "input": 2**70}, "input"),
        (PATCHWARDEN, {"exportName": "a.b"}, "exportName"),
        (PATCHWARDEN, {"modulePath": ..., "adapter": "a.py"}, "adapter"),
        *((V2, {"exportName": name}, "exportName") for name in ("a.", ".a", "a..b", "a.b()")),
        (V2, {"modulePath": ..., "adapter": "absent.py"}, "adapter"),
        (V2, {"modulePath": ..., "adapter": [SECRET]}, "adapter"),
        (V2, {"adapter": "a.py"}, "adapter"),
        (V2, {"modulePath": ...}, "modulePath"),
        *((V2, {name: [value]}, name) for value in MALFORMED for name in ("input", "expected")),
        *((V2, {"modulePath": "m.py", "input": value}, "input") for value in NOT_FOR_PYTHON),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_faulty_case_is_named_with_its_field_and_no_value(tmp_path, protocol, fields, named):
    faulty = case("m.js", id="second", input=SECRET, expected=SECRET) | fields
    faulty = {name: value for name, value in faulty.items() if value is not ...}
    path = tmp_path / "suite.json"
    path.write_text(json.dumps(suite([case("m.js", id="first"), faulty], protocol=protocol)))
    with pytest.raises(InputError) as caught:
        load_suite(path)
    assert f'case 2 ("{faulty["id"]}"): "{named}"' in str(caught.value)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize("protocol", [HEADLESSCODE, PATCHWARDEN, V2])
def test_a_float_that_would_reach_python_as_an_int_is_refused_with_the_cure(protocol):
    for number in (3.0, -0.0, 1e20):
        with pytest.raises(InputError, match=r'"one".*"input".*\$float') as caught:
            freeze(suite([case("m.py", input={"a": [number]})], protocol=protocol))
        assert (V2 in str(caught.value)) == (protocol != V2)
    cases = [case("m.py", input=[3, 3.5, 1e21], expected=3.0), case("m.js", id="js", input=3.0)]
    assert freeze(suite(cases, protocol=protocol))


def test_a_duplicate_key_inside_a_value_is_not_quoted(tmp_path):
    text = json.dumps(suite([case("m.js", expected={SECRET: 1, "twin": 2})]))
    (tmp_path / "suite.json").write_text(text.replace("twin", SECRET))
    with pytest.raises(InputError, match=r'"one".*"expected".*duplicate key') as caught:
        load_suite(tmp_path / "suite.json")
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (suite([]), "at least one case"),
        (suite([case("m.js", id="a b")]), 'case 1: "id"'),
        (suite([case("m.js"), case("m.js", id="b")], limits={"maxCases": 1}), "maxCases"),
        (suite([case("m.js")], protocol=HEADLESSCODE, limits={"maxCases": 257}), "1 to 256"),
        (suite([case("m.js")], limits={"maxCases": 100_001}), "1 to 100,000"),
        (suite([case("m.js")], limits={"timeoutMs": 49}), "timeoutMs"),
        (suite([case("m.js")], limits={"maxCases": True}), "maxCases"),
        (suite([case("m.js")], protocol=HEADLESSCODE, isolation="case"), "needs"),
        (suite([case("m.js")], protocol=PATCHWARDEN[:-1] + "3"), "upgrade patchwarden"),
    ],
)
def test_a_faulty_suite_is_refused(document, message):
    with pytest.raises(InputError, match=message):
        suite_digest(document)


def test_equality():
    assert equal({"a": [1.0, None]}, {"a": [1, None]})
    assert equal([1.4], [1], 0.5)
    unequal = [(True, 1), (0, False), ("1", 1), (None, 0), ([], {}), ([1, 1], [1]), ({"a": 1}, {})]
    assert not any(equal(output, expected, 5) for output, expected in unequal)
    assert not equal(2**60 + 1, 2.0**60, 0.5)


def test_the_schema_and_the_validator_agree_on_mutated_suites():
    schema = jsonschema.Draft202012Validator(suite_schema())
    schema.check_schema(suite_schema())
    names = ["input", "args", "kwargs", "expected", "expectedError", "tolerance", "timeoutMs"]
    names += ["isolation", "id", "modulePath", "exportName", "caseTimeoutMs", "$schema", "x"]
    names += ["adapter"]
    choices = [None, True, -1, 0.5, 60, 10**7, "case", "a.py", "../a.js", "a b", [], {}, {"k": 1}]
    choices += ["a.b", {"$int": "1"}, [{"$bytes": "QQ"}], {"$set": [{"$float": "NaN"}]}, {"$k": 1}]
    rng, verdicts = random.Random(3), set()
    for _ in range(600):
        document = suite([case("m.js")], protocol=rng.choice([HEADLESSCODE, PATCHWARDEN, V2]))
        if document["protocol"] == V2:
            document["adapters"] = {"a.py": ""}
            document["cases"] = [rng.choice([case("m.js"), adapted("a.py")])]
        for _ in range(rng.randrange(1, 3)):
            part = rng.choice([document, document["limits"], *document["cases"] * 3])
            name = rng.choice(names)
            if part.pop(name, ...) is ... or rng.random() < 0.5:
                part[name] = copy.copy(rng.choice(choices))
        try:
            accepted = bool(freeze(document))
        except InputError:
            accepted = False
        assert schema.is_valid(document) == accepted, document
        verdicts.add(accepted)
    assert verdicts == {True, False}


def test_the_published_schema_is_current():
    assert json.loads((ROOT / "docs/hidden-suite.schema.json").read_text()) == suite_schema()


def test_the_kept_samples_keep_their_digests():
    digest = "a910927f9e5525fe8fc1b932b055176b48fdb8ed76b7a0405948c4acd2fee4db"
    assert suite_digest(ROOT / "tests/samples/hidden-suite-v1.json") == digest
    digest = "d606aa7711403f295e18337135b302bb2c8d3a17c11d5d63155c3de461e043a0"
    assert suite_digest(ROOT / "tests/samples/hidden-suite-v2.json") == digest
