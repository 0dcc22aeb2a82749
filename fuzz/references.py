"""Fuzz what leads to a reference: headers, addresses, OSV records and the file of `--fetch`.

python fuzz/references.py CORPUS_DIR -max_total_time=600
"""

import contextlib
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["patchwarden"]):
    from patchwarden.audit.upstreams.fetch_list import read_fetch_list
    from patchwarden.claims.addresses import commit_page, repository_of
    from patchwarden.claims.headers import read_claims
    from patchwarden.claims.osv import Advisories
    from patchwarden.errors import InputError

SEEDS = [
    b"hSubject: a Upstream Patch\n Reference: of https://github.com/o/r/commit/1234abc.patch\n",
    b"hUpstream: commit 1234abc\n - https://h/cgit/r.git/commit/?id=1234abd\nLink: git://h/pull/1",
    b"ahttps://u:p@sourceware.org/git/gitweb.cgi?p=r.git;a=commit",
    b"agit+https://gitlab.com/a/b/-/archive/1/b.tar.gz",
    b'o{"id": "CVE-2030-1001", "references": [{"type": "FIX", "url": "/c/1234abc"}],'
    b' "affected": [{"ranges": [{"type": "GIT", "events": [{"fixed": "1234abc"}]}]}]}',
    b'f{"schema_version": 1, "upstreams": [{"url": "https://h/r"}, "git@h:r", {"url": "ext::a"}]}',
]
FOLDER = tempfile.TemporaryDirectory()


def saved(data):
    path = Path(FOLDER.name, "input.json")
    path.write_bytes(data)
    return path


def header(data):
    claims = read_claims(data.decode(errors="replace"))
    assert all(int(each, 16) >= 0 for each in claims.ids)
    assert all("://" in url for url in claims.repositories)


def address(data):
    text = data.decode(errors="replace")
    assert len((repository_of(text) or "none").split()) == 1
    assert (commit_page(text, "1234abc") or "https://").startswith(("http://", "https://"))


def osv(data):
    with contextlib.suppress(InputError):
        Advisories(saved(data)).of("CVE-2030-1001")


def fetch_list(data):
    assert not any(url.startswith(("-", "ext::")) for url in read_fetch_list(saved(data))[0])


def one_input(data):
    if parser := {b"h": header, b"a": address, b"o": osv, b"f": fetch_list}.get(data[:1]):
        parser(data[1:])


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup([sys.argv[0], "-timeout=10", *sys.argv[1:]], one_input)
    atheris.Fuzz()
