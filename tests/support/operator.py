"""An operator's folder with keys and a nonce store, and suites to put in it."""

import json
from pathlib import Path

from patchwarden.hidden import HiddenOptions, Verifier, init_operator, suite_digest
from patchwarden.source.objects import FILE
from patchwarden.source.repository import ObjectStore
from patchwarden.source.tree import Tree
from support.images import shared_image

HEADLESSCODE = "headlesscode.hidden-functions.v1"
PATCHWARDEN = "patchwarden.hidden-functions.v1"
V2 = "patchwarden.hidden-functions.v2"
LIMITS = {
    "timeoutMs": 30_000,
    "maxMemoryMb": 256,
    "maxInputBytes": 65536,
    "maxOutputBytes": 65536,
    "maxCases": 256,
}


def case(path, name="f", id="one", **fields):
    """A case; its input and its expected value are null unless given in some form."""
    if not {"args", "kwargs"} & fields.keys():
        fields.setdefault("input", None)
    if "expectedError" not in fields:
        fields.setdefault("expected", None)
    return {"id": id, "modulePath": path, "exportName": name, **fields}


def adapted(adapter, name="f", id="one", **fields):
    """A case that calls an adapter."""
    made = case(adapter, name, id, **fields)
    return {"adapter": made.pop("modulePath"), **made}


def suite(cases, *, protocol=PATCHWARDEN, limits=None, **fields):
    return {"protocol": protocol, "limits": LIMITS | (limits or {}), "cases": cases, **fields}


def tree(files):
    """A tree in memory, from text, bytes, or (mode, bytes)."""

    def entry(content):
        if isinstance(content, tuple):
            return content
        return FILE, content if isinstance(content, bytes) else content.encode()

    store = ObjectStore()
    return Tree(store, store.empty_tree).edited({path: entry(files[path]) for path in files})


class Operator:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.files = init_operator(self.folder)
        self.image = shared_image().digest

    def options(self, cases, *, provider="bwrap", unsafe_rlimits_only=False, **settings):
        """Write the suite, and return the options that pin it."""
        self.files.suite.write_text(json.dumps(suite(cases, **settings)))
        return HiddenOptions(
            **vars(self.files),
            suite_sha256=suite_digest(self.files.suite),
            image_digest=self.image,
            provider=provider,
            unsafe_rlimits_only=unsafe_rlimits_only,
        )

    def pinned(self, cases, **settings):
        """As `options`, by the names of the command line."""
        options = self.options(cases, **settings)
        return {
            "--hidden-suite": options.suite,
            "--hidden-suite-sha256": options.suite_sha256,
            "--hidden-public-key": options.public_key,
            "--hidden-private-key": options.private_key,
            "--hidden-nonce-store": options.nonce_store,
            "--hidden-image-digest": options.image_digest,
        }

    def flags(self, cases, **settings):
        return as_flags(self.pinned(cases, **settings))

    def evaluate(self, files, cases, **settings):
        return Verifier(self.options(cases, **settings)).evaluate(tree(files))


def as_flags(pinned):
    return [str(part) for pair in pinned.items() for part in pair]
