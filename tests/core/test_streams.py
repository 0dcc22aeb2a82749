"""Closed and full streams, and Ctrl-C while a command starts: no traceback, and never exit 1."""

import io
import json
import os
import select
import shlex
import signal
import subprocess
import sys

import pytest
from support.batches import Backports, as_lines
from support.broker import Redis, wait_for
from support.cli import COMMAND
from support.sandboxes import heed_ctrl_c

from patchwarden.cli.streams import Results

BAD_INPUT = ("hidden", "digest", "no-such-suite.json")


def start(arguments, redirection="", **options):
    line = f"exec {shlex.join([*COMMAND, *map(str, arguments)])} {redirection}"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.Popen(line, shell=True, text=True, preexec_fn=heed_ctrl_c, **options)


def finish(process):
    output, errors = process.communicate(timeout=120)
    assert "Traceback" not in errors and "Exception ignored" not in errors, errors
    return process.returncode, output, errors


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    """Commands that succeed, one for each way of printing."""
    folder = tmp_path_factory.mktemp("streams")
    job = Backports(folder / "repo").job("a")
    (folder / "jobs.jsonl").write_text(as_lines([job]))
    check = ["check", "--repo", job["repo"], "--baseline", job["baseline"], "--no-build"]
    check += ["--candidate", job["candidate"], "--reference", *job["reference_commits"]]
    return {
        "help": ["--help"],
        "text": check,
        "json": [*check, "--json"],
        "rows": ["batch", folder / "jobs.jsonl", "--no-build", "--jobs", 2],
    }


@pytest.mark.parametrize("name", ["help", "text", "json", "rows"])
@pytest.mark.parametrize("redirection", [">&-", ">/dev/full", ""], ids=["closed", "full", "unread"])
def test_a_result_that_cannot_be_printed_is_exit_4(commands, name, redirection):
    reader, writer = os.pipe()
    os.close(reader)
    code, _, errors = finish(start(commands[name], redirection, stdout=writer))
    os.close(writer)
    assert code == 4 and errors.count("cannot print the results") == 1


@pytest.mark.parametrize("redirection", ["2>&- <&-", "2>/dev/full"])
def test_a_broken_stderr_changes_no_result_and_no_exit_code(commands, redirection):
    code, output, _ = finish(start(commands["rows"], redirection))
    assert (code, json.loads(output)["status"]) == (0, "equivalent")
    assert finish(start(BAD_INPUT, redirection))[:2] == (2, "")
    assert finish(start(["no-such-command"], redirection))[:2] == (2, "")
    assert finish(start(["--version"], f"{redirection} >&-"))[0] == 4


def test_a_stdout_that_does_not_block_still_gets_everything(tmp_path):
    (tmp_path / "jobs.jsonl").write_text("[]\n" * 2000)
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    process = start(["batch", tmp_path / "jobs.jsonl", "--jobs", 1], stdout=writer)
    wait_for(lambda: not select.select([], [writer], [], 0)[1], "the pipe to fill")
    os.close(writer)
    with open(reader) as rows:
        assert len([json.loads(row) for row in rows]) == 2000
    assert finish(process)[0] == 2


@pytest.mark.parametrize(
    "module",
    [
        "os.kill(os.getpid(), SIGINT)",
        "os.kill(os.getpid(), SIGTERM)",
        "try: os.kill(os.getpid(), SIGINT)\nexcept BaseException: raise ImportError",
        "class A:\n def __del__(self): os.kill(os.getpid(), SIGINT)\nA()",
    ],
    ids=["Ctrl-C", "SIGTERM", "turned into another error", "in a finaliser"],
)
def test_an_interruption_during_the_imports_is_exit_130(tmp_path, module):
    (tmp_path / "click.py").write_text(
        f"import os, time\nfrom signal import *\n{module}\nfor _ in range(600): time.sleep(0.1)"
    )
    process = start(["--help"], env={**os.environ, "PYTHONPATH": str(tmp_path)})
    assert finish(process) == (130, "", "patchwarden: interrupted\n")


def test_signals_in_a_burst_do_not_cut_a_clean_up_short_but_a_later_one_does(tmp_path):
    (tmp_path / "click.py").write_text(
        "import time\nfrom signal import *\n"
        "try: raise_signal(SIGTERM)\n"
        "finally:\n"
        " raise_signal(SIGTERM); raise_signal(SIGINT); print('cleaned')\n"
        " time.sleep(1.1); raise_signal(SIGINT); print('deaf')"
    )
    process = start(["--help"], env={**os.environ, "PYTHONPATH": str(tmp_path)})
    assert finish(process) == (130, "cleaned\n", "patchwarden: interrupted\n")


def test_a_broken_installation_is_no_refusal(tmp_path):
    (tmp_path / "click.py").write_text("raise ImportError")
    assert finish(start(["--help"], env={**os.environ, "PYTHONPATH": str(tmp_path)}))[0] == 4


def test_a_worker_stops_without_its_stdout_and_goes_on_without_its_stderr(commands, tmp_path):
    redis = Redis(tmp_path, tls=False)
    serve = ["worker", "--broker", redis.url(), "--jobs", 1]
    worker = start(serve, "2>/dev/full")
    try:
        assert finish(start([*commands["rows"], "--broker", redis.url(), "--wait", 100]))[0] == 0
        worker.send_signal(signal.SIGTERM)
        assert finish(worker)[0] == 0
        worker = start([*serve, "--json"], ">&-")
        assert finish(worker)[0] == 4
    finally:
        worker.kill()
        redis.stop()


def test_a_row_that_is_interrupted_as_it_is_written_comes_once(tmp_path):
    def interrupt(frame, event, _):
        if event == "c_return" and frame.f_code is Results.write.__code__:
            raise KeyboardInterrupt

    with io.BufferedWriter(Results(tmp_path / "rows", "w")) as stream:
        stream.write(b"row\n")
        with pytest.raises(KeyboardInterrupt):
            sys.setprofile(interrupt)
            stream.flush()
    assert (tmp_path / "rows").read_bytes() == b"row\n"
