"""Sandbox providers and the images that they run."""

import importlib
from typing import TYPE_CHECKING

from patchwarden.sandbox.cleanup import private_folder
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
from patchwarden.sandbox.providers import PROVIDERS, get_provider

if TYPE_CHECKING:
    from patchwarden.sandbox.doctor import Diagnosis, diagnose
    from patchwarden.sandbox.image.archive import export_image, import_image
    from patchwarden.sandbox.image.build import build_image

_LAZY = {  # a run needs none of these, and its start-up time counts
    "Diagnosis": "doctor",
    "diagnose": "doctor",
    "build_image": "image.build",
    "export_image": "image.archive",
    "import_image": "image.archive",
}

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

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
