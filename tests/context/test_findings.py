"""What a context finding says, and that it survives being stored."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.cli import patchwarden
from support.stories import CODE, FIX, FIXED, HEADER, VULNERABLE, Story, codes, judge_port, outcome
from support.twins import all_twins

from patchwarden.backport.context import changed_functions, sides
from patchwarden.backport.gather import tree_files
from patchwarden.gate import write_capture, write_decision, write_manifest

HEADER_PATH = "src/label.h"
LARGER = HEADER.replace("LABEL_MAX 64", "LABEL_MAX 512")


def upstream_then(tmp_path, change, **options):
    """Upstream makes `change`, does other work, and then the fix. The branch has only the fix."""
    story = Story(tmp_path, **options)
    upstream = story.upstream
    tip = upstream.put({"NEWS": "One.\n"}, story.parent)
    story.origin = tip = upstream.put(change, tip)
    for number in range(12):
        tip = upstream.put({"NEWS": f"{number}\n"}, tip)
    fixed = change.get(CODE, VULNERABLE).replace(
        "    memcpy(", FIXED.split("0;\n")[1].split("    memcpy(")[0] + "    memcpy("
    )
    story.references = [upstream.put(FIX | {CODE: fixed}, tip)]
    return story.port(FIX)


def in_three_steps(story):
    """With upstream's clone gone before the capture, and ours before the decision."""
    write_manifest(
        story.repo.path,
        story.out,
        upstream=story.upstream.path,
        baseline=story.baseline,
        references=story.references,
    )
    shutil.rmtree(story.upstream.path)
    with ThreadPoolExecutor() as fresh:  # a thread has caches of its own
        fresh.submit(write_capture, story.repo.path, story.out, candidate=story.candidate).result()
    shutil.rmtree(story.repo.path)
    return write_decision(story.out, no_build=True).validation


@pytest.mark.parametrize(
    "change",
    [
        {HEADER_PATH: LARGER},
        {CODE: VULNERABLE.replace("size_t length)", "int length)")},
        {CODE: VULNERABLE.replace("    label->flags", "    length += 1;\n    label->flags")},
    ],
    ids=["a macro", "a type", "a statement"],
)
def test_a_finding_names_the_upstream_commit_that_made_the_difference(tmp_path, change):
    story = upstream_then(tmp_path, change, apart=True)
    verdict = story.judge()
    assert verdict.reason.endswith(f"upstream changed this in {story.origin}")
    assert in_three_steps(story).findings == verdict.findings


def test_it_names_the_commit_that_took_a_statement_out(tmp_path):
    older = VULNERABLE.replace("    label->flags", "    length += 1;\n    label->flags")
    story = upstream_then(tmp_path, {CODE: VULNERABLE}, before={CODE: older})
    story.port(
        FIX | {CODE: FIXED.replace("    label->flags", "    length += 1;\n    label->flags")}
    )
    assert story.origin in story.judge().reason


def test_the_terminal_and_the_page_show_both_definitions(tmp_path):
    story = upstream_then(tmp_path, {HEADER_PATH: LARGER})
    page = tmp_path / "review.html"
    done = patchwarden(*story.check_command("--no-build", "--html", page), env={"COLUMNS": "160"})
    assert done.returncode == 3
    assert "src/label.c:7 in label_set: LABEL_MAX has another value here" in " ".join(
        done.stdout.split()
    )
    assert any("LABEL_MAX 512" in row and "LABEL_MAX 64" in row for row in done.stdout.splitlines())
    assert "<mark>512</mark>" in page.read_text() and "<mark>64</mark>" in page.read_text()


def test_the_decision_holds_no_source(tmp_path):
    story = upstream_then(tmp_path, {HEADER_PATH: LARGER.replace("512", "(0x1234567)")}, apart=True)
    assert codes(in_three_steps(story)) == {"context_definition_differs"}
    for name in ("reference-manifest.json", "semantic-validation.json", "semantic-validation.txt"):
        assert "0x1234567" not in (story.out / name).read_text()


WITH_A_WRONG_TWIN = [each for each in all_twins() if each.code != "context_none"]


@pytest.mark.parametrize("twins", WITH_A_WRONG_TWIN[::3], ids=lambda twins: twins.title)
def test_the_three_steps_find_what_check_finds(tmp_path, twins):
    story = twins.story(tmp_path, wrong=True, apart=True)
    expected = story.judge().findings
    assert in_three_steps(story).findings == expected


@pytest.mark.parametrize("fix", [FIX, {"bin/run": "#!/bin/sh\ndate\n"}, {"run.sh.in": "date\n"}])
def test_a_manifest_that_was_stored_without_the_context_asks_to_be_made_again(tmp_path, fix):
    story = Story(tmp_path, fix).port(fix)
    write_manifest(story.repo.path, story.out, baseline=story.baseline, references=story.references)
    stored = story.out / "reference-sources.json"
    older = json.loads(stored.read_text()) | {"schema_version": 1}
    del older["surroundings"]
    stored.write_text(json.dumps(older))
    write_capture(story.repo.path, story.out, candidate=story.candidate)
    verdict = write_decision(story.out, no_build=True).validation
    assert outcome(verdict) == ("plausible_needs_review", "context_not_captured")
    assert "`patchwarden capture` again" in verdict.reason


@pytest.mark.parametrize("twins", WITH_A_WRONG_TWIN[1::4], ids=lambda twins: twins.title)
def test_the_far_part_of_a_search_finds_what_the_near_part_would(tmp_path, monkeypatch, twins):
    story = twins.story(tmp_path, wrong=True)
    expected = story.judge().findings
    monkeypatch.setattr(sides, "READ_IN_TURN", 0)
    with ThreadPoolExecutor(1) as afresh:
        assert afresh.submit(story.judge).result().findings == expected


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [
        (tree_files, "CONTEXT_BYTES", 1_000),
        (sides, "CONTEXT_LOOKUPS", 0),
        (changed_functions, "CONTEXT_FILE_WORK", 10),
    ],
)
def test_a_search_past_its_limit_is_no_pass(tmp_path, monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    own = {"src/old.c": f"/* {tmp_path} */\n" + "int filler;\n" * 200}
    assert outcome(Story(tmp_path, drift=own).judge(FIX)) == ("not_evaluated", "limit_exceeded")


def test_a_file_that_cannot_be_read_as_code_passes_only_if_it_is_upstreams(tmp_path):
    old = "function f(a) {\n  count();\n  use(a);\n}\n@@ not JavaScript\n"
    new = old.replace("  use(", "  if (a > 9) return;\n  use(")
    options = {"fix": {"a.js": new}, "before": {"a.js": old}}
    assert Story(tmp_path / "same", **options).judge({"a.js": new}).status.accepted
    story = Story(tmp_path / "other", **options, drift={"a.js": old + "more();\n"})
    assert codes(story.judge({"a.js": new + "more();\n"})) == {"context_unreadable"}


def test_a_helper_is_compared_however_many_other_files_there_are(tmp_path):
    """Each file's filter of words now and then says yes to a name that it lacks."""
    others = {f"lib/m{n}.py": ",".join(f"w{k + n}" for k in range(400)) for n in range(400)}
    helper = "def is_safe(name):\n    return name.%s('/')\n"
    use = "from util import is_safe\n\n\ndef read(name):\n%s    return open(name)\n"
    before = others | {"util.py": helper % "startswith", "a.py": use % ""}
    fix = {"a.py": use % "    if not is_safe(name):\n        return None\n"}
    verdict = judge_port(tmp_path, before, fix, fix, drift={"util.py": helper % "endswith"})
    assert codes(verdict) == {"context_callee_differs"}
