"""Sandbox providers and evaluator images."""
