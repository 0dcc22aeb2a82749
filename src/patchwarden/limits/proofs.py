"""Limits on comparing a candidate's behaviour with upstream's. Budgets count runs, not time."""

from patchwarden.limits.source import KIB, MIB

LEAST_COMPARED = 50
"""Inputs on which the baseline behaves as upstream's parent does, that a proof needs."""

PROBE_RUNS = 2_000
"""The default of `--probe-runs`."""

MOST_PROBE_RUNS = 1_000_000

FUNCTION_RUNS = 6_000
"""Inputs for a hidden suite's functions, its cases among them."""

FUNCTION_PATIENCE = 4
"""So many times that, while there is no witness or some of the patch has not run."""

FUNCTION_ROUND = 1_000
"""Inputs that one sandbox takes."""

FUNCTION_ROUND_SECONDS, FUNCTION_ROUND_MB = 3_600, 128
"""The time for all of those, and the memory that holding them may take beside the suite's."""

FUNCTION_SECONDS = 5
"""The time for one of them, unless its case has a limit."""

FUNCTION_RESTARTS = 30
"""Inputs of a round on which one tree may crash before it skips the rest."""

PROBE_SECONDS = 2
"""The default time for one input, after which the probe hangs."""

STALLS = 3
"""Inputs of a round on which one tree may hang or flood before it skips the rest."""

PROBE_OUTPUT_BYTES = 4 * MIB
"""What one input may print or return. More is a flood."""

PROBE_MEMORY_BYTES = 2048 * MIB
"""The resident memory of a probe's first process."""

SEED_BYTES = 1 * MIB
"""One starting input."""

SEEDS = 10_000
SEEDS_TOTAL_BYTES = 32 * MIB
"""All of `--probe-inputs`."""

GROWN_BYTES = 128 * KIB
"""The search makes no text longer than this, or than it was."""

ROUND_BYTES = 4 * MIB
"""The inputs that go to a sandbox at once."""

KEPT_BYTES = 64 * MIB
"""The inputs that the search keeps to vary."""

REPORT_BYTES = 32 * MIB
"""What a tree's sandbox says about one round."""

SHOWN_BYTES = 1 * KIB
"""The start of an output, as kept for a counterexample."""
