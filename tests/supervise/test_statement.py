"""The signed statement, and requests that are refused before anything runs."""

import base64
import json
import tempfile
from pathlib import Path

import pytest
from support.cli import patchwarden
from support.operator import Operator
from support.runs import FIXED, Run, writes

from patchwarden.attest import Subject, VerificationError, load_signing_key, sign_statement
from patchwarden.errors import InputError
from patchwarden.supervise import verify_statement
from patchwarden.supervise.statement import PREDICATE_TYPE

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture(scope="module")
def won(tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("won")).with_suite()
    run.with_reference({"lib.js": FIXED}, "--build-cmd", "true")
    run.result = run.improve("git cherry-pick upstream", exits=0)
    return run


def verify(run, statement=None, **options):
    options = {"public_key": run.operator.files.public_key, "repo": run.repo.path, **options}
    return verify_statement(statement or run.archive / "statement.json", **options)


def refusal(run, statement=None, **options):
    with pytest.raises(VerificationError) as error:
        verify(run, statement, **options)
    return error.value.code


def test_one_statement_has_every_gate_and_is_accepted_once(won):
    files = won.operator.files
    command = ("improve", "verify", won.result["statement"], "--repo", won.repo.path, "--json")
    command += ("--public-key", files.public_key, "--hidden-nonce-store", files.nonce_store)
    first, second = patchwarden(*command), patchwarden(*command)
    assert (first.returncode, second.returncode) == (0, 1)
    gates = json.loads(first.stdout)["statement"]["gates"]
    statuses = {name: verdict["status"] for name, verdict in gates.items()}
    assert statuses == {"hidden": "passed", "build": "passed", "backport": "verified"}
    assert json.loads(second.stdout)["reason_code"] == "nonce_replayed"


def test_it_binds_the_tree_the_key_and_the_pins(won, tmp_path):
    pins = verify(won, commit="upstream").pins  # another commit of the same tree
    assert verify(won, suite_sha256=pins.suite_sha256, manifest_sha256=pins.manifest_sha256)
    assert refusal(won, commit="main") == "tree_mismatch"
    assert refusal(won, public_key=Operator(tmp_path).files.public_key) == "bad_signature"
    for pin in ("suite_sha256", "image_digest", "manifest_sha256"):
        assert refusal(won, **{pin: "0" * 64}) == "pin_mismatch"


def test_an_altered_an_unsigned_and_a_newer_statement_are_refused(won, tmp_path):
    envelope = json.loads(won.stored()["statement.json"])
    payload, path = base64.b64decode(envelope["payload"]), tmp_path / "statement.json"
    altered = base64.b64encode(payload.replace(b'"attempts": 1', b'"attempts": 2')).decode()
    path.write_text(json.dumps(envelope | {"payload": altered}))
    assert refusal(won, path) == "bad_signature"
    path.write_bytes(payload)
    assert refusal(won, path) == "unsigned"
    key = load_signing_key(won.operator.files.private_key)
    newer = {"subjects": [Subject("", {})], "predicate": {"schema_version": 2}}
    path.write_bytes(sign_statement(key, predicate_type=PREDICATE_TYPE, **newer))
    with pytest.raises(InputError, match="upgrade patchwarden"):
        verify(won, path)


def test_the_kept_sample_verifies(won):
    sample, key = SAMPLES / "archive-v1/statement.json", SAMPLES / "archive-v1-public.pem"
    assert verify(won, sample, public_key=key, commit="upstream").gates.hidden.cases_total == 3


def test_a_signing_key_signs_a_run_with_no_hidden_suite(tmp_path):
    run = Run(tmp_path).with_reference({"lib.js": FIXED}, "--no-build")
    run.operator = Operator(tmp_path / "keys")
    key = ("--signing-key", run.operator.files.private_key)
    assert run.improve(writes({"lib.js": FIXED}), *key, exits=0)["signed"]
    assert verify(run).gates.backport.status == "equivalent"


def test_a_bad_request_is_refused_before_an_archive_is_made(tmp_path):
    run = Run(tmp_path)
    key = Operator(tmp_path / "keys").files.private_key

    def refusal(*options):
        done = run.call("true", *options)
        assert done.returncode == 2 and not run.archive.exists(), done.stderr
        return done.stderr

    assert "no gate" in refusal("--build-cmd", "true")
    run.with_reference({"lib.js": FIXED}, "--no-build")
    assert "--hidden-suite-sha256" in refusal("--hidden-suite", "suite.json")
    assert "contradicts" in refusal("--build-cmd", "true")
    assert "--attempts" in refusal("--attempts", 0)
    assert "cannot read the task" in refusal("--task", tmp_path / "absent.md")
    assert "--event-log" in refusal("--event-log", "../events.jsonl")
    assert "is inside" in refusal("--signing-key", key, "--worktree-dir", key.parent)
    assert "writable" in refusal("--agent-mount", f"{tempfile.gettempdir()}:/shared:rw")
    assert "some other folder" in refusal("--archive", key.parent)
    run.repo.git("branch", "patchwarden")
    assert "rename that branch" in refusal()
