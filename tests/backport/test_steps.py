"""Manifest, capture and decide, and the files that they share."""

import json
import shutil
import stat
from pathlib import Path

import pytest
from support.stories import CODE, FIX, FIXED, HEADER, Story, outcome

from patchwarden import backport
from patchwarden.errors import InputError, LimitExceeded
from patchwarden.gate import write_capture, write_decision, write_manifest
from patchwarden.limits.backport import (
    CAPTURE_BYTES,
    CHANGED_PATHS,
    FILE_BYTES,
    MANIFEST_BYTES,
    REFERENCE_COMMITS,
)

SAMPLES = Path(__file__).parents[1] / "samples" / "backport-v1"
MANIFEST, SOURCES = "reference-manifest.json", "reference-sources.json"
CAPTURE, VALIDATION = "candidate-capture.json", "semantic-validation.json"
SUMMARY = "semantic-validation.txt"
ALTERED = FIX | {CODE: FIXED.replace(">=", ">")}


def pin(story, **options):
    defaults = {"baseline": story.baseline, "references": story.references}
    return write_manifest(
        story.repo.path, story.out, upstream=story.upstream.path, **defaults | options
    )


def capture(story, files):
    return write_capture(story.repo.path, story.out, candidate=story.port(files).candidate)


def decide(folder):
    return write_decision(folder, no_build=True).validation


def edit(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def story(tmp_path):
    return Story(tmp_path)


@pytest.mark.parametrize(("files", "status"), [(FIX, "verified"), (ALTERED, "divergent")])
def test_the_steps_outlive_each_clone_and_write_what_check_writes(tmp_path, files, status):
    story = Story(tmp_path, apart=True).port(files)
    evidence = story.evidence(passed=["test_label"])
    story.judge(build_evidence=evidence, out=str(tmp_path / "at once"))
    pin(story)
    shutil.rmtree(story.upstream.path)
    write_capture(story.repo.path, story.out, candidate=story.candidate)
    shutil.rmtree(story.repo.path)
    assert write_decision(story.out, build_evidence=Path(evidence)).validation.status == status
    assert contents(story.out) == contents(tmp_path / "at once")


def test_only_the_private_files_hold_source(story):
    story.judge(ALTERED | {"src/new.c": 'char *own_name = "own words";\n'}, out=str(story.out))
    files = contents(story.out)
    assert set(files) == {MANIFEST, SOURCES, CAPTURE, VALIDATION, SUMMARY}
    for name in (MANIFEST, VALIDATION, SUMMARY):
        for text in (b"LABEL_MAX", b"memcpy", b"oversized", b"own_name", b"own words"):
            assert text not in files[name]
    for name in (SOURCES, CAPTURE):
        assert stat.S_IMODE((story.out / name).stat().st_mode) == 0o600
    assert f"{CODE}:7 in label_set" in files[SUMMARY].decode()
    assert story.candidate in files[SUMMARY].decode()


def test_the_baseline_stays_where_the_manifest_fixed_it(story):
    story.repo.git("branch", "release", story.baseline)
    manifest = pin(story, baseline="release")
    assert manifest.baseline_commit == manifest.parent_basis == story.baseline
    assert manifest.baseline_tree == story.repo.tree(story.baseline)
    story.baseline = story.repo.put({"src/label.h": HEADER.replace("64", "6400")}, story.baseline)
    story.repo.git("branch", "-f", "release", story.baseline)
    capture(story, FIX)
    assert decide(story.out).reason_code == "extra_change"


@pytest.mark.parametrize("name", [MANIFEST, CAPTURE])
def test_a_missing_or_oversized_file_is_not_evaluated(story, name):
    story.judge(FIX, out=str(story.out))
    with open(story.out / name, "wb") as file:
        file.truncate((MANIFEST_BYTES if name == MANIFEST else CAPTURE_BYTES) + 1)
    assert outcome(decide(story.out)) == ("not_evaluated", "limit_exceeded")
    (story.out / name).unlink()
    assert outcome(decide(story.out)) == ("not_evaluated", "comparison_artifact_missing")
    stored = backport.load_validation(story.out)
    assert (stored.exit_code, stored.gate_met, stored.workflow_status) == (4, False, "failed")


def test_a_capture_of_another_manifest_is_refused(story):
    story.judge(FIX, out=str(story.folder / "other"), tests="optional")
    pin(story)
    shutil.copy(story.folder / "other" / CAPTURE, story.out)
    with pytest.raises(InputError, match="another manifest"):
        decide(story.out)


def test_an_edited_manifest_is_refused_by_both_later_steps(story):
    story.judge({CODE: FIXED}, out=str(story.out))
    edit(story.out / MANIFEST, required_tests=[])
    with pytest.raises(InputError, match="another manifest"):
        decide(story.out)
    with pytest.raises(InputError, match="changed after it was made"):
        capture(story, {CODE: FIXED})


def test_an_edited_capture_is_refused(story):
    story.judge(FIX | {"src/new.c": "int back_door;\n"}, out=str(story.out))
    text = (story.out / CAPTURE).read_text()
    record = json.loads(text)
    for fields in (
        {"files": [each for each in record["files"] if each["upstream_path"]]},
        {"candidate_tree": "0" * 40},
        {"sources": {}},
        {"sources": dict.fromkeys(record["sources"], "AAAA")},
        {"capture_sha256": None},
        {"files": 7},
    ):
        (story.out / CAPTURE).write_text(json.dumps(record | fields))
        with pytest.raises(InputError, match=CAPTURE):
            decide(story.out)
    (story.out / CAPTURE).write_text(json.dumps(record, sort_keys=True))
    assert decide(story.out).reason_code == "extra_change"


def test_an_earlier_step_run_again_leaves_no_older_pass(story):
    story.judge(FIX, out=str(story.out))
    capture(story, ALTERED)
    assert not {VALIDATION, SUMMARY} & set(contents(story.out))
    pin(story)
    assert set(contents(story.out)) == {MANIFEST, SOURCES}


def test_a_step_past_a_limit_leaves_no_older_pass(story):
    def passes():
        assert story.judge(FIX, out=str(story.out)).gate_met

    many = FIX | {f"docs/{number}.md": "" for number in range(CHANGED_PATHS)}
    passes()
    assert outcome(story.judge(many, out=str(story.out))) == ("not_evaluated", "limit_exceeded")
    assert decide(story.out).status == "not_evaluated"
    too_wide = story.candidate
    for step in (
        lambda: write_capture(story.repo.path, story.out, candidate=too_wide),
        lambda: pin(story, references=story.references * (REFERENCE_COMMITS + 1)),
    ):
        passes()
        with pytest.raises(LimitExceeded):
            step()
        assert decide(story.out).status == "not_evaluated"


def test_a_file_past_the_limit_is_not_evaluated(story):
    verdict = story.judge(FIX | {"src/big.c": b"\n" * (FILE_BYTES + 1)})
    assert verdict.status == "not_evaluated" and "src/big.c" in verdict.reason


def test_a_fix_of_many_files_is_judged_to_its_last(tmp_path):
    before = {f"src/m{number:03}.c": f"int limit{number} = 1;\n" for number in range(150)}
    fix = {path: text.replace("= 1", "= 2") for path, text in before.items()}
    story = Story(tmp_path, fix, before=before)
    assert story.judge(fix).status == "equivalent"
    assert story.judge(fix | {"src/m149.c": before["src/m149.c"]}).status == "divergent"


def test_the_first_formats_are_still_read(tmp_path):
    folder = shutil.copytree(SAMPLES, tmp_path / "out")
    kept = backport.load_validation(folder)
    assert outcome(kept) == ("divergent", "hunk_altered")
    assert list(backport.load_reference(folder).test_files()) == ["tests/test_label.c"]
    again = decide(folder)
    assert (outcome(again), again.manifest_sha256) == (outcome(kept), kept.manifest_sha256)
    assert "context_not_captured" in {finding.code for finding in again.findings}


def test_the_second_formats_keep_the_code_around_the_fix(tmp_path):
    folder = shutil.copytree(SAMPLES.with_name("backport-v2"), tmp_path / "out")
    versions = [
        json.loads((folder / name).read_text())["schema_version"] for name in (SOURCES, CAPTURE)
    ]
    kept, again = backport.load_validation(folder), decide(folder)
    assert versions == [2, 2]
    assert outcome(kept) == ("plausible_needs_review", "context_definition_differs")
    assert (again.findings, again.manifest_sha256) == (kept.findings, kept.manifest_sha256)
    pinned = backport.load_reference(folder).surroundings.pinned()
    assert b"LABEL_MAX 64" in pinned.texts[pinned.ids["src/label.h"]]


@pytest.mark.parametrize(
    ("name", "load"),
    [
        (MANIFEST, backport.load_manifest),
        (SOURCES, backport.load_reference),
        (CAPTURE, backport.load_capture),
        (VALIDATION, backport.load_validation),
    ],
)
def test_a_newer_format_is_refused(tmp_path, name, load):
    folder = shutil.copytree(SAMPLES, tmp_path / "out")
    edit(folder / name, schema_version=99, novelty=True)
    with pytest.raises(InputError, match=rf"{name}.*newer.*upgrade"):
        load(folder)
