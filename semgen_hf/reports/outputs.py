"""The files that a glossing writes: the document itself, a page, and cards."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from semgen_hf.data.documents.document import Document
from semgen_hf.data.documents.paragraph import Paragraph
from semgen_hf.glossing.cards import check_cards_file, write_cards
from semgen_hf.glossing.glossed_files import check_glossed_file, format_of_output, write_glossed
from semgen_hf.glossing.glosses import Placed

from .pages import reader_html, save_page


@dataclass
class Outputs:
    """The files for some paragraphs of a document. They are checked at once, and written when the glosses are there."""

    document: Document
    chosen: Sequence[int]  # The numbers of the paragraphs that are glossed
    files: Sequence[str | os.PathLike]  # Each is written in the format that its name says.
    page: str | os.PathLike | None = None
    hints: bool = False
    every_use: bool = False

    def __post_init__(self) -> None:
        own = [file for file in self.files if format_of_output(file) and not self._is_page(file)]
        for file in (file for file in self.files if not self._is_page(file)):
            check_glossed_file(self.document, file) if file in own else check_cards_file(file)
        if self.hints and not (own and self.document.format in ("epub", "html")):
            raise ValueError("Hints go into an EPUB or into HTML that is given back as itself. Leave out --hints.")
        if self.every_use and not own:
            raise ValueError("--every-use is for a document that is given back as itself. Add such an --output.")

    @cached_property
    def paragraphs(self) -> list[Paragraph]:
        return [self.document.paragraphs[number] for number in self.chosen]

    def write(self, placed: Sequence[Placed]) -> None:
        """Write the files. The glosses are placed among the chosen `paragraphs`."""
        document = self.document
        for file in filter(None, (*self.files, self.page)):
            if file is self.page or self._is_page(file):
                save_page(document.title or "Glosses", reader_html(self.paragraphs, placed), file)
            elif format_of_output(file):
                in_document = [placement._replace(paragraph=self.chosen[placement.paragraph]) for placement in placed]
                write_glossed(document, in_document, file, self.hints, self.every_use, self.chosen)
            else:
                write_cards((placement.gloss for placement in placed), file, document.title)

    def _is_page(self, file: str | os.PathLike) -> bool:
        return format_of_output(file) == "html" and self.document.format != "html"
