"""From nothing to a signed verdict, with no digest written by hand."""

import json

import pytest
from support.cli import patchwarden
from support.images import shared_image
from support.operator import case, suite

from patchwarden.errors import PatchwardenError
from patchwarden.hidden import Verifier, init_operator, load_options, pin_suite, suite_digest
from patchwarden.hidden.options import read_config


def test_three_commands_give_a_signed_verdict_and_a_change_needs_a_new_pin(tmp_path):
    image = shared_image().digest
    (tmp_path / "ip/lib").mkdir(parents=True)
    (tmp_path / "ip/lib/ip.js").write_text("exports.isPublic = () => false")

    def hidden(*arguments):
        return patchwarden("hidden", *arguments, cwd=tmp_path)

    common = ("--folder", "ip", "--hidden-config", "operator")
    assert "hidden pin operator" in hidden("init", "operator").stdout
    early = hidden("run", *common)
    assert early.returncode == 2 and "hidden pin" in early.stderr
    assert json.loads(hidden("pin", "operator", "--json").stdout)["image_digest"] == image
    assert hidden("run", *common, "--out", "report.json").returncode == 0
    ids = ("--session-id", "default", "--job-id", "default")
    assert hidden("verify", "report.json", *common, *ids).returncode == 0

    path = tmp_path / "operator/hidden-suite.json"
    path.write_text(path.read_text().replace("false", "true"))
    assert "approved digest" in hidden("run", *common).stderr
    assert hidden("pin", "operator/hidden-config.json").returncode == 0
    assert hidden("run", *common).returncode == 1


@pytest.mark.parametrize("name", ["operator/~other.json", "elsewhere.json"])
def test_another_suite_is_pinned_and_the_folder_can_move(tmp_path, name):
    files, other = init_operator(tmp_path / "operator"), tmp_path / name
    other.touch(0o600)
    other.write_text(json.dumps(suite([case("a.py")])))
    pinned = pin_suite(files.config, suite=other, image_digest=shared_image().digest)
    assert files.config.stat().st_mode & 0o777 == 0o600
    moved = (tmp_path / "operator").rename(tmp_path / "moved")
    config = read_config(moved / "hidden-config.json")
    assert suite_digest(config["hidden-suite"]) == config["hidden-suite-sha256"]
    assert (
        config["hidden-suite-sha256"]
        == pinned.suite_sha256
        != suite_digest(moved / files.suite.name)
    )


@pytest.mark.parametrize(
    "spoil, image, said",
    [
        (lambda path: path.write_text("{}"), None, "suite"),
        (lambda path: path.chmod(0o644), None, "chmod 600"),
        (lambda path: path.unlink(), None, "cannot read"),
        (lambda _: None, "latest", "pins nothing"),
        (lambda _: None, "", "pins nothing"),
        (lambda _: None, "sha256:" + "0" * 64, "image"),
    ],
)
def test_a_refused_pin_changes_nothing(tmp_path, spoil, image, said):
    files = init_operator(tmp_path)
    before = files.config.read_bytes()
    spoil(files.suite)
    with pytest.raises(PatchwardenError, match=said):
        pin_suite(tmp_path, image_digest=image)
    assert files.config.read_bytes() == before


def test_a_folder_with_keys_and_no_configuration_gets_one(tmp_path):
    files = init_operator(tmp_path)
    files.config.unlink()
    pin_suite(tmp_path, image_digest=shared_image().digest)
    assert Verifier(load_options(tmp_path)).suite.digest == suite_digest(files.suite)
