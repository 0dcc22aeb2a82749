"""Both checks on small bundled examples."""
