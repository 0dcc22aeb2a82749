"""Sandbox providers and the images that they run."""

from patchwarden.sandbox.interface import (
    Enforcement,
    Image,
    Job,
    Limit,
    Limits,
    Outcome,
    Provider,
)

__all__ = ["Enforcement", "Image", "Job", "Limit", "Limits", "Outcome", "Provider"]
