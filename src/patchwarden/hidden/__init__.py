"""Hidden function verification."""
