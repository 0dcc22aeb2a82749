"""What must hold for a folder of RPM, Alpine, Buildroot or OpenWrt packages."""

import pytest
from support.cli import patchwarden
from support.layers import COPY, diff, header, with_check
from support.packages import SPEC, apkbuild, buildroot, openwrt, package, spec
from support.repos import Repo

from patchwarden.audit.formats.registry import FORMATS

FILES = {"rpm": spec(), "alpine": apkbuild(), "buildroot": buildroot(), "openwrt": openwrt()}
LOOP = "".join(f"%define m{n} %{{m{n + 1}}}%{{m{n + 1}}}\n" for n in range(30)) + "%{m0}\n"


def patch_path(kind):
    return "patches/fix.patch" if kind == "openwrt" else "fix.patch"


@pytest.fixture(params=FILES)
def kind(request):
    return request.param


@pytest.fixture
def tree(kind, world):
    return package(world, {**FILES[kind], patch_path(kind): world.good}).parent


def rewrite(kind, tree, change):
    (path,) = (tree / "demo" / name for name in FILES[kind])
    path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("kind", "files", "cause"),
    [
        ("rpm", {"bad.spec": "Summary: no more\n"}, "no Name"),
        ("rpm", {"bad.spec": b"\0\1\2"}, "not text"),
        ("rpm", {"bad.spec": SPEC + "%if 1\n"}, "no %endif"),
        ("rpm", {"bad.spec": SPEC + "%endif\n"}, "line 8: %endif has no %if"),
        ("rpm", {"bad.spec": SPEC + "Patch0: %{open\n"}, "never closed"),
        ("rpm", {"bad.spec": SPEC + "Patch1: a\nPatch1: b\n"}, "Patch1 is given twice"),
        ("rpm", {"bad.spec": SPEC + "%define a %{a}\n%a\n"}, "loop"),
        ("rpm", {"bad.spec": SPEC + LOOP}, "loop"),
        ("rpm", {"bad.spec": "%include bad.spec\n"}, "loop|deep"),
        ("alpine", {"APKBUILD": "pkgname=bad\n"}, "no pkgver"),
        ("alpine", apkbuild('depends="open'), "not closed"),
        ("alpine", apkbuild("prepare() { prepare; }"), "deep"),
        ("alpine", apkbuild("a=xx\n" + "a=$a$a\n" * 40), "limit"),
        ("buildroot", {"bad.mk": "ifdef A\n$(eval $(generic-package))\n"}, "no endif"),
        (
            "buildroot",
            {"bad.mk": "BAD_VERSION = $(BAD_VERSION)\n$(eval $(generic-package))"},
            "loop",
        ),
        ("openwrt", openwrt("define Build/Prepare"), "no endef"),
    ],
)
def test_a_file_that_cannot_be_read_says_why_and_costs_only_its_own_rows(world, kind, files, cause):
    package(world, {**FILES[kind], patch_path(kind): world.good})
    tree = package(world, {**files, patch_path(kind): world.good}, "bad").parent
    rows = {row.path: row for row in world.audit(tree).patches}
    assert rows.pop(f"demo/{patch_path(kind)}").status.accepted
    assert set(rows) == {f"bad/{name}" for name in (*files, patch_path(kind))}
    for row in rows.values():
        assert row.reason_code == "recipe_unreadable"
        assert f"bad/{next(iter(files))}" in row.reason
        assert any(each in row.reason for each in cause.split("|"))


def test_a_file_may_be_saved_as_on_windows_or_in_latin_1(kind, world, tree):
    rewrite(kind, tree, lambda data: b"\xef\xbb\xbf" + (data + b"# \xe9\n").replace(b"\n", b"\r\n"))
    assert world.verdicts(tree) == {"fix.patch": "equivalent"}


def test_none_of_its_code_is_run(kind, world, tree):
    touch = f"touch {world.root}/ran"
    code = {"rpm": f"%global a %({touch})", "alpine": f"a=$({touch})\n{touch}"}
    rewrite(
        kind, tree, lambda data: f"{code.get(kind, f'A := $(shell {touch})')}\n".encode() + data
    )
    assert world.verdicts(tree) == {"fix.patch": "equivalent"}
    assert not (world.root / "ran").exists()


def test_a_file_far_outside_the_package_is_not_read(world):
    (world.root / "secret").write_text("Subject: private\n")
    folder = package(world, {**buildroot(), "series": "../../secret\n"})
    (row,) = world.audit(folder).patches
    assert (row.reason_code, row.sha256) == ("unsafe_path", None)


def test_the_cache_spares_reading_and_sees_every_change(kind, world, tree, monkeypatch):
    def verdicts():
        return world.verdicts(tree, cache=world.root / "cache")

    assert verdicts() == {"fix.patch": "equivalent"}
    with monkeypatch.context() as patched:
        patched.setattr(FORMATS[kind], "read", None)
        assert verdicts() == {"fix.patch": "equivalent"}
    undo = patch_path(kind).replace("fix", "undo")
    package(world, {undo: diff(with_check(), COPY)})
    listed = b"fix.patch\nPatch1: undo.patch" if kind == "rpm" else b"fix.patch undo.patch"
    rewrite(kind, tree, lambda data: data.replace(b"fix.patch", listed))
    assert verdicts() == {"fix.patch": "fix_undone"}


def test_since_sees_a_new_patch_a_new_version_and_a_deleted_fix(kind, world, tree):
    repo = Repo(tree)
    repo.commit({})
    options = {"since": "HEAD", "cache": world.root / "cache"}
    assert world.verdicts(tree, **options) == {}
    rewrite(kind, tree, lambda data: data.replace(b"1.0", b"1.7"))
    assert world.verdicts(tree, **options) == {"fix.patch": "release_not_found"}
    repo.git("checkout", ".")
    (tree / "demo" / patch_path(kind)).unlink()
    rewrite(
        kind, tree, lambda data: data.replace(b"Patch0: fix.patch", b"").replace(b"fix.patch", b"")
    )
    assert world.verdicts(tree, **options) == {"fix.patch": "fix_removed"}
    repo.commit({})
    package(world, {**FILES[kind], patch_path(kind): world.good})
    assert world.verdicts(tree, **options) == {"fix.patch": "equivalent"}


def test_a_reviewed_patch_can_be_waived(kind, world, tree):
    package(
        world, {patch_path(kind): header(world.fix) + diff(COPY, with_check().replace(">=", ">"))}
    )
    (row,) = world.audit(tree).patches
    report, waivers = world.root / "report.json", world.root / "waivers.json"
    report.write_text(world.cli("--json", path=tree).stdout)
    done = patchwarden(
        "waive", report, row.path, "--reviewer=R", "--reason=Read", "--waivers", waivers
    )
    assert done.returncode == 0, done.stderr
    assert row.exit_code != 0 == world.audit(tree, waivers=waivers).exit_code
