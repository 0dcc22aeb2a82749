"""What an agent or a build printed: shown as it comes, and kept without the operator's secrets."""

import os
import re
from collections import deque
from collections.abc import Callable

from patchwarden.limits.supervise import LINE_BYTES, LOG_BYTES
from patchwarden.printable import printable
from patchwarden.proofs.runners import Progress
from patchwarden.supervise.pinned_inputs import Frozen

Redact = Callable[[bytes], bytes]

_SHORTEST_SECRET = 8


def redactor(frozen: Frozen) -> Redact:
    """Blanks the paths of the private files, and the values of the variables passed in."""
    request, verifier = frozen.request, frozen.runners.verifier
    paths = [*(verifier.private_paths if verifier else ()), request.signing_key]
    if hidden := request.hidden:
        paths += [hidden.suite, hidden.private_key, hidden.public_key, hidden.nonce_store]
    secrets = {
        name
        for path in filter(None, paths)
        for name in (os.path.abspath(path), os.path.realpath(path), path.name)
    }
    values = [*request.agent_confinement.environment.values()]
    if request.build_plan:
        values += request.build_plan.confinement.environment.values()
    secrets.update(line for value in values for line in value.splitlines())
    words = [os.fsencode(each) for each in secrets if len(each) >= _SHORTEST_SECRET]
    pattern = re.compile(b"|".join(map(re.escape, sorted(words, key=len, reverse=True))))
    return lambda data: pattern.sub(b"[withheld]", data) if words else data


class AgentTranscript:
    """Shows the first LOG_BYTES and keeps the last, in whole lines, so no secret is cut in two."""

    def __init__(self, redact: Redact, progress: Progress) -> None:
        self._redact, self._progress = redact, progress
        self._partial = b""
        self._in_long_line = False
        self._blocks: deque[bytes] = deque()
        self._kept = self._shown = 0

    def feed(self, data: bytes) -> None:
        if self._in_long_line:
            _, newline, data = data.partition(b"\n")
            self._in_long_line = not newline
        lines, newline, self._partial = (self._partial + data).rpartition(b"\n")
        if newline:
            self._add(lines + newline)
        if len(self._partial) > LINE_BYTES:
            self._add(self._redact(self._partial)[: LINE_BYTES // 2] + b" [cut]\n")
            self._partial, self._in_long_line = b"", True

    def finish(self) -> bytes:
        if self._partial:
            self.feed(b"\n")
        return b"".join(self._blocks)

    def _add(self, block: bytes) -> None:
        block = self._redact(block)
        self._blocks.append(block)
        self._kept += len(block)
        while self._kept > LOG_BYTES and len(self._blocks) > 1:
            self._kept -= len(self._blocks.popleft())
        if self._shown <= LOG_BYTES:
            self._shown += len(block)
            lines = (printable(line.expandtabs()) for line in block.splitlines())
            self._progress("\n".join(f"  | {line}" for line in lines))
            if self._shown > LOG_BYTES:
                self._progress("  (no more is shown; the archive keeps the end)")
