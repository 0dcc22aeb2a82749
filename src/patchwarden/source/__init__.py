"""Git objects and patch files."""

from patchwarden import native

native.prefer_build("source")
