"""What a user installs: a wheel or a git URL, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import click
import pytest
from support.repos import Repo

import patchwarden
from patchwarden.cli.root import patchwarden as root

PROJECT = Path(__file__).parents[2]
BUILD_FILES = ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("route, has_compiler", [("wheel", True), ("git URL", False)])
def test_an_installed_copy_runs_the_demo(route, has_compiler, tmp_path, monkeypatch):
    monkeypatch.delenv("PATCHWARDEN_NATIVE", raising=False)
    left_out = ["*.pyc"]  # compiling takes minutes, so the wheel gets the checkout's build
    if not has_compiler:
        left_out.append("_native")
        monkeypatch.setenv("CC", "no-such-compiler")
    clone = Repo(tmp_path / "clone")
    shutil.copytree(PROJECT / "src", clone.path / "src", ignore=shutil.ignore_patterns(*left_out))
    clone.commit({n: (PROJECT / n).read_bytes() for n in BUILD_FILES})
    pip = (sys.executable, "-m", "pip", "-q")
    offline = ("--no-deps", "--no-build-isolation")
    source = f"git+{clone.path.as_uri()}"
    if route == "wheel":
        run(*pip, "wheel", *offline, "-w", tmp_path, clone.path)
        source = next(tmp_path.glob("*.whl"))
    run(*pip, "install", *offline, "--target", tmp_path / "site", source)
    shutil.rmtree(clone.path)

    # -S leaves out the .pth file that points at the checkout
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    demo = (sys.executable, "-S", "-m", "patchwarden", "demo", "--json", "--html", "page.html")
    installed = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": path}}
    result = json.loads(run(*demo, **installed))
    doctor = json.loads(
        run(sys.executable, "-S", "-m", "patchwarden", "doctor", "--json", **installed)
    )

    tools = {each["name"]: each["available"] for each in doctor["tools"]}
    assert tools["compiled lexers"] == has_compiler
    assert [each["status"] for each in result["backports"]] == ["equivalent", "divergent"]
    assert [each["outcome"] for each in result["hidden"]] == [
        "passed",
        "failed",
        "verified",
        "refused",
    ]
    assert "read_label" in (tmp_path / "page.html").read_text()


def commands(group):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command)
        else:
            yield command


def test_every_command_has_an_example_and_json_output():
    found = list(commands(root))
    assert len(found) > 20
    assert [each.name for each in found if "patchwarden " not in f"{each.help}{each.epilog}"] == []
    assert [each.name for each in found if not any("--json" in p.opts for p in each.params)] == []


def test_every_public_name_can_be_imported():
    assert [
        getattr(patchwarden, name).__name__ for name in patchwarden.__all__
    ] == patchwarden.__all__
