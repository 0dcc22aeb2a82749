"""A release gate for patches that nobody should take on trust."""
