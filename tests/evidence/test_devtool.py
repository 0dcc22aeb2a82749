"""Workspaces of the shape that devtool and cve-corrector leave."""

import json
import shutil

import pytest
from support.cli import patchwarden
from support.repos import Repo

from patchwarden.source.devtool import find_workspace
from patchwarden.source.repository import Repository

CVE = "CVE-2099-0001"
SOURCE = """\
const char *version(void)
{{
    return "{version}";
}}

int copy(char *out, int size, const char *in, int length)
{{
{check}    memcpy(out, in, length);
    return length;
}}
"""
CHECK = "    if (length > size)\n        return -1;\n"


def source(version, check=""):
    return {"pkt.c": SOURCE.format(version=version, check=check)}


class Workspace(Repo):
    """As after `devtool modify`, with upstream's unrelated history fetched into it."""

    def __init__(self, build):
        super().__init__(build / "workspace/sources/pkt")
        self.commit(source("2.0"), "upstream's release")
        fix = self.commit(source("2.0", CHECK), "upstream's fix")
        self.git("branch", CVE)
        self.git("tag", "original-version", "HEAD~")
        self.git("checkout", "-q", "--orphan", "devtool")
        self.git("tag", "devtool-base", self.commit(source("1.0"), "the tarball"))
        self.git("tag", "devtool-patched", self.commit(source("1.0-distro"), "the recipe's patch"))
        metadata = build / "cve-metadata.json"
        metadata.write_text(json.dumps({CVE: {"hashes": [fix]}}))
        self.metadata = ("--cve-info", metadata, "--cve-id", CVE)

    def backport(self):
        return self.commit(source("1.0-distro", CHECK), "the backport")

    def evidence(self, path):
        done = patchwarden(
            "evidence",
            "run",
            "--repo",
            self.path,
            "--build-cmd",
            "grep -q size pkt.c",
            "--out",
            path,
        )
        assert done.returncode == 0, done.stderr
        return "--build-evidence", path


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


def verdict(*arguments, cwd=None):
    done = patchwarden(*arguments, "--json", cwd=cwd)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def test_an_ordinary_repository_is_no_workspace(tmp_path):
    repo = Repo(tmp_path)
    repo.git("branch", "devtool", repo.commit(source("1.0")))
    with Repository(repo.path) as repository:
        assert find_workspace(repository) is None


def test_the_metadata_is_enough_and_a_tag_gives_at_best_equivalent(workspace, tmp_path):
    workspace.backport()
    built = workspace.evidence(tmp_path / "evidence.json")
    for named in ([], ["--baseline", "devtool-patched"]):
        result = verdict("check", *workspace.metadata, *built, *named, cwd=workspace.path)
        assert result["status"] == "equivalent"
        assert any("tag" in limitation for limitation in result["limitations"])


def test_the_attic_copy_is_judged_too(workspace, tmp_path):
    workspace.backport()
    attic = tmp_path / "workspace/attic/sources/pkt.20240101120000"
    shutil.move(workspace.path, attic)
    result = verdict("check", "--repo", attic, *workspace.metadata, "--no-build")
    assert result["status"] == "equivalent"


def test_only_what_ships_counts(workspace):
    workspace.git("checkout", "-q", CVE)
    workspace.git("tag", "devtool", CVE)
    result = verdict("check", "--repo", workspace.path, *workspace.metadata, "--no-build")
    assert result["status"] == "rejected"


def test_it_says_when_something_else_is_checked_out(workspace, tmp_path):
    def said(*arguments):
        limitations = verdict(*arguments, "--no-build", cwd=workspace.path)["limitations"]
        return "".join(each for each in limitations if "checked out" in each)

    workspace.backport()
    assert not said("check", *workspace.metadata)
    workspace.git("checkout", "-q", "--detach", "devtool-base")
    assert "The commit" in said("check", *workspace.metadata, "--candidate", "devtool")
    workspace.git("checkout", "-q", CVE)
    assert f"The branch {CVE} is checked out" in said("check", *workspace.metadata)
    assert not said("check", *workspace.metadata, "--candidate", CVE)
    where = ("--repo", workspace.path, "--out", tmp_path / "gate")
    patchwarden("manifest", *where, *workspace.metadata)
    patchwarden("capture", *where)
    assert CVE in said("decide", "--out", tmp_path / "gate")
    built = patchwarden("evidence", "run", "--build-cmd", "true", "--json", cwd=workspace.path)
    assert CVE in built.stderr


def pinned_verdict(workspace, tmp_path, work):
    where = ("--repo", workspace.path, "--out", tmp_path / "gate")
    assert patchwarden("manifest", *where, *workspace.metadata).returncode == 0
    work()
    assert patchwarden("capture", *where).returncode == 0
    built = workspace.evidence(tmp_path / "evidence.json")
    shutil.rmtree(workspace.path)
    return verdict("decide", "--out", tmp_path / "gate", *built)["status"]


def test_a_manifest_lets_it_be_verified_after_the_workspace_is_gone(workspace, tmp_path):
    assert pinned_verdict(workspace, tmp_path, workspace.backport) == "verified"


def test_moving_the_tag_hides_nothing_from_a_manifest(workspace, tmp_path):
    def work():
        workspace.git("tag", "-f", "devtool-patched", workspace.commit({"extra.c": "int extra;\n"}))
        workspace.backport()

    assert pinned_verdict(workspace, tmp_path, work) == "plausible_needs_review"
