"""Compares four versions of one file: upstream before and after, and ours before and after.

Each upstream hunk is placed in the baseline without looking at the candidate, except to choose
among places that cannot differ in effect. Applying the placed hunks gives the expected tokens.
Upstream's locals may first be given our names, where that cannot change what its code does.
Invariant: every hunk is `same`, and nothing is `extra`, only if every hunk has a place and the
candidate's tokens equal the expected ones. All else here only tells near misses from adaptations.
"""
