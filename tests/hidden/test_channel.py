"""A driver's lines are untrusted."""

import random

import pytest

from patchwarden.hidden.driver_protocol import Answer, DriverTranscript
from patchwarden.hidden.suite import Call

CALLS = [Call("m.js", "f", "{}"), Call("m.js", "f", "{}", timeout_ms=500)]
LINES = ["ready", "0 start", "0 value 1", "1 start", '1 raised "E"', "end"]


def written(lines):
    return "".join(f"T {line}\n" for line in lines).encode()


def complete(data):
    transcript = DriverTranscript("T", CALLS, 5)
    transcript.finish(data, 0)
    return transcript.ended and not transcript.violated


def test_answers_are_read_however_the_pipe_splits_them():
    transcript = DriverTranscript("T", CALLS, 5)
    for byte in written(LINES):
        transcript.feed(bytes([byte]), 0)
    assert transcript.answers == [Answer(value="1"), Answer(raised='"E"')]
    assert transcript.ended and not transcript.violated


def test_no_line_may_be_missing_repeated_or_moved():
    rng = random.Random(1)
    assert complete(written(LINES))
    for _ in range(500):
        lines = LINES.copy()
        line = lines.pop(rng.randrange(6)) if rng.random() < 0.7 else rng.choice(LINES)
        if rng.random() < 0.8:
            lines.insert(rng.randrange(len(lines) + 1), line)
        assert complete(written(lines)) == (lines == LINES)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"T 0 value", b"U 0 value"),
        (b"value 1", b"passed"),
        (b"value 1", b"value \xff"),
        (b"value 1", b"import_failed"),
        (b"end\n", b"end\nT"),
        (b"end\n", b"end"),
    ],
)
def test_anything_else_on_the_channel_fails(old, new):
    assert not complete(written(LINES).replace(old, new))


def test_the_clock_starts_with_the_candidate_and_a_case_has_its_own():
    transcript = DriverTranscript("T", CALLS, 5)
    assert transcript.feed(written(LINES[:1]), 100) == 5
    assert transcript.feed(written(LINES[1:3]), 101) == 4
    assert transcript.feed(written(LINES[3:4]), 102) == 0.5
    assert transcript.feed(b"T 1 rai", 102.25) == 0.25
    assert transcript.waits_on_case_limit
