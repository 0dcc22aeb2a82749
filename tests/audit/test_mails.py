"""Patches as mailers send them, held to what `git am` makes of them."""

from email.message import EmailMessage

import pytest
from support.cli import patchwarden
from support.layers import CVE, diff
from support.repos import Repo

from patchwarden.errors import InputError
from patchwarden.source.patch import apply_patch, parse_patch
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree

OLD = "int a =\n    1;\n\nchar *who = 0;\n"
NEW = f'int a =\n    1; \n\nchar *who = "Zoë=41";\t\nint b = {" + ".join(["a == 10"] * 20)};\n'
CHANGE = diff(OLD, NEW, "x.c")
BODY = f"Why it is needed.\n---\n{CHANGE}"
SUBJECT = "Zoë's check of the length, which is long enough to be folded over two lines"
ENVELOPE = b"From nobody Mon Sep 17 00:00:00 2001\n"


def mail(body, encoding="7bit", *, attached=None, **options):
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoë <z@example.org>", f"[PATCH] {SUBJECT}"
    message.set_content(body, cte=encoding, **options)
    if attached:
        message.add_attachment(attached, filename="fix.patch", **ATTACHED[type(attached)])
    return message.as_bytes()


ATTACHED = {
    str: {"subtype": "x-patch", "cte": "quoted-printable"},
    bytes: {"maintype": "application", "subtype": "octet-stream"},
}
FLOWED = "".join(
    f" {x}" if x[0] == " " else x for x in BODY.replace("; \n", ";\n").splitlines(True)
)
PLAIN_HEAD = mail("", "8bit").partition(b"\n\n")[0] + b"\n\n"
MAILS = {
    "quoted-printable": mail(BODY, "quoted-printable"),
    "base64": mail(BODY, "base64"),
    "latin-1": mail(BODY, "quoted-printable", charset="latin-1"),
    "crlf": mail(BODY, "quoted-printable").replace(b"\n", b"\r\n"),
    "blank lines first": b"\n\n" + ENVELOPE + mail(BODY, "base64"),
    "upper case": mail(BODY, "base64").replace(b": base64", b":\n BASE64"),
    "stray equals": mail(BODY, "quoted-printable").replace(b"=3D=3D", b"=="),
    "text attachment": mail("See the file.\n", attached=CHANGE),
    "binary attachment": mail("See the file.\n", attached=CHANGE.encode()),
    "flowed": PLAIN_HEAD.replace(b'"utf-8"', b"utf-8; format=flowed")
    + FLOWED.replace("\n  \n", "\n\n").replace("int b = ", "int b = \n").encode(),
    "mailbox": ENVELOPE
    + mail(BODY, "base64")
    + ENVELOPE
    + mail(f"More.\n---\n{diff(NEW, NEW + 'int c = 1;' + chr(10), 'x.c')}", "quoted-printable"),
}


@pytest.mark.parametrize("form", MAILS)
def test_a_mail_gives_the_tree_and_the_subject_that_git_am_gives(tmp_path, form):
    repo = Repo(tmp_path / "repo")
    start = repo.commit({"x.c": OLD})
    (tmp_path / "mail").write_bytes(MAILS[form])
    repo.git("am", "-q", str(tmp_path / "mail"))
    patch = parse_patch(MAILS[form], name="mail", decodes_mail=True)
    with Repository(repo.path) as repository:
        ours = apply_patch(Tree(repository, repository.resolve(start).tree), patch).tree
        head = repository.resolve("HEAD")
        assert ours.id == head.tree != repository.resolve(start).tree
        assert patch.messages[-1].subject == head.message.partition("\n")[0] == SUBJECT


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (MAILS["base64"][:-4], "damaged or cut short"),
        (MAILS["text attachment"].rpartition(b"\n--")[0], "damaged or cut short"),
        (mail("".join(f"  {line}" for line in CHANGE.splitlines(True)), "base64"), "indented"),
    ],
    ids=["base64", "multipart", "indented"],
)
def test_a_mail_that_git_am_would_not_apply_whole_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        parse_patch(data, name="mail", decodes_mail=True)


def test_a_field_in_the_prose_of_a_plain_patch_decodes_nothing():
    data = f"A fix\nContent-Transfer-Encoding: base64\n\n{CHANGE}".encode()
    assert parse_patch(data, name="p", decodes_mail=True) == parse_patch(data, name="p")


def test_check_reads_the_reference_from_an_encoded_body(world):
    file = world.root / "fix.eml"
    file.write_bytes(mail(world.good, "base64"))
    own = Repo(world.root / "own")
    arguments = ("--repo", own.path, "--baseline", own.commit(world.sources), "--no-build")
    done = patchwarden("check", *arguments, "--upstream", world.upstream.path, "--patch", file)
    assert done.returncode == 0


def test_an_audit_decodes_a_mail_only_where_the_build_does(world):
    patches = {"fix.patch": mail(world.good, "base64")}
    world.recipe(patches)
    assert world.verdicts() == {"fix.patch": "empty_patch"}
    world.recipe(patches, 'SRC_URI = "file://fix.patch"\nPATCHTOOL = "git"')
    assert world.verdicts() == {"fix.patch": "equivalent"}
    assert world.rows()["fix.patch"].cves == (CVE,)
