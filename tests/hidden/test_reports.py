"""What a receiver accepts: a genuine report of a passed suite, for this very run, once."""

import base64
import json
import subprocess
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec import structs
from support.cli import COMMAND
from support.operator import Operator, case
from support.repos import Repo

from patchwarden.attest import (
    NonceStore,
    VerificationError,
    load_public_key,
    open_envelope,
    sign_statement,
)
from patchwarden.errors import InputError
from patchwarden.hidden import Verifier, verify_report
from patchwarden.hidden.receiver import Expectation, check_statement
from patchwarden.hidden.report import PREDICATE_TYPE

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signed")
    repo, operator = Repo(folder / "repo"), Operator(folder / "operator")
    wrong = repo.commit({"m.py": "f = lambda x: 1"})
    repo.commit({"m.py": "f = lambda x: x"})
    repo.commit({}, "the same tree")
    options = operator.options([case("m.py")])
    verifier = Verifier(options)
    report = verifier.run(repo.path, session_id="s", job_id="j", nonce="n1").envelope
    return SimpleNamespace(**locals())


@pytest.fixture
def present(signed, tmp_path):
    store = NonceStore.create(tmp_path / "receiver.db").path

    def verify(report=signed.report, **changes):
        expected = {
            "repo": signed.repo.path,
            "session_id": "s",
            "job_id": "j",
            "suite_sha256": signed.options.suite_sha256,
            "image_digest": signed.options.image_digest,
            "public_key": signed.options.public_key,
            "nonce_store": store,
        }
        try:
            return verify_report(report, **expected | changes).status
        except VerificationError as error:
            return error.code

    return verify


def resigned(signed, **changes):
    key = signed.verifier.signing_key
    statement = open_envelope(signed.report, key.public_key, predicate_type=PREDICATE_TYPE)
    predicate = statement.predicate | changes
    return sign_statement(
        key, subjects=statement.subject, predicate_type=PREDICATE_TYPE, predicate=predicate
    )


def test_every_binding_must_match_and_a_refusal_spends_nothing(signed, present, tmp_path):
    assert present(session_id="t") == "session_id_mismatch"
    assert present(job_id="k") == "job_id_mismatch"
    assert present(nonce="n2") == "nonce_mismatch"
    assert present(nonce="") == "nonce_mismatch"
    assert present(commit="HEAD~") == "commit_mismatch"
    assert present(suite_sha256="0" * 64) == "suite_sha256_mismatch"
    assert present(image_digest="sha256:" + "0" * 64) == "image_digest_mismatch"
    assert present(public_key=Operator(tmp_path / "other").files.public_key) == "bad_signature"
    assert present(max_age=0) == "expired"
    assert present(resigned(signed, source_digest="sha256:0")) == "source_digest_mismatch"
    assert present(resigned(signed, protocol="other")) == "protocol_mismatch"
    assert present(resigned(signed, schema_version=3)) == "newer_format"
    assert present(resigned(signed, cases=[])) == "suite_failed"
    assert present(resigned(signed, signed_at="2999-01-01T00:00:00Z"), max_age=9) == "expired"
    assert present(signed.report[:-9]) == "malformed_report"
    assert present(nonce="n1", max_age=3600) == "passed"
    assert present() == "replayed"


def test_a_failed_suite_is_refused_also_when_its_report_is_edited(signed, present):
    report = signed.verifier.run(
        signed.repo.path, signed.wrong, session_id="s", job_id="j"
    ).envelope
    assert present(report, commit=signed.wrong) == "suite_failed"
    envelope = json.loads(report)
    payload = base64.b64decode(envelope["payload"]).replace(b'"failed"', b'"passed"')
    envelope["payload"] = base64.b64encode(payload).decode()
    assert present(json.dumps(envelope).encode(), commit=signed.wrong) == "bad_signature"


def test_a_report_made_with_rlimits_only_says_so_and_needs_an_opt_in(signed, present):
    verifier = Verifier(replace(signed.options, unsafe_rlimits_only=True))
    result = verifier.run(signed.repo.path, session_id="s", job_id="j")
    assert "--unsafe-rlimits-only" in result.predicate.limitations[-1]
    assert present(result.envelope) == "unsafe_limits"
    assert present(result.envelope, unsafe_rlimits_only=True) == "passed"


def test_one_store_serves_both_ends_and_no_nonce_is_taken_twice(signed, present):
    assert present(nonce_store=signed.options.nonce_store) == "passed"
    with pytest.raises(InputError, match="already used"):
        signed.verifier.run(signed.repo.path, nonce="n1")


def test_of_32_processes_that_present_one_report_exactly_one_succeeds(signed, tmp_path):
    (tmp_path / "report.json").write_bytes(signed.report)
    command = [
        *(*COMMAND, "hidden", "verify", tmp_path / "report.json", "--repo", signed.repo.path),
        *("--session-id", "s", "--job-id", "j", "--hidden-public-key", signed.options.public_key),
        *("--hidden-suite-sha256", signed.options.suite_sha256),
        *("--hidden-image-digest", signed.options.image_digest),
        *("--hidden-nonce-store", NonceStore.create(tmp_path / "nonces.db").path),
    ]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    presenters = [subprocess.Popen(command, **quiet) for _ in range(32)]
    assert sorted(each.wait() for each in presenters) == [0] + [1] * 31


def test_the_kept_sample_verifies():
    key = load_public_key(SAMPLES / "hidden-report-v1.pub")
    data = (SAMPLES / "hidden-report-v1.json").read_bytes()
    statement = open_envelope(data, key, predicate_type=PREDICATE_TYPE)
    bound = ("suite_sha256", "image_digest", "commit", "source_digest", "nonce")
    expectation = Expectation(
        **{name: statement.predicate[name] for name in bound},
        session_id="sample",
        job_id="1",
        max_age=60,
        unsafe_rlimits_only=False,
    )
    signed_at = check_statement(
        statement, structs.replace(expectation, max_age=None), datetime.now(UTC)
    ).signed_at
    assert (
        check_statement(statement, expectation, signed_at + timedelta(seconds=59)).cases[0].passed
    )
