"""The command line's entry. Until it can answer Ctrl-C it uses only what Python has loaded."""

import _thread
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import NoReturn
else:
    import _signal as signal  # `signal` adds only enums, and takes a millisecond or more to load

_INTERRUPTED = 130
_BURST_SECONDS = 1


def main() -> "NoReturn":
    """Run a command and exit with its code. Only a refusal exits 1."""
    interruption = _Interruption()
    from patchwarden.cli import streams

    output = streams.protect()
    try:
        interruption.allow()
        try:
            from patchwarden.cli.root import run

            code = run()
            sys.stdout.flush()
            output.require_delivered()
        finally:
            interruption.allowed = False
    except BaseException as error:
        code = _explain(error, interrupted=interruption.happened)
    for number in interruption.signals:  # nothing is left to clean up
        signal.signal(number, signal.SIG_DFL)
    output.is_wanted = False
    sys.exit(code)


class _Interruption:
    """Turns Ctrl-C, SIGTERM and SIGHUP into KeyboardInterrupt, so that a command cleans up.

    A burst of them, as `timeout` sends, counts once: the second would cut the clean-up short.
    """

    def __init__(self) -> None:
        self.allowed = self.happened = False
        self._quiet_until = 0.0
        heeded = [
            n for n in (signal.SIGINT, signal.SIGHUP) if signal.getsignal(n) != signal.SIG_IGN
        ]
        self.signals = (signal.SIGTERM, *heeded)
        for number in self.signals:
            signal.signal(number, self._hear)
        sys.unraisablehook = self._repeat

    def allow(self) -> None:
        self.allowed = True
        if self.happened:
            raise KeyboardInterrupt

    def _hear(self, *_: object) -> None:
        self.happened = True
        if self.allowed and time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _BURST_SECONDS
            raise KeyboardInterrupt

    def _repeat(self, lost: "sys.UnraisableHookArgs") -> None:
        """Python drops what a finaliser raises, and every import runs one."""
        if lost.exc_type is KeyboardInterrupt:
            self._quiet_until = 0.0
            _thread.start_new_thread(_thread.interrupt_main, (signal.SIGTERM,))
        else:
            sys.__unraisablehook__(lost)


def _explain(error: BaseException, *, interrupted: bool) -> int:
    """Say in one message why the command stopped, and give the exit code."""
    from patchwarden.errors import CannotEvaluate, PatchwardenError
    from patchwarden.printable import printable

    code = CannotEvaluate.exit_code
    if interrupted:  # an import may have made another error of it
        message, code = "interrupted", _INTERRUPTED
    elif isinstance(error, SystemExit) and not error.code:
        return 0
    elif isinstance(error, PatchwardenError):
        message, code = str(error), error.exit_code
    elif isinstance(error, OSError | MemoryError):
        message = f"could not evaluate: {str(error) or 'out of memory'}"
    else:
        if os.environ.get("PATCHWARDEN_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        message = (
            f"internal error ({type(error).__name__}); "
            "run again with PATCHWARDEN_DEBUG=1 and report it"
        )
    print("patchwarden:", printable(message, keep="\n"), file=sys.stderr)
    return code
