"""Limits on test logs, event logs, and the sandbox of agents and builds."""

from patchwarden.limits.source import KIB, MIB

TEST_LOG_BYTES = 128 * MIB
"""All the test logs of one import or run together."""

TEST_LOG_FILES = 10_000
"""Files in one import or run."""

TEST_RESULTS = 1_000_000
"""Results and problems in those logs."""

TEST_NAME_CHARACTERS = 500
"""A longer name is cut, and ends in a digest of the whole."""

TEST_NAME_TOTAL = 48 * MIB
"""Characters in all names together."""

TEST_NESTING = 32
"""Subtests, or XML elements, within each other."""

REPORT_SEARCH_ENTRIES = 1_000_000
"""Files and folders visited in the search for the reports that a test command wrote."""

EVENT_LOG_BYTES = 64 * MIB
"""An agent's event log."""

COMMAND_SECONDS = 3600
"""The default time for one agent, build or test command."""

SANDBOX_PROCESSES = 4096
"""Processes and threads of a command that has a memory limit."""

OUTPUT_BYTES = 256 * KIB
"""How much of the end of a command's stdout, and of its stderr, is kept."""

TEST_OUTPUT_BYTES = 32 * MIB
"""The same for a test command whose output is its log. More is a failure."""

SCRATCH_BYTES = 4096 * MIB
"""Each of the sandbox's /tmp, /var/tmp, /dev/shm and home folder, which are held in memory."""

SANDBOX_MOUNTS = 1000
"""Mounts in one sandbox. A folder that holds a hidden file is mounted entry by entry."""

RELAYED_CONNECTIONS = 64
"""Connections open at once through an opened port."""
