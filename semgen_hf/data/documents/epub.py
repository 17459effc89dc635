"""An EPUB's chapters, in reading order. Apple Books keeps a book as a folder, which is read too."""

import posixpath
import shutil
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

from semgen_hf.data.files import EPUB_CONTAINER

from .document import Source, read_source

LOCKS = "META-INF/encryption.xml"
_UTF8_FLAG = 0x800


class _Member(NamedTuple):
    """A file of the book, whether it lies in an archive or in a folder."""

    size: int
    open: Callable[[], IO]


class Book(NamedTuple):
    pages: list[Source]  # In reading order
    language: str | None
    title: str | None
    version: int


def is_book_folder(path: Path) -> bool:
    return (path / EPUB_CONTAINER).is_file()


def read_book(book: IO[bytes] | Path, name: str, limit: int) -> Book:
    """Return the book. Raise ValueError if its pages together have more than `limit` bytes."""
    with _members(book) as members:
        return _book(members, name, limit)


def write_book(book: IO[bytes] | Path, pages: Mapping[str, bytes], target: IO[bytes]) -> None:
    """Write a copy of the book in which only these pages, given by their paths, are new."""
    with _members(book) as members, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as copy:
        # A reader knows a book by this member, which must come first and unpacked.
        copy.writestr(zipfile.ZipInfo("mimetype"), "application/epub+zip")
        for path, member in members.items():
            if _composed(path) in pages:
                copy.writestr(path, pages[_composed(path)])
            elif path != "mimetype" and not path.endswith("/"):
                with member.open() as source, copy.open(path, "w", force_zip64=member.size > 2**30) as written:
                    shutil.copyfileobj(source, written)


@contextmanager
def _members(book: IO[bytes] | Path) -> Iterator[dict[str, _Member]]:
    if isinstance(book, Path):
        files = [
            file for file in sorted(book.rglob("*")) if file.is_file() and file.resolve().is_relative_to(book.resolve())
        ]
        yield {f.relative_to(book).as_posix(): _Member(f.stat().st_size, partial(f.open, "rb")) for f in files}
        return
    with zipfile.ZipFile(book) as archive:
        yield {_name_of(info): _Member(info.file_size, partial(archive.open, info)) for info in archive.infolist()}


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

    def source_of(path: str) -> Source:
        with members[path].open() as stream:
            return read_source(stream, f"{path} in {name}", limit)._replace(member=path)

    def text_of(path: str) -> str:
        return source_of(path).text

    try:
        rootfile = ElementTree.fromstring(text_of(EPUB_CONTAINER).lstrip()).findall(".//{*}rootfile")[0]
        root = _composed(rootfile.attrib["full-path"])
        links = _spine(package := ElementTree.fromstring(text_of(root).lstrip()), name)
        paths = (posixpath.join(posixpath.dirname(root), unquote(link.partition("#")[0])) for link in links)
        pages = list(dict.fromkeys(_composed(posixpath.normpath(path)) for path in paths))
        size = sum(members[page].size for page in pages)
    except (ElementTree.ParseError, LookupError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise ValueError(f"{name} is no whole EPUB ({cause}). Get it again, or save it as text.") from None
    locks = _composed(unquote(text_of(LOCKS))) if LOCKS in members else ""
    if any(page in locks for page in pages):
        raise ValueError(f"{name} is locked with DRM. Give a book without it.")
    if size > limit:
        raise ValueError(f"{name} has pages that are over the limit of {limit:,} bytes in all. Split it.")
    language, title = (package.findtext(f".//{{*}}{tag}") for tag in ("language", "title"))
    version = 2 if package.get("version", "3").startswith(("1", "2")) else 3
    return Book(list(map(source_of, pages)), language, title, version)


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
