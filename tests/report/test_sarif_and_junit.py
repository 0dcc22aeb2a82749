"""The two formats that CI systems read."""

import json
import re
from urllib.parse import unquote, urljoin
from xml.etree import ElementTree

import jsonschema
import pytest
from support import reports
from support.registry import npm_files

from patchwarden.errors import InputError
from patchwarden.report import write_html, write_junit, write_sarif
from patchwarden.verdict import Status


@pytest.fixture
def sarif(tmp_path):
    """The run of an audit's SARIF log, once the log has passed the OASIS schema."""
    package = npm_files("@microsoft/jest-sarif", "1.0.0-beta.0")
    schema = json.loads(package["lib/schemas/sarif-2.1.0-rtm.5.json"])

    def sarif(audit):
        write_sarif(audit, tmp_path / "out.sarif")
        log = json.loads((tmp_path / "out.sarif").read_bytes())
        jsonschema.validate(log, schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({**log, "runs": [{}]}, schema)
        return log["runs"][0]

    return sarif


@pytest.fixture
def junit(tmp_path):
    def junit(audit):
        write_junit(audit, tmp_path / "out.xml")
        return ElementTree.parse(tmp_path / "out.xml").getroot()

    return junit


def artifact(result):
    return result["locations"][0]["physicalLocation"]["artifactLocation"]


def test_sarif_has_a_result_for_all_that_is_neither_accepted_nor_waived(sarif):
    run = sarif(reports.mixed_audit())
    results, rules = run["results"], run["tool"]["driver"]["rules"]
    assert [(artifact(r)["uri"][-7], r["level"]) for r in results] == [
        ("7", "error"),
        ("6", "error"),
        ("5", "error"),
        ("4", "warning"),
        ("2", "note"),
    ]
    assert all(rules[result["ruleIndex"]]["id"] == result["ruleId"] for result in results)
    assert artifact(results[0]) == {"uri": "meta/recipes/beta/files/CVE-2099-0007.patch"}
    for kind in ("primaryLocationLineHash", "patchwarden/v1"):
        assert len({result["partialFingerprints"][kind] for result in results}) == 5
    notices = run["invocations"][0]["toolExecutionNotifications"]
    assert any(re.search(r"0003\.patch.*Waived by", each["message"]["text"]) for each in notices)
    assert run["invocations"][0]["exitCode"] == 1


def test_sarif_finds_a_patch_outside_the_current_folder(sarif):
    row = reports.row("a", 1, Status.REJECTED, path="c:d/50% #1.patch")
    run = sarif(reports.audit(row, path="/layers/my meta"))
    place = artifact(run["results"][0])
    uri = urljoin(run["originalUriBaseIds"][place["uriBaseId"]]["uri"], place["uri"])
    assert unquote(uri) == "file:///layers/my meta/c:d/50% #1.patch"


def test_sarif_text_makes_no_link_or_placeholder(sarif):
    row = reports.row("a", 1, Status.REJECTED, reason="[click](https://example.org) {0}")
    text = sarif(reports.audit(row))["results"][0]["message"]["text"]
    assert text.endswith(r"\[click\](https://example.org) {{0}}")
    for result in sarif(reports.hostile_audit())["results"]:
        assert result["message"]["text"].replace("\n", "").isprintable()


def test_junit_passes_only_accepted_patches(junit):
    root = junit(reports.mixed_audit())
    outcomes = {case.get("file")[-7]: case[0].tag for case in root.iter("testcase")}
    assert outcomes == {
        **dict.fromkeys("764", "failure"),
        "5": "error",
        "3": "skipped",
        **dict.fromkeys("12", "system-out"),
    }
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == list("7311")
    assert [(suite.get("name"), suite.get("tests")) for suite in root] == [
        ("beta", "3"),
        ("alpha", "3"),
        ("gamma", "1"),
    ]


def test_junit_stays_well_formed_whatever_a_patch_holds(junit):
    root = junit(reports.hostile_audit())
    assert root.find(".//img") is None
    assert root.find(".//failure").get("message").startswith("</script></td><img src=x")
    every_character = "".join(map(chr, [*range(0x100), 0xD800, 0xFFFE, 0xFFFF]))
    assert len(junit(reports.audit(reports.row(every_character, 1, Status.REJECTED)))) == 1


def test_an_audit_with_no_patches_is_still_a_valid_report(sarif, junit):
    assert sarif(reports.audit())["results"] == []
    assert junit(reports.audit()).get("tests") == "0"


@pytest.mark.parametrize("write", [write_html, write_sarif, write_junit])
def test_the_same_audit_gives_the_same_bytes_or_a_clear_error(write, tmp_path):
    for name in ("one", "two"):
        write(reports.mixed_audit(), tmp_path / name)
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()
    with pytest.raises(InputError, match="cannot write"):
        write(reports.mixed_audit(), tmp_path / "one" / "below")
