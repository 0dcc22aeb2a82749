"""Limits on what an audit reads."""

from patchwarden.limits.source import MIB

LAYER_FILES = 1_000_000
"""Files under the audited folder."""

PATCH_BYTES = 32 * MIB
"""One patch file, after decompression."""

SERIES_PATCHES = 10_000
"""Patches of one recipe or series, or commits of one range."""

RECIPE_BYTES = 4 * MIB
"""One recipe, include, class or series file."""

RECIPE_FILES = 500
"""Files that one recipe includes or inherits, repeats counted."""

RECIPE_DEPTH = 40
"""Includes within includes, and variables within variables."""

VALUE_CHARACTERS = 4 * MIB
"""One variable of a recipe, expanded."""

EXPANSION_CHARACTERS = 32 * MIB
"""All the text that expanding one recipe's variables may produce."""

INLINE_CHARACTERS = 4096
"""One `${@...}` expression; a longer one is not evaluated."""

ENVIRONMENT_BYTES = 64 * MIB
"""The output of `bitbake -e`."""

REPORT_BYTES = 256 * MIB
"""The output of `audit --json`, when `waive` reads it."""

WAIVERS_BYTES = 16 * MIB
"""A waivers file."""

CITED_COMMITS = 200
"""Commits that one patch may cite."""

SPLIT_PARTS = 4
"""Neighbouring commits that cite nothing, and are tried as the parts of one upstream commit."""

SQUASH_DAYS = 14
"""How far from a commit's date its author's upstream commits are tried as its squashed parts."""

KNOWN_FIXES_TRIED = 16
"""Fixes of one CVE, of those that the clones have, that a candidate is compared with."""

SEARCHED_COMMITS = 3000
"""The newest commits to a patch's files in which its change is sought, if it cites none."""

SEARCHED_FILES = 300
"""A commit that changes more files of code is like no patch."""

WEIGHED_COMMITS = 100
"""Commits with a patch's subject, its CVE or one of its lines that are compared with it."""

HEADER_CHARACTERS = 8000
"""What a row keeps of a patch's header."""

OSV_RECORD_BYTES = 64 * MIB
"""One file of OSV records, in a zip or not."""

OSV_RECORDS = 2_000_000
"""Files in a folder or zip of OSV records."""

UPSTREAMS_BYTES = 4 * MIB
"""The file that `--fetch` reads."""

FETCHES_AT_ONCE = 4
"""Repositories that are fetched side by side."""

FETCH_SILENT_SECONDS = 300
"""How long a fetch may make no progress."""

FOLLOW_UP_DAYS = 60
"""How soon after a fix a commit that rewrites its lines counts as a follow-up."""

FOLLOW_UPS = 10
"""Follow-ups listed for one patch; the rest are counted."""

MEMO_CHARACTERS = 2 * MIB
"""What is kept of a recipe's earlier comparisons, beyond those that its last audit used."""

CACHED_HEADERS = 20_000
"""Patch headers whose claims are kept for one audited folder."""

CACHE_DAYS = 30
"""How long a cached result is kept."""

SCRIPT_CHARACTERS = 256 * 1024
"""One task or script of a build. Past any of these three, it is taken to write every file."""

SCRIPT_STEPS = 100_000
"""Statements and words followed in one script, with the scripts that it runs."""

SCRIPT_VALUES = 4096
"""The paths that one word or command of a script may stand for."""

PATTERN_CHARACTERS = 1024
"""A value and the pattern that a script cuts from it; with more, the result is not known."""

MACRO_CALLS = 200_000
"""Macros or make variables that are expanded for one package."""

PATH_CHARACTERS = 4096
"""A folder that a package's script enters."""
