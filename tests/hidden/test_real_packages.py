"""Published vulnerable releases fail, and their fixes pass."""

from support.operator import HEADLESSCODE, case
from support.registry import npm_files, pypi_files


def test_ip_took_a_hexadecimal_loopback_address_for_public(operator):
    """CVE-2023-42282."""
    cases = [
        case("lib/ip.js", "isPublic", "hex-loopback", input="0x7f.1", expected=False),
        case("lib/ip.js", "isPublic", "loopback", input="127.0.0.1", expected=False),
    ]
    before, after = (
        operator.evaluate(npm_files("ip", version), cases, protocol=HEADLESSCODE)
        for version in ("1.1.8", "1.1.9")
    )
    assert [each.outcome for each in before.cases] == ["mismatch", "passed"]
    assert after.passed


def test_tornado_took_quadratic_time_over_a_cookie(operator):
    """CVE-2024-52804."""
    cookie = 'c="' + '\\"' * 40_000 + '"'
    expected = {"c": '"' * 40_000}
    cases = [
        case("tornado/httputil.py", "parse_cookie", input=cookie, expected=expected, timeoutMs=1500)
    ]
    limits = {"maxInputBytes": 500_000, "maxOutputBytes": 500_000}
    before, after = (
        operator.evaluate(pypi_files("tornado", version), cases, limits=limits)
        for version in ("6.4.1", "6.4.2")
    )
    assert (before.reason_code, before.imported) == ("case_timeout", True)
    assert after.passed
