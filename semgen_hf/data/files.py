"""Opening files, compressed or not, and writing them whole or not at all."""

import gzip
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from transformers.utils import cached_file, has_file

from semgen_hf.modeling.portable import check_files


def plain_suffix(path: str | os.PathLike) -> str:
    """The suffix that names a file's format: ".csv" for both a.CSV and a.csv.gz."""
    return Path(Path(path).name.lower().removesuffix(".gz").removesuffix(".zip")).suffix


def checkpoint_file(source: str | os.PathLike | None, name: str, **origin: Any) -> str | None:
    """The path of a file that a model's folder or Hub repository may lack. `origin` is a loaded model's."""
    name = PurePosixPath(origin.pop("subfolder", ""), name).as_posix()
    if not (source and has_file(source, name, **origin)):
        return None
    file = Path(cached_file(source, name, **origin))
    check_files(file.parent, [file.name])
    return str(file)


@contextmanager
def open_binary(path: str | os.PathLike) -> Iterator[IO[bytes]]:
    """A file's bytes, seekable, and unpacked if it is gzip or a zip of one file. "-" is standard input."""
    if str(path) != "-" and (not Path(path).exists() or Path(path).is_dir()):
        raise FileNotFoundError(f"There is no file {path}. Check the path.")
    with ExitStack() as stack:
        stream: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(Path(path).open("rb"))
        try:
            if not stream.seekable():  # A pipe
                stream = stack.enter_context(_copied(stream))
            magic = stream.read(4)
            stream.seek(-len(magic), os.SEEK_CUR)
            if magic.startswith(b"\x1f\x8b"):
                stream = stack.enter_context(gzip.open(stream))
            elif magic == b"PK\x03\x04":
                archive = stack.enter_context(zipfile.ZipFile(stream))
                if "xl/workbook.xml" in archive.namelist():
                    stream.seek(0)
                else:
                    stream = stack.enter_context(archive.open(_only_member(archive, path)))
            yield stream
        except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(f"{path} is damaged or cut short ({error}). Get the file again.") from None


@contextmanager
def _copied(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy


def _only_member(archive: zipfile.ZipFile, path: str | os.PathLike) -> str:
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
    if len(names) != 1:
        raise ValueError(
            f"{path} is an archive of {len(names)} files ({', '.join(names[:4])}). Unpack the one you need."
        )
    return names[0]


def check_writable(path: str | os.PathLike) -> None:
    if not Path(path).parent.is_dir() or Path(path).is_dir():
        raise FileNotFoundError(f"Cannot write {path}. Name a file in a folder that exists.")


@contextmanager
def write_whole(path: str | os.PathLike, mode: str = "w") -> Iterator[IO]:
    """A stream whose content takes the name `path` only once it is complete. A .gz name is compressed."""
    path = Path(path)
    check_writable(path)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    opener: Callable[..., IO] = gzip.open if path.suffix.lower() == ".gz" else open
    text = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    try:
        with opener(partial, mode + "t" if text else mode, **text) as stream:
            yield stream
        with partial.open("rb+") as written:
            os.fsync(written.fileno())  # Some disks report only now that they are full.
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
