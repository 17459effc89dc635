"""What a user sees while a command is busy."""

import io
import threading

from semgen_hf.cli.waiting import waiting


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
