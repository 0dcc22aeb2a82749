import pytest

from patchwarden.claims.addresses import repository_of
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
        f"Upstream: https://github.com/o/r/commit/{A}\n[joe: dropped https://g.org/r/commit/{B}]",
        f"Upstream: {A}\nSigned-off-by: a",
        f"UPSTREAM: backport of commit {A}, which follows {B}",
        f"Upstream:\nhttps://g.org/r/commit/{A}\n\nhttps://g.org/r/commit/{B}",
        f"Upstream-reference: AI Backport of https://github.com/o/r/commit/{A}.patch",
        f"Upstream Patch Reference : https://github.com/o/r/commit/{A}.",
        f"Subject: [PATCH] Fix it Upstream Patch\n Reference:\n https://github.com/o/r/commit/{A}",
        f"# upstream patches:\n#  - <https://github.com/o/r/commit/{A}>",
    ],
)
def test_one_cited_commit(header):
    assert read_claims(f"From {B} Mon Sep 17\n{header}\n").cited == (A,)


@pytest.mark.parametrize(
    "header",
    [
        f"upstream: undo {A}",
        f"Upstream: N/A, since https://g.org/r/commit/{A}",
        "Upstream: https://bugs.example.org/show_bug.cgi?id=2345678",
        f"Upstream: https://src.fedoraproject.org/rpms/r/c/{A}",
    ],
)
def test_what_cites_nothing(header):
    assert read_claims(header).ids == ()


@pytest.mark.parametrize("label", ["Reference:\n", "Subject: Fix it\n reference:", "Taken from"])
def test_a_link_is_a_weaker_claim(label):
    claims = read_claims(f"{label} https://g.org/r/commit/{A}\n")
    assert (claims.cited, claims.linked, claims.url) == ((), (A,), "https://g.org/r")


@pytest.mark.parametrize(
    ("address", "clone"),
    [
        ("https://github.com/o/r/releases/download/v1/r-1.tar.gz", "https://github.com/o/r"),
        ("https://me:secret@www.github.com/o/patch.git", "https://github.com/o/patch"),
        ("https://patch-diff.githubusercontent.com/raw/o/r/pull/1.patch", "https://github.com/o/r"),
        ("https://gitlab.com/a/b/r/-/archive/1/r-1.tar.gz", "https://gitlab.com/a/b/r"),
        (
            "https://git.savannah.gnu.org/cgit/r.git/tree/a.c",
            "https://git.savannah.gnu.org/git/r.git",
        ),
        ("https://sourceware.org/git/?a=commit;p=r.git", "https://sourceware.org/git/r.git"),
        (f"https://sourceforge.net/p/r/code/ci/{A}/", None),
        (f"git+https://sourceforge.net/p/r/code/ci/{A}/", "https://git.code.sf.net/p/r/code"),
        ("https://download.gnome.org/sources/r/1/r-1.tar.xz", "https://gitlab.gnome.org/GNOME/r"),
        ("git@example.org:o/r.git", "ssh://git@example.org/o/r.git"),
        ("git+file:///srv/patch/tree/r", "file:///srv/patch/tree/r"),
        ("https://example.org/releases/r-1.tar.gz", None),
        ("https://sourceware.org/pub/r/r-1.tar.gz", None),
        ("https://github.com/o", None),
        ("git://example.org/o/r${SUFFIX}.git", None),
        ("ext::sh -c x.git", None),
    ],
)
def test_the_repository_behind_an_address(address, clone):
    assert repository_of(address) == clone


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
