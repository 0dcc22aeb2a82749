"""Limits on what is read from git and from JSON files."""

KIB = 1024
MIB = 1024 * KIB

OBJECT_BYTES = 32 * MIB
"""One git object, inflated."""

FOLDER_BYTES = 8 * MIB
"""One tree object: about 200,000 entries in a single folder."""

TREE_ENTRIES = 1_000_000
"""Entries visited in one walk or comparison; a small tree can name one subtree many times."""

TREE_PATH_CHARACTERS = 128 * MIB
"""The paths of those entries, added up."""

TREE_DEPTH = 128
"""Folders within folders."""

GIT_SECONDS = 120
"""How long git may take over one answer."""

GIT_OUTPUT_BYTES = 128 * MIB
"""What one git command, such as `log`, may print."""

JSON_DEPTH = 200
"""Arrays and objects within each other."""

BUILD_EVIDENCE_BYTES = 64 * MIB
"""A build evidence file."""
