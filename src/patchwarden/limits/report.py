"""How much a report shows. It says what it leaves out; the JSON output leaves out nothing."""

TERMINAL_HUNKS = 12
"""Hunks of one verdict."""

TERMINAL_HUNK_ROWS = 40
"""Rows of one hunk."""

TERMINAL_LIST = 20
"""Other findings of one verdict, clones to get, patches that wait for one, or that have notes."""

PAGE_HUNKS = 100
"""Hunks of one patch on the review page."""

PAGE_HUNK_ROWS = 400
"""Rows of one hunk on the review page."""

LINE_CHARACTERS = 400
"""A source line. A longer one is cut round the tokens that differ."""

ALIGNED_ITEMS = 20_000
"""Lines or tokens on one side that are aligned with the other, after their common ends."""
