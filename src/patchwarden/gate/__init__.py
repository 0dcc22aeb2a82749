"""`check`: one backport, from the paths and names that a user gives to a verdict."""
