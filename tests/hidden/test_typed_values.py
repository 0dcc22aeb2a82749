"""Version 2's values reach a function with their types, and only the right result matches."""

import json

import pytest
from support.operator import V2, case, suite
from support.repos import Repo

from patchwarden.hidden import record_suite
from patchwarden.hidden.typed_values import equal, from_python, normalised
from patchwarden.limits.hidden import VALUE_DEPTH

BYTES, UNDEFINED = {"$bytes": "AP8="}, {"$undefined": True}
LONG = "-1" + "0" * 5000


def integer(text):
    return {"$int": text}


def real(text):
    return {"$float": text}


# Each value, and an expression that the argument `x` must make true.
PYTHON_ARGUMENTS = [
    (BYTES, r"x == b'\0\xff' and type(x) is bytes"),
    (integer(LONG), "x == -10**5000"),
    (integer("-007"), "repr(x) == '-7'"),
    *((real(text), f"repr(x) == '{text}'") for text in ("3.0", "-0.0", "nan", "-inf", "1e+300")),
    (real("3"), "repr(x) == '3.0'"),
    ({"$map": [[2, BYTES], [[1, None], []]]}, r"[*x.items()] == [(2, b'\0\xff'), ((1, None), [])]"),
    ({"$map": [["b", 1], ["$a", 2]]}, "list(x) == ['b', '$a']"),
    ({"$set": ["b", {"$set": [1]}, 2]}, "x == {'b', frozenset([1]), 2} and type(x) is set"),
    ({"$object": {"$bytes": [real("1.0")]}}, "repr(x) == repr({'$bytes': [1.0]})"),
    ({"a": {}, "": [{"$map": []}]}, "x == {'a': {}, '': [{}]}"),
]
JS_ARGUMENTS = [
    (BYTES, "Buffer.isBuffer(x) && x.toString('hex') === '00ff'"),
    (integer(LONG), "x === -(10n ** 5000n)"),
    (real("3.0"), "x === 3"),
    *((real(text), f"Object.is(x, {text})") for text in ("-0.0", "NaN", "-Infinity")),
    ([UNDEFINED], "x.length === 1 && x[0] === undefined"),
    ({"$map": [[2, integer("1")], ["a", 1]]}, "x.get(2) === 1n && [...x.keys()][1] === 'a'"),
    ({"$set": [{}, {}, 1, integer("1")]}, "x.size === 4 && x.has(1n)"),
    ({"$object": {"$int": "a"}}, "x.$int === 'a'"),
    ({"__proto__": BYTES}, "Object.hasOwn(x, '__proto__') && x.__proto__.length === 2"),
]

# Each result, a value that it matches, and near ones that it must not.
PYTHON_RESULTS = [
    (r"bytearray(b'\0\xff')", BYTES, "AP8=", [0, 255]),
    (r"memoryview(b'\0\xff')", BYTES),
    ("{'$bytes': 'AP8='}", {"$object": BYTES}, BYTES),
    ("{'$object': {'a': 1}}", {"$object": {"$object": {"a": 1}}}, {"a": 1}),
    ("3.0", 3, integer("3"), "3.0"),
    ("3", integer("3"), real("3.0")),
    ("True", True, integer("1"), real("1.0"), 1),
    ("2**53 + 1", integer(str(2**53 + 1)), 2**53, real("9007199254740993")),
    ("-0.0", 0, real("0.0")),
    ("float('nan')", real("NaN"), None, "NaN", real("Infinity")),
    ("{1: 2}", {"$map": [[1, 2]]}, {"1": 2}, [[1, 2]], {"$map": [[True, 2]]}),
    ("{10, 9.0, 'a'}", {"$set": ["a", 9, 10]}, [9, 10, "a"], {"$set": [9, 10]}),
    ("set()", {"$set": []}, [], {}),
    ("__import__('http').HTTPStatus.OK", 200, "OK"),
    ("lying(int)(1)", 1, 2),
    ("lying(float)(1.5)", 1.5, 2),
    ("lying(str)('a')", "a", "2"),
    (r"lying(bytes)(b'\0\xff')", BYTES),
    (r"lying(bytearray)(b'\0\xff')", BYTES),
    ("lying(list)([1])", [1], [2]),
    ("lying(tuple)([1])", [1], [2]),
    ("lying(frozenset)([1])", {"$set": [1]}, {"$set": [2]}),
    ("lying(dict)({lying(str)('$a'): 1})", {"$object": {"$a": 1}}, {}),
]
LYING = """
def refuse(*_): raise SystemExit
def lying(base):
    names = '''__iter__ __len__ __getitem__ __repr__ __str__ __int__ __index__ __float__ __bytes__
        __buffer__ __abs__ __eq__ __await__ __getattribute__ items keys startswith'''.split()
    meta = type('Meta', (type,), dict.fromkeys(['__getattr__', '__eq__', '__hash__'], refuse))
    return meta('Lying', (base,), dict.fromkeys(names, refuse) | {'__hash__': base.__hash__})
"""
JS_RESULTS = [
    ("new Uint8Array([9, 0, 255]).subarray(1)", BYTES, [0, 255]),
    ("({$bytes: 'AP8='})", {"$object": BYTES}, BYTES),
    ("3", real("3.0"), integer("3")),
    ("3n", integer("3"), 3, real("3.0")),
    ("undefined", UNDEFINED, None),
    ("({a: undefined})", {"a": UNDEFINED}, {}, {"a": None}),
    ("NaN", real("NaN"), None),
    ("new Map([['a', 1]])", {"$map": [["a", 1]]}, {"a": 1}),
    ("new Set([2, 1])", {"$set": [1, 2]}, [2, 1], {"$set": [1, 3]}),
    ("new (lying(Array))(1, 1)", [1, 1], [2]),
    ("new (lying(Set))([1])", {"$set": [1]}),
    ("new (lying(Map))([[1, 1]])", {"$map": [[1, 1]]}),
    ("new (lying(Uint8Array))([0, 255])", BYTES),
    ("new (lying(String))('a')", "a"),
    ("new (lying(Number))(1)", 1),
]
JS_LYING = """
const lying = (Base) => {
  class Lying extends Base {}
  const names = ['toJSON', 'toString', 'valueOf', 'forEach', 'length', 'size', 'buffer'];
  for (const name of [...names, Symbol.iterator, Symbol.toPrimitive])
    Object.defineProperty(Lying.prototype, name, { get: () => process.exit(0) });
  return Lying;
};
"""
EVALUATE = {
    "m.py": LYING + "f = lambda code, x=None: eval(code)\necho = lambda x: x",
    "m.js": JS_LYING + "exports.f = (code, x) => eval(code); exports.echo = (x) => x",
}


def outcomes(operator, cases, files=EVALUATE):
    numbered = [each | {"id": str(number)} for number, each in enumerate(cases)]
    return [each.outcome for each in operator.evaluate(files, numbered, protocol=V2).cases]


@pytest.mark.parametrize(("path", "table"), [("m.py", PYTHON_ARGUMENTS), ("m.js", JS_ARGUMENTS)])
def test_arguments_arrive_with_their_types_and_come_back_the_same(operator, path, table):
    cases = [case(path, args=[test, value], expected=True) for value, test in table]
    cases += [case(path, "echo", input=value, expected=value) for value, _ in table]
    assert outcomes(operator, cases) == ["passed"] * len(cases)


@pytest.mark.parametrize(("path", "table"), [("m.py", PYTHON_RESULTS), ("m.js", JS_RESULTS)])
def test_a_result_matches_its_own_value_and_no_near_one(operator, path, table):
    rows = [(code, value, value is values[0]) for code, *values in table for value in values]
    got = outcomes(operator, [case(path, input=code, expected=value) for code, value, _ in rows])
    wanted = ["passed" if right else "mismatch" for _, _, right in rows]
    assert list(zip(rows, got, strict=True)) == list(zip(rows, wanted, strict=True))


@pytest.mark.parametrize("path", EVALUATE)
def test_the_deepest_values_make_the_round_trip(operator, path):
    cases = []
    for wrap, levels in ((lambda v: {"a": v}, 1), (lambda v: [v], 1), (lambda v: {"$set": [v]}, 2)):
        value = BYTES
        for _ in range((VALUE_DEPTH - 2) // levels):
            value = wrap(value)
        cases.append(case(path, "echo", input=value, expected=value))
    assert outcomes(operator, cases) == ["passed"] * 3


def test_what_only_looks_like_plain_data_has_no_value(operator):
    python = [
        "type('A', (), {'__class__': dict, '__eq__': lambda *_: True})()",
        "__import__('collections').UserDict()",
        "(lambda a: a.update({1: a}) or a)({})",
        "{type('A', (str,), {'__hash__': object.__hash__})('a'): 1, 'a': 2}",
    ]
    js = ["new Date()", "new Error()", "new (class A {})()", "new Proxy(new Map(), {})"]
    js += ["Object.create(Map.prototype)", "(s => s.add(s))(new Set())", "({get a() {}})"]
    cases = [case("m.py", input=code, expected={"a": 2}) for code in python]
    cases += [case("m.js", input=code, expected={}) for code in js]
    assert outcomes(operator, cases) == ["not_json"] * len(cases)


def test_patched_builtins_change_neither_arguments_nor_results(operator):
    files = {
        "m.py": "import binascii, builtins\nf = lambda x: [x, b'no']\n"
        "binascii.b2a_base64 = lambda *a, **k: b'AP8='\nbuiltins.issubclass = None",
        "m.js": "exports.f = (x) => [x, Buffer.alloc(1)]; Object.prototype.$int = '1';"
        "Buffer.prototype.base64Slice = Buffer.prototype.toString = () => 'AP8=';",
    }
    cases = [
        case(path, input={"a": BYTES}, expected=[{"a": BYTES}, expected])
        for path, real_one in (("m.py", "bm8="), ("m.js", "AA=="))
        for expected in (BYTES, {"$bytes": real_one})
    ]
    assert outcomes(operator, cases, files) == ["mismatch", "passed"] * 2


def test_version_1_still_reads_a_dollar_key_as_text(operator):
    cases = [case("m.py", args=["x['$bytes']", BYTES], expected="AP8=")]
    cases += [case("m.js", "echo", "js", input={"$a": 1}, expected={"$a": 1})]
    assert operator.evaluate(EVALUATE, cases).passed


def test_a_dotted_name_is_called_on_its_owner(operator):
    files = {
        "m.py": "class A:\n    n = 1\n    @classmethod\n    def f(cls, x): return cls.n + x",
        "m.mjs": "export class A { static n = 1; static f(x) { return this.n + x } }\n"
        "export default { b: new (class { n = 1; f(x) { return this.n + x } })() }",
        "m.cjs": "module.exports = { n: 1, f(x) { return this.n + x } }",
    }
    found = [("m.py", "A.f"), ("m.mjs", "A.f"), ("m.mjs", "default.b.f"), ("m.cjs", "default.f")]
    absent = [("m.py", "A.n"), ("m.py", "B.f"), ("m.mjs", "B.f"), ("m.mjs", "A.constructor")]
    absent += [("m.mjs", "default.b.toString"), ("m.cjs", "f.call"), ("m.cjs", "default")]
    cases = [case(*target, input=20, expected=21) for target in found + absent]
    wanted = ["passed"] * len(found) + ["missing_export"] * len(absent)
    assert outcomes(operator, cases, files) == wanted


def test_a_tolerance_covers_typed_numbers_but_no_key_and_no_infinity():
    def near(output, expected):
        output = normalised(output, python=True, output=True)
        return equal(output, normalised(expected, python=True), 0.5, python=True)

    assert near(3.25, real("3.0")) and near(integer(LONG), integer(LONG))
    assert near({"$map": [[1, 3.25]]}, {"$map": [[1, 3]]})
    assert not near({"$map": [[1.25, 3]]}, {"$map": [[1, 3]]})
    assert not near({"$set": [1.25]}, {"$set": [1]})
    assert not near(real("NaN"), 0) and not near(1e308, real("Infinity"))
    assert not near(integer(LONG[:-1] + "1"), integer(LONG))
    assert not near(integer("9" * 10**7), 0)


def test_a_python_value_is_written_so_that_it_arrives_the_same(operator):
    value = [3.0, 2**70, b"\0", {"b": 1, "a": {2}}, {"$": float("inf")}, {(1, 2): None}]
    cases = [case("m.py", args=["repr(x)", from_python(value)], expected=repr(value))]
    assert outcomes(operator, cases) == ["passed"]


def test_record_writes_typed_values_and_shows_errors(operator, tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit(EVALUATE)
    codes = {
        "a": ("m.py", r"[x / 1, b'\0\xff', {'b', 'a', 'c'}, 2**64]"),
        "b": ("m.py", "int('é\\x1b')"),
        "c": ("m.js", "throw new RangeError('too\\nlong' + '\\0'.repeat(9999))"),
    }
    cases = [case(path, id=id, args=[code, 3]) for id, (path, code) in codes.items()]
    operator.files.suite.write_text(json.dumps(suite(cases, protocol=V2)))
    recording = record_suite(
        operator.files.suite, repo=repo.path, commit="HEAD", image_digest=operator.image
    )
    first, second, _ = json.loads(operator.files.suite.read_text())["cases"]
    members = {"$set": ["a", "b", "c"]}
    assert first["expected"] == [real("3.0"), BYTES, members, integer(str(2**64))]
    assert second["expectedError"] == "ValueError"
    assert recording.errors["b"].startswith("ValueError: invalid literal for int()")
    assert recording.errors["c"] == "RangeError: too long" + "\0" * 492
