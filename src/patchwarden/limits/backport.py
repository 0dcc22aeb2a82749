"""Limits on one backport. Evidence past a limit gives `not_evaluated`."""

from patchwarden.limits.source import KIB, MIB

CHANGED_PATHS = 4_000
"""Paths that the reference changes, and paths that the candidate changes."""

REFERENCE_COMMITS = 256
"""Commits of the fix, prerequisites included."""

FILE_BYTES = 16 * MIB
"""One version of a changed text file."""

SOURCE_BYTES = 128 * MIB
"""All versions of all changed files together."""

DISTINCT_TOKENS = 1_000_000
"""Different words and literals in those files."""

UNIT_TOKENS = 300_000
"""One line or statement that the candidate does not change just as upstream does."""

SPLICED_TOKEN_BYTES = 64 * KIB
"""A token continued over lines with backslashes; past this its file is compared exactly."""

SCOPE_STEPS = 100
"""For each token of a file, to find its functions. Real code takes a few."""

PARSED_BYTES = 4 * MIB
"""A file for tree-sitter, whose tree takes about a hundred times that; past it, as above."""

PARSED_NODES = 500_000
"""Nodes of that tree, which minified code has many of; past it, as above."""

COMPILER_SECONDS = 10
COMPILER_BYTES = 1024 * MIB
"""CPU time and memory for Python to compile one file; past them the file needs review."""

PARSED_CHAIN = 1_000
"""Operators in one statement of such a file; recovering from an error in more is too costly."""

SEARCH_BYTES = 1024 * MIB
"""Text read in one search of a tree for a symbol or a moved file."""

SEARCH_FILES = 200_000
"""Headers, or files of one language, in a search for a definition."""

CONTEXT_BYTES = 2048 * MIB
"""Text of one tree that is searched for definitions, callers and copies, each file once."""

CONTEXT_LOOKUPS = 10_000_000
"""Times that a file of one tree is asked for a name."""

CONTEXT_FILE_WORK = 500_000_000
"""The functions that a fix changes in one file, times the file's tokens."""

CONTEXT_NAMES = 100
"""Names through which one value of the fix is defined, each by the next."""

CONTEXT_DIFFERENCES = 100
"""Differences around a fix that are kept. One is enough to need review."""

CONTEXT_ORIGINS = 5
"""Those of them for which upstream's history is searched."""

MACROS_FOLLOWED = 20_000
"""Arguments of one file for which it is asked whether a macro turns their spacing into text."""

REWORDED_STATEMENTS = 1_000
"""Statements that a test adds in other words than upstream's; past this it needs review."""

METADATA_BYTES = 32 * MIB
"""A `cve-metadata.json`, which may describe thousands of CVEs."""

METADATA_ITEMS = 4_000
"""One list or map in an entry."""

METADATA_TEXT = 1_024
"""One path, symbol or anchor, in characters."""

MANIFEST_BYTES = 16 * MIB
CAPTURE_BYTES = 2 * SOURCE_BYTES

REPORTED_ITEMS = 2_000
"""Hunks, and findings, kept in a decision; the worst are kept, and all count for the status."""
