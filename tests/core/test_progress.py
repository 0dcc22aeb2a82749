"""Progress is shown for long work, and only to a caller who asks."""

import time

import pytest
from click.testing import CliRunner
from support.stories import FIX, Story

from patchwarden import progress
from patchwarden.cli.commands.check import command


def test_progress_is_shown_only_after_a_while_and_then_seldom(monkeypatch):
    shown, clock = [], [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    with progress.shown_by(shown.append):
        for clock[0] in progress.counted(range(1, 9), "reading"):
            pass
    clock[0] = 99
    progress.report("too late")
    assert shown == ["reading: 3 of 8", "reading: 6 of 8"]


@pytest.mark.parametrize("quiet", [0, 1_000])
def test_check_shows_progress_on_stderr_and_the_library_never(tmp_path, monkeypatch, capfd, quiet):
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet)
    story = Story(tmp_path).port(FIX)
    arguments = [str(each) for each in story.check_command("--no-build", "--json")[1:]]
    result = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert ("comparing src/label.c" in result.stderr) == (quiet == 0)
    assert result.stdout.startswith("{") and "comparing src" not in result.stdout

    assert story.judge().gate_met
    assert capfd.readouterr() == ("", "")
