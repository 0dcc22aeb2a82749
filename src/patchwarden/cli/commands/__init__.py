"""One thin module a command; each exposes it as `command`."""
