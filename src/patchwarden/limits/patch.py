"""Limits on reading and applying one patch file."""

from patchwarden.limits.source import MIB

PATCH_BYTES = 32 * MIB
"""A patch file or mailbox."""

PATCH_LINES = 1_000_000
"""Its lines."""

PATCH_FILES = 20_000
"""The diffs in it, one a file; also the folders that hold those files."""

NAME_LINE_BYTES = 16_384
"""A line that names a file."""

PATH_BYTES = 4096
"""A path in the tree, or a link's target."""

FILE_LINES = 4_000_000
"""Lines of a file that is patched."""

RESULT_BYTES = 256 * MIB
"""Everything that one patch writes; a short patch can copy one large file many times."""

SEARCH_STEPS = 50_000_000
"""Lines read or compared while placing one patch's hunks."""

BYTES_A_STEP = 64
"""So many bytes read or inflated count as a line."""

LINK_HOPS = 40
"""Symbolic links followed on the way to one file."""
