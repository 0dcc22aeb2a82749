"""Growth of the patch applier and the reports at ten times the size.

python benchmarks/report.py
"""

import contextlib
import io
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support import reports
from support.gnu_patch import tree_of

from patchwarden.report import print_audit, write_html, write_junit, write_sarif
from patchwarden.source.patch import apply_patch, parse_patch
from patchwarden.verdict import Status

TARGET = "about 10"


def patching(files, data):
    tree = tree_of(files)
    return lambda: apply_patch(tree, parse_patch(data, name="benchmark.patch"))


def many_hunks(count):
    """Each hunk is one line further from its place than the last, and needs fuzz."""
    block = b"head %d\nabove %d\nold %d\nbelow %d\ntail\n}\n\n"
    hunk = b"@@ -%d,5 +1,5 @@\n stale\n above %d\n-old %d\n+new\n below %d\n tail\n"
    content = b"".join(block % (n, n, n, n) for n in range(count))
    hunks = b"".join(hunk % (6 * n + 2, n, n, n) for n in range(count))
    return patching({"f": content}, b"--- a/f\n+++ b/f\n" + hunks)


def many_files(count):
    diff = b"--- a/d/%d\n+++ b/d/%d\n@@ -1 +1 @@\n-old\n+new\n"
    files = {f"d/{n}": b"old\n" for n in range(count)}
    return patching(files, b"".join(diff % (n, n) for n in range(count)))


def reporting(write, count):
    hunks = (reports.excerpt(),) * 3
    rows = (reports.row(f"r{n // 8}", n, Status.DIVERGENT, excerpts=hunks) for n in range(count))
    return partial(write, reports.audit(*rows))


def measure(work):
    """The least processor time of three runs, and the peak of memory."""
    times = []
    with contextlib.redirect_stdout(io.StringIO()):
        for _ in range(3):
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
        tracemalloc.start()
        work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak


def main():
    with tempfile.TemporaryDirectory() as folder:
        cases = {"hunks in a patch": many_hunks, "files in a patch": many_files}
        cases["rows in the terminal"] = partial(reporting, print_audit)
        for name, write in (("HTML", write_html), ("SARIF", write_sarif), ("JUnit", write_junit)):
            cases[f"rows in {name}"] = partial(reporting, partial(write, path=Path(folder, name)))
        for name, case in cases.items():
            (time_1, peak_1), (time_10, peak_10) = measure(case(300)), measure(case(3000))
            print(
                f"10 times the {name}: time x{time_10 / time_1:.1f}, "
                f"memory x{peak_10 / peak_1:.1f} (target: {TARGET})"
            )


if __name__ == "__main__":
    main()
