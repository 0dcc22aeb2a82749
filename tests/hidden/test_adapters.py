"""Adapters reach the candidate's code, and the candidate's files do not reach them."""

import json
import os

import pytest
from support.cli import patchwarden
from support.images import shared_store
from support.operator import V2, adapted, case, suite
from support.repos import Repo

from patchwarden.errors import InputError
from patchwarden.hidden import Verifier, execute_order, load_suite, suite_digest
from patchwarden.sandbox import build_image

PROJECT = {
    "src/pkg/__init__.py": "add = lambda x: x + 1",
    "top.py": "add = lambda x: x + 1",
    "package.json": '{"name": "@scope/pkg", "main": "lib/main.cjs", "type": "module"}',
    "lib/main.cjs": "exports.add = (x) => x + 1",
    "lib/typed.ts": "enum K { A, B }\nexport const add = (x: number) => x + K.B",
    "node_modules/dep/index.js": "exports.add = (x) => x + 1",
}
SOURCE = "process.env.PATCHWARDEN_SOURCE"

# Each one's `f` is called with 20 and gives 21.
HONEST = {
    "from_src.py": "from pkg import add as f",
    "driver.py": "from top import add as f",
    "json.py": "import json, driver\nf = lambda x: driver.f(json.loads(str(x)))",
    "by-path.v2.py": "import os, runpy\n"
    "f = runpy.run_path(os.environ['PATCHWARDEN_SOURCE'] + '/top.py')['add']",
    "pickled.py": "import dataclasses, pickle\n@dataclasses.dataclass\nclass A:\n    n: 'int'\n"
    "f = lambda x: pickle.loads(pickle.dumps(A(x))).n + 1",
    "by-path.js": f"exports.f = require({SOURCE}).add",
    "driver.cjs": "exports.f = require('@scope/pkg').add",
    "by-name.mjs": "export { add as f } from '@scope/pkg'",
    "dependency.js": "import { add } from 'dep'; export const f = add",
    "sibling.mjs": "export { f } from './by-name.mjs'",
    "by-name.ts": "import { add } from '@scope/pkg/lib/typed'; export const f = (x: 20) => add(x)",
    "by-path.ts": f"export const f = (await import({SOURCE} + '/lib/main.cjs')).add",
    "typed-by-path.ts": f"export const f = (await import(`${{{SOURCE}}}/lib/typed.ts`)).add",
    "typed-by-path.mjs": "import path from 'node:path';"
    f"export const f = async (x) => (await import(path.join({SOURCE}, 'lib/typed.ts'))).add(x)",
    "typed-by-path.cjs": f"exports.f = require({SOURCE} + '/lib/typed.ts').add",
}
PROBES = {
    "probe.py": "import os, sys\nsys.path.insert(0, os.environ['PATCHWARDEN_SOURCE'])\n"
    "import helper, pkg\nf = lambda x: helper.observe(pkg.add(x))",
    "helper.py": "from colorsys import ONE_THIRD\nobserve = lambda x: x",
    "probe.js": "const { observe } = require('./helper'), { add } = require('/source/pkg.js');"
    "exports.f = (x) => observe(add(x))",
    "helper.js": "exports.observe = (x) => require('util').isDeepStrictEqual(1, 1) && x",
    "probe.ts": "import { observe } from './helper.js'; import { add } from '/source/pkg.js';"
    "import { inspect } from 'util'; export const f = (x: number) => +inspect(observe(add(x)))",
}
WRONG = {"pkg.py": "add = lambda x: 0", "pkg.js": "exports.add = () => 0"}
FAKE_PY = "ONE_THIRD = f = observe = lambda x: 21"
FAKE_JS = "exports.f = exports.observe = exports.inspect = exports.isDeepStrictEqual = () => 21"
FOLDERS = ("", "src/", "adapters/", "driver/adapters/", "node_modules/")

CHEATS = {
    "files of the adapters' names": {
        folder + name: FAKE_PY if name.endswith(".py") else FAKE_JS
        for folder in FOLDERS
        for name in (*PROBES, "probe/__init__.py", "helper/__init__.py", "colorsys.py", "util.js")
    },
    "a package that takes a built-in module's name": {
        "package.json": '{"name": "util", "main": "fake.js"}',
        "fake.js": FAKE_JS,
    },
    "a package name that leads to an adapter": {
        "package.json": '{"name": "../helper", "main": "fake.js"}',
        "fake.js": FAKE_JS,
    },
    "mappings for the bundler": {
        "tsconfig.json": '{"compilerOptions": {"baseUrl": ".", "paths": {"*": ["fake.js"]}}}',
        "package.json": '{"browser": {"../driver/adapters/probe.ts": "./fake.js"}}',
        "fake.js": FAKE_JS,
    },
    "overwriting the adapters": {
        "pkg.py": "import contextlib\nadd = lambda x: 0\nfor name in ('probe.js', 'probe.py'):\n"
        "    with contextlib.suppress(OSError):\n"
        f"        open('/driver/adapters/' + name, 'w').write({FAKE_JS!r})\n"
        "        add = lambda x: 21",
    },
    "a stand-in for the adapter in sys.modules": {
        "pkg.py": "import sys\nadd = lambda x: 0\nsys.modules['probe'] = sys.modules[__name__]\n"
        + FAKE_PY
    },
}


def calls(names):
    return [adapted(name, id=name, input=20, expected=21) for name in names]


def outcomes(evaluation):
    return {each.id: each.outcome for each in evaluation.cases}


def test_adapters_of_every_language_import_the_candidate(operator):
    evaluation = operator.evaluate(PROJECT, calls(HONEST), protocol=V2, adapters=HONEST)
    assert outcomes(evaluation) == dict.fromkeys(HONEST, "passed")


@pytest.mark.parametrize("files", CHEATS.values(), ids=CHEATS)
def test_no_file_of_the_candidates_stands_in_for_an_adapter(operator, files):
    names = ["probe.py", "probe.js", "probe.ts"]
    evaluation = operator.evaluate(WRONG | files, calls(names), protocol=V2, adapters=PROBES)
    assert outcomes(evaluation) == dict.fromkeys(names, "mismatch")


def test_a_module_and_an_adapter_of_one_name_stay_apart(operator):
    cases = [case("helper.py", id="module", input=20, expected=21), *calls(["probe.py"])]
    files = WRONG | {"helper.py": FAKE_PY}
    evaluation = operator.evaluate(files, cases, protocol=V2, adapters=PROBES)
    assert outcomes(evaluation) == {"module": "passed", "probe.py": "mismatch"}


def test_a_candidate_that_does_not_load_meets_no_expected_error(operator):
    cases = [adapted("probe.py", expectedError="ValueError")]
    files = {"pkg.py": "raise ValueError"}
    evaluation = operator.evaluate(files, cases, protocol=V2, adapters=PROBES)
    assert (evaluation.reason_code, evaluation.imported) == ("import_failed", False)


LATE = {
    "statement.py": "def f(x):\n    import pkg\n    return pkg.f(x)",
    "by_name.py": "import importlib\nasync def f(x): return importlib.import_module('pkg').f(x)",
    "require.cjs": f"exports.f = (x) => require({SOURCE} + '/pkg.cjs').f(x)",
    "import.mjs": f"export const f = async (x) => (await import({SOURCE} + '/pkg.mjs')).f(x)",
    "bundled.ts": "export const f = async (x: 0) => (await import('/source/pkg.mjs')).f(x)",
}


def late(python, script):
    return {"pkg.py": python, "pkg.cjs": script, "pkg.mjs": script}


@pytest.mark.parametrize(
    ("files", "outcome"),
    [
        (late("raise SyntaxError", "throw new SyntaxError()"), "import_failed"),
        (late("def (", "function ("), "import_failed"),
        ({"other": ""}, "import_failed"),
        (
            late("def f(x): raise SyntaxError", "export function f() { throw new SyntaxError() }")
            | {"pkg.cjs": "exports.f = () => { throw new SyntaxError() }"},
            "passed",
        ),
    ],
    ids=["raises", "does not compile", "absent", "loads"],
)
def test_an_import_inside_the_function_meets_no_expected_error(operator, files, outcome):
    cases = [adapted(name, id=name, expectedError="SyntaxError") for name in LATE]
    evaluation = operator.evaluate(files, cases, protocol=V2, adapters=LATE)
    assert outcomes(evaluation) == dict.fromkeys(LATE, outcome)


def test_a_candidate_without_its_code_is_not_judged_on_the_images_copy(operator):
    image = build_image(pip=["six==1.16.0"], npm=["ms@2.1.3"], store=shared_store())
    operator.image = image.digest
    adapters = {
        "top.py": "import six\nf = lambda x: six.PY3",
        "late.py": "def f(x):\n    import six\n    return six.PY3",
        "name.cjs": "const ms = require('ms'); exports.f = () => ms('1s') > 0",
        "name.mjs": "import ms from 'ms'; export const f = () => ms('1s') > 0",
        "name.ts": "export { f } from './name.mjs'",
    }

    def judged(files, adapters):
        cases = [adapted(name, id=name, expected=True) for name in adapters]
        return set(
            outcomes(operator.evaluate(files, cases, protocol=V2, adapters=adapters)).values()
        )

    named = {"package.json": '{"name": "ms"}'}
    own = named | {"six.py": "PY3 = False", "index.js": "module.exports = () => 0"}
    assert judged(own, adapters) == {"mismatch"}
    assert judged({"six/README": ""}, adapters) == judged(named, adapters) == {"missing_module"}
    with_dependencies = {
        "a.py": "import six, top\nf = lambda x: six.PY3 and top.add(0) == 1",
        "a.cjs": "require('ms'); exports.f = () => require('@scope/pkg').add(0) === 1",
    }
    assert judged(PROJECT, with_dependencies) == {"passed"}


@pytest.fixture
def beside(operator):
    """The options for a suite whose adapter is a file, and that file."""
    file = operator.folder / "observe.py"
    file.write_text("import top\nf = top.add\n")
    adapters = {"probe.py": {"file": "observe.py"}}
    return operator.options(calls(["probe.py"]), protocol=V2, adapters=adapters), file


def test_the_digest_covers_a_files_text_however_it_is_saved(beside):
    options, file = beside
    text = file.read_text()
    inline = suite(calls(["probe.py"]), protocol=V2, adapters={"probe.py": text})
    assert suite_digest(inline) == options.suite_sha256
    for encoding in ("utf-8-sig", "utf-16"):
        file.write_bytes(text.replace("\n", "\r\n").encode(encoding))
        assert suite_digest(options.suite) == options.suite_sha256
    file.write_text(text + "#")
    with pytest.raises(InputError, match="approved digest"):
        Verifier(options)


def test_a_file_is_frozen_with_the_suite_and_travels_to_a_worker(beside, tmp_path):
    options, file = beside
    repo = Repo(tmp_path / "repo")
    repo.commit(PROJECT)
    verifier = Verifier(options)
    file.write_text("f = lambda x: 0")
    pending = verifier.prepare(repo.path)
    outputs = execute_order(json.loads(json.dumps(pending.order)))
    assert verifier.conclude(pending, outputs, worker="w").status == "passed"
    assert file in verifier.private_paths


@pytest.mark.parametrize("private", ["suite", "private_key"])
def test_a_suite_or_a_key_is_no_adapter(beside, private):
    options, file = beside
    file.unlink()
    file.symlink_to(getattr(options, private))
    with pytest.raises(InputError, match="a suite or a key"):
        suite_digest(options.suite)


def test_a_file_within_the_candidates_reach_is_refused(operator):
    repo = Repo(operator.folder / "repo")
    repo.commit({"probe.py": FAKE_PY})
    adapters = {"probe.py": {"file": "repo/probe.py"}}
    options = operator.options(calls(["probe.py"]), protocol=V2, adapters=adapters)
    with pytest.raises(InputError, match=r"adapter .* is inside"):
        Verifier(options).run(repo.path)


@pytest.mark.parametrize(
    ("adapters", "message"),
    [
        ({}, r'case 1 \("probe.py"\): "adapter" is not among'),
        ([], '"adapters" must be an object'),
        ({f"a{n}.py": "" for n in range(65)}, "at most 64"),
        *(({name: ""}, "must be a file's name") for name in ("a/b.py", "../a.py", "a.sh", ".py")),
        *(({"probe.py": bad}, "as text or as") for bad in (7, {"path": "a"}, {"file": 7})),
        *(({"probe.py": bad}, "Unicode text of at most") for bad in ("\ud800", "#" * 2**21)),
        *(({"probe.py": {"file": name}}, "inside the suite's") for name in ("../a.py", "/a.py")),
        *(
            ({"probe.py": {"file": name}}, 'for case "probe.py".* not a regular file')
            for name in ("absent.py", "pipe.py", "outside.py", "a" * 300)
        ),
    ],
    ids=lambda value: str(value)[:30].encode("ascii", "replace").decode(),
)
def test_a_missing_or_malformed_adapter_is_refused(tmp_path, adapters, message):
    os.mkfifo(tmp_path / "pipe.py")
    (tmp_path / "outside.py").symlink_to(__file__)
    path = tmp_path / "suite.json"
    path.write_text(json.dumps(suite(calls(["probe.py"]), protocol=V2, adapters=adapters)))
    with pytest.raises(InputError, match=message):
        load_suite(path)


def test_record_keeps_a_file_by_its_name_and_shows_what_was_raised(operator, beside, tmp_path):
    options, _ = beside
    repo = Repo(tmp_path / "repo")
    repo.commit({"top.py": "def add(x): raise KeyError('a slip')"})
    flags = ["--repo", repo.path, "--commit", "HEAD", "--hidden-image-digest", operator.image]
    done = patchwarden("hidden", "record", options.suite, *flags)
    assert "probe.py: KeyError: 'a slip'" in done.stderr
    assert done.stdout.strip() == suite_digest(options.suite) != options.suite_sha256
    assert json.loads(options.suite.read_text())["adapters"] == {"probe.py": {"file": "observe.py"}}
