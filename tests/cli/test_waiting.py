"""What a user sees while a command is busy."""

import gc
import io
import subprocess
import sys
import threading

from semgen_hf.cli.waiting import starting, waiting


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.written = threading.Event()

    def isatty(self):
        return True

    def flush(self):
        self.written.set()


def test_a_terminal_shows_the_activity_and_is_left_clean(monkeypatch):
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    with waiting("Loading"):
        terminal.written.wait(10)
    first, *_, last, _ = terminal.getvalue().split("\r")
    assert (first, last) == ("| Loading", " " * len(first))


def test_a_command_collects_garbage_again_once_it_has_started():
    script = """
import gc
from _semgen_cli.waiting import starting
try:
    with starting():
        print(gc.isenabled())
        raise KeyboardInterrupt
except KeyboardInterrupt:
    print(gc.isenabled(), gc.get_freeze_count() > 0)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "True", "True"]


def test_a_program_that_calls_a_command_keeps_its_own_collection():
    frozen = gc.get_freeze_count()
    with starting():
        assert gc.isenabled()
    assert gc.get_freeze_count() == frozen
