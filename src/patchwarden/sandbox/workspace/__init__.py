"""The sandbox of agents, builds and tests."""
