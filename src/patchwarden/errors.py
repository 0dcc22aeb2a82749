"""Errors, grouped by whose fault they are. A message names the cause and the cure."""


class PatchwardenError(Exception):
    """Anything that the command line reports as one message, with no traceback."""

    exit_code = 4
    code = "error"

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        if code is not None:
            self.code = code


class InputError(PatchwardenError):
    """The caller gave bad usage or bad input."""

    exit_code = 2
    code = "bad_input"


class CannotEvaluate(PatchwardenError):
    """The machinery failed, so nothing is known about the candidate."""

    code = "cannot_evaluate"


class LimitExceeded(CannotEvaluate):
    """The evidence is past a stated limit."""

    code = "limit_exceeded"
