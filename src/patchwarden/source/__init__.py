"""Git objects and patch files."""
