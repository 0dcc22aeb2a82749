"""The three steps: pin the reference, capture the candidate, decide."""
