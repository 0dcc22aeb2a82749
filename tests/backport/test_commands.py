"""The real command line, and bad input."""

import json
import shutil

import pytest
from support.cli import patchwarden
from support.stories import ADAPTED, CODE, CVE, FIX, FIXED, Story

from patchwarden.errors import InputError

PEER_FIELDS = """status reason_code reason build_status reference_paths generated_paths
missing_runtime_paths missing_test_paths missing_symbols prerequisite_issues exact_match
normalized_match reproducer review_items limitations diff_metrics""".split()


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    return Story(tmp_path_factory.mktemp("story"), apart=True)


def test_json_is_the_stored_decision_and_the_same_bytes_every_time(story, tmp_path):
    story.port(FIX | {CODE: ADAPTED, "src/b.c": "int b;\n", "src/a.c": "int a;\n"})
    for seed in "12":
        command = story.check_command("--no-build", "--json", "--out", tmp_path / seed)
        done = patchwarden(*command, env={"PYTHONHASHSEED": seed})
        assert done.returncode == 3
    for file in (tmp_path / "1").iterdir():
        assert file.read_bytes() == (tmp_path / "2" / file.name).read_bytes()
    assert done.stdout == (tmp_path / "1/semantic-validation.json").read_text()
    assert {*PEER_FIELDS, "schema_version", "workflow_status"} <= json.loads(done.stdout).keys()


def test_the_three_commands_and_their_exit_codes(tmp_path):
    story = Story(tmp_path).port(FIX)
    evidence, out = story.evidence(passed=["test_label"]), ("--out", story.out)
    assert patchwarden("manifest", *story.reference_options(), *out).returncode == 0
    done = patchwarden("capture", "--repo", story.repo.path, "--candidate", story.candidate, *out)
    assert done.returncode == 0
    shutil.rmtree(story.repo.path)
    strict = ("decide", *out, "--security-gate", "verified")
    assert patchwarden(*strict, "--build-evidence", evidence).returncode == 0
    assert patchwarden(*strict, "--no-build").returncode == 3
    done = patchwarden(*strict)
    assert done.returncode == 4 and "--build-evidence" in done.stdout


def test_a_refusal_shows_the_hunk_and_escapes_print_as_text(story):
    code = FIXED.replace(">= LABEL_MAX)", "> LABEL_MAX) /* \x1b[2J [/b] */")
    story.port(FIX | {CODE: code, "src/\x1b]0;x\x07\nStatus: verified\udcff.c": "int a;\n"})
    done = patchwarden(
        *story.check_command("--no-build", "--out", story.out), env={"COLUMNS": "200"}
    )
    assert done.returncode == 1
    for shown in ("divergent", "label_set", "length >= LABEL_MAX", "length > LABEL_MAX", "[/b]"):
        assert shown in done.stdout
    assert "label_width" not in done.stdout
    for text in (done.stdout + done.stderr, (story.out / "semantic-validation.txt").read_text()):
        assert not {"\x1b", "\x07"} & set(text) and "\nStatus: verified" not in text


def test_bad_input_is_one_line_and_exit_2(story):
    done = patchwarden(*story.port(FIX).check_command("--no-build", "--reference", "no\x1b[2Jsuch"))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "unknown revision" in done.stderr and "\x1b" not in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "nowhere"}, "unknown revision 'nowhere'.*fetch it"),
        ({"candidate": "--all"}, "unknown revision"),
        ({"candidate": ""}, "unknown revision"),
        ({"reference_commits": ("f" * 40,)}, "unknown revision"),
        ({"reference_commits": ()}, "give --reference"),
        ({"baseline": None}, "give --baseline"),
        ({"candidate": None}, "give --candidate"),
        ({"patches": ("a.patch",)}, "not both"),
        ({"repo": "no/such/clone"}, "no/such/clone"),
        ({"cve_id": CVE}, "--cve-info"),
        ({"cve_info": "cve.json"}, "--cve-id"),
        ({"cve_info": "no/such.json", "cve_id": CVE}, "cannot read.*no/such.json"),
        ({"build_evidence": "no/such.json"}, "cannot read.*no/such.json"),
        ({"tests": "Required"}, "required or optional"),
        ({"security_gate": "strict"}, "equivalent or verified"),
        ({"cve_info": "a\0b", "cve_id": CVE}, "name"),
        *(({key: "a\0b"}, "name") for key in ("repo", "upstream", "build_evidence", "out")),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_bad_input_is_named_and_loses_nothing(story, tmp_path, options, message):
    kept = tmp_path / "semantic-validation.json"
    kept.write_text("earlier")
    with pytest.raises(InputError, match=message):
        story.judge(FIX, **{"out": str(tmp_path)} | options)
    assert list(tmp_path.iterdir()) == [kept] and kept.read_text() == "earlier"


def test_an_unwritable_output_folder_is_bad_input(story):
    with pytest.raises(InputError, match=r"cannot write.*writable folder"):
        story.judge(FIX, out=story.write("file", "") + "/out")


def test_a_missing_object_is_named(tmp_path):
    story = Story(tmp_path).port(FIX | {"src/new.c": "int lost;\n"})
    blob = story.repo.git("rev-parse", f"{story.candidate}:src/new.c")
    (story.repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    with pytest.raises(InputError, match=f"{blob} is missing.*fetch it"):
        story.judge()


def test_the_demo_passes_the_right_backport_and_catches_the_late_check(tmp_path):
    done = patchwarden("demo", "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    good, bad = json.loads(done.stdout)["backports"]
    assert good["gate_met"] and (bad["status"], bad["reason_code"]) == (
        "divergent",
        "hunk_misplaced",
    )
    assert not list(tmp_path.iterdir())
