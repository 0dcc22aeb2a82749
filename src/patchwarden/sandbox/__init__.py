"""Sandbox providers and the images that they run."""

from patchwarden.sandbox.doctor import Diagnosis, diagnose
from patchwarden.sandbox.image.archive import export_image, import_image
from patchwarden.sandbox.image.build import build_image
from patchwarden.sandbox.image.store import ImageSummary, list_images, open_image
from patchwarden.sandbox.interface import (
    Enforcement,
    Image,
    Job,
    Limit,
    Limits,
    Outcome,
    Provider,
)
from patchwarden.sandbox.leftovers import private_folder
from patchwarden.sandbox.providers import PROVIDERS, get_provider

__all__ = [
    "PROVIDERS",
    "Diagnosis",
    "Enforcement",
    "Image",
    "ImageSummary",
    "Job",
    "Limit",
    "Limits",
    "Outcome",
    "Provider",
    "build_image",
    "diagnose",
    "export_image",
    "get_provider",
    "import_image",
    "list_images",
    "open_image",
    "private_folder",
]
