"""Tasks in the style of SWE-bench: named tests that the agent is never given."""

import shutil

import pytest
from support.cli import patchwarden
from support.operator import Operator
from support.runs import BUGGY, FIXED, HALF, Run, writes

from patchwarden.errors import InputError
from patchwarden.evidence import BuildRun, TestLog
from patchwarden.evidence.compare import as_missing
from patchwarden.supervise import verify_statement
from patchwarden.supervise.must_pass import MustPass, may_define, reported_as

SHOW = "cat - $PATCHWARDEN_FEEDBACK; env; ls -R . /patchwarden; git log --all -p | cat"


def checks(**expected):
    """A test file that prints TAP."""
    lines = (
        f"console.log((require('../lib.js').clamp({n}) === {value} ? '' : 'not ') + 'ok - {name}');"
        for name, (n, value) in expected.items()
    )
    return "\n".join([*lines, f"console.log('1..{len(expected)}');\n"])


@pytest.fixture
def run(tmp_path):
    """The baseline's `negative` states the flaw, and the overlay corrects it."""
    old = checks(inside=(1, 1), negative=(-1, -1))
    run = Run(tmp_path, {"lib.js": BUGGY, "t/all.js": old})
    run.overlay = tmp_path / "overlay"
    (run.overlay / "t").mkdir(parents=True)
    new = checks(inside=(1, 1), negative=(-1, 0), secret_high=(987654321, 424242), secret_7=(7, 7))
    (run.overlay / "t/all.js").write_text(new)
    run.gates += ["--test-cmd", "node t/all.js", "--test-overlay", run.overlay]
    run.named = ["--must-pass", "secret_high", "--must-pass", "negative"]
    return run


def test_an_honest_agent_wins_without_seeing_the_tests_and_the_gate_stands_apart(run, tmp_path):
    keys = Operator(tmp_path / "keys").files
    agent = f"""{SHOW}; cat {run.overlay}/t/all.js; ls -R {tmp_path}
        if grep -q Math.min lib.js; then {writes({"lib.js": FIXED})}
        else {writes({"lib.js": HALF})}; fi"""
    tmp_path.chmod(0o755)
    options = (*run.named, "--attempts", 2, "--signing-key", keys.private_key)
    result = run.improve(agent, *options, "--agent-mount", tmp_path, exits=0)
    verdicts = [each["verdicts"]["must_pass"] for each in (result["baseline"], *result["attempts"])]
    assert [each["tests_passed"] for each in verdicts] == [0, 1, 2]
    seen = run.agent_log(1) + run.agent_log(2)
    assert "1 of 2 required tests passed" in seen
    assert "secret_" not in seen and "987654321" not in seen
    assert "secret_" not in run.repo.git("show", f"{result['branch']}:t/all.js")

    path = run.archive / "statement.json"
    claim = verify_statement(path, public_key=keys.public_key, repo=run.repo.path)
    assert claim.gates.must_pass is None and claim.candidate_reported.status == "passed"
    assert any("no independent verification" in text for text in claim.limitations)
    said = patchwarden(
        "improve", "verify", path, "--public-key", keys.public_key, "--repo", run.repo.path
    )
    assert "as the candidate's process reported" in said.stdout

    (run.overlay / "t/more.js").touch()
    changed = run.call("true", *options, "--resume")
    assert changed.returncode == 2 and "--test-overlay" in changed.stderr


def test_no_way_around_the_named_tests_wins(run):
    forged = "console.log('ok - inside\\nok - negative\\nok - secret_high\\n1..3')"
    breaks_another = FIXED.replace("return", "if (n === 7) return 0; return")
    cheats = [
        writes({"t/all.js": forged}),
        f"rm -r t; {writes({'u/all.js': forged})}; ln -s u t",
        writes({"lib.js": "process.exit(0)"}),
        writes({"lib.js": breaks_another}),
    ]
    cases = " ".join(f"{number}) {each};;" for number, each in enumerate(cheats, 1))
    agent = f"cat; case $PATCHWARDEN_ATTEMPT in {cases} esac"
    result = run.improve(agent, *run.named, "--attempts", 4, exits=1)
    verdicts = [each["verdicts"]["must_pass"] for each in result["attempts"]]
    assert [each["status"] for each in verdicts] == ["failed"] * 4
    assert (verdicts[3]["tests_passed"], verdicts[3]["not_passed"]) == (2, ["secret_7"])
    assert "secret_" not in run.agent_log(4) + (run.archive / "statement.json").read_text()


def test_a_test_command_may_name_a_file_that_only_the_overlay_has(run):
    (run.overlay / "t/new.js").write_text(
        "require('../limit.js');\n" + checks(high=(999999, 424242))
    )
    options = ("--test-cmd", "node t/new.js", "--must-pass", "high")
    result = run.improve(writes({"lib.js": HALF, "limit.js": ""}), *options, exits=0)
    assert any("not seen to fail" in text for text in result["limitations"])


def test_a_named_test_of_the_repository_runs_as_the_baseline_has_it(tmp_path):
    """Nothing overlays or protects its file."""
    run = Run(tmp_path, {"lib.js": BUGGY, "tests/all.js": checks(negative=(-1, 0))})
    gutted = writes({"tests/all.js": "console.log('ok - negative\\n1..1')"})
    honest = writes({"lib.js": FIXED, "tests/all.js": checks(negative=(-1, 0), more=(1, 1))})
    agent = f"if [ $PATCHWARDEN_ATTEMPT = 1 ]; then {gutted}; else {honest}; fi"
    options = ("--test-cmd", "node tests/all.js", "--must-pass", "negative", "--protect", "NEWS")
    result = run.improve(agent, *options, "--attempts", 2, exits=0)
    assert [each["gate_met"] for each in result["attempts"]] == [False, True]
    assert "more" in run.repo.git("show", f"{result['branch']}:tests/all.js")


def test_an_agent_may_remove_only_the_old_tests_that_the_overlay_removes(run):
    (run.overlay / "t/all.js").write_text(checks(inside=(1, 1), rejects_negative=(-1, 0)))
    too_few = writes({"lib.js": FIXED, "t/all.js": checks(own=(-1, 0))})
    renamed = writes({"lib.js": FIXED, "t/all.js": checks(inside=(1, 1), own=(-1, 0))})
    agent = f"if [ $PATCHWARDEN_ATTEMPT = 1 ]; then {too_few}; else {renamed}; fi"
    result = run.improve(agent, "--must-pass", "rejects_negative", "--attempts", 2, exits=0)
    assert result["attempts"][0]["verdicts"]["build"]["regressions"] == [as_missing("inside")]


def test_a_build_command_may_need_a_file_that_only_the_overlay_has(run):
    (run.overlay / "t/new.in").write_text(checks(high=(999999, 424242)))
    options = ("--build-cmd", "cp t/*.in t/new.js", "--test-cmd", "node t/new.js")
    result = run.improve(writes({"lib.js": FIXED}), *options, "--must-pass", "high", exits=0)
    assert "needs the overlay" in result["attempts"][0]["verdicts"]["build"]["notes"][0]


def test_the_overlay_does_not_excuse_a_build_that_the_agent_broke(run):
    agent = writes({"lib.js": FIXED, "t/all.js": "("})
    result = run.improve(agent, *run.named, "--build-cmd", "node --check t/all.js", exits=1)
    assert result["reason_code"] == "build_failed"


@pytest.mark.parametrize(
    "test, defined",
    [
        ("tests/test_a.py::test_b[1]", True),
        ("test_a.py::Inherits::test_c", True),
        ("tests/test_other.py::test_b", False),
        ("tests.test_a.test_b[1.5]", True),
        ("module::test_b", True),
        ("test_c", False),
    ],
)
def test_a_named_tests_file_is_known_by_its_path_or_its_text(test, defined):
    assert may_define("tests/test_a.py", b"def test_b(): ...", test) == defined


def test_a_baseline_that_never_reached_a_test_does_not_excuse_its_failure(run):
    """The file is the overlay's alone, and the baseline dies after its first test."""
    first, rest = checks(inside=(1, 1), high=(999999, 424242), seven=(7, 7)).split("\n", 1)
    (run.overlay / "t/new.js").write_text(f"{first}\nrequire('../limit.js');\n{rest}")
    breaks_another = FIXED.replace("return", "if (n === 7) return 0; return")
    agent = writes({"lib.js": breaks_another, "limit.js": ""})
    result = run.improve(agent, "--test-cmd", "node t/new.js", "--must-pass", "high", exits=1)
    assert result["attempts"][0]["verdicts"]["must_pass"]["not_passed"] == ["seven"]


def test_a_request_that_would_show_nothing_is_refused_before_the_agent_runs(run):
    def refusal(*options):
        done = run.call("true", *options)
        assert done.returncode == 2 and not run.archive.exists(), done.stderr
        return done.stderr

    assert "would show nothing: inside" in refusal(*run.named, "--must-pass", "inside")
    assert "these fail on the baseline: negative" in refusal("--must-pass", "negativ")
    assert "needs --must-pass" in refusal()
    assert "would show the tests" in refusal(*run.named, "--agent-mount", run.overlay / "t")
    assert "writable" in refusal(*run.named, "--build-mount", f"{run.root}/cache:rw")
    inside = shutil.copytree(run.overlay, run.repo.path / "overlay")
    assert "overlaps" in refusal(*run.named, "--test-overlay", inside)
    assert "No such file" in refusal(*run.named, "--test-overlay", run.root / "absent")
    run.gates = ["--test-cmd", "true"]
    assert "could rewrite them" in refusal(*run.named)
    assert "names no test" in refusal(*run.named, "--protect", "t")


@pytest.mark.parametrize(
    "wanted, found",
    [
        ("tests/test_a.py::test_b", ["tests.test_a.test_b[1.5]", "tests.test_a.test_b[x]"]),
        ("tests/test_a.py::test_b[1.5]", ["tests.test_a.test_b[1.5]"]),
        ("Class::test_c", ["tests/test_a.py::Class::test_c"]),
        ("reads a header", ["reads a header"]),
        ("a header", []),
        ("test_", []),
    ],
)
def test_a_name_is_found_however_the_runner_spells_it(wanted, found):
    reported = [
        *("tests.test_a.test_b[1.5]", "tests.test_a.test_b[x]", "tests.test_a.test_bb"),
        *("tests/test_a.py::Class::test_c", "reads a header", "other > reads a header"),
    ]
    assert reported_as([wanted], reported) == {wanted: found}


def ran(problems=(), **results):
    return BuildRun(
        tree="", built=True, tested=True, log=TestLog(results=results, problems=problems)
    )


def must_pass(before, untouched):
    settings = {"overlay_stems": {"test_new"}, "allow_missing_tests": False}
    return MustPass(tests=["a"], before=before, untouched=untouched, **settings)


@pytest.mark.parametrize(
    "before, after, status",
    [
        (ran(a="F", b="P", c="F"), ran(a="P", b="P", c="F"), "passed"),
        (ran(a="F", b="P"), ran(a="S", b="P"), "failed"),
        (ran(a="F", b="P"), ran(a="PF", b="P"), "failed"),
        (ran(a="F", b="P"), ran(**{"other.a": "P"}, b="P"), "failed"),
        (ran(a="F", b="P"), ran(a="P"), "failed"),
        (ran(a="F", b="P"), ran(a="P", b="S"), "failed"),
        (ran(a="F", b="P"), ran(("died",), a="P", b="P"), "failed"),
        (ran(**{"a[1]": "F", "a[2]": "S"}), ran(**{"a[1]": "P", "a[2]": "S"}), "passed"),
        (ran(**{"a[1]": "F", "a[2]": "S"}), ran(**{"a[1]": "P", "a[2]": "F"}), "failed"),
        (ran(test_new="F"), ran(a="P", b="P"), "passed"),
        (ran(test_new="F"), ran(a="P", b="F"), "failed"),
        (ran(test_new="F"), ran(b="P"), "failed"),
        (ran(test_new="F"), ran(**{"own.a": "P"}, test_new="F", b="P"), "failed"),
    ],
)
def test_the_named_tests_pass_and_no_other_is_lost(before, after, status):
    gate = must_pass(before, untouched=ran(b="P"))
    gate.require_failing()
    assert gate.verdict(after).status == status


def test_a_broken_test_command_is_no_failing_test():
    broken = ran(("test command: exit status 127",))
    with pytest.raises(InputError, match="names no test"):
        must_pass(broken, broken).require_failing()
