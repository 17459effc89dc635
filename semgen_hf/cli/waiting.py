"""A spinner in the terminal, while a command loads or writes."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle

OBJECTS_BETWEEN_COLLECTIONS = 50_000  # At Python's default, collecting takes a tenth of the time of glossing.


@contextmanager
def waiting(activity: str) -> Iterator[None]:
    """Show a spinner and the activity's name while the block runs, if standard error is a terminal.

    The cursor stays at the start of the line, so that any other message overwrites this one.
    """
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
    """Show a spinner during a command's imports, and keep the garbage collector away from what they make.

    Those objects last for the whole run, and searching them for garbage would add two seconds to it.
    """
    # Otherwise another program has called the command, and its garbage collector is left alone.
    is_fresh_process = gc.isenabled() and "torch" not in sys.modules
    if is_fresh_process:
        gc.disable()
    try:
        with waiting("Starting"):
            yield
    finally:
        if is_fresh_process:
            gc.freeze()
            gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
            gc.enable()
