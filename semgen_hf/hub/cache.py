"""The user's cache. All that it holds can be made again, so a damaged or read-only cache only costs time."""

import atexit
import json
import os
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants

CHECKSUMS_NAME = ".checksums.json"
UNUSED_DAYS = 30
CLOCK_TICK = 2  # Seconds, on the coarsest file systems
# Before entries had checksums, they lay directly in the package's folder under such names.
_UNCHECKED_ENTRY = re.compile(r"[a-z]+-[0-9a-f]{12,16}(-\w+)?(\.(sqlite|sqlite-journal|pt|lock|partial))?")


def cache_folder() -> Path:
    """Return the folder of the entries, which may not exist and may be read-only."""
    return Path(constants.HF_ASSETS_CACHE) / "semgen-hf" / "entries"


@cache
def scratch_folder() -> Path:
    """Return a private folder that stands in for a cache that cannot be written, until the process ends."""
    folder, owner = Path(tempfile.mkdtemp(prefix="semgen-hf-")), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # A forked worker ends before its parent does.
            shutil.rmtree(folder, ignore_errors=True)

    return folder


def cached_folder(name: str, build: Callable[[Path], None]) -> Path:
    """Return the folder that `build` fills. It is built again if any of its files is missing or has changed."""
    folder = cache_folder() / name
    if not _is_whole(folder):
        try:
            _build(folder, build)
        except OSError:  # The cache may be read-only. An error with another cause is raised again here.
            _build(folder := scratch_folder() / name, build)
    mark_used(folder)
    return folder


def mark_used(entry: Path) -> None:
    """Keep an entry for another `UNUSED_DAYS`, and remove the entries that have been unused for longer."""
    with suppress(OSError):
        os.utime(entry)
    _remove_stale_entries(cache_folder())


def _build(folder: Path, build: Callable[[Path], None]) -> None:
    """Build in a temporary folder and move the checksums last, so that a killed build is never taken for whole."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if _is_whole(folder):  # Another process was building it.
            return
        staging = folder.with_name(f"{folder.name}.partial")
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            build(staging)
            names = [file.relative_to(staging).as_posix() for file in staging.rglob("*") if file.is_file()]
            (staging / CHECKSUMS_NAME).write_text(json.dumps({name: checksum_of(staging / name) for name in names}))
            for name in (*names, CHECKSUMS_NAME):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (staging / name).replace(folder / name)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _is_whole(folder: Path) -> bool:
    """Return whether the folder has its list of checksums, and every listed file matches."""
    try:
        checksums = json.loads((folder / CHECKSUMS_NAME).read_bytes())
        return all(checksum_of(folder / name) == checksum for name, checksum in checksums.items())
    except (OSError, ValueError):
        return False


def checksum_of(file: Path) -> int:
    """Return a file's checksum. A process reads a file again only if it may have changed."""
    stat = file.stat()
    is_settled = time.time() - stat.st_ctime > CLOCK_TICK  # A change within the same tick would keep the file's times.
    read = _read_checksum if is_settled else _read_checksum.__wrapped__
    return read(file, (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))


@cache
def _read_checksum(file: Path, version: tuple[int, ...]) -> int:
    checksum = 0
    with file.open("rb") as stream:
        for block in iter(partial(stream.read, 1 << 18), b""):
            checksum = zlib.crc32(block, checksum)
    return checksum


@cache
def _remove_stale_entries(folder: Path) -> None:
    """Remove the entries that are long unused or have no checksums, once in a process.

    It goes by age and not by version, since two environments with different versions may share the cache.
    """
    with suppress(OSError):
        stale = [entry for entry in folder.parent.iterdir() if _UNCHECKED_ENTRY.fullmatch(entry.name)]
        oldest = time.time() - UNUSED_DAYS * 24 * 3600
        for entry in [*stale, *(entry for entry in folder.iterdir() if entry.stat().st_mtime < oldest)]:
            if entry.is_dir():
                shutil.rmtree(entry, ignore_errors=True)
            else:
                entry.unlink()
