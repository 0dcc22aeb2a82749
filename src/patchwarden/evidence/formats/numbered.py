"""What `ctest` and `meson test` print: a line for each test, numbered as in `3/12`."""

import re

from patchwarden.evidence.results import FAIL, PASS, SKIP, Recorder, Result

_COUNT = r"(?P<number>\d{1,9})/(?P<total>\d{1,9})"
_LINES = {
    "ctest": re.compile(
        rf"(?m)^ *+(?:{_COUNT} )?Test ++#(?P<id>\d++): (?P<name>.{{1,500}}?) \.*+"
        r"(?: {3}|\*\*\*)(?P<verdict>[A-Z].{0,80}?) *\d++\.\d++ sec"
    ),
    "meson": re.compile(
        rf"(?m)^ *+{_COUNT} (?P<name>\S.{{0,500}}?)(?<! ) ++(?P<verdict>OK|FAIL|SKIP|IGNORED|ERROR"
        r"|TIMEOUT|INTERRUPT|EXPECTEDFAIL|UNEXPECTEDPASS) ++\d++\.\d++ ?s"
    ),
}
_RESULTS: dict[str, Result] = {
    **dict.fromkeys(("Passed", "OK"), PASS),
    **dict.fromkeys(("Failed", "FAIL", "UNEXPECTEDPASS"), FAIL),
    **dict.fromkeys(("Skipped", "Not Run (Disabled)", "SKIP", "IGNORED", "EXPECTEDFAIL"), SKIP),
}
"""Any other verdict says that the test did not start, or did not come to its end."""


def read_numbered(text: str, recorder: Recorder) -> None:
    """Read the results of both tools. Every number must be there."""
    for tool, pattern in _LINES.items():
        seen: set[str] = set()
        last = total = 0
        for line in pattern.finditer(text):
            result = _RESULTS.get(line["verdict"].partition("  ")[0])
            recorder.add(line["name"], result or FAIL)
            if not result:
                recorder.problem(f"{tool}: {line['name']} did not start or did not finish")
            if line["number"]:  # CTest leaves it out while it may repeat the test
                if int(line["number"]) <= last:  # another run
                    _require_all(tool, len(seen), total, recorder)
                    seen = set()
                last, total = int(line["number"]), int(line["total"])
            seen.add(line.groupdict().get("id") or line["number"])
        _require_all(tool, len(seen), total, recorder)


def check_last_number(text: str, recorder: Recorder) -> bool:
    """Check the end of a tool's output beside its report, and say whether there was any."""
    is_there = False
    for tool, pattern in _LINES.items():
        for line in list(pattern.finditer(text))[-1:]:
            _require_all(tool, int(line["number"] or 0), int(line["total"] or 0), recorder)
            is_there = True
    return is_there


def _require_all(tool: str, seen: int, total: int, recorder: Recorder) -> None:
    if seen < total:
        recorder.problem(f"{tool}: the run stopped early, or the log lacks some of its tests")
