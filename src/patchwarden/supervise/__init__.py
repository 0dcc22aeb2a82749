"""The run loop, its archive and the reproducer registry."""
