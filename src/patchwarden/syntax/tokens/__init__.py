"""A file as a string of tokens, whatever its language: units, scopes, searches and diffs."""
