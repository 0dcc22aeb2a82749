"""CVE-2023-42282 in the real npm package `ip`: 2.0.1's fix, adapted to 1.1.8 in ES5."""

import json

import pytest
from support.cli import patchwarden
from support.operator import Operator, case
from support.registry import npm_files
from support.repos import Repo

CVE = "CVE-2023-42282"
LIBRARY = "lib/ip.js"
TO_LONG = """\
  var pieces = addr.split('.');
  var total = 0;
  for (var i = 0; i < pieces.length; i++) {
    var number = /^0[0-7]+$/.test(pieces[i]) ? parseInt(pieces[i], %d) : Number(pieces[i]);
    var span = Math.pow(256, i === pieces.length - 1 ? 4 - i : 1);
    if (!(number >= 0 && number < span)) throw new Error('invalid ipv4 address');
    total = total * span + number;
  }
"""
PUBLIC = {"0x7f.1": False, "012.1": False, "2130706433": False, "8.8.8.8": True}


def cases(addresses, export="isPublic"):
    return [
        case(LIBRARY, export, id=f"address-{number}", input=address, expected=PUBLIC[address])
        for number, address in enumerate(addresses)
    ]


def adapted(octal_base=8):
    """The fix as 1.1.9 has it, with the new helper written afresh."""
    kept, head, _ = (
        npm_files("ip", "1.1.9")[LIBRARY]
        .decode()
        .partition("ip.normalizeToLong = function (addr) {\n")
    )
    assert head
    return f"{kept}{head}{TO_LONG % octal_base}  return total;\n}};\n"


def with_no_helper():
    """Another solution, within the two functions that upstream changes."""
    text = npm_files("ip", "1.1.8")[LIBRARY].decode()
    guard = f"  if (addr.indexOf(':') < 0) {{\n{TO_LONG % 8}  addr = ip.fromLong(total);\n  }}\n"
    for name in ("isPrivate", "isLoopback"):
        head = f"ip.{name} = function (addr) {{\n"
        assert head in text
        text = text.replace(head, head + guard)
    return text


def with_its_own_helper():
    """Another solution: one new line in each of those functions, which calls a new one."""
    text = npm_files("ip", "1.1.8")[LIBRARY].decode()
    for name in ("isPrivate", "isLoopback"):
        head = f"ip.{name} = function (addr) {{\n"
        assert head in text
        text = text.replace(head, f"{head}  addr = toDotted(addr);\n")
    body = (
        f"  if (addr.indexOf(':') >= 0) return addr;\n{TO_LONG % 8}  return ip.fromLong(total);\n"
    )
    return f"{text}\nfunction toDotted(addr) {{\n{body}}}\n"


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    root = tmp_path_factory.mktemp("ip")
    upstream, stable, operator = Repo(root / "up"), Repo(root / "stable"), Operator(root / "keys")
    upstream.commit(npm_files("ip", "2.0.0"))
    fix = upstream.commit({LIBRARY: npm_files("ip", "2.0.1")[LIBRARY]})
    baseline = stable.commit(npm_files("ip", "1.1.8"))
    entry = {"hashes": [fix], "semantic_validation": {"reproducer": "hidden_functions"}}
    (root / "cve.json").write_text(json.dumps({CVE: entry}))

    def run(files, suite):
        done = patchwarden(
            *("check", "--repo", stable.path, "--upstream", upstream.path, "--json"),
            *("--baseline", baseline, "--candidate", stable.commit(files, on=baseline)),
            *("--cve-info", root / "cve.json", "--cve-id", CVE),
            *("--build-cmd", f"test -s {LIBRARY}"),
            *(operator.flags(suite) if suite else ()),
        )
        assert done.stdout, done.stderr
        assert not any(text in done.stdout + done.stderr for text in ("address-", "012.1"))
        return done.returncode, json.loads(done.stdout)

    return run


def test_the_adaptation_goes_from_review_to_verified(check):
    code, verdict = check({LIBRARY: adapted()}, None)
    assert (code, verdict["status"]) == (3, "plausible_needs_review")
    code, verdict = check({LIBRARY: adapted()}, cases(PUBLIC))
    assert (code, verdict["status"], verdict["reproducer"]["passed"]) == (0, "verified", True)


@pytest.mark.parametrize("solution", [with_no_helper, with_its_own_helper])
def test_another_solution_is_verified_too(check, solution):
    code, verdict = check({LIBRARY: solution()}, cases(PUBLIC))
    assert (code, verdict["status"]) == (0, "verified")


def test_a_suite_that_the_baseline_passes_too_does_not_lift_it(check):
    code, verdict = check({LIBRARY: adapted()}, cases(["8.8.8.8"]))
    assert (code, verdict["status"]) == (3, "plausible_needs_review")
    assert "baseline passes" in verdict["reproducer"]["reason"]


def test_a_suite_that_the_baseline_merely_cannot_load_does_not_lift_it(check):
    alias = adapted() + "ip.isRoutable = ip.isPublic;\n"
    code, verdict = check({LIBRARY: alias}, cases(PUBLIC, "isRoutable"))
    assert code == 3 and "does not load" in verdict["reproducer"]["reason"]


def test_an_adaptation_that_misreads_octal_is_rejected(check):
    code, verdict = check({LIBRARY: adapted(octal_base=10)}, cases(PUBLIC))
    assert (code, verdict["status"]) == (1, "rejected")


def test_a_pass_does_not_lift_an_unrelated_change(check):
    code, verdict = check({LIBRARY: adapted(), "lib/extra.js": "exports.x = 1;\n"}, cases(PUBLIC))
    assert (code, verdict["reproducer"]["passed"]) == (3, True)
