"""Evaluator images: OCI layouts in a local store, built and moved without a registry."""
