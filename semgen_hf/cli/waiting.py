"""A sign of life in a terminal, while a command loads or writes."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle


@contextmanager
def waiting(activity: str) -> Iterator[None]:
    """The cursor stays at the start of the line, so that any other message overwrites this one."""
    if not sys.stderr.isatty():
        yield
        return
    done = threading.Event()

    def turn() -> None:
        for mark in cycle("|/-\\"):
            if done.wait(0.15):
                break
            print(f"{mark} {activity}", end="\r", file=sys.stderr, flush=True)
        print(" " * (2 + len(activity)), end="\r", file=sys.stderr, flush=True)

    (thread := threading.Thread(target=turn, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def starting() -> Iterator[None]:
    """For a command's imports. What they make lasts, and searching it for garbage would add two seconds to a run."""
    is_first = gc.isenabled() and "torch" not in sys.modules  # Else the process is some other program's.
    if is_first:
        gc.disable()
    try:
        with waiting("Starting"):
            yield
    finally:
        if is_first:
            gc.freeze()
            gc.enable()
