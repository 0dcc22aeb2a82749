"""Published vulnerable releases fail, and their fixes pass."""

import sysconfig
from dataclasses import replace
from pathlib import Path

from support.operator import HEADLESSCODE, V2, adapted, case, tree
from support.registry import npm_files, pypi_files, pypi_sources

from patchwarden.hidden import BuildStep, Verifier
from patchwarden.hidden.typed_values import from_python
from patchwarden.sandbox.workspace.run import Confinement, Mount

WAITRESS = """
from waitress.adjustments import Adjustments
from waitress.parser import HTTPRequestParser

def receive(data):
    parser = HTTPRequestParser(Adjustments())
    parser.received(data)
    return {"length": parser.content_length, "error": parser.error and parser.error.code}
"""
URLLIB3 = """
from urllib3.util.retry import Retry

def dropped_on_redirect(retries):
    return Retry.from_int(retries).remove_headers_on_redirect
"""
MINIMIST = """
const parse = require('minimist');

exports.observe = (argv) => ({ parsed: parse(argv)._, inherited: (() => {}).polluted });
"""
UJSON_BUILD = (
    "deps=deps/double-conversion/double-conversion; cat $deps/*.cc lib/*.cc > all.cc && "
    "gcc -shared -fPIC -D_GNU_SOURCE -I/python -Ipython -Ilib -I$deps "
    "python/*.c lib/*.c all.cc -lstdc++ -o ujson.so"
)


def outcomes(verifier, fetch, name, *versions):
    evaluations = [verifier.evaluate(tree(fetch(name, version))) for version in versions]
    assert [each.passed for each in evaluations] == [False, True], evaluations
    return [each.outcome for each in evaluations[0].cases]


def test_waitress_took_a_signed_content_length(operator):
    """CVE-2022-24761: a method that takes bytes."""
    cases = [
        adapted(
            "probe.py",
            "receive",
            id,
            input=from_python(b"POST / HTTP/1.1\r\nContent-Length: %b\r\n\r\n" % length),
            expected=expected,
        )
        for id, length, expected in (
            ("signed", b"+10", {"length": 0, "error": 400}),
            ("plain", b"10", {"length": 10, "error": None}),
        )
    ]
    verifier = Verifier(operator.options(cases, protocol=V2, adapters={"probe.py": WAITRESS}))
    assert outcomes(verifier, pypi_files, "waitress", "2.1.0", "2.1.1") == ["mismatch", "passed"]


def test_urllib3_sent_a_proxys_password_along_a_redirect(operator):
    """CVE-2024-37891: objects as results, through an adapter and as a tuple's subclass."""
    dropped = {"$set": ["authorization", "cookie", "proxy-authorization"]}
    url = ["http", None, "a", 81, "/b", None, None]
    cases = [
        adapted("probe.py", "dropped_on_redirect", "headers", input=3, expected=dropped),
        case("urllib3/util/url.py", "parse_url", "url", input="http://a:81/b", expected=url),
        case("urllib3/util/timeout.py", "Timeout.from_float", input=0, expectedError="ValueError"),
    ]
    verifier = Verifier(operator.options(cases, protocol=V2, adapters={"probe.py": URLLIB3}))
    before = outcomes(verifier, pypi_files, "urllib3", "2.2.1", "2.2.2")
    assert before == ["mismatch", "passed", "passed"]


def test_minimist_polluted_the_prototype_of_functions(operator):
    """CVE-2021-44906: a side effect."""
    clean = {"parsed": ["a"], "inherited": {"$undefined": True}}
    attack = ["--_.constructor.constructor.prototype.polluted", "yes"]
    cases = [
        adapted("probe.js", "observe", "plain", input=["a"], expected=clean),
        adapted("probe.js", "observe", "attack", input=["a", *attack], expected=clean),
    ]
    verifier = Verifier(operator.options(cases, protocol=V2, adapters={"probe.js": MINIMIST}))
    assert outcomes(verifier, npm_files, "minimist", "1.2.5", "1.2.6") == ["passed", "mismatch"]


def test_ujson_dropped_a_lone_surrogate_in_its_c_decoder(operator):
    """CVE-2022-31116: a compiled extension."""
    cases = [
        adapted("probe.py", "loads", "lone", input='"a\\ud800"', expected="a\ud800"),
        adapted("probe.py", "loads", "pair", input='"\\ud83d\\ude00"', expected="😀"),
    ]
    options = operator.options(cases, protocol=V2, adapters={"probe.py": "from ujson import loads"})
    headers = Confinement(mounts=(Mount(Path(sysconfig.get_path("include")), "/python"),))
    verifier = Verifier(replace(options, build=BuildStep(UJSON_BUILD, headers)))
    assert outcomes(verifier, pypi_sources, "ujson", "5.3.0", "5.4.0") == ["mismatch", "passed"]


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
