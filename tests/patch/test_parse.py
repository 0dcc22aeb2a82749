"""The forms that real patch files take, and those that are refused."""

import codecs

import pytest
from support.gnu_patch import by_gnu, by_us, entries

from patchwarden.errors import InputError
from patchwarden.limits import patch as limits
from patchwarden.source.patch import header_text, parse_patch, read_patch

OLD = {"src/a.c": b"one\n\n\ttwo\nthree\nfour\n"}
NEW = entries({"src/a.c": b"one\n\n\ttwo\nTHREE\nfour\n"})
HUNK = b"@@ -1,5 +1,5 @@ main\n one\n \n \ttwo\n-three\n+THREE\n four\n"
PLAIN = b"--- a/src/a.c\n+++ b/src/a.c\n" + HUNK
GIT = b"diff --git a/src/a.c b/src/a.c\nindex 1234567..89abcde 100644\n" + PLAIN
CONTEXT = (
    b"*** a/src/a.c\n--- b/src/a.c\n***************\n"
    b"*** 3,5 ****\n  \ttwo\n! three\n  four\n--- 3,5 ----\n  \ttwo\n! THREE\n  four\n"
)


def mail(digit, subject, body, diff):
    head = b"From %s Mon Sep 17 00:00:00 2001\nSubject: %s\n\n" % (digit * 40, subject)
    return head + body + b"\n---\n src/a.c | 2 +-\n\n" + diff + b"-- \n2.39.5\n\n"


MAIL = mail(b"1", b"[PATCH] Fix it", b"CVE: CVE-2099-0001", GIT)

DIALECTS = {
    "mail": MAIL,
    "no git line": PLAIN,
    "context lines without their space": PLAIN.replace(b"\n \n \t", b"\n\n\t"),
    "Index header": b"Index: a-1.0/src/a.c\n" + b"=" * 67 + b"\n" + PLAIN,
    "Index header alone": b"Index: a-1.0/src/a.c\n" + HUNK,
    ".orig name": PLAIN.replace(b"a/src/a.c", b"a-1.0/src/a.c.orig"),
    ".new name": PLAIN.replace(b"b/src/a.c", b"a-1.0/src/a.c.new"),
    "dates": PLAIN.replace(b"a.c\n", b"a.c\t2024-02-03 04:05:06.000000000 +0100\n"),
    "dates after spaces": PLAIN.replace(b"a.c\n", b"a.c   Sat Feb  3 04:05:06 2024\n"),
    "CRLF": MAIL.replace(b"\n", b"\r\n"),
    "byte order mark": codecs.BOM_UTF8 + MAIL,
    "byte order mark on a name": codecs.BOM_UTF8 + PLAIN,
    "byte order mark on the git line": codecs.BOM_UTF8 + GIT,
    "Latin-1 prose": b"From: Ren\xe9\n\n" + PLAIN,
    "no last line end": PLAIN.replace(b"-1,5 +1,5 @@ main\n one\n \n", b"-3,3 +3,3 @@\n")[:-1],
    "indented": b"".join(b"    " + line for line in GIT.splitlines(keepends=True)),
    "comment inside a hunk": PLAIN.replace(b"-three", b"# why\n-three"),
    "context diff": CONTEXT,
    "context diff with CRLF": CONTEXT.replace(b"\n", b"\r\n"),
    "prose like headers": b"*** Note ***\n--- Original message ---\n\n" + PLAIN,
    "doubled slashes": PLAIN.replace(b"/src/", b"//./src//"),
}


@pytest.mark.parametrize("patch", DIALECTS.values(), ids=DIALECTS)
def test_every_dialect_gives_what_gnu_patch_gives(patch):
    assert by_us(OLD, patch) == by_gnu(OLD, patch) == NEW


@pytest.mark.parametrize(
    "patch",
    [
        MAIL.decode().replace("\n", "\r\n").encode("utf-16"),
        PLAIN.replace(b" four\n", b"-four\n+four"),
    ],
    ids=["UTF-16", "no line end after an added line"],
)
def test_saved_forms_that_gnu_patch_fails_on_are_read(patch):
    assert by_gnu(OLD, patch) is None
    assert by_us(OLD, patch) == NEW


def test_a_last_line_that_gnu_patch_drops_is_named_as_the_cause():
    assert by_gnu(OLD, PLAIN[:-1]) is None
    assert "line 9: GNU patch drops this line, which has no line end" in str(by_us(OLD, PLAIN[:-1]))


def test_a_name_that_a_byte_order_mark_hides_does_not_choose_the_file():
    files = {**OLD, "b": OLD["src/a.c"]}
    patch = codecs.BOM_UTF8 + PLAIN.replace(b"a/src/a.c", b"a/b")
    assert by_us(files, patch) == by_gnu(files, patch) == entries(files) | NEW
    deletion = codecs.BOM_UTF8 + b"--- a/b\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n"
    assert by_us({"b": b"x\n"}, deletion) == {}


def test_a_diff_cannot_hide_behind_a_utf16_mark():
    patch = PLAIN.replace(b"THREE", b"decoy").decode().encode("utf-16") + b"\n" + PLAIN
    patch += b"\n" * (len(patch) % 2)
    assert by_us(OLD, patch) == by_gnu(OLD, patch) == NEW


def test_a_diff_quoted_in_the_message_is_applied_as_the_build_applies_it():
    quoted = b"  --- a/b.c\n  +++ b/b.c\n  @@ -1 +1 @@\n  -safe\n  +unsafe\n"
    files, patch = {**OLD, "b.c": b"safe\n"}, mail(b"1", b"Fix", quoted, GIT)
    assert by_us(files, patch) == by_gnu(files, patch) == NEW | entries({"b.c": b"unsafe\n"})


def test_hunks_that_gnu_patch_skips_are_skipped_with_a_warning():
    patch = PLAIN + b"+five\n@@ -1 +1 @@\n-one\n+ONE\n"
    assert by_us(OLD, patch) == by_gnu(OLD, patch) == NEW
    dropped, skipped = parse_patch(patch, name="p").warnings
    assert dropped.startswith("p, line 10: GNU patch drops added lines")
    assert skipped.startswith("p, line 11: GNU patch skips this hunk")


def test_a_mailbox_keeps_each_header_with_its_diffs():
    cover = mail(b"0", b"[PATCH 0/2] Series", b"about", b"")
    first = mail(b"1", b"[PATCH 1/2] =?UTF-8?q?F=C3=AFx?= the\n first", b"CVE: CVE-2099-1", GIT)
    chmod = b"diff --git a/x b/x\nold mode 100644\nnew mode 100755\n"
    second = mail(b"2", b"[PATCH 2/2] Second", b"#Origin: upstream", chmod)
    patch = parse_patch((cover + first + second + MAIL).replace(b"\n", b"\r\n"), name="p")
    assert [(m.commit[0], m.subject, [f.new_name for f in m.files]) for m in patch.messages] == [
        ("0", "Series", []),
        ("1", "Fïx the first", ["b/src/a.c"]),
        ("2", "Second", ["b/x"]),
        ("1", "Fix it", ["b/src/a.c"]),
    ]
    assert "CVE: CVE-2099-1\n" in patch.messages[1].header
    assert "#Origin: upstream\n" in patch.messages[2].header
    assert "THREE" not in patch.header


def test_upstreams_header_pasted_below_the_backporters_is_one_message():
    (message,) = parse_patch(mail(b"9", b"Backport", b"CVE: CVE-2099-9", MAIL), name="p").messages
    assert message.commit == "9" * 40
    assert "CVE-2099-9" in message.header
    assert "CVE-2099-0001" in message.header


def test_header_lines_inside_a_hunk_are_not_the_header():
    patch = b"--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+CVE: CVE-2099-1\n"
    parsed = parse_patch(patch, name="p")
    assert (parsed.header, parsed.files[0].old_name) == ("", None)


def test_a_broken_patch_still_gives_its_header():
    assert "CVE: CVE-2099-0001\n" in header_text(MAIL.replace(b"-three", b"three"))


REFUSED = {
    "nothing": (b"", "empty_patch", "holds no diff"),
    "prose": (b"CVE: CVE-2099-1\n", "empty_patch", "holds no diff"),
    "cut short": (PLAIN[: PLAIN.index(b"+THREE")], "malformed_patch", "ends inside a hunk"),
    "wrapped line": (PLAIN.replace(b"+THREE", b"+TH\nREE"), "malformed_patch", "line 9"),
    "wrong counts": (PLAIN.replace(b"-1,5", b"-1,3"), "malformed_patch", "counts"),
    "huge number": (PLAIN.replace(b"-1,", b"-%s," % (b"9" * 5000)), "malformed_patch", "line 3"),
    "NUL in a name": (PLAIN.replace(b"a.c", b"a\0.c"), "malformed_patch", "NUL"),
    "unpaired context": (CONTEXT.replace(b"! THREE", b"+ THREE"), "malformed_patch", "pair up"),
    "normal diff": (PLAIN + b"Index: a/x\n1a2\n> evil\n", "unsupported_patch", "without context"),
    "ed script": (PLAIN + b"Index: a/x\n1a\nevil\n.\n", "unsupported_patch", "ed script"),
    "ed deletion": (PLAIN + b"Index: a/x\n1,2d\n", "unsupported_patch", "ed script"),
    "forwarded": (b"- " + PLAIN, "unsupported_patch", "forwarded"),
    "hidden rename": (
        codecs.BOM_UTF8 + b"diff --git a/x b/y\nrename from x\nrename to y\n",
        "malformed_patch",
        "byte order mark",
    ),
    "many lines": (b"\n" * (limits.PATCH_LINES + 1), "limit_exceeded", "split it"),
    "many files": (
        b"+++ b/x\n@@ -0,0 +1 @@\n+x\n" * (limits.PATCH_FILES + 1),
        "limit_exceeded",
        "split it",
    ),
}


@pytest.mark.parametrize(("patch", "code", "words"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_be_applied_faithfully_is_refused(patch, code, words):
    with pytest.raises(InputError, match=f"^fix.patch.*{words}") as refusal:
        parse_patch(patch, name="fix.patch")
    assert refusal.value.code == code


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with open(tmp_path / "big.patch", "wb") as file:
        file.truncate(limits.PATCH_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit"):
        read_patch(tmp_path / "big.patch")
