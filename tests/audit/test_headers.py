import pytest

from patchwarden.claims.headers import claimed_cves, read_claims

A, B = "a1" * 20, "b2" * 20


@pytest.mark.parametrize(
    "header",
    [
        f"Upstream-Status: Backport [https://github.com/o/r/commit/{A}]",
        f"Upstream-Status: Backport [https://github.com/o/r/commit/{A}.patch]",
        f"Upstream-Status: Backport [https://github.com/o/r/commit/{A}#diff-{B}]",
        f"Upstream-Status: Backport [https://github.com/o/r/pull/12/commits/{A}]",
        f"Upstream-Status: Backport\n[https://gitlab.example.org/o/r/-/commit/{A}]",
        f"Upstream-Status: Backport\n\nhttps://gitlab.example.org/o/r/-/commit/{A}",
        f"Upstream-Status: Backport [https://g.org/o/r/-/merge_requests/3/diffs?commit_id={A}]",
        f"Upstream-Status: Backport [https://g.org/cgit/r.git/commit/?h=abcdef12&id={A}]",
        f"Upstream-Status: Backport [https://g.org/git/?p=r.git;a=commitdiff;h={A};hp={B}]",
        f"Upstream-Status: Backport [https://g.org/p/r/code/ci/{A}/]",
        f"Upstream-Status: Backport [{A.upper()}]",
        f"Upstream-Status: Backport from {A}.",
        f"Upstream-Status: Backport [import from https://git.launchpad.net/ubuntu/+source/r/commit/?id={B}\n"
        f"Upstream commit https://github.com/o/r/commit/{A}]",
        f"Upstream-Status: Backport [https://github.com/o/r/commit/{A}]\nComment: needs {B}",
        f"Upstream-Status: Backport [{A}]\n\nThe bug came with {B}",
        f"Origin: https://github.com/o/r/commit/{A}",
        f"origin: upstream, https://github.com/o/r/commit/{A}",
        f"Origin: backport, commit:{A}",
        f"Applied-Upstream: 1.2, https://github.com/o/r/commit/{A}",
    ],
)
def test_one_cited_commit(header):
    assert read_claims(f"From {B} Mon Sep 17\n{header}\n").cited == (A,)


def test_several_commits_keep_their_order():
    header = (
        f"Upstream-Status: Backport [https://g.org/r/commit/{B} &\n https://g.org/r/commit/{A}]"
    )
    assert read_claims(header).cited == (B, A)


def test_weaker_claims_are_kept_apart():
    claims = read_claims(f"From {A} Mon\n\n(cherry picked from commit {B})\nOrigin: vendor, {A}\n")
    assert (claims.cited, claims.picked, claims.exported) == ((), (B,), (A,))


def test_a_date_is_only_possibly_a_commit():
    assert read_claims("Upstream-Status: Backport [patch 20230408]").numbers == {"20230408"}


@pytest.mark.parametrize(
    ("url", "clone"),
    [
        (f"https://github.com/o/r/commit/{A}", "https://github.com/o/r"),
        ("https://github.com/o/r/pull/7", "https://github.com/o/r"),
        (f"https://g.org/a/b/c/-/commit/{A}", "https://g.org/a/b/c"),
        (f"https://g.org/cgit/patch.git/patch/?id={A}", "https://g.org/cgit/patch.git"),
        (f"https://g.org/git/gitweb.cgi?p=r.git;h={A}", "https://g.org/git/r.git"),
    ],
)
def test_the_clone_to_get(url, clone):
    assert read_claims(f"Upstream-Status: Backport [{url}]").url == clone


@pytest.mark.parametrize(
    ("name", "header", "cves"),
    [
        ("x.patch", "CVE: CVE-2030-1001, CVE-2030-1002 #Dependency", (1001, 1002)),
        ("x.patch", "CVE:CVE-2030-1001\n CVE-2030-1002", (1001, 1002)),
        ("x.patch", "CVE: CVE_2030_1001", (1001,)),
        ("0001-cve-2030-1001.patch", "", (1001,)),
        ("x.patch", "CVE: CVE-BAD-FORMAT", ()),
    ],
)
def test_cves(name, header, cves):
    assert claimed_cves(name, header, anywhere=False) == tuple(f"CVE-2030-{n}" for n in cves)


def test_a_mention_makes_a_cve_patch_in_debian_only():
    header = "Subject: Fix a regression\n\nIt came with the fix for CVE-2030-1001.\n"
    assert claimed_cves("x.patch", header, anywhere=False) is None
    assert claimed_cves("x.patch", header, anywhere=True) == ("CVE-2030-1001",)
