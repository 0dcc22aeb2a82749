"""Build, test and command evidence."""
