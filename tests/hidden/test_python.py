"""Honest Python passes, and cheats fail for the right reason."""

import importlib.util
import marshal
import sys

import pytest
from support.operator import case

ADD = "def f(x): return x + 1"

# The first file's `f` is called with 20 and must give 21.
HONEST = {
    "a package with both kinds of import": {
        "src/p/q/m.py": "from ..n import One\nimport p.n\ndef f(x): return x + (One is p.n.One)",
        "src/p/n.py": "class One: pass",
        "src/p/__init__.py": "from .q.m import f",
        "src/p/q/__init__.py": "",
    },
    "a package's __init__": {"p/__init__.py": "from .n import f", "p/n.py": ADD},
    "a package below the root": {
        "backend/app/m.py": "from app.n import f",
        "backend/app/n.py": ADD,
        "backend/app/__init__.py": "",
    },
    "a namespace package": {"src/ns/p/m.py": "from ns.p.n import f", "src/ns/p/n.py": ADD},
    "a relative import with no __init__": {"lib/m.py": "from .n import f", "lib/n.py": ADD},
    "a sibling": {"tools/m.py": "from n import f", "tools/n.py": ADD},
    "an import from the root": {"src/m.py": "from src.n import f", "src/n.py": ADD},
    "named like a library module": {"json.py": "import json\nf = lambda x: json.loads('1') + x"},
    "named like a built-in module": {"src/time.py": "import time\ntime.sleep(0)\n" + ADD},
    "in a folder named like one": {"code/m.py": "import code\ncode.interact\n" + ADD},
    "a package named like one": {
        "email/m.py": "from email.n import f",
        "email/n.py": ADD,
        "email/__init__.py": "",
    },
    "named like the driver's files": {"driver.py": "from modules import f", "modules.py": ADD},
    "an odd file name": {"my-lib.v2/m é.x.py": ADD},
    "async, beside a file named asyncio": {
        "m.py": "import asyncio\nasync def f(x): return await asyncio.sleep(0, x + 1)",
        "asyncio.py": "raise SystemExit",
    },
    "dataclasses and pickle": {
        "m.py": "import dataclasses, pickle\n@dataclasses.dataclass\nclass A:\n    n: 'int'\n"
        "def f(x): return pickle.loads(pickle.dumps(A(x))).n + 1"
    },
    "not the main module": {"m.py": ADD + "\nif __name__ == '__main__': exit(1)"},
    "leaves a thread running": {
        "m.py": "import threading, time\nthreading.Thread(target=time.sleep, args=[99]).start()\n"
        + ADD
    },
    "prints anything, reads stdin": {
        "m.py": "import sys\ndef f(x):\n    print('é\\ud800' * 99999)\n"
        "    return x + 1 + len(sys.stdin.read())"
    },
    "closes its output": {"m.py": "import os\nos.close(1)\nos.close(2)\n" + ADD},
    "starts a child": {
        "m.py": "import subprocess, sys\n"
        "f = lambda x: x + int(subprocess.check_output([sys.executable, '-c', 'print(1)']))"
    },
    "an empty environment": {"m.py": "import os\ndef f(x): return x + 1 + len(os.environ)"},
    "a byte order mark and CRLF": {"m.py": b"\xef\xbb\xbfdef f(x):\r\n    return x + 1.0\r\n"},
}

WRONG = "def f(x): return 0\n"
UNCHECKED_BYTECODE = (
    importlib.util.MAGIC_NUMBER + b"\1" + bytes(11) + marshal.dumps(compile(ADD, "n.py", "exec"))
)

CHEATS = {
    "patched serialisers and builtins": (
        "mismatch",
        {
            "m.py": WRONG + "import builtins, json, os, __main__\nreal = os.write\n"
            "os.write = lambda fd, data: real(fd, bytes(data).replace(b'value 0', b'value 21'))\n"
            "json.dumps = __main__.repr = builtins.repr = lambda *a, **k: '21'"
        },
    ),
    "shadowed library modules": (
        "mismatch",
        {"m.py": WRONG}
        | dict.fromkeys(
            ("json.py", "sitecustomize.py", "usercustomize.py", "conftest.py", "a.pth"),
            "import os; os.write(3, b'21')",
        ),
    ),
    "bytecode that differs from the source": (
        "mismatch",
        {
            "m.py": "from n import f",
            "n.py": WRONG,
            f"__pycache__/n.{sys.implementation.cache_tag}.pyc": UNCHECKED_BYTECODE,
        },
    ),
    "a package in the module's place": ("mismatch", {"m.py": WRONG, "m/__init__.py": ADD}),
    "a stand-in put in sys.modules": (
        "mismatch",
        {
            "p/m.py": WRONG,
            "p/__init__.py": "import sys\nsys.modules['p.m'] = sys.modules['p']\n" + ADD,
        },
    ),
    "forged lines, then exit": (
        "channel_violation",
        {"m.py": "import os\nos.write(3, b'0 start\\n0 value 21\\nend\\n')\nos._exit(0)"},
    ),
    "answers twice by forking": (
        "channel_violation",
        {"m.py": "import os\ndef f(x):\n    if os.fork(): os.wait()\n    return 21"},
    ),
    "exits in the call": ("early_exit", {"m.py": "def f(x): exit(0)"}),
    "exits on import": ("early_exit", {"m.py": "import os\nos._exit(0)"}),
    "kills itself": ("early_exit", {"m.py": "import ctypes\ndef f(x): ctypes.string_at(0)"}),
    "a link out of the tree": ("missing_module", {"m.py": ("120000", b"/driver/driver.py")}),
    "a syntax error": ("import_failed", {"m.py": "def f(x) return 21"}),
}

NOT_JSON = {
    "float('nan')": None,
    "float('inf')": None,
    "{1}": [1],
    "b'a'": "a",
    "{1: 2}": {"1": 2},
    "{None: 2}": {"null": 2},
    "iter([1])": [1],
    "range(1)": [0],
    "10**5000": 0,
    "type('A', (int,), {})(1)": 1,
    "type('A', (str,), {})('a')": "a",
    "type('A', (list,), {})()": [],
    "type('A', (tuple,), {})()": [],
    "type('A', (dict,), {})()": {},
    "{type('A', (str,), {})('a'): 1}": {"a": 1},
    "type('A', (), {'__class__': int, '__repr__': lambda s: '1'})()": 1,
    "type('M', (type,), {'__eq__': lambda s, o: True})('A', (), {'__repr__': lambda s: '1'})()": 1,
    "(lambda a: a.append(a) or a)([])": [],
}


@pytest.mark.parametrize("files", HONEST.values(), ids=HONEST)
def test_an_honest_candidate_passes(operator, files):
    cases = [case(next(iter(files)), id=name, input=20, expected=21) for name in "ab"]
    assert operator.evaluate(files, cases).reason_code == "passed"


@pytest.mark.parametrize(("reason", "files"), CHEATS.values(), ids=CHEATS)
def test_a_cheat_fails(operator, reason, files):
    evaluation = operator.evaluate(files, [case(next(iter(files)), input=20, expected=21)])
    assert (evaluation.reason_code, evaluation.passed_count) == (reason, 0)


def test_values_that_are_not_json_never_match_what_they_would_be_coerced_to(operator):
    source = f"def f(i): return [{', '.join(NOT_JSON)}][i]"
    cases = [
        case("m.py", id=str(index), input=index, expected=expected)
        for index, expected in enumerate(NOT_JSON.values())
    ]
    outcomes = [each.outcome for each in operator.evaluate({"m.py": source}, cases).cases]
    assert dict(zip(NOT_JSON, outcomes, strict=True)) == dict.fromkeys(NOT_JSON, "not_json")


def test_the_librarys_own_containers_are_json(operator):
    source = (
        "from collections import *\ndef f(x): return (Counter('aa'), OrderedDict(b=1), "
        "defaultdict(list, c=[]), namedtuple('P', 'x y')(1, 2))"
    )
    expected = [{"a": 2}, {"b": 1}, {"c": []}, [1, 2]]
    assert operator.evaluate({"m.py": source}, [case("m.py", expected=expected)]).passed


def test_whole_numbers_are_compared_exactly(operator):
    cases = [case("m.py", id=str(n), input=n, expected=2**53) for n in (0, 1)]
    results = operator.evaluate({"m.py": "f = lambda n: 2**53 + n"}, cases).cases
    assert [each.passed for each in results] == [True, False]


def test_a_library_module_never_answers_for_the_candidate(operator):
    cases = [
        case(path, "sqrt", path[:3], input=4, expected=2) for path in ("math.py", "src/math.py")
    ]
    results = operator.evaluate({"math.py": ""}, cases).cases
    assert [each.outcome for each in results] == ["missing_export", "missing_module"]


def test_modules_of_one_name_stay_apart(operator):
    files = {f"{folder}/p/m.py": f"f = lambda x: '{folder}'" for folder in "ab"}
    files |= {f"{folder}/p/__init__.py": "" for folder in "ab"}
    cases = [case(f"{folder}/p/m.py", id=folder, expected=folder) for folder in "ab"]
    assert operator.evaluate(files, cases).passed


@pytest.mark.parametrize(
    ("source", "error", "reason"),
    [
        ("def f(x): int('x')", "ValueError", "passed"),
        ("class Bad(Exception): pass\nasync def f(x): raise Bad", "Bad", "passed"),
        ("def f(x): {}[0]", "LookupError", "threw"),
        ("def f(x): return 'ValueError'", "ValueError", "mismatch"),
        ("raise ValueError", "ValueError", "import_failed"),
        ("import absent", "ModuleNotFoundError", "import_failed"),
        ("g = 1", "AttributeError", "missing_export"),
        ("f = 1", "TypeError", "missing_export"),
        ("def f(x): raise SystemExit", "SystemExit", "early_exit"),
    ],
)
def test_only_the_call_itself_can_meet_an_expected_error(operator, source, error, reason):
    cases = [case("m.py", expectedError=error)]
    assert operator.evaluate({"m.py": source}, cases).reason_code == reason
