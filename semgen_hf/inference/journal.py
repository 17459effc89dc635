"""The results of a long run so far, kept beside its output so that the run can resume."""

import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from semgen_hf.data.tables.row import Cells, Row
from semgen_hf.modeling.portable import Settings

Results = Iterator[tuple[Row, Cells]]


class Journal:
    """A line for the run's `settings`, then one for each finished row: its checksum and its new cells."""

    def __init__(self, output: str | os.PathLike, settings: Settings) -> None:
        self.path = Path(output).with_name(f".{Path(output).name}.progress")
        self.header = _line(settings)

    def run(self, work: Callable[[Iterable[Row]], Results], rows: Iterable[Row], resume: bool) -> Results:
        """What `work(rows)` gives. With `resume`, the rows that are in the journal are not worked on again."""
        rows, kept = iter(rows), 0
        if resume and self.path.exists():
            with self.path.open("rb") as file:
                lines = (line for line in file if line.endswith(b"\n"))  # A killed run may leave half a line.
                if (header := next(lines, None)) not in (None, self.header):
                    then = (header or b"").decode().strip()
                    raise ValueError(f"The run to resume had the settings {then}. Use those, or leave out --resume.")
                for line in lines:
                    row, (checksum, added) = next(rows, None), json.loads(line)
                    if row is None or checksum != _checksum(row):
                        place = row.place if row else "its end"
                        raise ValueError(f"The input has changed at {place}. Leave out --resume, to start anew.")
                    kept = (kept or len(self.header)) + len(line)
                    yield row, added
        results = work(rows)
        # An earlier run's journal stays until this one has something to put in its place.
        if first := next(results, None):
            with self.path.open("ab") as file:
                file.truncate(kept)
                file.write(b"" if kept else self.header)
                for row, added in chain([first], results):
                    file.write(_line([_checksum(row), added]))
                    file.flush()
                    yield row, added

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)


def _line(value: Settings | list) -> bytes:
    return json.dumps(value).encode() + b"\n"


def _checksum(row: Row) -> int:
    return zlib.crc32(ascii(row.cells).encode())
