import json
import subprocess

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey

from patchwarden.attest import (
    Subject,
    VerificationError,
    load_public_key,
    load_signing_key,
    open_envelope,
    sign_statement,
)
from patchwarden.errors import InputError


def openssl(*arguments):
    subprocess.run(["openssl", *map(str, arguments)], check=True, capture_output=True)


@pytest.fixture
def keys(tmp_path):
    private, public = tmp_path / "private.pem", tmp_path / "public.pem"
    openssl("genpkey", "-algorithm", "ed25519", "-out", private)
    openssl("pkey", "-in", private, "-pubout", "-out", public)
    return private, public


def signed(private):
    subjects = [Subject("tree", {"sha256": "00"})]
    key = load_signing_key(private)
    return sign_statement(key, subjects=subjects, predicate_type="urn:a", predicate={"é": 1})


def test_securesystemslib_verifies_what_an_openssl_key_signed(keys):
    oracle = SSlibKey.from_crypto(load_pem_public_key(keys[1].read_bytes()))
    envelope = Envelope.from_dict(json.loads(signed(keys[0])))
    assert envelope.verify([oracle], 1) == {oracle.keyid: oracle}
    assert json.loads(envelope.payload) == {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": "tree", "digest": {"sha256": "00"}}],
        "predicateType": "urn:a",
        "predicate": {"é": 1},
    }


def test_only_an_unaltered_statement_of_the_right_type_opens(keys):
    data, key = signed(keys[0]), load_public_key(keys[1])
    assert open_envelope(data, key, predicate_type="urn:a").predicate == {"é": 1}
    with pytest.raises(VerificationError, match="of type 'urn:a'"):
        open_envelope(data, key, predicate_type="urn:b")
    envelope = json.loads(data)
    for change in (
        {"signatures": []},
        {"signatures": [{"sig": "AAAA"}]},
        {"signatures": envelope["signatures"] * 17},
        {"payload": "e30="},
        {"payload": "é"},
        {"payload": None},
        {"payloadType": "text/plain"},
    ):
        with pytest.raises(VerificationError):
            open_envelope(json.dumps(envelope | change).encode(), key, predicate_type="urn:a")


def test_keys_load_as_editors_save_them(keys):
    private, public = load_signing_key(keys[0]), load_public_key(keys[1])
    for path in keys:
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert (load_signing_key(keys[0]), load_public_key(keys[1])) == (private, public)
    assert private.public_key == public


def test_other_kinds_of_key_are_refused(keys, tmp_path):
    openssl("genpkey", "-algorithm", "ed448", "-out", tmp_path / "ed448")
    openssl("pkey", "-in", keys[0], "-aes256", "-passout", "pass:word", "-out", tmp_path / "locked")
    for path in (tmp_path / "ed448", tmp_path / "locked", keys[1]):
        with pytest.raises(InputError, match="not an unencrypted Ed25519 private key"):
            load_signing_key(path)
    with pytest.raises(InputError, match="not an Ed25519 public key"):
        load_public_key(keys[0])
