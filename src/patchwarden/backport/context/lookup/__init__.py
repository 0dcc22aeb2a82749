"""Finds the definition that a name has in each tree."""
