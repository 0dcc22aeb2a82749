"""The evaluator image, built once for a whole test run, in a store of the run's own."""

import atexit
import fcntl
import os
import tempfile
from functools import cache
from pathlib import Path

from patchwarden.sandbox import build_image
from patchwarden.sandbox.cleanup import remove_tree


@cache
def shared_store():
    """The store that this run's workers share. The last one to exit removes it."""
    if kept := os.environ.get("PATCHWARDEN_TEST_IMAGE_STORE"):  # kept between runs, for speed
        return Path(kept)
    run = os.environ.get("PYTEST_XDIST_TESTRUNUID") or os.getpid()
    store = Path(tempfile.gettempdir(), f"test-images-{run}")
    store.mkdir(mode=0o700, exist_ok=True)
    lock = os.open(store, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_SH)
    atexit.register(_leave, store, lock)
    return store


def _leave(store, lock):
    fcntl.flock(lock, fcntl.LOCK_UN)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return
    remove_tree(store)


def store_environment():
    return {"PATCHWARDEN_IMAGE_STORE": str(shared_store())}


def shared_image():
    """The image, which no test may alter. Child processes find its store too."""
    os.environ.update(store_environment())
    return _built()


@cache
def _built():
    return build_image(store=shared_store())
