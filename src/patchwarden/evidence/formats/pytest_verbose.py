"""What `pytest -v` prints, with or without xdist."""

import re
from collections import Counter

from patchwarden.evidence.results import FAIL, PASS, SKIP, Recorder

LAST_LINE = re.compile(r"(?m)^(?:=++ )?\d++ (?:failed|passed|error).{0,300} in \d++\.\d++s\b")
"""With `-q` too."""

_VERDICT = "PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS"
_ALONE = re.compile(
    rf"(?m)^([^\s:]++::.{{1,2000}}?)(?: <- \S++)? ({_VERDICT})(?: \(.*\))? *+(?:\[[ \d/%]++\])?$"
)
_WORKER = re.compile(rf"(?m)^\[gw\d++\] (?:\[[ \d/%]++\] )?({_VERDICT}) (\S.*)")
_SUMMARY = re.compile(r"(?m)^=++ (\d.{1,300}?) in \d++\.\d++ ?s.* =++$")
_TOTAL = re.compile(r"(\d{1,9}) (passed|failed|error)")
_SESSION = re.compile(r"(?m)^=++ test session starts =++$")


def read_pytest(text: str, recorder: Recorder) -> None:
    """Read the results, which must be as many as the last line of each session counts."""
    sessions = len(_SESSION.findall(text))
    if not sessions:
        return
    tests = _ALONE.findall(text) + [(name.strip(), word) for word, name in _WORKER.findall(text)]
    if not tests:
        return
    for name, word in tests:
        recorder.add(
            name, PASS if word == "PASSED" else FAIL if word in ("FAILED", "ERROR") else SKIP
        )
    listed, stated = Counter(word.lower() for _, word in tests), Counter[str]()
    summaries = _SUMMARY.findall(text)
    for count, word in _TOTAL.findall(" ".join(summaries)):
        stated[word] += int(count)
    if len(summaries) < sessions:
        recorder.problem("pytest: the log is cut short: it has no summary")
    elif stated - listed:
        recorder.problem("pytest: the log does not list the results that it counts; use --junitxml")
