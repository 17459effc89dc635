"""Downloading a large file, so that an interrupted download continues."""

import shutil
import sys
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from tqdm.auto import tqdm

TIMEOUT_SECONDS = 60
BLOCK = 1 << 16


def download(url: str, file: Path) -> None:
    """Complete `file`, of which an earlier run may have fetched a part. If the original has changed, start anew."""
    version_file = file.with_name(f"{file.name}.version")
    version = version_file.read_text(encoding="utf-8") if version_file.exists() and file.exists() else ""
    # The last byte is asked for again, so that the range is a valid one even if the file is complete.
    start = max(0, file.stat().st_size - 1) if version else 0
    headers = {"User-Agent": "semgen-hf"} | ({"Range": f"bytes={start}-", "If-Range": version} if start else {})
    try:
        with urlopen(Request(url, headers=headers), timeout=TIMEOUT_SECONDS) as response:
            start = start if response.status == HTTPStatus.PARTIAL_CONTENT else 0
            length = response.headers["Content-Length"]
            size = start + int(length) if length else None
            _announce(url, file, start, size)
            with file.open("ab") as stream:
                stream.truncate(start)
                version_file.write_text(response.headers["Last-Modified"] or response.headers["ETag"] or "", "utf-8")
                with tqdm(total=size, initial=start, unit="B", unit_scale=True, disable=None, leave=False) as progress:
                    while block := response.read1(BLOCK):
                        progress.update(stream.write(block))
        if size and file.stat().st_size < size:
            raise ConnectionError("the connection broke")
    except HTTPError as error:
        raise OSError(f"Cannot download {url} ({error}). Check the address, or give a file.") from None
    except (OSError, HTTPException) as error:
        raise OSError(f"Cannot download {url} ({error}). The same command continues where it stopped.") from None


def _announce(url: str, file: Path, start: int, size: int | None) -> None:
    """Say how large the download is, and refuse one that the disk has no room for."""
    if size and size - start > shutil.disk_usage(file.parent).free:
        raise OSError(f"{file.parent} has no room for its {_in_bytes(size)}")
    progress = f", of which {_in_bytes(start)} are here" if start else ""
    print(f"Downloading {url}: {_in_bytes(size) if size else 'size unknown'}{progress}.", file=sys.stderr)


def _in_bytes(size: int) -> str:
    return tqdm.format_sizeof(size, "B")
