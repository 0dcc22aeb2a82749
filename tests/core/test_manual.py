"""The manual's links lead somewhere, its paths exist, and the tutorial shows real output."""

import doctest
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from patchwarden.reasons import REASONS

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "src/patchwarden"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCED = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    readme = ROOT / "README.md"
    assert set(PAGES) - {target for target, _ in links(readme)} == {readme}


@each_page
def test_every_source_path_exists(page):
    """Other projects' paths are examples too, so ours are known by how they start or end."""
    ours = r"src/patchwarden/|benchmarks/|scripts/|fuzz/\w|tests/\w+/"
    if page.name == "architecture.md":
        ours += r"|.*(/|\.py)$"
    named = re.findall(r"(?<![\w./-])[\w./-]+", " ".join(re.findall(r"`(.+?)`", prose(page))))
    named += re.findall(r"\b(?:benchmarks|fuzz)/\w+\.py", page.read_text())
    paths = {each for each in named if re.match(ours, each)}
    assert {p for p in paths if not (ROOT / p).exists() and not (PACKAGE / p).exists()} == set()


def test_the_context_page_explains_every_context_code():
    named = set(re.findall(r"`(?:context_)?(\w+)`", prose(ROOT / "docs/context.md")))
    codes = {code.removeprefix("context_") for code in REASONS if code.startswith("context_")}
    assert codes - named == set()


def test_the_library_page_names_only_public_names():
    rows = re.findall(r"(?m)^\|.*\| `([a-z.]+)` \| (`.*`) \|$", prose(ROOT / "docs/library.md"))
    assert len(rows) > 10
    for module, names in rows:
        public = import_module(f"patchwarden.{module}").__all__
        assert set(re.findall(r"`(\w+)[\w.]*`", names)) - set(public) == set()


def test_the_tutorial_shows_what_its_commands_print(tmp_path):
    blocks = FENCED.findall((ROOT / "docs/tutorial.md").read_text())
    shown = "".join(text for kind, text in blocks if kind == "console")
    steps = re.findall(r"(?m)^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", shown)
    separator = "status=$?; printf '\\0'; (exit $status)\n"
    script = separator.join(command.replace("\n> ", "\n") for command, _ in steps)
    environment = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "HOME": str(tmp_path),
        "COLUMNS": "100",
        "GIT_COMMITTER_NAME": "Example",
        "GIT_COMMITTER_EMAIL": "example@example.org",
    }
    subprocess.run([ROOT / "scripts/tutorial-example"], cwd=tmp_path, check=True)
    done = subprocess.run(
        ["sh", "-c", "exec 2>&1\n" + script],
        cwd=tmp_path / "label",
        env=environment,
        capture_output=True,
        text=True,
    )

    assert len(steps) > 10
    for (command, expected), printed in zip(steps, done.stdout.split("\0"), strict=True):
        pattern = expected.replace("...\n", "...")
        is_same = doctest.OutputChecker().check_output(pattern, printed, doctest.ELLIPSIS)
        assert is_same, f"$ {command}{printed}"
