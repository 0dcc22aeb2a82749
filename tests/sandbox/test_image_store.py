"""Importing, exporting and guarding images, on small ones written by hand."""

import gzip
import hashlib
import io
import json
import os
import random
import shutil
import tarfile
from pathlib import Path

import pytest
from support import oci
from support.cli import patchwarden
from support.oci import LAUNCHER

from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.sandbox import (
    Job,
    Limits,
    export_image,
    get_provider,
    import_image,
    list_images,
    open_image,
)
from patchwarden.sandbox.image import rootfs
from patchwarden.sandbox.image.tarstream import Budget, TarStream

SAMPLE = Path(__file__).parent.parent / "samples/image-store-v1.tar.gz"


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("PATCHWARDEN_IMAGE_STORE", str(tmp_path / "store"))
    return tmp_path / "store"


@pytest.fixture
def imported(tmp_path):
    def run(*layers, **config):
        digest = oci.archive(tmp_path / "image.tar", *layers, **config)
        return import_image(tmp_path / "image.tar", digest=digest)

    return run


def test_layers_are_merged_as_an_engine_merges_them(imported):
    lower = [("gone", b"1"), ("opaque/old", b"1"), ("kept/old", b"1"), ("opt/node-20", b"node")]
    upper = [
        (".wh.gone", b""),
        ("opaque/new", b"2"),
        ("opaque/.wh..wh..opq", b""),
        ("kept", "folder"),
        ("kept/same", "hardlink", "kept/old"),
        ("kept/null", "device"),
        ("opt/bin/node", "symlink", "/opt/node-20"),
        ("usr/bin/python3", "symlink", os.path.realpath("/bin/sh")),
    ]
    image = imported(LAUNCHER + lower, upper, config={"Env": ["PATH=/opt/bin"]})
    assert not (image.rootfs / "gone").exists()
    assert os.listdir(image.rootfs / "opaque") == ["new"]
    assert sorted(os.listdir(image.rootfs / "kept")) == ["old", "same"]
    assert (image.rootfs / "kept/same").stat().st_mode & 0o7777 == 0o755
    assert image.programs == {"node": "/opt/bin/node"}
    assert image.languages == ("javascript",)


def test_no_link_in_a_layer_leads_a_write_outside_the_root(imported, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    links = [("door", "symlink", str(outside)), ("tmp", "symlink", str(outside))]
    image = imported([*LAUNCHER, *links, ("door/planted", b"x"), (f"{outside}/absolute", b"x")])
    assert not list(outside.iterdir())
    assert (image.rootfs / "door/planted").is_file()
    assert not (image.rootfs / "tmp").is_symlink()


@pytest.mark.parametrize(
    ("layer", "config", "message"),
    [
        ([*LAUNCHER, ("../escape", b"x")], {}, "leaves the root"),
        ([*LAUNCHER, ("a/" * 200 + "b", b"x")], {}, "too deep"),
        ([*LAUNCHER, ("n" * 100_000, b"x")], {}, "tar header is over the limit"),
        ([*LAUNCHER, ("a", "hardlink", "etc/absent")], {}, "no file of the image"),
        (oci.tar([*LAUNCHER, ("big", bytes(5000))])[:4000], {}, "cut short"),
        (b"text" * 200, {}, "not a sound tar file"),
        (LAUNCHER[:1], {}, "no /usr/bin/env"),
        (LAUNCHER, {"architecture": "s390x"}, "it is for linux/s390x"),
        (LAUNCHER, {"config": {"Volumes": {"/data": {}}}}, "VOLUME"),
        (LAUNCHER, {"rootfs": {"diff_ids": [oci.sha256(b"")]}}, "not the one in its config"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_image_is_refused_and_leaves_nothing(imported, store, layer, config, message):
    with pytest.raises(InputError, match=message):
        imported(layer, **config)
    assert sorted(os.listdir(store)) == ["lock", "store.json"]


def test_a_layer_that_claims_to_be_huge_is_refused_before_it_is_inflated(imported):
    member = tarfile.TarInfo("huge")
    member.size = 1 << 40
    with pytest.raises(InputError, match="inflates past the limit"):
        imported(member.tobuf())


def test_a_blob_or_an_image_that_is_not_the_named_one_is_refused(tmp_path):
    files, digest = oci.layout(LAUNCHER)
    (tmp_path / "good.tar").write_bytes(oci.tar(files.items()))
    with pytest.raises(InputError, match=f"its digest is {digest}"):
        import_image(tmp_path / "good.tar", digest=oci.sha256(b""))
    for name in (name for name in files if name.startswith("blobs")):
        (tmp_path / "bad.tar").write_bytes(oci.tar({**files, name: files[name][::-1]}.items()))
        with pytest.raises(InputError, match="does not have that digest"):
            import_image(tmp_path / "bad.tar")
    assert list_images() == ()


@pytest.mark.parametrize(
    "content",
    [None, b"", b"not a tar", gzip.compress(bytes(9999))[:-9]],
    ids=["absent", "empty", "text", "cut short"],
)
def test_the_command_refuses_what_is_no_archive(tmp_path, content):
    if content is not None:
        (tmp_path / "x.tar").write_bytes(content)
    done = patchwarden("image", "import", tmp_path / "x.tar")
    assert done.returncode == 2
    assert "cannot import" in done.stderr and "x.tar" in done.stderr


def test_an_image_keeps_its_digest_through_export_and_import(imported, tmp_path):
    digest = imported(LAUNCHER).digest
    assert patchwarden("image", "export", digest, tmp_path / "a.tar").returncode == 0
    other = {"PATCHWARDEN_IMAGE_STORE": str(tmp_path / "other")}
    done = patchwarden("image", "import", tmp_path / "a.tar", "--json", env=other)
    assert json.loads(done.stdout)["digest"] == digest
    listed = json.loads(patchwarden("image", "list", "--json", env=other).stdout)
    assert [image["digest"] for image in listed["images"]] == [digest]
    export_image(digest, tmp_path / "b.tar", store=tmp_path / "other")
    assert (tmp_path / "a.tar").read_bytes() == (tmp_path / "b.tar").read_bytes()
    assert import_image(open_image(digest).layout, store=tmp_path / "third").digest == digest


def rewrite_keeping_size_and_mtime(path):
    before = path.stat()
    path.write_bytes(path.read_bytes()[::-1])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace_with_link(path):
    path.rename(copy := path.parents[3] / "copy")
    path.symlink_to(copy)


TAMPERING = {
    "altered": lambda image: rewrite_keeping_size_and_mtime(image.rootfs / "bin/sh"),
    "added": lambda image: (image.rootfs / "usr/bin/extra").touch(),
    "removed": lambda image: (image.rootfs / "usr/bin/env").unlink(),
    "mode": lambda image: (image.rootfs / "bin/sh").chmod(0o777),
    "file to link": lambda image: replace_with_link(image.rootfs / "bin/sh"),
    "folder to link": lambda image: replace_with_link(image.rootfs / "usr/bin"),
    "blob": lambda image: rewrite_keeping_size_and_mtime(
        max((image.layout / "blobs/sha256").iterdir())
    ),
    "index": lambda image: (image.layout / "index.json").write_text("{}"),
}


@pytest.mark.parametrize("tamper", TAMPERING.values(), ids=TAMPERING)
def test_an_image_that_was_changed_does_not_run_until_it_is_imported_again(imported, tamper):
    image = imported(LAUNCHER)
    tamper(image)
    job = Job(image=image, argv=("/bin/sh",), limits=Limits(wall_ms=1000, memory_mb=64))
    for attempt in (
        lambda: open_image(image.digest),
        lambda: get_provider("bwrap").run(job),
        lambda: get_provider("podman").run(job),
    ):
        with pytest.raises(CannotEvaluate, match="changed after it was pinned"):
            attempt()
    assert list_images()[0].problem
    assert imported(LAUNCHER) == image
    assert list_images()[0].problem is None


def test_an_image_moved_to_another_digests_name_does_not_run(imported):
    image, other = imported(LAUNCHER), oci.sha256(b"other")
    image.folder.rename(image.folder.with_name(other.replace(":", "-")))
    with pytest.raises(CannotEvaluate, match="its manifest has the digest"):
        open_image(other)


def test_an_image_is_hashed_again_only_when_a_file_was_touched(imported, monkeypatch):
    image, hashed, real = imported(LAUNCHER), [], rootfs.flatten
    monkeypatch.setattr(rootfs, "flatten", lambda *given: hashed.append(1) or real(*given))
    open_image(image.digest)
    assert not hashed
    os.utime(image.rootfs / "bin/sh")
    (image.folder / "seal").write_bytes(b"damaged\0\0\0")
    assert open_image(image.digest) == open_image(image.digest) == image
    assert hashed == [1]


def test_a_digest_must_be_well_formed_and_present():
    with pytest.raises(InputError, match="not an image digest"):
        open_image("sha256:../../x")
    with pytest.raises(CannotEvaluate, match="image build"):
        open_image(oci.sha256(b""))


def test_the_kept_sample_opens_and_a_newer_store_is_refused(store):
    shutil.unpack_archive(SAMPLE, store)
    (image,) = list_images()
    assert (image.problem, image.languages) == (None, ("javascript",))
    (store / "store.json").write_text('{"schema_version": 2}')
    for command in ("list", "build"):
        done = patchwarden("image", command)
        assert done.returncode == 2 and "upgrade patchwarden" in done.stderr


def members(data):
    stream = TarStream(io.BytesIO(data), Budget(bytes=1 << 22))
    found = [(m.name, m.linkname, b"".join(stream.content())) for m in stream.members()]
    return found, stream.digest


@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_random_tars_read_back_as_written_and_damaged_ones_are_only_ever_refused(format):
    rng = random.Random(format)

    def name():
        return "".join(rng.choices("ab é=\n😀", k=rng.choice([1, 20, 150])))

    for _ in range(150):
        written = [(name(), "", rng.randbytes(rng.choice([0, 1, 512, 700]))) for _ in range(3)]
        written.append((name(), name(), b""))
        data = oci.tar([(n, "symlink", t) if t else (n, c) for n, t, c in written], format)
        digest = "sha256:" + hashlib.sha256(data).hexdigest()
        assert members(data) == members(gzip.compress(data)) == (written, digest)
        damaged = bytearray(data)
        damaged[rng.randrange(len(data.rstrip(b"\0")))] ^= rng.randrange(1, 256)
        try:
            assert members(bytes(damaged))[1] != digest
        except InputError:
            continue
