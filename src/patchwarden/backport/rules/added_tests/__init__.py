"""What upstream's added tests must keep in a backport: in code, in shell commands and in data."""
