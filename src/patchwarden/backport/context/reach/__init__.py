"""Rules on what the fix must reach: copies, callers, overrides and the file that is used."""
