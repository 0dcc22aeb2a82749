"""Security fixes that projects shipped on two branches, as the registries have them."""

import re

import pytest
from support.behaviours import Project, runners_for
from support.operator import case
from support.registry import npm_files, pypi_files

pytestmark = pytest.mark.usefixtures("confirmed_once")

REVIEW = "plausible_needs_review"
IP = "lib/ip.js"
PUBLIC = {"0x7f.1": False, "012.1": False, "2130706433": False, "8.8.8.8": True}

HELPER = """\
ip.normalizeToLong = function (addr) {
  var pieces = addr.split('.');
  var total = 0;
  if (pieces.length > 4) return -1;
  for (var i = 0; i < pieces.length; i++) {
    var base = /^0x/i.test(pieces[i]) ? 16 : /^0[0-7]+$/.test(pieces[i]) ? 8 : 10;
    var number = parseInt(pieces[i], base);
    var span = Math.pow(256, i === pieces.length - 1 ? 4 - i : 1);
    if (base === 10 && !/^(0|[1-9]\\d*)$/.test(pieces[i])) return -1;
    if (isNaN(number) || (pieces.length > 1 && number %s span)) return -1;
    total = total * span + number;
  }
  return total >>> 0;
};
"""


def in_es5(comparison):
    """The fix as 1.1.9 has it, with the new helper written afresh."""
    shipped = npm_files("ip", "1.1.9")[IP].decode()
    return {IP: shipped[: shipped.index("ip.normalizeToLong = ")] + HELPER % comparison}


def cases(addresses, export="isPublic"):
    return [
        case(IP, export, id=f"address-{number}", input=address, expected=PUBLIC[address])
        for number, address in enumerate(addresses)
    ]


@pytest.fixture(scope="module")
def ip(tmp_path_factory):
    root = tmp_path_factory.mktemp("ip")
    fix = {IP: npm_files("ip", "2.0.1")[IP]}
    releases = npm_files("ip", "2.0.0"), fix, npm_files("ip", "1.1.8")
    return Project(root, "hidden_functions", *releases), runners_for(root, cases(PUBLIC))


def test_ip_1_1_9_behaves_as_2_0_1_does(ip):
    project, runners = ip
    verdict = project.judge({IP: npm_files("ip", "1.1.9")[IP]}, runners)
    assert verdict.status == "verified" and verdict.reproducer.comparison.compared > 1000


def test_an_adaptation_of_it_goes_from_review_to_verified(ip):
    project, runners = ip
    assert project.judge(in_es5(">="), None, no_build=True).status == REVIEW
    verdict = project.judge(in_es5(">="), runners)
    assert verdict.status == "verified", (verdict.reproducer.reason, verdict.review_items)


def test_one_that_lets_a_part_overflow_passes_the_cases_and_is_caught(ip, unshrunk):
    project, runners = ip
    verdict = project.judge(in_es5(">"), runners)
    assert (verdict.status, verdict.reason_code) == (REVIEW, "behaviour_differs")


def test_one_that_fails_a_case_is_rejected(ip):
    project, runners = ip
    misread = {IP: in_es5(">=")[IP].replace("? 8 : 10", "? 9 : 10")}
    assert project.judge(misread, runners).reason_code == "reproducer_failed"


def test_a_suite_that_the_baseline_passes_too_lifts_nothing(ip, tmp_path):
    verdict = ip[0].judge(in_es5(">="), runners_for(tmp_path, cases(["8.8.8.8"])))
    assert verdict.status == REVIEW and "baseline passes" in verdict.reproducer.reason


def test_a_suite_that_the_baseline_merely_cannot_load_lifts_nothing(ip, tmp_path):
    alias = {IP: in_es5(">=")[IP] + "ip.isRoutable = ip.isPublic;\n"}
    verdict = ip[0].judge(alias, runners_for(tmp_path, cases(PUBLIC, "isRoutable")))
    assert verdict.status == REVIEW and "does not load" in verdict.reproducer.reason


VALIDATORS = "django/core/validators.py"
IS_VALID = """\
from django.core.exceptions import ValidationError
from django.core.validators import URLValidator

def is_valid(url):
    try:
        URLValidator()(url)
    except ValidationError:
        return False
    return True
"""


def django(version):
    """What the validators import."""
    parts = (
        r"django/(core/(__init__|exceptions|signals|validators)|__init__"
        r"|(apps|conf|dispatch|utils)/(?!locale/).+)\.py"
    )
    return {k: v for k, v in pypi_files("django", version).items() if re.fullmatch(parts, k)}


def test_djangos_fix_for_newlines_in_urls_as_2_2_adapted_it_from_3_2(tmp_path):
    """CVE-2021-32052."""
    fix, shipped = ({VALIDATORS: django(each)[VALIDATORS]} for each in ("3.2.2", "2.2.22"))
    parent = django("3.2.1") | pypi_files("asgiref", "3.3.4")
    project = Project(tmp_path, "hidden_functions", parent, fix, django("2.2.21"))
    assert not project.judge(shipped, None, no_build=True).gate_met
    urls = {"http://example.com/": True, "http://example.com/\n": False}
    given = [
        {"id": str(valid), "adapter": "urls.py", "exportName": "is_valid"}
        | {"input": url, "expected": valid}
        for url, valid in urls.items()
    ]
    settings = {"protocol": "patchwarden.hidden-functions.v2", "adapters": {"urls.py": IS_VALID}}
    verdict = project.judge(shipped, runners_for(tmp_path, given, runs=600, **settings))
    assert verdict.status == "verified", (verdict.reproducer.reason, verdict.review_items)
