"""Which files a package's build scripts may write, so that a fix is not lost after patching.

The scripts are read and never run. Paths are patterns: `*` and `?` as in the shell, and `ANY`.
"""
