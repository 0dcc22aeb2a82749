"""Git objects and patch files."""

from patchwarden import native

__path__[:0] = native.builds("source")
