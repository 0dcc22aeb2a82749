"""A suite's extras and limits, and what a sandbox is and is not told."""

import dataclasses

import pytest
from support.operator import case, tree

from patchwarden import sandbox
from patchwarden.errors import CannotEvaluate
from patchwarden.hidden import Verifier
from patchwarden.hidden.execution import SuiteRunner

SLEEPER = {"m.py": "import time\ndef f(seconds): time.sleep(seconds)"}


def outcomes(evaluation):
    return [each.outcome for each in evaluation.cases]


def test_args_kwargs_and_tolerance_across_languages(operator):
    files = {"m.py": "def f(a=0, *, b): return [a + b]", "m.js": "exports.f = (a, b) => [a + b]"}
    cases = [
        case("m.py", id="both", args=[0.1], kwargs={"b": 0.2}, expected=[0.3]),
        case("m.js", id="args", args=[0.1, 0.2], expected=[0.3]),
        case("m.py", id="kwargs", kwargs={"b": 2}, expected=[2]),
        case("m.js", id="exact", args=[0.1, 0.2], expected=[0.3], tolerance=0),
        case("m.js", id="far", args=[0.1, 0.2], expected=[0.31]),
    ]
    evaluation = operator.evaluate(files, cases, tolerance=1e-9)
    assert outcomes(evaluation) == ["passed"] * 3 + ["mismatch"] * 2
    assert (evaluation.passed, evaluation.passed_count, evaluation.imported) == (False, 3, True)


def test_isolation_gives_each_case_a_fresh_process_and_scratch_folder(operator):
    files = {
        "m.py": "import os\nseen = []\ndef f(x):\n    found = len(seen) + len(os.listdir('/tmp'))\n"
        "    if x: os._exit(0)\n    seen.append(open('/tmp/mark', 'w'))\n    return found"
    }
    cases = [case("m.py", id=str(n), input=n == 2, expected=0) for n in range(4)]
    assert outcomes(operator.evaluate(files, cases)) == [
        "passed",
        "mismatch",
        "early_exit",
        "not_run",
    ]
    isolated = operator.evaluate(files, cases, isolation="case")
    assert outcomes(isolated) == ["passed", "passed", "early_exit", "passed"]


@pytest.mark.parametrize(
    "files", [SLEEPER, {"m.js": "exports.f = (spin) => { while (spin); return null }"}]
)
def test_a_case_that_overruns_its_own_limit_fails_alone(operator, files):
    cases = [
        case(*files, id="quick", input=0),
        case(*files, id="slow", input=20, timeoutMs=200),
        case(*files, id="after", input=0),
    ]
    evaluation = operator.evaluate(files, cases, limits={"caseTimeoutMs": 20_000})
    assert outcomes(evaluation) == ["passed", "case_timeout", "passed"]


def test_the_time_limit_is_for_the_whole_run_however_many_sandboxes(operator):
    cases = [case("m.py", id=str(n), input=0.25) for n in range(4)]
    evaluation = operator.evaluate(SLEEPER, cases, limits={"timeoutMs": 600}, isolation="case")
    assert (evaluation.reason_code, outcomes(evaluation)[-1]) == ("timeout", "not_run")


def test_running_out_of_time_in_a_call_is_told_from_doing_so_on_import(operator):
    cases = [case("m.py", input=20)]
    in_call = operator.evaluate(SLEEPER, cases, limits={"timeoutMs": 1000})
    on_import = operator.evaluate({"m.py": "while True: pass"}, cases, limits={"timeoutMs": 200})
    assert (in_call.reason_code, in_call.imported) == ("timeout", True)
    assert (on_import.reason_code, on_import.imported) == ("timeout", False)


@pytest.mark.parametrize(
    ("reason", "files"),
    [
        ("memory_limit", {"m.js": "exports.f = () => (Buffer.alloc(2e8, 1), null)"}),
        (
            "memory_limit",
            {"m.js": "exports.f = () => [...Array(200)].map(() => Array(1e5).fill(.5)) && null"},
        ),
        (
            "memory_limit",
            {
                "m.py": "import os\ndef f(x):\n    if os.fork(): os.wait()\n"
                "    else: b'x' * 200_000_000; os._exit(0)"
            },
        ),
        (
            "process_limit",
            {
                "m.py": "import os, time\ndef f(x):\n    for _ in range(100):\n"
                "        try: os.fork() or (time.sleep(9), os._exit(0))\n"
                "        except OSError: return"
            },
        ),
        ("output_limit", {"m.js": "exports.f = () => 'x'.repeat(1e6)"}),
        ("output_limit", {"m.py": "def f(x):\n    for _ in range(60): x = [x, x]\n    return x"}),
        ("threw", {"m.py": "def f(x):\n    with open('/source/new', 'w'): pass"}),
    ],
)
def test_a_limit_reached_fails_the_run(operator, reason, files):
    evaluation = operator.evaluate(files, [case(*files)], limits={"maxMemoryMb": 64})
    assert (evaluation.reason_code, evaluation.passed_count) == (reason, 0)


def test_the_output_limit_is_a_total_of_canonical_bytes(operator):
    files, limits = {"m.py": "f = lambda x: x / 1"}, {"maxOutputBytes": 5}
    exact = [
        case("m.py", id="a", input=1e-7, expected=1e-7),
        case("m.py", id="b", input=1, expected=1),
    ]
    assert operator.evaluate(files, exact, limits=limits).passed
    exact[1] |= {"input": 1.001, "tolerance": 0.1}
    assert outcomes(operator.evaluate(files, exact, limits=limits)) == ["passed", "output_limit"]


def test_ten_thousand_cases_run_in_one_process(operator):
    cases = [case("m.js", id=str(n), input=n, expected=n + 1) for n in range(10_000)]
    files = {"m.js": "let calls = 0; exports.f = () => ++calls"}
    assert operator.evaluate(files, cases, limits={"maxCases": 100_000}).passed_count == 10_000


def test_the_sandbox_is_sent_no_expected_value_or_id_and_no_other_isolated_input(operator):
    cases = [
        case("m.py", id="named-a", input="first-input", expected="the-answer"),
        case("m.py", id="named-b", input="second-input", expectedError="TheError"),
    ]
    suite, provider, jobs = (
        Verifier(operator.options(cases, isolation="case")).suite,
        sandbox.get_provider(),
        [],
    )

    class Watched:
        def run(self, job):
            jobs.append(repr(dataclasses.replace(job, pace=None)))
            return provider.run(job)

    SuiteRunner(Watched(), sandbox.open_image(operator.image), suite.limits).run(None, suite.calls)
    assert ["first-input" in job for job in jobs] == [True, False]
    assert not any(word in job for job in jobs for word in ("the-answer", "TheError", "named-"))


def test_an_image_that_lacks_the_language_or_cannot_start_it_is_no_fault_of_the_candidate(operator):
    suite = Verifier(operator.options([case("m.ts")])).suite
    image = sandbox.open_image(operator.image)
    python = image.programs["python"]
    for programs, code in (
        ({"node": image.programs["node"]}, "language_missing"),
        ({"node": python, "esbuild": python}, "driver_failed"),
    ):
        broken = dataclasses.replace(image, programs=programs)
        with pytest.raises(CannotEvaluate) as caught:
            SuiteRunner(sandbox.get_provider(), broken, suite.limits).run(None, suite.calls)
        assert caught.value.code == code


@pytest.mark.parametrize(
    "files",
    [
        {
            "m.py": "import gc\nheld = gc.get_objects()\n"
            "raise OSError([o for o in held if type(o) is dict and 'kwargs' in o])"
        },
        {"m.js": "require('absent-package')"},
    ],
)
def test_an_import_is_explained_by_a_run_that_holds_no_input(operator, files):
    verifier = Verifier(operator.options([case(*files, input="private-input")]))
    explained = verifier.explain_imports(tree(files))
    assert "'args': []" in explained or "Cannot find module 'absent-package'" in explained
    assert "private-input" not in explained + repr(verifier.suite.cases)
