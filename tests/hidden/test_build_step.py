"""The cases run on what the build made, and the build sees no case."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest
from support.cli import patchwarden
from support.operator import V2, adapted, case, tree
from support.repos import Repo

from patchwarden.attest import VerificationError
from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.evidence import BuildPlan
from patchwarden.hidden import BuildStep, Verifier, execute_order, verify_report
from patchwarden.proofs.runners import Runners
from patchwarden.sandbox.workspace.run import Confinement, Mount, throwaway_folder
from patchwarden.source.objects import EXECUTABLE
from patchwarden.source.snapshot import source_digest

GENERATE = "sed s/STEP/1/ m.in > m.py"
TEMPLATE = {"m.in": "f = lambda x: x + STEP"}
CASES = [case("m.py", input=20, expected=21)]


def verifier(operator, command, cases=CASES, confinement=None, **settings):
    step = BuildStep(command, confinement or Confinement())
    return Verifier(replace(operator.options(cases, **settings), build=step))


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit(TEMPLATE)
    return repo


@pytest.mark.parametrize("product", ["m.o", "libm.so.1", "m"])
def test_make_keeps_no_binary_that_the_candidate_committed(operator, product):
    """The committed one is right and its source is wrong. `configure` is not made again."""
    rules = f"m.py: {product} configure; cp $< $@\n{product}: m.in; cp $< $@\n"
    sources = tree({"Makefile": rules + "configure: m.in; false\n", "m.in": "f = lambda x: x"})
    left = dict.fromkeys((product, "configure"), (EXECUTABLE, b"f = lambda x: x + 1"))
    assert verifier(operator, "make").evaluate(sources.edited(left)).reason_code == "mismatch"


def test_an_adapter_loads_a_library_or_an_addon_and_starts_a_program(operator):
    files = {
        "add.c": "int add(int x) { return x + 1; }",
        "main.c": "#include <stdio.h>\n#include <stdlib.h>\nint add(int);\n"
        'int main(int n, char **v) { printf("%d", add(atoi(v[1]))); }',
        "lib/index.js": "exports.loaded = require('../add.node')",
        "lib/addon.c": "void *napi_register_module_v1(void *env, void *own) { return own; }",
    }
    adapters = {
        "library.py": "import ctypes\nf = ctypes.CDLL('/source/libadd.so').add",
        "program.js": "exports.f = (x) => +require('child_process').execFileSync('bin/add', [x])",
        "addon.ts": "import { loaded } from '/source/lib'; import { f as add } from './program';"
        "export const f = (x: number) => loaded && add(x)",
    }
    cases = [adapted(name, id=name, input=20, expected=21) for name in adapters]
    command = "gcc -shared -o libadd.so add.c && gcc -shared -o add.node lib/*.c && gcc *.c"
    command += " && mkdir bin && ln -s $PWD/a.out bin/add"
    built = verifier(operator, command, cases, protocol=V2, adapters=adapters)
    assert built.evaluate(tree(files)).passed
    wrong = built.evaluate(tree(files | {"add.c": "int add(int x) { return x; }"}))
    assert [each.outcome for each in wrong.cases] == ["mismatch"] * 3


def test_record_run_and_verify_agree_on_the_command(operator, repo, tmp_path):
    report, build = tmp_path / "report.json", ["--build-cmd", GENERATE]
    operator.options([case("m.py", input=20)])
    trusted = ["--repo", repo.path, "--commit", "HEAD", "--hidden-image-digest", operator.image]
    failed = patchwarden("hidden", "record", operator.files.suite, *trusted, "--build-cmd", "ls no")
    assert (failed.returncode, "No such file" in failed.stderr) == (1, True)
    recorded = patchwarden("hidden", "record", operator.files.suite, *trusted, *build)
    flags = ["--repo", repo.path, "--session-id", "s", "--job-id", "j", *operator.flags(CASES)]
    assert recorded.stdout.strip() in flags

    run = patchwarden("hidden", "run", *flags, *build, "--out", report, "--json")
    signed, built = json.loads(run.stdout), TEMPLATE | {"m.py": "f = lambda x: x + 1"}
    assert (run.returncode, signed["schema_version"], signed["build_command"]) == (0, 2, GENERATE)
    assert signed["source_digest"] == source_digest(tree(TEMPLATE))
    assert signed["built_digest"] == source_digest(tree(built))
    for other in ([], ["--build-cmd", GENERATE + " "]):
        refused = patchwarden("hidden", "verify", report, *flags, *other, "--json")
        assert refused.returncode == 1
        assert json.loads(refused.stdout)["reason_code"] == "build_command_mismatch"
    assert patchwarden("hidden", "verify", report, *flags, *build).returncode == 0


def test_a_report_with_no_build_is_version_1_and_stands_for_no_command(operator, repo):
    repo.commit({"m.py": "f = lambda x: 21"})
    options = operator.options(CASES)
    result = Verifier(options).run(repo.path)
    assert result.as_json()["schema_version"] == 1
    assert not {"build_command", "built_digest"} & result.as_json().keys()
    pins = ("suite_sha256", "image_digest", "public_key", "nonce_store")
    with pytest.raises(VerificationError, match="made with no --build-cmd"):
        verify_report(
            result.envelope,
            repo=repo.path,
            session_id="default",
            job_id="default",
            build_command=GENERATE,
            **{name: getattr(options, name) for name in pins},
        )


def test_a_failed_build_is_signed_as_the_candidates_fault_and_its_log_shown(operator, repo):
    build = ["--build-cmd", f"{GENERATE}; printf 'wh''y\\033[2J' >&2; exit 3"]
    done = patchwarden(
        "hidden", "run", "--repo", repo.path, *operator.flags(CASES), *build, "--json"
    )
    signed = json.loads(done.stdout)
    assert (done.returncode, signed["status"], signed["reason_code"]) == (
        1,
        "failed",
        "build_failed",
    )
    assert signed["cases"] == [{"id": "one", "passed": False, "outcome": "not_run"}]
    assert "exited with 3\nwhy" in done.stderr
    assert "\033" not in done.stderr and "why" not in done.stdout


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("ln -s $OPERATOR/answer.py m.py", "missing_module"),
        ("ln -s $OPERATOR linked; echo 'from linked.answer import f' > m.py", "import_failed"),
        ("mkfifo m.py", "missing_module"),
        ("echo 'f = lambda x: 0' > m.py; (sleep 1; cp right m.py) >/dev/null 2>&1 &", "mismatch"),
        ("cp right /tmp/n.py; echo 'exec(open(\"/tmp/n.py\").read())' > m.py", "import_failed"),
        ("mkdir .git; cp right .git/m.py; ln -s .git/m.py m.py", "missing_module"),
        ("cp right m.py; truncate -s 100G sparse", "build_failed"),
        ("cp right m.py; truncate -s 200M a; for n in $(seq 11); do ln a $n; done", "build_failed"),
        ("cp right m.py; mkdir -p $(printf 'd/%.0s' $(seq 200))", "build_failed"),
        ("cp right m.py; mkdir -p $(printf '%0200d/' $(seq 30))", "build_failed"),
        ("cp right m.py; kill -9 $$", "build_failed"),
        ("cp right m.py; chmod 4711 m.py; mkdir empty; mkfifo pipe", "passed"),
    ],
)
def test_the_cases_get_only_the_plain_tree_that_the_build_left(operator, script, reason):
    right = "f = lambda x: 21"
    (operator.folder / "answer.py").write_text(right)
    files = {"build.sh": script.replace("$OPERATOR", str(operator.folder)), "right": right}
    assert verifier(operator, "sh build.sh").evaluate(tree(files)).reason_code == reason


def test_a_build_that_overruns_has_failed(operator):
    slow = verifier(operator, f"{GENERATE}; sleep 30", confinement=Confinement(seconds=0.2))
    evaluation = slow.evaluate(tree(TEMPLATE))
    assert (evaluation.reason_code, "timed out" in evaluation.build.log) == ("build_failed", True)


def test_a_build_sees_no_case_adapter_key_or_clone_even_in_a_mounted_folder(operator):
    with throwaway_folder() as shared:
        inside = type(operator)(shared / "operator")
        (inside.folder / "probe.py").write_text("f = str")
        (shared / "tool").write_text("mounted")
        repo = Repo(shared / "repo")
        repo.commit(TEMPLATE)
        os.chmod(inside.folder, 0o755)
        cases = [adapted("probe.py", input="privateIn", expected="privateOut")]
        look = "find /shared /driver /source -type f 2>/dev/null; env | grep private; cat; exit 1"
        granted = Confinement(mounts=(Mount(shared, "/shared"),))
        adapters = {"probe.py": {"file": "probe.py"}}
        looking = verifier(inside, look, cases, granted, protocol=V2, adapters=adapters)
        assert looking.run(repo.path).evaluation.build.log.splitlines()[1:] == ["/shared/tool"]


def test_a_worker_builds_and_cannot_pass_what_it_did_not_build(operator, repo):
    built = verifier(operator, GENERATE)
    pending = built.prepare(repo.path)
    outputs = execute_order(json.loads(json.dumps(pending.order)))
    result = built.conclude(pending, outputs, worker="w")
    assert (result.status, result.evaluation) == ("passed", built.run(repo.path).evaluation)
    with pytest.raises(CannotEvaluate, match="malformed"):
        built.conclude(pending, outputs | {"built_digest": "any words"}, worker="w")
    del outputs["built_digest"]
    assert built.conclude(pending, outputs, worker="w").predicate.reason_code == "build_failed"


def test_an_order_names_no_folder_of_the_workers(operator, repo):
    granted = Confinement(mounts=(Mount(Path("/usr"), "/tools"),))
    with pytest.raises(InputError, match="cannot go to a worker"):
        verifier(operator, GENERATE, confinement=granted).prepare(repo.path)
    order = verifier(operator, GENERATE).prepare(repo.path).order
    with pytest.raises(InputError, match="mounts"):
        execute_order(order | {"build": order["build"] | {"mounts": []}})


def test_check_and_improve_run_the_suite_on_their_builds_output(operator):
    plan = BuildPlan(build_command=GENERATE)
    assert (
        Runners(hidden=operator.options(CASES), build_plan=plan).evaluate(tree(TEMPLATE), 1).passed
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--build-cmd", " "], "must be a shell command"),
        (["--build-network"], "need --build-cmd"),
        (["--build-cmd", "true", "--build-mount", "absent"], "does not exist"),
    ],
)
def test_a_bad_build_option_is_refused_before_a_nonce_is_issued(operator, repo, flags, message):
    flags = [*flags, "--repo", repo.path, "--nonce", "n", *operator.flags(CASES)]
    done = patchwarden("hidden", "run", *flags, cwd=repo.path)
    assert (done.returncode, message in done.stderr) == (2, True)
    assert Verifier(operator.options(CASES)).nonces.issue("n")


@pytest.mark.parametrize("bad", [{"x" * 300: ""}, {"x" * 300 + "/a": ""}, {"a": ("120000", b"")}])
def test_a_tree_that_cannot_be_written_counts_against_the_candidate(operator, bad):
    candidate = tree({"z.py": "f = lambda x: None", **bad})
    verifier = Verifier(operator.options([case("z.py")]))
    result = verifier.run_tree(candidate, commit="a" * 40)
    assert (result.exit_code, result.evaluation.reason_code) == (1, "unwritable_tree")
    assert result.evaluation.source_digest == source_digest(candidate)
    assert verifier.evaluate(candidate, build=BuildStep("true")).reason_code == "build_failed"
