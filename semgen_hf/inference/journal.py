"""The results of a long run so far, kept beside its output so that the same run can go on after an interruption."""

import glob
import hashlib
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from semgen_hf.data.tables.row import Cells, Row
from semgen_hf.modeling.portable import Settings

Results = Iterator[tuple[Row, Cells]]


class Journal:
    """A progress file with a line for each finished row, which holds the row's checksum and its new cells.

    Each choice of `settings` has a file of its own, so a run with other options spoils no progress.
    """

    def __init__(self, output: str | os.PathLike, settings: Settings) -> None:
        self._output = Path(output)
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8]
        self.path = self._output.with_name(f".{self._output.name}.{digest}.progress")

    def files(self) -> list[Path]:
        """Return the journals of all unfinished runs to this output, whatever their settings."""
        return list(self._output.parent.glob(f".{glob.escape(self._output.name)}.{'[0-9a-f]' * 8}.progress"))

    def run(self, work: Callable[[Iterable[Row]], Results], rows: Iterable[Row]) -> Results:
        """Yield what `work(rows)` would. Up to the first row that has changed, results come from the journal."""
        rows, kept_bytes = iter(rows), 0
        for line, checksum, added in self._finished():
            if (row := next(rows, None)) is None:
                return
            if checksum != _checksum(row):
                rows = chain([row], rows)
                break
            kept_bytes += len(line)
            yield next(work([row])) if "error" in added else (row, added)  # Its server may be back.
        results = work(rows)
        # The rest of the earlier run's journal stays until this one has something to put in its place.
        if first := next(results, None):
            with self.path.open("ab") as file:
                file.truncate(kept_bytes)
                for row, added in chain([first], results):
                    file.write(json.dumps([_checksum(row), added]).encode() + b"\n")
                    file.flush()
                    yield row, added

    def remove(self) -> None:
        """Remove the journals, once the output is written."""
        for file in self.files():
            file.unlink(missing_ok=True)

    def _finished(self) -> Iterator[tuple[bytes, int, Cells]]:
        """Yield each complete line with its checksum and cells. A killed run may have left half a line."""
        with suppress(FileNotFoundError, ValueError), self.path.open("rb") as file:
            for line in file:
                checksum, added = json.loads(line)
                if line.endswith(b"\n"):
                    yield line, checksum, added


def _checksum(row: Row) -> int:
    return zlib.crc32(ascii(row.cells).encode())
