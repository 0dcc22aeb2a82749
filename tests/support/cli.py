"""The real command line, in a process of its own."""

import os
import subprocess
import sys

COMMAND = [sys.executable, "-m", "patchwarden"]


def patchwarden(*arguments, cwd=None, env=None, stdin=None, timeout=300):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PATCHWARDEN_DEBUG": "1", **(env or {})},
        input=stdin or "",
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done
