"""An EPUB's chapters, in reading order."""

import posixpath
import zipfile
from collections.abc import Iterator
from typing import IO
from urllib.parse import unquote

from epub_utils.container import Container
from epub_utils.package import Package

from semgen_hf.data.files import EPUB_CONTAINER
from semgen_hf.data.text import open_text

LOCKS = "META-INF/encryption.xml"


def chapters(stream: IO[bytes], name: str, limit: int) -> Iterator[str]:
    """The HTML of each. `limit` is that of their bytes together."""
    with zipfile.ZipFile(stream) as book:

        def text_of(member: str) -> str:
            with book.open(member) as file:
                return open_text(file, f"{member} in {name}").read(limit)

        try:
            root = Container(text_of(EPUB_CONTAINER)).rootfile_path
            package = Package(text_of(root))
            items = [package.manifest.find_by_id(own["idref"]) for own in package.spine.itemrefs]
            pages = [unquote(item["href"]) for item in items if "html" in item["media_type"]]
            members = [book.getinfo(posixpath.normpath(posixpath.join(posixpath.dirname(root), p))) for p in pages]
        except Exception as error:  # The library's errors have no common class.
            cause = str(error).splitlines()[0]
            raise ValueError(f"{name} is no whole EPUB ({cause}). Get it again, or save it as text.") from None
        locks = unquote(text_of(LOCKS)) if LOCKS in book.namelist() else ""
        if any(member.filename in locks for member in members):
            raise ValueError(f"{name} is locked with DRM. Give a book without it.")
        if sum(member.file_size for member in members) > limit:
            raise ValueError(f"{name} is over the limit of {limit:,} characters. Split it.")
        yield from (text_of(member.filename) for member in members)
