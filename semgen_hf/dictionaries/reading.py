"""The entry point through which every dictionary file is read. Its format is recognised from its name and content."""

import os
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from semgen_hf.data.files import ZIP_OPENING, open_binary
from semgen_hf.data.tables.headers import MAX_TITLE_LINES
from semgen_hf.data.text import lines_of, open_text

from .dictd import read_dictd
from .sense import Contents
from .stardict import read_stardict
from .store import Store
from .tables import read_glossary
from .wiktionary import is_wiktionary, read_wiktionary
from .yomitan import read_yomitan

MAX_UNPACKED = 8 * 2**30  # Bytes
LINES_TO_FIND_A_PAGE = 100
# A dictionary that has several files is known by one of them.
_MAIN_FILES: dict[str, Callable[[Path], Contents]] = {
    "*.ifo": read_stardict,
    "*.index": read_dictd,
    "term_bank_1.json": lambda bank: read_yomitan(bank.with_name("index.json")),
}
_OTHER_FILE = re.compile(r"\.(dict|idx|syn)(\.[dg]z)?$")
_SQLITE = b"SQLite format 3\0"
_NOT_TEXT = (b"PAR1", ZIP_OPENING, b"\xd0\xcf\x11\xe0")  # Parquet, and Excel's two formats


def store_from(source: str | os.PathLike, path: str | os.PathLike = "", language: str | None = None) -> Store:
    """Return the store of a dictionary file, folder or archive. It is written to `path` if that is given.

    `language` is that of its words, unless the file tells otherwise. Of Wiktionary, only that language is read.
    """
    if not _opening(source).startswith(_SQLITE):
        with _contents_of(source, language) as contents:
            return Store.build(contents._replace(language=contents.language or language), path)
    if not path:
        return Store.open(source)
    with open_binary(source) as stream, Path(path).open("wb") as copy:  # It may be compressed.
        shutil.copyfileobj(stream, copy)
    store = Store.open(path)
    store.check()
    return store


@contextmanager
def _contents_of(source: str | os.PathLike, language: str | None) -> Iterator[Contents]:
    path = Path(source)
    if _is_dictionary_archive(path):
        with tempfile.TemporaryDirectory() as folder:
            _unpack(path, Path(folder))
            yield _read_main_file(sorted(Path(folder).rglob("*")), path) or read_glossary(source, [], language)
        return
    if path.is_dir():
        files = sorted([*path.glob("*"), *path.glob("*/*")])
    elif _OTHER_FILE.search(path.name):
        files = [path.with_name(_OTHER_FILE.sub(suffix, path.name)) for suffix in (".ifo", ".index")]
    else:
        files = [path.with_name("term_bank_1.json") if path.name == "index.json" else path]
    if contents := _read_main_file(files, path):
        yield contents
    elif _OTHER_FILE.search(path.name) and path.exists():
        raise FileNotFoundError(f"{path} needs its .ifo or .index file beside it. Keep its files together.")
    else:
        lines = _first_lines(source)
        if is_wiktionary(lines):
            yield read_wiktionary(source, lines, language)
        else:
            yield read_glossary(source, lines[:MAX_TITLE_LINES], language)


def _read_main_file(files: list[Path], source: Path) -> Contents | None:
    """Read the one dictionary among these files, or return None if there is none."""
    shown = [file for file in files if file.is_file() and not file.name.startswith(".")]
    found = [(file, read) for file in shown for pattern, read in _MAIN_FILES.items() if file.match(pattern)]
    if len(found) > 1:
        names = ", ".join(file.name for file, _ in found[:4])
        raise ValueError(f"{source} holds {len(found)} dictionaries ({names}). Give the file of one.")
    return found[0][1](found[0][0]) if found else None


def _is_dictionary_archive(path: Path) -> bool:
    if path.is_file() and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return any(Path(name).match(pattern) for name in archive.namelist() for pattern in _MAIN_FILES)
    return path.is_file() and bool({".tar", ".tgz"} & set(path.suffixes[-2:]))


def _unpack(path: Path, folder: Path) -> None:
    def check(size: int) -> None:
        if size > MAX_UNPACKED:
            raise ValueError(
                f"{path} unpacks to over {MAX_UNPACKED // 2**30} GB. Unpack it yourself, and give the folder."
            )

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as zipped:
                check(sum(member.file_size for member in zipped.infolist()))
                zipped.extractall(folder)
        else:
            with tarfile.open(path) as archive:
                check(sum(member.size for member in archive))
                archive.extractall(folder, filter="data")
    except (zipfile.BadZipFile, tarfile.TarError, EOFError) as error:
        raise ValueError(f"{path} is damaged or cut short ({error}). Get the file again.") from None


def _opening(source: str | os.PathLike) -> bytes:
    """Return a file's first bytes, or none for a folder, an archive of several files, a sheet or a data set."""
    if not Path(source).is_file() or _is_dictionary_archive(Path(source)):
        return b""
    with open_binary(source) as stream:
        return stream.read(len(_SQLITE))


def _first_lines(source: str | os.PathLike) -> list[str]:
    """Return the first lines of a text file, and none for anything else."""
    if not (opening := _opening(source)) or opening.startswith(_NOT_TEXT):
        return []
    with open_binary(source) as stream, open_text(stream, str(source)) as text:
        return list(islice(lines_of(text, str(source)), LINES_TO_FIND_A_PAGE))
