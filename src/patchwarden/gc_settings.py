"""Python's cycle collector, as our own processes want it. A library's caller keeps its own."""

import atexit
import gc


def collect_seldom() -> None:
    gc.set_threshold(300_000)  # start-up and lexing make many objects and few cycles
    atexit.register(gc.freeze)  # or the exit waits while every cache is taken apart
