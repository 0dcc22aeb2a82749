"""Debian's own libxml2, fetched with a private apt state so that the system's is untouched."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.cli import patchwarden
from support.plans import plan_of

from patchwarden.audit.apply.base_tree import find_base_tree
from patchwarden.audit.apply.replay import parse_step


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def write_source_lists(folder):
    """The system's own lists of Debian's archives, asking for sources."""
    folder.mkdir()
    system = Path("/etc/apt")
    for path in [*system.glob("sources.list"), *system.glob("sources.list.d/*")]:
        if path.suffix == ".sources":
            entries = re.sub(r"(?m)^Types:.*", "Types: deb-src", path.read_text()).split("\n\n")
            kept = "\n\n".join(entry for entry in entries if "/debian" in entry)
        else:
            kept = "\n".join(
                f"deb-src {rest}"
                for rest in re.findall(r"(?m)^deb\s(.*/debian.*)", path.read_text())
            )
        if kept:
            (folder / path.name).write_text(kept + "\n")


@pytest.fixture(scope="module")
def fetched(tmp_path_factory):
    root = tmp_path_factory.mktemp("apt")
    write_source_lists(root / "sources")
    for folder in ("lists/partial", "cache/archives/partial", "no-clones"):
        (root / folder).mkdir(parents=True)
    settings = {
        "Dir::Etc::SourceList": "/dev/null",
        "Dir::Etc::SourceParts": root / "sources",
        "Dir::State::Lists": root / "lists",
        "Dir::Cache": root / "cache",
        "Acquire::Retries": 3,
    }
    apt = ["apt-get", "-q", *(f"-o{name}={value}" for name, value in settings.items())]
    run(*apt, "update", cwd=root)
    run(*apt, "source", "--download-only", "libxml2", cwd=root)
    (description,) = root.glob("*.dsc")
    run("dpkg-source", "-x", description, "applied", cwd=root)
    run("dpkg-source", "-x", "--skip-patches", description, "unapplied", cwd=root)
    shutil.copytree(root / "applied", root / "unrecorded", symlinks=True)
    shutil.rmtree(root / "unrecorded/.pc")
    return root


def trees(package):
    """The release that the audit starts from, and the tree that it ends with."""
    (series,) = plan_of(package).series
    parsed = [parse_step(step, series.rules) for step in series.steps]
    ground = find_base_tree(series, parsed, [])
    links = ground.applier.replay(ground.tree, parsed)
    assert not [link.step.path for link in links if link.problem or link.failures]
    return ground.tree, links[-1].after


def assert_same(tree, folder):
    on_disk = {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and not path.is_symlink() and ".pc" not in path.parts
    }
    ours = {path: tree.read(path) for path, entry in tree.walk() if entry.is_file}
    assert [path for path in ours | on_disk if ours.get(path) != on_disk.get(path)] == []


@pytest.mark.parametrize("state", ["applied", "unapplied", "unrecorded"])
def test_the_whole_series_applies_as_dpkg_source_applies_it(fetched, state):
    release, final = trees(fetched / state)
    assert_same(release, fetched / "unapplied")
    assert_same(final, fetched / "applied")


def test_every_cve_patch_gets_a_row(fetched):
    package = fetched / "applied"
    expected = {
        str(path.relative_to(package))
        for path in (package / "debian/patches").rglob("*")
        if path.is_file() and path.name != "series"
        if re.search(
            rb"CVE-\d{4}-\d+", bytes(path.name, "utf-8") + path.read_bytes().split(b"\n+++")[0]
        )
    }
    done = patchwarden(
        "audit", package, "--upstreams", fetched / "no-clones", "--json", "--no-cache"
    )
    result = json.loads(done.stdout)
    assert len(expected) > 3
    assert {row["path"] for row in result["patches"] if row["cves"]} == expected
    assert {row["status"] for row in result["patches"]} == {"not_evaluated"}
    assert any("libxml2" in (clone["url"] or "") for clone in result["clones_to_get"])
    assert done.returncode == 4
