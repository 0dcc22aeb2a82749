"""Asks Python's own compiler whether it accepts some source. Nothing of the source is run.

Crafted source can crash the compiler or keep it busy, so it works in a process with limits.
"""

import json
import subprocess
import sys

from patchwarden.errors import CannotEvaluate, LimitExceeded
from patchwarden.limits.backport import COMPILER_BYTES, COMPILER_SECONDS
from patchwarden.syntax.language import Refusal

_PROGRAM = f"""
import resource, sys
for limit, most in (("CPU", {COMPILER_SECONDS}), ("AS", {COMPILER_BYTES}), ("CORE", 0)):
    limit = getattr(resource, "RLIMIT_" + limit)
    hard = resource.getrlimit(limit)[1]
    resource.setrlimit(limit, (most if hard < 0 else min(most, hard),) * 2)
source = sys.stdin.buffer.read()
try:
    compile(source, "", "exec", dont_inherit=True)
except (SyntaxError, ValueError) as error:
    import json
    print(json.dumps([getattr(error, "msg", str(error)), getattr(error, "lineno", None)]))
"""


def refusal_of(source: bytes) -> Refusal | None:
    """Why this Python would not import a file, if it would not."""
    command = [sys.executable, "-I", "-S", "-W", "ignore", "-c", _PROGRAM]
    try:
        done = subprocess.run(command, input=source, capture_output=True, cwd="/")
    except OSError as error:
        raise CannotEvaluate(f"cannot start {sys.executable}: {error.strerror}") from error
    if done.returncode:
        raise LimitExceeded(
            f"Python cannot compile it within {COMPILER_SECONDS} s, {COMPILER_BYTES:,} bytes and "
            "its own limit on nesting"
        )
    if not done.stdout:
        return None
    message, line = json.loads(done.stdout)
    release = f"Python {sys.version_info.major}.{sys.version_info.minor}"
    return Refusal(f"{release} refuses it: {message[:200]}", line if line and line > 0 else None)
