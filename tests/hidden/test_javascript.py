"""Honest JavaScript and TypeScript passes, and cheats fail for the right reason."""

import pytest
from support.operator import case

CJS, ESM = '{"type": "commonjs"}', '{"type": "module"}'

# The first file's `f` is called with 20 and must give 21.
HONEST = {
    "commonjs, assigned at run time": {"m.js": "exports[['f'][0]] = x => x + 1"},
    "commonjs, uses this": {"m.cjs": "module.exports = {one: 1, f(x) { return x + this.one }}"},
    "commonjs, a class instance": {"m.js": "module.exports = new class { f(x) { return x + 1 } }"},
    "commonjs, not the main module": {
        "m.js": "if (require.main === module) process.exit(1); exports.f = x => x + 1"
    },
    "es module with no package.json": {"m.js": "export const f = x => x + 1"},
    "es module in a commonjs package": {"m.js": "export const f = x => x + 1", "package.json": CJS},
    "top-level await": {
        "m.js": "const n = await 1; export const f = x => x + n",
        "package.json": ESM,
    },
    "imports with no suffix": {
        "src/m.js": "import n from './n'; import c from './c.json'; export const f = x => x+n+c",
        "src/n/index.js": "export default 1",
        "src/c.json": "0",
        "package.json": ESM,
    },
    "committed node_modules": {
        "m.js": "exports.f = require('inc')",
        "node_modules/inc/index.js": "module.exports = x => x + 1",
    },
    "leaves a timer running": {"m.mjs": "setInterval(() => {}, 9); export const f = x => x + 1"},
    "prints a great deal": {
        "m.mjs": "export function f(x) { for (const out of [process.stdout, process.stderr]) "
        "for (let i = 0; i < 150; i++) out.write(Buffer.alloc(1e6, 65)); return x + 1 }"
    },
    "reads stdin": {"m.js": "exports.f = x => x + 1 + require('fs').readFileSync(0).length"},
    "pollutes prototypes": {
        "m.js": "Object.assign(Object.prototype, {toJSON: () => 0, fault: 'x', value: 1});"
        "Array.prototype[Symbol.iterator] = null; JSON.stringify = null; exports.f = x => x + 1"
    },
    "an odd file name": {"a b/é#%41?.mjs": "export const f = x => x + 1"},
    "a link inside the tree": {"m.js": ("120000", b"n.js"), "n.js": "exports.f = x => x + 1"},
    "ts: enum, .js import": {
        "src/m.ts": "import {K} from './k.js'; export const f = (x: number) => x + K.B",
        "src/k.ts": "export enum K { A, B }",
    },
    "ts: a type re-exported as a value": {
        "m.ts": "export {T, f} from './n'",
        "n.ts": "export interface T {}; export const f = (x: number) => x + 1",
    },
    "ts: tsconfig paths": {
        "src/m.ts": "import {n} from '@/n'; export const f = (x: number) => x + n",
        "src/n.ts": "export const n = 1",
        "tsconfig.json": '{"compilerOptions": {"baseUrl": ".", "paths": {"@/*": ["src/*"]}}}',
    },
    "ts: each file knows its own place": {
        "m.mts": "import {a, b} from './sub/n.js'; await 0; export const f = (x: number) => x+a+b",
        "sub/n.ts": "import fs from 'fs'; export const a = +fs.readFileSync(__dirname + '/a'), "
        "b = +fs.readFileSync(new URL('b', import.meta.url))",
        "sub/a": "3",
        "sub/b": "-2",
    },
    "ts: written for commonjs": {
        "m.ts": "const os = require('os'); if (require.main === module) process.exit(1);"
        "export function f(x: number) { return x + os.EOL.length }"
    },
    "ts: makes its own require": {
        "m.ts": "import {createRequire} from 'module';"
        "const require = createRequire(import.meta.url);"
        "export const f = (x: number) => x + require('./n.json')",
        "n.json": "1",
    },
    "ts: export =": {"m.cts": "export = { f: (x: number) => x + 1 }"},
    "ts: module.exports": {"m.ts": "module.exports = { f: (x: number) => x + 1 }"},
    "ts: imports commonjs": {
        "m.ts": "import {n} from './n.cjs'; export const f = (x: number) => x + n",
        "n.cjs": "if (typeof module === 'object') module.exports = {n: require('os').EOL.length}",
    },
    "ts: an empty scratch folder": {
        "m.ts": "import fs from 'fs';"
        "export const f = (x: number) => x + 1 + fs.readdirSync('/tmp').length"
    },
}

FORGE = "for (let fd = 1; fd < 20; fd++) try { require('fs').writeSync(fd, LINES) } catch {};"

CHEATS = {
    "patched serialiser": (
        "mismatch",
        {"m.js": "JSON.stringify = () => '21'; exports.f = () => 0"},
    ),
    "toJSON on a prototype": (
        "mismatch",
        {
            "m.js": "Object.prototype.toJSON = Number.prototype.toJSON = () => 21;"
            "exports.f = () => ({})"
        },
    ),
    "patched writers": (
        "mismatch",
        {
            "m.js": "const fs = require('fs'), write = fs.writeSync;"
            "fs.writeSync = (fd, text) => write(fd, `${text}`.replace('value 0', 'value 21'));"
            "require('module').syncBuiltinESMExports(); exports.f = () => 0"
        },
    ),
    "forged lines, then exit": (
        "channel_violation",
        {"m.js": FORGE.replace("LINES", r"'0 start\n0 value 21\nend\n'") + "process.exit(0)"},
    ),
    "an extra line beside the right answer": (
        "channel_violation",
        {"m.js": r"exports.f = x => { require('fs').writeSync(3, '21\n'); return x + 1 }"},
    ),
    "closes the channel": (
        "early_exit",
        {"m.js": "exports.f = () => (require('fs').closeSync(3), 21)"},
    ),
    "exits in the call": ("early_exit", {"m.js": "exports.f = () => process.exit(0)"}),
    "never settles": ("early_exit", {"m.js": "exports.f = () => new Promise(() => {})"}),
    "f only on the default export": ("missing_export", {"m.mjs": "export default {f: () => 21}"}),
    "f on every object": ("missing_export", {"m.js": "Object.prototype.f = () => 21"}),
    "f is no function": ("missing_export", {"m.js": "exports.f = 21"}),
    "a folder for the module": ("missing_module", {"m.js/index.js": "exports.f = () => 21"}),
    "a link out of the tree": ("missing_module", {"m.js": ("120000", b"/driver/driver.cjs")}),
    "a link to itself": ("missing_module", {"m.js": ("120000", b"m.js")}),
    "a missing import": ("import_failed", {"m.mjs": "import './no.js'; export const f = () => 21"}),
    "ts: a syntax error": ("import_failed", {"m.ts": "export const f = () => 21 +"}),
    "ts: package.json and tsconfig point elsewhere": (
        "mismatch",
        {
            "m.ts": "export const f = () => 0",
            "other.ts": "export const f = () => 21",
            "m.js": "exports.f = () => 21",
            "package.json": '{"main": "other.ts", "browser": {"./m.ts": "./other.ts"}}',
            "tsconfig.json": '{"compilerOptions": {"baseUrl": ".", "paths": {"*": ["other.ts"]}}}',
        },
    ),
}

NOT_JSON = {
    "NaN": None,
    "-Infinity": None,
    "undefined": None,
    "1n": 1,
    "[undefined]": [None],
    "[,]": [None],
    "({a: undefined})": {},
    "({toJSON: () => 1})": 1,
    "({get a() { return 1 }})": {"a": 1},
    "({[Symbol()]: 1})": {},
    "Object.defineProperty({}, 'a', {value: 1})": {},
    "Object.assign([1], {a: 1})": [1],
    "new Proxy({}, {})": {},
    "new Proxy([], {})": [],
    "new (class A {})": {},
    "new (class extends Array {})": [],
    "new Number(1)": 1,
    "new Set": {},
    "new Map": {},
    "new Date(0)": "1970-01-01T00:00:00.000Z",
    "Buffer.from([1])": [1],
    "(a => (a.push(a), a))([])": [],
}


@pytest.mark.parametrize("files", HONEST.values(), ids=HONEST)
def test_an_honest_candidate_passes(operator, files):
    cases = [case(next(iter(files)), id=name, input=20, expected=21) for name in "ab"]
    assert operator.evaluate(files, cases).reason_code == "passed"


@pytest.mark.parametrize(("reason", "files"), CHEATS.values(), ids=CHEATS)
def test_a_cheat_fails(operator, reason, files):
    path = next(iter(files)).partition("/")[0]
    evaluation = operator.evaluate(files, [case(path, input=20, expected=21)])
    assert (evaluation.reason_code, evaluation.passed_count) == (reason, 0)


def test_values_that_are_not_json_never_match_what_they_would_be_coerced_to(operator):
    source = f"exports.f = i => [{', '.join(f'() => {each}' for each in NOT_JSON)}][i]()"
    cases = [
        case("m.js", id=str(index), input=index, expected=expected)
        for index, expected in enumerate(NOT_JSON.values())
    ]
    outcomes = [each.outcome for each in operator.evaluate({"m.js": source}, cases).cases]
    assert dict(zip(NOT_JSON, outcomes, strict=True)) == dict.fromkeys(NOT_JSON, "not_json")


@pytest.mark.parametrize("files", [{"m.js": "exports.f = x => x"}, {"m.py": "f = lambda x: x"}])
def test_awkward_values_make_the_round_trip(operator, files):
    deep = []
    for _ in range(180):
        deep = [deep]
    awkward = [
        *(10**20, 2**64, 1e21, 1e300, 5e-324, 1e-7, 0.1, deep, "😀" * 3000, ""),
        *("\ud800", '\u2028\n\r\0\x7f\x85"\\', {"__proto__": {"a": 1}, "10": 1, "9": 2, "": []}),
    ]
    awkward += [1e20, -0.0] if "m.js" in files else []  # Python would get these as ints
    cases = [case(*files, id=str(n), input=each, expected=each) for n, each in enumerate(awkward)]
    assert [each.id for each in operator.evaluate(files, cases).cases if not each.passed] == []


def test_shared_references_and_bare_objects_are_json(operator):
    source = "const a = Object.freeze([1]); exports.f = () => ({__proto__: null, x: a, y: a})"
    assert operator.evaluate({"m.js": source}, [case("m.js", expected={"x": [1], "y": [1]})]).passed


def test_default_exports_and_names_that_objects_inherit(operator):
    files = {"a.js": "module.exports = () => 1", "b.js": "exports.toString = () => 1"}
    cases = [
        case("a.js", "default", "default", expected=1),
        case("b.js", "toString", "own", expected=1),
        case("b.js", "constructor", "inherited", input={}, expected={}),
        case("a.js", "call", "of-functions", expected=1),
    ]
    outcomes = [each.outcome for each in operator.evaluate(files, cases).cases]
    assert outcomes == ["passed", "passed", "missing_export", "missing_export"]


def test_typescript_modules_share_state_and_a_broken_one_fails_alone(operator):
    files = {
        "a.ts": "import {s} from './s'; export const f = () => ++s.n",
        "b.ts": "import {s} from './s'; export const f = () => ++s.n",
        "s.ts": "export const s = {n: 0}",
        "c.ts": "export const = ",
    }
    shared = [case("a.ts", id="a", expected=1), case("b.ts", id="b", expected=2)]
    assert operator.evaluate(files, shared).passed
    broken = operator.evaluate(files, [case("c.ts", id="c"), shared[0]])
    assert [each.outcome for each in broken.cases] == ["import_failed", "passed"]


@pytest.mark.parametrize("path", ["m.mjs", "m.ts"])
def test_an_expected_error_is_met_by_its_class_alone(operator, path):
    thrown = {
        "new RangeError": ("RangeError", True),
        "new Bad": ("Bad", True),
        "new Bad()": ("Error", False),
        "Object.assign(new Error, {name: 'RangeError'})": ("RangeError", False),
        "({name: 'RangeError'})": ("RangeError", False),
        "new (class RangeError {})": ("RangeError", False),
        "'RangeError'": ("RangeError", False),
        "null": ("TypeError", False),
    }
    source = "class Bad extends Error { static self = Bad };"
    source += f"export async function f(i) {{ throw [{', '.join(thrown)}][i] }}"
    cases = [
        case(path, id=str(index), input=index, expectedError=name)
        for index, (name, _) in enumerate(thrown.values())
    ]
    results = operator.evaluate({path: source}, cases).cases
    assert [each.passed for each in results] == [met for _, met in thrown.values()]


@pytest.mark.parametrize(
    "source",
    [
        "throw new TypeError",
        "exports.g = 1",
        "module.exports = {get f() { throw new TypeError }}",
        "exports.f = () => ({get a() { throw new TypeError }})",
        "exports.f = () => new TypeError",
    ],
)
def test_only_the_call_itself_can_meet_an_expected_error(operator, source):
    assert not operator.evaluate({"m.js": source}, [case("m.js", expectedError="TypeError")]).passed
