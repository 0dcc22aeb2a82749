"""A gauge does what its tree does, and reports what really ran."""

import json
import subprocess

import pytest

from patchwarden.proofs.coverage import javascript, python
from patchwarden.proofs.coverage.gaps import Changed, Needs
from patchwarden.proofs.coverage.points import Point, Points
from patchwarden.proofs.drivers.gcov import Coverage


def gaps(path, source, points, marks, lines=None, places=()):
    lines = range(1, source.count("\n") + 1) if lines is None else lines
    changed = Changed(source.encode(), frozenset(lines), frozenset(places))
    return [gap.line for gap in Needs({path: changed}, points, 0, by_use=True).gaps(marks)]


def flagged(source):
    return [number for number, line in enumerate(source.splitlines(), 1) if line.endswith("gap")]


PYTHON = '''\
"""A docstring stays first."""
from __future__ import annotations
class Box:
    """So does this."""
    def f(self, n: Undefined, *more):
        name = more or "default"  # gap
        while True:
            if n > 0 and not n % 2:
                break
            n += 1
        if (size := n * 2) > 100: return None  # gap
        sign = "-" if n < 0 else "+"  # gap
        kept = [each for each in range(n) if each % 2]
        door = sum([n == 77123, 0])  # gap
        try:
            first = kept[0]
        except IndexError:
            first = None  # gap
        match n:
            case 2 | 4: pass
            case 9: pass  # gap
        text = f"{n:>{size}} {'door' if n == 77123 else ''}"  # gap
        return name, size, sign, door, first, text, __doc__, Box.__doc__
result = [Box().f(n) for n in (0, 3)]
'''


def test_python(monkeypatch):
    monkeypatch.setattr("builtins._patchwarden_marks", marks := set(), raising=False)
    points, plain, gauge = Points(), {}, {}
    exec(PYTHON, plain)
    exec(python.instrumented("m.py", PYTHON.encode(), points), gauge)
    assert gauge["result"] == plain["result"]
    reached = sum(1 << each for each in marks)
    assert gaps("m.py", PYTHON, points, reached) == flagged(PYTHON)
    assert python.instrumented("m.py", b"def (", points) is None


JAVASCRIPT = """\
#!/usr/bin/env node
'use strict'
function f(n, options) {
  const name = options?.name ?? 'default'
  outer: for (let i = 0; i < 2; i++) for (;;) continue outer
  if (n > 0 && !(n % 2)) n++
  else if (n === 77123) return!1 // gap
  else n--
  const sign = n < -5 ? '-' : '+' // gap
  const door = [n === 77123] // gap
  const unused = () => n + 1 // gap
  switch (n) {
    case -1:
    case 3: break
    case 9: n = 0 // gap
  }
  try { [n].map((each) => each) } catch {
    n = 0 // gap
  }
  return [n, name, sign, door, typeof this, typeof unused]
}
console.log(JSON.stringify([0, 1, 2].map((n) => f(n))))
"""


def test_javascript(tmp_path):
    def run(text):
        (tmp_path / "m.js").write_bytes(text)
        node = ["node", "--require", tmp_path / "marks.cjs", tmp_path / "m.js"]
        command = ["env", f"PATCHWARDEN_MARKS={tmp_path}/marks", *node]
        return subprocess.run(command, capture_output=True, check=True).stdout

    (tmp_path / "marks.cjs").write_bytes(javascript.SAVE_MARKS)
    points, source = Points(), JAVASCRIPT.encode()
    assert run(source) == run(javascript.instrumented("m.js", source, points, "javascript"))
    reached = int((tmp_path / "marks").read_text().split()[-1], 16)
    assert gaps("m.js", JAVASCRIPT, points, reached) == flagged(JAVASCRIPT)


C = """\
#include <stdlib.h>
#include <string>
#define TWICE(x) ((x) * 2)
#define UNUSED(x) ((x) == 7) // gap
static int never(int n) // gap
{
    return n; // gap
}
int main(int argc, char **argv)
{
    int total;
    std::string text = argv[1];
    total = 0;
    for (size_t at = 0; at < text.size(); at++)
        if (text[at] == 'a' || text[at] == 'b')
            total = TWICE(total + 1);
    if (total > 1000) return never(total); // gap
    switch (total) {
    case 0:
        break;
    default:
        total--;
    }
#ifdef NOT_SET
    total = 9; // gap
#endif
    return 0;
}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("cxx")
    (root / "build").mkdir()
    (root / "m.cc").write_text(C)
    command = ["g++", "--coverage", "-fprofile-filter-files=m.cc$", "../m.cc", "-o", "m"]
    subprocess.run(command, cwd=root / "build", check=True)
    return root


def test_what_is_read_from_the_compilers_files_is_what_gcov_reads(built):
    coverage = Coverage(str(built), ["m.cc"])
    subprocess.run([built / "build/m", "xax"], check=True)
    gcov = subprocess.run(["gcov", "-tj", "m.gcda"], cwd=built / "build", capture_output=True)
    (lines,) = (e["lines"] for e in json.loads(gcov.stdout)["files"] if e["file"] == "../m.cc")
    marks = coverage.take()
    ours = {at: marks >> n & 1 for n, (_, at, way) in enumerate(coverage.points) if not way}
    assert ours == {each["line_number"]: each["count"] > 0 for each in lines}


def test_c_and_cxx(built):
    coverage, marks, points = Coverage(str(built), ["m.cc"]), 0, Points()
    for text in ("", "xab"):
        subprocess.run([built / "build/m", text], check=True)
        marks |= coverage.take()
    points += (Point(path, at, at, "way" if way else "line") for path, at, way in coverage.points)
    assert gaps("m.cc", C, points, marks) == flagged(C)
    assert gaps("m.cc", C, points, marks, lines=(), places=(7, 13)) == [7]
