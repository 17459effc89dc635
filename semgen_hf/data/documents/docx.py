"""The paragraphs of a Word document, by way of HTML."""

import zipfile
from typing import IO
from xml.parsers.expat import ExpatError

from .html import html_paragraphs
from .paragraph import Paragraph

XML_PER_CHARACTER = 5  # Word's markup takes far more room than its text.


def docx_paragraphs(stream: IO[bytes], name: str, limit: int) -> list[Paragraph]:
    """Return the paragraphs with the footnotes, and without headers, footers, comments and deleted text."""
    import mammoth

    size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist() if member.filename.endswith(".xml"))
    if size > XML_PER_CHARACTER * limit:
        raise ValueError(f"{name} unpacks to over {XML_PER_CHARACTER * limit:,} bytes of text and markup. Split it.")
    try:
        html = mammoth.convert_to_html(
            stream, style_map="p[style-name='Title'] => h1:fresh", convert_image=lambda _: []
        )
    except (ExpatError, LookupError, OSError) as error:
        raise ValueError(f"{name} is no whole Word document ({error}). Save it again.") from None
    return list(html_paragraphs(html.value))
