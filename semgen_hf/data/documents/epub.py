"""An EPUB's chapters, in reading order. Apple Books keeps a book as a folder, which is read too."""

import posixpath
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

from semgen_hf.data.files import EPUB_CONTAINER
from semgen_hf.data.text import open_text

LOCKS = "META-INF/encryption.xml"
_UTF8_FLAG = 0x800


class _Member(NamedTuple):
    """A file of the book, whether it lies in an archive or in a folder."""

    size: int
    open: Callable[[], IO]


class Book(NamedTuple):
    chapters: list[str]  # The HTML of each
    language: str | None


def is_book_folder(path: Path) -> bool:
    return (path / EPUB_CONTAINER).is_file()


def read_book(book: IO[bytes] | Path, name: str, limit: int) -> Book:
    """Return the book. Raise ValueError if its chapters together have more than `limit` bytes."""
    if isinstance(book, Path):
        files = [file for file in book.rglob("*") if file.is_file() and file.resolve().is_relative_to(book.resolve())]
        members = {f.relative_to(book).as_posix(): _Member(f.stat().st_size, partial(f.open, "rb")) for f in files}
        return _book(members, name, limit)
    with zipfile.ZipFile(book) as archive:
        members = {_name_of(info): _Member(info.file_size, partial(archive.open, info)) for info in archive.infolist()}
        return _book(members, name, limit)


def _name_of(info: zipfile.ZipInfo) -> str:
    """Return an archive member's name, decoded as UTF-8 where possible.

    An EPUB's names are always UTF-8, but many programs leave out the flag that tells `zipfile` so.
    """
    if not info.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            return info.filename.encode("cp437").decode()
    return info.filename


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _book(members: Mapping[str, _Member], name: str, limit: int) -> Book:
    """Return the pages that the book's spine lists. Refuse a damaged, locked or oversized book."""
    members = {_composed(path): member for path, member in members.items()}

    def text_of(path: str) -> str:
        with members[path].open() as stream, open_text(stream, f"{path} in {name}") as file:
            return file.read(limit)

    try:
        rootfile = ElementTree.fromstring(text_of(EPUB_CONTAINER).lstrip()).findall(".//{*}rootfile")[0]
        root = _composed(rootfile.attrib["full-path"])
        links = _spine(package := ElementTree.fromstring(text_of(root).lstrip()), name)
        pages = [
            _composed(posixpath.normpath(posixpath.join(posixpath.dirname(root), unquote(link)))) for link in links
        ]
        size = sum(members[page].size for page in pages)
    except (ElementTree.ParseError, LookupError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise ValueError(f"{name} is no whole EPUB ({cause}). Get it again, or save it as text.") from None
    locks = _composed(unquote(text_of(LOCKS))) if LOCKS in members else ""
    if any(page in locks for page in pages):
        raise ValueError(f"{name} is locked with DRM. Give a book without it.")
    if size > limit:
        raise ValueError(f"{name} has pages that are over the limit of {limit:,} bytes in all. Split it.")
    return Book(list(map(text_of, pages)), package.findtext(".//{*}language"))


def _spine(package: ElementTree.Element, name: str) -> Iterator[str]:
    """Yield the link of each readable page, in reading order, and warn about the other pages.

    A page in a foreign format names a fallback, which may name another.
    """
    items = {item.get("id"): item.attrib for item in package.iterfind(".//{*}item")}
    unread = []
    for reference in package.iterfind(".//{*}itemref"):
        chain = [items[reference.get("idref")]]
        while (fallback := items.get(chain[-1].get("fallback", ""))) and fallback not in chain:
            chain.append(fallback)
        readable = [item for item in chain if any(kind in item.get("media-type", "") for kind in ("html", "svg"))]
        if readable:
            yield readable[0]["href"]
        else:
            unread.append(chain[0]["href"])
    if unread:
        warnings.warn(f"{name}: {len(unread)} pages hold no text that can be read, such as {unread[0]}.", stacklevel=2)
