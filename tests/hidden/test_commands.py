"""`patchwarden hidden`, as an operator uses it."""

import base64
import json
import os
import signal
import subprocess
import time
from dataclasses import replace

import pytest
from support.cli import COMMAND, patchwarden
from support.operator import HEADLESSCODE, as_flags, case, suite
from support.repos import Repo
from support.sandboxes import heed_ctrl_c

from patchwarden.demo.hidden import run_hidden_demo
from patchwarden.errors import InputError
from patchwarden.hidden import RecordingFailed, Verifier, load_suite, record_suite
from patchwarden.hidden.candidate_files import if_uncommitted
from patchwarden.hidden.options import gather
from patchwarden.limits.source import OBJECT_BYTES
from patchwarden.source.repository import Repository

ECHO = [case("m.py", input=1, expected=1)]


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit({"m.py": "f = lambda x: x"})
    return repo


def test_from_init_to_a_refused_replay_with_a_configuration_file(operator, repo, tmp_path):
    folder, report = tmp_path / "fresh", tmp_path / "report.json"
    assert patchwarden("hidden", "init", folder).returncode == 0
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}
    assert patchwarden("hidden", "init", folder).returncode == 2
    config = {
        "hidden-suite": "hidden-suite.json",
        "hidden-suite-sha256": patchwarden(
            "hidden", "digest", folder / "hidden-suite.json"
        ).stdout.strip(),
        "hidden-public-key": "hidden-verifier-public.pem",
        "hidden-private-key": "hidden-verifier-private.pem",
        "hidden-nonce-store": "hidden-nonces.db",
        "hidden-image-digest": operator.image,
    }
    (folder / "config.json").touch(0o600)
    (folder / "config.json").write_text(json.dumps(config))
    commit = repo.commit({"lib/ip.js": "exports.isPublic = () => false"})
    (repo.path / "lib/ip.js").write_text("exports.isPublic = () => true")
    common = ["--repo", repo.path, "--hidden-config", folder / "config.json", "--json"]
    common += ["--session-id", "s", "--job-id", "j"]

    run = patchwarden("hidden", "run", *common, "--out", report)
    result = json.loads(run.stdout)
    assert (run.returncode, result["status"], result["commit"]) == (0, "passed", commit)
    assert result["cases"] == [{"id": "hex-loopback", "passed": True, "outcome": "passed"}]
    assert "uncommitted changes" in run.stderr

    first, second = (patchwarden("hidden", "verify", report, *common) for _ in range(2))
    assert (first.returncode, json.loads(first.stdout)["verified"]) == (0, True)
    assert (second.returncode, json.loads(second.stdout)["reason_code"]) == (1, "replayed")


def test_no_input_or_expected_value_gets_out(operator, repo, tmp_path):
    leak = "import sys\ndef f(x):\n    print(x, file=sys.stderr)\n"
    leak += "    raise type(x, (Exception,), {})(x)"
    repo.commit({"m.py": leak, "m.js": "exports.f = x => (console.error(x), {[x]: x})"})
    paths = ("m.py", "m.js", "absent.js")
    cases = [case(path, id=path, input="privateIn", expected="privateOut") for path in paths]
    report = tmp_path / "report.json"
    flags = ["--repo", repo.path, "--out", report, "--explain", *operator.flags(cases)]
    done = patchwarden("hidden", "run", *flags)
    payload = base64.b64decode(json.loads(report.read_text())["payload"]).decode()
    assert done.returncode == 1 and "m.py: threw" in done.stdout
    assert not any(
        word in done.stdout + done.stderr + payload for word in ("privateIn", "privateOut")
    )


def test_the_machinerys_fault_is_exit_4_and_signs_nothing(operator, repo, tmp_path):
    flags = as_flags(operator.pinned(ECHO) | {"--hidden-image-digest": "sha256:" + "0" * 64})
    done = patchwarden(
        "hidden", "run", "--repo", repo.path, "--json", "--out", tmp_path / "r", *flags
    )
    assert (done.returncode, json.loads(done.stdout)["status"]) == (4, "error")
    assert not (tmp_path / "r").exists()


def test_bad_usage_is_exit_2_with_the_reason(operator, repo):
    flags = operator.flags(ECHO)
    for arguments, reason in (
        (flags[4:], "missing: --hidden-suite, --hidden-suite-sha256 "),
        (["--hidden-eval", "npm test"], "shell commands are never run"),
        ([*flags, "--out", operator.files.private_key], "operator's files"),
    ):
        done = patchwarden("hidden", "run", "--repo", repo.path, *arguments)
        assert (done.returncode, reason in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("name", ["suite", "public_key", "private_key", "nonce_store"])
def test_each_of_the_operators_files_must_be_private(operator, repo, tmp_path, name):
    options = operator.options(ECHO)
    path = getattr(options, name)

    def refusal(other):
        with pytest.raises(InputError) as caught:
            Verifier(replace(options, **{name: other})).run(repo.path)
        return str(caught.value)

    assert "No such file" in refusal(tmp_path / "absent")
    os.mkfifo(tmp_path / "pipe", 0o600)
    assert "not a regular file" in refusal(tmp_path / "pipe")
    (repo.path / "link").symlink_to(path)
    assert "is inside" in refusal(repo.path / "link")
    os.link(path, repo.path / ".git/kept")
    (tmp_path / "link").symlink_to(repo.path / ".git/kept")
    assert "is inside" in refusal(tmp_path / "link")
    path.chmod(0o640)
    assert "chmod 600" in refusal(path)


def test_the_suite_must_be_the_approved_one_and_the_keys_a_pair(operator, tmp_path):
    options = operator.options(ECHO)
    other = type(operator)(tmp_path / "other").files
    with pytest.raises(InputError, match="approved digest"):
        Verifier(replace(options, suite=other.suite))
    with pytest.raises(InputError, match="does not match the private key"):
        Verifier(replace(options, public_key=other.public_key))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"hidden-eval": "true"}, "never run"),
        ({"suite": "a"}, "its keys are"),
        ({"hidden-suite": 1}, "must be a string"),
        ({"hidden-suite": "a"}, "missing: --hidden-public-key"),
        ({"schema_version": 2}, "upgrade"),
        ([], "JSON object"),
    ],
)
def test_a_faulty_configuration_file_is_refused(tmp_path, content, message):
    (tmp_path / "config.json").touch(0o600)
    (tmp_path / "config.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        gather({}, tmp_path / "config.json")


def test_looking_for_uncommitted_changes_runs_nothing_that_the_candidate_configured(repo, tmp_path):
    repo.commit({".gitattributes": "* filter=f\n", ".gitignore": "built\n"})
    for setting in ("filter.f.clean", "core.fsmonitor"):
        repo.git("config", setting, f"touch {tmp_path}/ran")
    (repo.path / "built").touch()

    def warned():
        warnings = []
        with Repository(repo.path) as opened, if_uncommitted(opened, lambda: warnings.append(1)):
            pass
        return bool(warnings)

    assert not warned()
    (repo.path / "new.py").touch()
    assert warned()
    assert not (tmp_path / "ran").exists()


def test_record_fills_in_what_trusted_code_answers(operator, repo):
    trusted = repo.commit({"m.py": "def f(x): return ('é', 6 / x)"})
    repo.commit({"m.py": "f = None"})
    cases = [case("m.py", id=str(n), input=n) for n in range(3)]
    del cases[0]["expected"], cases[1]["expected"]
    path = operator.files.suite
    path.write_text(json.dumps(suite(cases)))
    done = patchwarden("hidden", "record", path, "--repo", repo.path, "--commit", trusted)
    assert (done.returncode, done.stdout.strip()) == (0, load_suite(path).digest)
    assert "changed: 2\nexpecting an error: 0" in done.stderr
    recorded = json.loads(path.read_text())["cases"]
    assert recorded[0]["expectedError"] == "ZeroDivisionError"
    assert [each["expected"] for each in recorded[1:]] == [["é", 6], ["é", 3]]
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import os\nf = lambda x: os.urandom(9).hex()", "second run"),
        ("f = lambda x: {1}", "not_json"),
        ("f = lambda x: 1 / 0", "an error"),
        ("import absent", "No module named 'absent'"),
    ],
)
def test_record_leaves_the_suite_alone_if_there_is_no_steady_answer(
    operator, repo, source, message
):
    repo.commit({"m.py": source})
    path = operator.options(ECHO, protocol=HEADLESSCODE).suite
    before = path.read_bytes()
    with pytest.raises(RecordingFailed, match=message):
        record_suite(path, repo=repo.path, commit="HEAD", image_digest=operator.image)
    assert path.read_bytes() == before


def test_ctrl_c_leaves_no_snapshot_and_the_nonce_stays_issued(operator, repo, tmp_path):
    repo.commit({"m.py": "import time\ntime.sleep(25)"})
    scratch = tmp_path / "tmp"
    scratch.mkdir()
    command = [
        *COMMAND,
        "hidden",
        "run",
        "--repo",
        repo.path,
        "--nonce",
        "n",
        *operator.flags(ECHO),
    ]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, env=environment, preexec_fn=heed_ctrl_c) as run:
        while run.poll() is None and not any("m.py" in files for _, _, files in os.walk(scratch)):
            time.sleep(0.02)
        run.send_signal(signal.SIGINT)
    assert (run.returncode, list(scratch.iterdir())) == (130, [])
    assert not Verifier(operator.options(ECHO)).nonces.issue("n")


def test_the_demo(operator):
    steps = run_hidden_demo()
    assert [step.outcome for step in steps] == ["passed", "failed", "verified", "refused"]
    assert all(step.as_expected for step in steps)


def test_a_file_past_the_limit_is_named(operator, repo):
    repo.commit({"data/huge.bin": bytes(OBJECT_BYTES + 1)})
    done = patchwarden("hidden", "run", "--repo", repo.path, *operator.flags(ECHO))
    assert done.returncode == 4 and "'data/huge.bin' is too large" in done.stderr
