"""Opening files, compressed or not, and writing them whole or not at all."""

import gzip
import os
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, Any

from transformers.utils import cached_file, has_file
from xopen import xopen

from semgen_hf.modeling.portable import check_files

Name = str | os.PathLike | None

EPUB_CONTAINER, WORD_DOCUMENT = "META-INF/container.xml", "word/document.xml"
COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")
ZIP_OPENING = b"PK\x03\x04"
# The libraries behind xopen differ by platform, so their errors are known by name. That of zlib is called "error".
_DAMAGE = {"EOFError", "BadGzipFile", "BadZipFile", "IsalError", "LZMAError", "ZstdError", "error"}


def plain_suffix(path: str | os.PathLike) -> str:
    """Return the suffix that names a file's format: ".csv" for both a.CSV and a.csv.gz."""
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in COMPRESSED else name.suffix


def checkpoint_file(source: str | os.PathLike | None, name: str, **origin: Any) -> str | None:
    """Return the local path of a file in a model's folder or Hub repository, or None if it has no such file.

    `origin` is the attribute of that name of a loaded model, which says how the model was fetched.
    """
    name = PurePosixPath(origin.pop("subfolder", ""), name).as_posix()
    if not (source and has_file(source, name, **origin)):
        return None
    file = Path(cached_file(source, name, **origin))
    check_files(file.parent, [file.name])
    return str(file)


@contextmanager
def open_binary(path: str | os.PathLike) -> Iterator[IO[bytes]]:
    """Yield a file's bytes as a seekable stream, unpacked if they are compressed. "-" is standard input."""
    if str(path) != "-" and (not Path(path).exists() or Path(path).is_dir()):
        raise FileNotFoundError(f"There is no file {path}. Check the path.")
    with ExitStack() as stack:
        file: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(Path(path).open("rb"))
        if str(path) != "-":
            file.raw.name = ""  # Then xopen goes by the bytes. A browser may have unpacked a file that is named .gz.
        if not file.seekable():  # It is a pipe.
            file = stack.enter_context(_copied(file))
        opening = file.read(len(ZIP_OPENING))
        file.seek(-len(opening), os.SEEK_CUR)
        try:
            stream = _unzipped(file, path) if opening == ZIP_OPENING else xopen(file, "rb", threads=0)
            yield file if stream is file else stack.enter_context(stream)
        except Exception as error:
            is_bad_bzip2 = isinstance(error, OSError) and "data stream" in str(error)
            if not (is_bad_bzip2 or type(error).__name__ in _DAMAGE):
                raise
            raise ValueError(f"{path} is damaged or cut short ({error}). Get the file again.") from None


@contextmanager
def _copied(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Yield a seekable copy of a stream, in a temporary file."""
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy


def _unzipped(file: IO[bytes], path: str | os.PathLike) -> IO[bytes]:
    """Return the one member of a zip file. A workbook, a book or a Word document is returned as it is."""
    archive = zipfile.ZipFile(file)
    if {"xl/workbook.xml", EPUB_CONTAINER, WORD_DOCUMENT} & set(archive.namelist()):
        file.seek(0)
        return file
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
    if len(names) != 1:
        raise ValueError(
            f"{path} is an archive of {len(names)} files ({', '.join(names[:4])}). Unpack the one you need."
        )
    return archive.open(names[0])


def check_writable(path: str | os.PathLike) -> None:
    target = Path(path).resolve()
    if not target.parent.is_dir() or target.is_dir():
        raise FileNotFoundError(f"Cannot write {path}. Name a file in a folder that exists.")
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise PermissionError(f"Cannot write {path}: it or its folder is read-only. Name another file.")


def check_outputs(outputs: Iterable[Name], inputs: Iterable[Name]) -> None:
    """Refuse, before any work is done, an output that cannot be written or would replace an input or an output.

    An input may be a folder, such as a model's, or "-".
    """
    taken = [Path("/dev/stdin" if name == "-" else split_sheet(name)[0]) for name in inputs if name]
    for output in map(Path, filter(None, outputs)):
        check_writable(output)
        if any(_would_replace(output, other) for other in taken):
            raise ValueError(f"{output} is already an input or an output. Give it another name.")
        taken.append(output)


def _would_replace(output: Path, other: Path) -> bool:
    """Return whether `output` is `other` or a file at any depth in that folder, under whichever name or link."""
    if not (output.exists() and other.exists()):
        return output.resolve() == other.resolve()
    if not other.is_dir():
        return output.samefile(other)
    lies_within = any(path.is_relative_to(other.resolve()) for path in (output.resolve(), output.parent.resolve()))
    return lies_within or any(file.is_file() and output.samefile(file) for file in other.rglob("*"))


def file_stamps(path: str | os.PathLike) -> list[tuple[str, int, int]]:
    """Return the name, size and time of a file, or of each in a folder. They change when its content does."""
    files = sorted(Path(path).iterdir()) if Path(path).is_dir() else [Path(split_sheet(path)[0])]
    shown = [file for file in files if file.is_file() and not file.name.startswith(".")]
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in shown]


def split_sheet(name: str | os.PathLike) -> tuple[str, str | None]:
    """Return the file and the sheet of a name such as words.xlsx:Verbs. The sheet is None if none is named."""
    match = re.fullmatch(r"(.+\.xlsx):([^:/\\]+)", str(name), re.IGNORECASE)
    return (match[1], match[2]) if match and not Path(name).exists() else (str(name), None)


@contextmanager
def write_whole(path: str | os.PathLike, mode: str = "w") -> Iterator[IO]:
    """Yield a stream to a temporary file, which is renamed to `path` only once it is complete.

    If the name ends in .gz, the content is compressed.
    """
    check_writable(path)
    target = Path(path).resolve()  # A symbolic link stays one.
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    opener: Callable[..., IO] = gzip.open if Path(path).suffix.lower() == ".gz" else open
    text = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    try:
        with opener(partial, mode + "t" if text else mode, **text) as stream:
            if target.exists():  # The mode is copied first, so that a private file's content is never open to others.
                shutil.copymode(target, partial)
            yield stream
        with partial.open("rb+") as written:
            os.fsync(written.fileno())  # Some disks report only now that they are full.
        partial.replace(target)
    except OSError as error:
        if error.errno is None or str(error.filename) not in ("None", str(partial)):
            raise  # It is about another file.
        raise OSError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()
