"""The reports as the commands write them, from a real repository and a real patch file."""

import json
from xml.etree import ElementTree

import pytest
from support.cli import patchwarden
from support.repos import Repo

BEFORE = "int copy(char *to, char *from, int n)\n{\n\tmemcpy(to, from, n);\n\treturn 0;\n}\n"
AFTER = BEFORE.replace("\tmemcpy", '\tif (n >= 16)\n\t\treturn fail("<b>\x1b[2J");\n\tmemcpy')
HELPER = "int fail(char *why)\n{\n\treturn -1;\n}\n"


@pytest.fixture
def project(tmp_path):
    """An upstream fix, and a quilt series whose backport of it is off by one."""
    upstream = Repo(tmp_path / "clones/copy")
    upstream.commit({"copy.c": BEFORE, "fail.c": HELPER})
    upstream.git("tag", "v1.0")
    fix = upstream.commit({"copy.c": AFTER}, "Check the length")
    diff = upstream.git("diff", "v1.0", fix).replace(">=", ">")
    files = {
        "copy.c": BEFORE,
        "fail.c": HELPER,
        "patches/series": "CVE-2099-0001.patch\n",
        "patches/CVE-2099-0001.patch": f"(cherry picked from commit {fix})\n\n{diff}\n",
    }
    for name, text in files.items():
        (tmp_path / "package" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "package" / name).write_text(text)
    return tmp_path


def assert_shows_the_fault(page):
    html = page.read_text()
    assert "<mark>&gt;=</mark>" in html
    assert r"&lt;b&gt;\x1b[2J" in html


def test_check_shows_the_hunk_in_the_terminal_and_on_the_page(project):
    done = patchwarden(
        *("check", "--repo", "clones/copy", "--baseline", "v1.0", "--no-build"),
        *("--patch", "package/patches/CVE-2099-0001.patch", "--html", "review.html"),
        cwd=project,
    )
    assert done.returncode == 1, done.stderr
    assert "copy.c:3 in copy" in done.stdout
    assert "\x1b" not in done.stdout
    assert_shows_the_fault(project / "review.html")


def test_audit_writes_all_three_files(project):
    done = patchwarden(
        *("audit", "package", "--upstreams", "clones", "--html", "review.html"),
        *("--sarif", "audit.sarif", "--junit", "audit.xml"),
        cwd=project,
        env={"XDG_CACHE_HOME": str(project / "cache")},
    )
    assert done.returncode == 1, done.stdout + done.stderr
    assert_shows_the_fault(project / "review.html")
    (result,) = json.loads((project / "audit.sarif").read_text())["runs"][0]["results"]
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert (project / uri).is_file()
    assert ElementTree.parse(project / "audit.xml").find(".//failure").get("type") == "divergent"


def test_a_misplaced_check_is_shown_once_and_its_context_finding_is_kept(project):
    clone = Repo(project / "clones/copy")
    clone.git("checkout", "-q", "-b", "late", "v1.0")
    check = AFTER[AFTER.index("\tif") : AFTER.index("\tmemcpy")]
    clone.commit({"copy.c": BEFORE.replace("\treturn 0", check + "\treturn 0")})
    command = ("check", "--baseline=v1.0", "--candidate=late", "--reference=main", "--no-build")
    findings = json.loads(patchwarden(*command, "--json", cwd=clone.path).stdout)["findings"]
    assert [each["code"] for each in findings[:2]] == ["hunk_misplaced", "context_unguarded_use"]
    printed = patchwarden(*command, cwd=clone.path).stdout
    assert "misplaced: copy.c" in printed
    assert findings[1]["message"] not in printed


def test_a_branchs_page_links_each_commit_and_its_upstream(project):
    clone = Repo(project / "clones/copy")
    clone.git("remote", "add", "origin", "https://ann:secret@github.com/example/copy.git")
    clone.git("checkout", "-q", "-b", "stable", "v1.0")
    clone.git("cherry-pick", "-x", "main")
    patchwarden("audit", ".", "--range=v1.0..stable", "--no-cache", "--html=a.html", cwd=clone.path)
    html = (clone.path / "a.html").read_text()
    for commit in clone.git("rev-parse", "main", "stable").split():
        assert f'href="https://github.com/example/copy/commit/{commit}"' in html
    assert "secret" not in html
