"""Limits on a tree that is written out as files."""

from patchwarden.limits.source import MIB

SNAPSHOT_ENTRIES = 200_000
"""Files, links and submodules."""

SNAPSHOT_BYTES = 2048 * MIB
"""All files together."""

FOLDER_BYTES = 256 * MIB
"""All files of a plain folder that is read as a tree, which is held in memory."""
