"""What terminals and CI services add to a test log, and the signs in one that a run was stopped."""

import re

from patchwarden.evidence.results import Recorder
from patchwarden.files import decode_text

_ESCAPES = re.compile(
    r"\x1b(?:\[8mha:[^\x1b\n]*+"  # a Jenkins console note
    r"|_bk;[^\x07\x1b\n]*+\x07"  # a Buildkite timestamp
    r"|\[[0-9;?]*+[A-Za-z]|\(B)"
)
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_MOMENT = rf"\d{{4}}[-/]\d\d[-/]\d\d[T ]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
_GITLAB = re.compile(rf"{_MOMENT} ([0-9a-f]{{2}}[OE])(?:([+ ])|$)")
_STAMP = re.compile(
    r"(?m)^\ufeff?(?:"
    rf"(?:[^\t\n]{{1,200}}+\t[^\t\n]{{1,200}}+\t\ufeff?)?{_MOMENT}"  # GitHub, and `gh run view`
    rf"|\[(?:{_MOMENT}|{_CLOCK})\]"  # Jenkins pipelines, `prove --timer`
    rf"|{_CLOCK} ?"  # Jenkins's Timestamper, which sets two spaces
    rf"|[A-Z][a-z]{{2}} [ \d]\d {_CLOCK}"  # ts
    r"|#\d{1,4} \d{1,6}\.\d{1,3}"  # docker build
    r"|\[ {0,4}\d{1,6}\.\d{6}\]"  # a serial console
    r")(?: |$)(?:##\[(?:error|warning)\])?"
)
_STOP_SIGNS = {
    "pytest stopped before its last test (an interrupt, an exit, -x or an error in collection)": (
        r"!++ (?:[\w.]*Interrupt|[\w.]*Exit\b|stopping after )"
    ),
    "make was interrupted": (
        r"g?make(?:\[\d++\])?: \*\*\* \[[^\n\]]*+\] (?:Interrupt|Terminated|Hangup|Killed)"
    ),
    "a command of make died from a signal": (
        r"g?make(?:\[\d++\])?: \*\*\* \[[^\n\]]*+\] (?:Error (?:129|1[3-5]\d)\b|(?!Error )[A-Z])"
    ),
    "the CI job was cancelled, or its log was cut": (
        r"(?:Error: )?The operation was canceled\.|Finished: ABORTED|Job's log exceeded limit"
        r"|ERROR: Job failed: (?:canceled|execution took longer)"
    ),
    "prove: the tests bailed out": r"Bailout called\.|FAILED--Further testing stopped",
    "Surefire's test process died": r"\[ERROR\] .{0,300}The forked VM terminated without",
}
_STOP_SIGN = re.compile(f"(?m)^(?:{'|'.join(f'({sign})' for sign in _STOP_SIGNS.values())})")
_COMMAND_FAILED = re.compile(
    r"(?m)^(?:g?make(?:\[\d++\])?: \*\*\* |ninja: build stopped|Finished: FAILURE"
    r"|(?:Error: )?Process completed with exit code [1-9]|ERROR: Job failed: )"
)
_MAKE_FAILED = re.compile(r"(?m)^g?make(?:\[\d++\])?: \*\*\* \[[^\n\]]*+\] Error \d")
_MAKE_KEPT_GOING = re.compile(r"(?m)^g?make(?:\[\d++\])?: Target .{1,500} not remade because of")


def plain_text(data: bytes) -> str:
    """The lines as the tests printed them. They print any bytes, and over serial consoles."""
    text = decode_text(data, what="the log", errors="replace")
    text = _ESCAPES.sub("", text).replace("\r\n", "\n").replace("\xa0", " ")
    if _GITLAB.search(text, 0, 1 << 16):
        text = _without_gitlab_marks(text)
    return _STAMP.sub("", text.replace("\r", "\n"))


def read_stop_signs(text: str, recorder: Recorder) -> None:
    """Record what tools print when they end a run early, which their reports often do not show."""
    problems = list(_STOP_SIGNS)
    for sign in _STOP_SIGN.finditer(text):
        recorder.problem(problems[(sign.lastindex or 1) - 1])
    recorder.shows_failed_command |= bool(_COMMAND_FAILED.search(text))
    if _MAKE_FAILED.search(text) and not _MAKE_KEPT_GOING.search(text):
        advice = "give make -k, or -i if one rule runs the tests"
        recorder.may_have_stopped("a rule of make", advice)


def _without_gitlab_marks(text: str) -> str:
    """GitLab names each line's stream, with a `+` if it continues that stream's last line."""
    lines: list[list[str]] = []
    last: dict[str, list[str]] = {}
    for line in text.split("\n"):
        mark = _GITLAB.match(line)
        if not mark:
            lines.append([line])
        elif mark[2] == "+" and mark[1] in last:
            last[mark[1]].append(line[mark.end() :])
        else:
            last[mark[1]] = [line[mark.end() :]]
            lines.append(last[mark[1]])
    return "\n".join(map("".join, lines))
