"""A condition counts though no branch shows it, and a door's key is sought however it is spelt."""

import subprocess

import pytest

from patchwarden.proofs.coverage import javascript, python
from patchwarden.proofs.coverage.branching import with_branches
from patchwarden.proofs.coverage.gaps import Changed, Needs
from patchwarden.proofs.coverage.points import Point, Points
from patchwarden.proofs.drivers.gcov import Coverage
from patchwarden.proofs.search.hints import Hints, hints_of
from patchwarden.proofs.search.inputs import Input
from patchwarden.proofs.search.mutation import Mutator


def assert_gaps_are_as_flagged(path, source, points, marks):
    lines = dict(enumerate(source.splitlines(), 1))
    changes = {path: Changed(source.encode(), frozenset(lines))}
    found = [gap.line for gap in Needs(changes, points, 0, by_use=True).gaps(marks)]
    assert found == [number for number, line in lines.items() if line.endswith("gap")]


C = """\
#include <stdio.h>
#include <stdlib.h>
#define OPEN(x) ((x) * 7 == 6913578)
struct box { int size; };
static int over(int n) { return n > 5; }
static int door(int n) { return n * 7 == 6913578; } // gap
int main(int argc, char **argv)
{
    static const int wide = sizeof(long) > 2;
    struct box one = {atoi(argv[argc - 1])}, *box = &one;
    int n = box->size, total = over(n) + door(n) + wide;
    total += (n > 5) & (n * 7 != 6913578); // gap
    total += (n > 5) & !(box->size & 1) | (int)n << 1 <= 4;
    total += !!(n - 77123); // gap
    total += n == 77123 ? 1 : 0; // gap
    total += OPEN(n); // gap
    total += abs(n < 3) + (n >= 8 == n < 9) + (&one.size != &n && n == 8);
    if (n > 5 && !(n == 8)) total += n != 9 || n < 0; // gap
    for (int at = 0; at < n; at++)
        total += "a < b"[at > 1] /* a == b */ + '>';
    if (n > 1) total = !over(n) + total;
    printf("%d", total);
    return 0;
}
"""


@pytest.mark.parametrize(("compiler", "path"), [("gcc", "m.c"), ("g++", "m.cc")])
def test_c_and_cxx(tmp_path, compiler, path):
    def outputs(source, *flags):
        (tmp_path / path).write_bytes(source)
        subprocess.run([compiler, *flags, path, "-o", "m"], cwd=tmp_path, check=True)
        coverage = Coverage(str(tmp_path), [path])
        return coverage, [subprocess.check_output([tmp_path / "m", each]) for each in "1289"]

    _, plain = outputs(C.encode())
    coverage, gauged = outputs(with_branches(C.encode(), range(99)), "--coverage")
    assert gauged == plain
    points = [Point(path, at, at, "way" if way else "line") for _, at, way in coverage.points]
    assert_gaps_are_as_flagged(path, C, points, coverage.take())


def test_templates_and_other_lines_stay_as_they_are():
    source = b"void f() {\n  std::vector<int> a = static_cast<T>(b);\n  c = d == e;\n}\n"
    assert with_branches(source, {2}) == source != with_branches(source, {3})


PYTHON = """\
import re
def f(name, n):
    size = len(name) * (1 - name.startswith(chr(113)))  # gap
    size += name.startswith("a") + (not n) + (0 <= n < 5)
    size += not n - 77123  # gap
    size += 5 < n != 77123  # gap
    name = name.replace("/", "-").split("-")[0]
    name = name.split("gubed"[::-1])[0]  # gap
    name = re.sub("q{3}", "", name)  # gap
    return name, size
result = [f("a/b", 0), f("c", 9)]
"""


def test_python(monkeypatch):
    monkeypatch.setattr("builtins._patchwarden_marks", marks := set(), raising=False)
    points, plain, gauge = Points(), {}, {}
    exec(PYTHON, plain)
    exec(python.instrumented("m.py", PYTHON.encode(), points), gauge)
    assert gauge["result"] == plain["result"]
    assert_gaps_are_as_flagged("m.py", PYTHON, points, sum(1 << each for each in marks))


JAVASCRIPT = """\
function f(name, absent) {
  let size = name.length * (1 - name.startsWith(atob('cQ=='))) // gap
  size += name.startsWith('a')
  name = (name + '').replace(/\\//g, '-').split('-')[0]
  name = name.split(atob('ZGVidWc='))[0] // gap
  return [name, size, absent?.text.split('/').length]
}
console.log(JSON.stringify([f('a/b'), f('c')]))
"""


def test_javascript(tmp_path):
    points = Points()
    gauge = javascript.instrumented("m.js", JAVASCRIPT.encode(), points, "javascript")
    taker = b"console.log((() => { const exports = {};%s return exports.take(); })())"
    sources = JAVASCRIPT.encode(), gauge + taker % javascript.TAKE_MARKS
    (plain,), (gauged, marks) = (subprocess.check_output("node", input=e).split() for e in sources)
    assert gauged == plain
    assert_gaps_are_as_flagged("m.js", JAVASCRIPT, points, int(marks, 16))


@pytest.mark.parametrize(
    ("line", "key"),
    [
        (b"f(n - (987 * 1013 + 0x10UL))", 999847),
        (b"n > 24 * 60 * 60", 86401),
        (b"n & (1 << 20) - 7", 1 << 20),
        (b"9 ** 9 ** 9 ** 9 ** 9 / 0 + 5", 5),
        (rb"if (/^(?!k\d{3}[x-z]_)/.test(name))", b"k111x_"),
        (b"name.strip('de' + 'bug')", b"debug"),
    ],
)
def test_a_key_is_worked_out(line, key):
    hints = hints_of(line, b"", b"", [], [])
    assert key in (*hints.words, *hints.numbers)


def test_odd_characters_and_a_flaw_behind_a_long_filler_are_among_the_first_inputs():
    found = [each.value for each in Mutator(Hints(numbers=(99,)), None).obvious(Input("", "a;"))]
    assert {"a\u2028;", "a\x0b;", "a" * 100 + ";"} <= {*found[:20]}


def test_a_key_is_tried_as_a_field_of_an_input_that_shows_the_flaw():
    found = Mutator(Hints(words=(b"dbg",)), None).obvious(Input("", "../x"))
    assert {"dbg/../x", "../x/dbg"} <= {each.value for each in found}
