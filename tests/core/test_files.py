import os
from pathlib import Path

import pytest

from patchwarden.errors import InputError
from patchwarden.files import read_bytes, write_atomic
from patchwarden.printable import printable


def test_a_read_stops_at_its_limit(tmp_path):
    (tmp_path / "file").write_bytes(b"12345")
    assert read_bytes(tmp_path / "file", limit=5, what="it") == b"12345"
    for path in (tmp_path / "file", Path("/dev/zero")):
        with pytest.raises(InputError, match="larger than the limit of 4 bytes"):
            read_bytes(path, limit=4, what="it")


@pytest.mark.parametrize("name", [".", "file/below", "nul\0", "\ud800", "x" * 300], ids=range(5))
def test_a_path_that_cannot_be_used(tmp_path, name):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/file").touch()
    with pytest.raises(InputError, match="cannot read the notes"):
        read_bytes(tmp_path / "in" / name, limit=9, what="the notes")
    with pytest.raises(InputError, match="choose a writable folder"):
        write_atomic(tmp_path / "in" / name, b"x")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "in"]


def test_a_write_makes_its_folder_and_sets_its_mode(tmp_path):
    path = tmp_path / "new/folder/file"
    write_atomic(path, b"public")
    write_atomic(path, b"private", mode=0o600)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"private", 0o600)


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch, failure):
    def fail(_):
        raise failure

    write_atomic(tmp_path / "file", b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((InputError, KeyboardInterrupt)):
        write_atomic(tmp_path / "file", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_link_is_replaced_and_not_followed(tmp_path):
    (tmp_path / "other").write_bytes(b"kept")
    (tmp_path / "link").symlink_to("other")
    write_atomic(tmp_path / "link", b"new")
    assert (tmp_path / "other").read_bytes() == b"kept"
    assert (tmp_path / "link").read_bytes() == b"new"


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(tmp_path / "pipe", "r+b", buffering=0) as pipe:
        write_atomic(tmp_path / "pipe", b"named,")
        write_atomic(Path(f"/dev/fd/{pipe.fileno()}"), b"numbered")
        assert pipe.read(99) == b"named,numbered"
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("café 日本語\xa0[b]", "café 日本語\xa0[b]"),
        ("\x1b[2J\r\x07\x9b\x7f", r"\x1b[2J\r\x07\x9b\x7f"),
        ("\u202e\u2066\u200b\u2028", r"\u202e\u2066\u200b\u2028"),
        ("admin\u3164", r"admin\u3164"),
        (b"caf\xe9", r"caf\xe9"),
        ("\ud800", r"\ud800"),
    ],
    ids=range(6),
)
def test_foreign_text_prints_as_text(text, shown):
    assert printable(text) == shown


def test_only_the_characters_asked_for_are_kept():
    assert printable("a\n\tb", keep="\n") == "a\n\\tb"
    assert printable("".join(map(chr, range(0x11000)))).replace(" ", "").encode()
