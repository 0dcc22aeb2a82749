"""Layers, Debian packages and patch series, as jobs."""
