"""Limits on a batch, and the times after which a worker counts as lost."""

from patchwarden.limits.source import KIB, MIB

JOB_CHARACTERS = 256 * KIB
"""One line of a jobs file."""

ID_CHARACTERS = 200
"""A job's id."""

JOBS = 1_000_000
"""Jobs in one batch. Only their ids are kept, to find the duplicates."""

MESSAGE_BYTES = 256 * MIB
"""One job or result on its way to or from a worker; a hidden job holds a snapshot."""

PROCESSES = 256
"""The most that `--jobs` takes."""

DEFAULT_PROCESSES = 16
"""The most processes that are started when `--jobs` is not given."""

NEIGHBOURS = 128
"""Consecutive jobs of one repository that are set aside for one process."""

ATTEMPTS = 3
"""How often a job is given to a worker that then dies."""

DEADLINE_SECONDS = 900.0
"""One attempt at one job, unless `--deadline` says otherwise."""

WAIT_SECONDS = 30.0
"""How long the broker or all workers may be away, unless `--wait` says otherwise."""

HEARTBEAT_SECONDS = 1.0
"""How often a remote worker says that it is still at a job."""

SILENCE_SECONDS = 8.0
"""How long a remote worker may say nothing before its job goes to another."""

KEPT_SECONDS = 120
"""How long the broker keeps the jobs and results of a batch that no longer asks for them."""

QUEUED_JOBS = 32
"""Jobs of one batch that wait on the broker for a worker."""

DISPATCHED_BYTES = 256 * MIB
"""No job is dispatched while those without a result hold this much."""

KEPT_SUITES = 8
"""Suites that a process keeps in memory from one job to the next."""
