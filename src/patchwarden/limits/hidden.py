"""Limits on hidden suites and on their runs. A suite chooses its own within these."""

from patchwarden.limits.source import KIB, MIB

HEADLESSCODE_RANGES = {
    "timeoutMs": (50, 120_000),
    "maxMemoryMb": (16, 4_096),
    "maxInputBytes": (1, 1_000_000),
    "maxOutputBytes": (1, 1_000_000),
    "maxCases": (1, 256),
}
"""The least and the most for each limit of a `headlesscode.hidden-functions.v1` suite."""

PATCHWARDEN_RANGES = {
    "timeoutMs": (50, 3_600_000),
    "maxMemoryMb": (16, 65_536),
    "maxInputBytes": (1, 100_000_000),
    "maxOutputBytes": (1, 100_000_000),
    "maxCases": (1, 100_000),
}
"""The same for `patchwarden.hidden-functions.v1` and `v2`."""

CASE_TIMEOUT_MS = (1, 3_600_000)
"""The time limit of one case."""

SUITE_BYTES = 256 * MIB
"""A suite file."""

CONFIG_BYTES = 64 * KIB
"""The operator's configuration file."""

MODULE_PATH_CHARACTERS = 1024
"""A case's `modulePath`."""

ADAPTERS = 64
"""The adapters of one suite."""

ADAPTER_BYTES = 1 * MIB
"""One adapter's source."""

PACKAGE_JSON_BYTES = 1 * MIB
"""The candidate's package.json, which is read for the name that adapters import it by."""

BUILD_COMMAND_BYTES = 64 * KIB
"""The build step's command."""

BUILT_FILE_BYTES = 256 * MIB
"""One file that a build leaves. The whole tree has a snapshot's limits."""

BUILD_LOG_CHARACTERS = 8 * KIB
"""What a worker may say of a failed build."""

MESSAGE_CHARACTERS = 500
"""The start of an error's message that `hidden record` shows."""

VALUE_DEPTH = 190
"""Arrays and objects within each other in an input, an expected value or an output."""

LABEL_CHARACTERS = 256
"""A session id, a job id or a worker's name."""

ORDER_BYTES = 256 * MIB
"""The files of a snapshot that is sent to another machine."""

DRIVER_START_SECONDS = 30
"""How long the interpreter may take to start the driver. It is not charged to the candidate."""

DRIVER_STOP_SECONDS = 10
"""How long the sandbox may take to end after the driver's last line."""

CLOCK_SKEW_SECONDS = 60
"""How far in the future a report's time may lie when its age is checked."""
