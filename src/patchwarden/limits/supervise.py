"""Limits on a supervised run."""

from patchwarden.limits.source import KIB, MIB

DEFAULT_ATTEMPTS = 3

ATTEMPTS = 1000
"""Attempts in one run."""

CHANGED_BYTES = 128 * MIB
"""The new and changed files of one attempt, added up."""

CHANGED_FILES = 50_000
"""New and changed files of one attempt."""

PATH_BYTES = 1024
"""The path of a file that an attempt adds."""

INDEX_BYTES = 64 * MIB
"""The git index that an agent leaves."""

TASK_BYTES = 1 * MIB
"""The task file."""

RECORD_BYTES = 64 * MIB
"""One JSON file of an archive, or a statement."""

FEEDBACK_ITEMS = 50
"""Review items, and failed tests, that the agent learns of one attempt."""

LISTED_TESTS = 100
"""Names of failed tests in one verdict; the build evidence has them all."""

LOG_BYTES = 1 * MIB
"""The agent's output that is shown, from its start, and that is kept, from its end."""

LINE_BYTES = 64 * KIB
"""One line of that output."""

LOCK_SECONDS = 2
"""How long a run waits for another that holds its archive."""

GIT_SECONDS = 1800
"""How long git may take to pack or check out a whole tree."""

SCRIPT_BYTES = 4 * MIB
"""The script that --agent runs, which is copied into its sandbox."""

TRAJECTORY_BYTES = 64 * MIB
"""The files of one attempt's trajectory that are kept, added up."""

TRAJECTORY_FILES = 200
"""Files of one attempt's trajectory that are kept."""

TRAJECTORY_PATH_BYTES = 200
"""The path of one of them, which the archive's index lists."""

NAMED_TESTS = 10_000
"""Tests that --must-pass names."""
