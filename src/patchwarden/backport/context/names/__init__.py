"""Rules on the functions, constants and types that a change names."""
