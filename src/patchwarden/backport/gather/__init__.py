"""Reads trees for the first two steps. All of a backport's I/O on source is here."""
