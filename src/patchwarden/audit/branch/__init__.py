"""The audit of a range of commits on a stable branch."""
