"""`semgen gloss`."""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from .endpoint import add_endpoint, announce_requests
from .options import (
    Commands,
    add_dictionary,
    add_json,
    add_language,
    add_rewording,
    add_writer,
    answerer_from,
    inputs_of,
)
from .resuming import journal_for
from .waiting import starting, waiting

if TYPE_CHECKING:
    from semgen_hf.data.documents.paragraph import Paragraph
    from semgen_hf.glossing.glosses import Placed
    from semgen_hf.inference.journal import Journal


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "gloss",
        help="say what a text's hard words mean",
        description="Find the hard words and phrases in a text, and say what each means there.",
    )
    files = "plain text, Markdown, HTML, EPUB, subtitles, PDF or DOCX (default: standard input)"
    parser.add_argument("file", nargs="?", metavar="FILE", help=files)
    parser.add_argument("--text", help="in place of FILE: the text itself")
    parser.add_argument(
        "--format", choices=["text", "markdown", "html", "srt", "vtt", "ass"], help="(default: by the file's name)"
    )
    levels = (
        "beginner, intermediate (the default), advanced, A2 to C2, or the Zipf frequency below which a word is hard"
    )
    parser.add_argument("--level", default="intermediate", help=levels)
    parser.add_argument("--known", metavar="FILE", help="words to skip: a list, a table or Anki's export")
    add_language(parser, "of the text, such as de (default: the one that it declares, or en)")
    add_json(parser)
    parser.add_argument("--html", metavar="FILE", help="also write the text as a page with its glosses")
    outputs = "the book, subtitles, HTML or Markdown with glosses, .apkg or .txt for Anki, or a table; repeatable"
    parser.add_argument("--output", action="append", default=[], metavar="FILE", help=f"also write {outputs}")
    parser.add_argument("--hints", action="store_true", help="in EPUB and HTML, put a short gloss above each word")
    parser.add_argument("--every-use", action="store_true", help="mark each use, and not only a chapter's first")
    parser.add_argument("--chapters", metavar="N-M", help="gloss only these, such as 1,3-5; list shows them")
    parser.add_argument("--stats", action="store_true", help="only say how much is known, and which words to learn")
    add_dictionary(parser)
    add_writer(parser, is_optional=True)
    add_rewording(parser)
    add_endpoint(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    if (args.file and args.text is not None) or (not args.file and args.text is None and sys.stdin.isatty()):
        raise ValueError("Give either a FILE or --text TEXT, or pipe a text in.")
    if (args.stats or args.chapters == "list") and (args.output or args.html):
        raise ValueError("--stats and --chapters list only print. Leave out --output and --html.")
    with starting():
        from semgen_hf.data.documents.document import Source
        from semgen_hf.data.documents.reading import document_of, language_of, read_document
        from semgen_hf.data.files import check_outputs
        from semgen_hf.glossing.known_words import known_words
        from semgen_hf.language.language import Language
        from semgen_hf.language.levels import zipf_of
        from semgen_hf.reports.outputs import Outputs
        from semgen_hf.reports.terminal import chapters_report, glossary_report

    file, level = args.file or ("-" if args.text is None else None), zipf_of(args.level)
    check_outputs([args.html, *args.output], [file, *inputs_of(args, "known")])
    document = read_document(file, args.format) if file else document_of(Source(args.text), args.format or "text")
    if not document.paragraphs:
        raise ValueError("The text is empty. Give a file with some text.")
    if args.chapters == "list":
        print(chapters_report(document))
        return 0
    outputs = Outputs(document, document.numbers_in(args.chapters), args.output, args.html, args.hints, args.every_use)
    args.language = language_of(outputs.paragraphs, args.language)
    known = known_words(args.known or (), Language(code=args.language))
    if args.stats:
        return _show_coverage(args, outputs.paragraphs, level, known)
    placed, journal = _glossed(args, outputs.paragraphs, level, known)
    outputs.write(placed)
    if journal:
        journal.remove()
    if args.json or placed:
        glosses = [placement.gloss for placement in placed]
        print(json.dumps(glosses) if args.json else glossary_report(glosses))
    else:
        print("semgen: No word is hard at this level. --level beginner finds the most.", file=sys.stderr)
    return 0


def _glossed(
    args: argparse.Namespace, paragraphs: "list[Paragraph]", level: float, known: list[str]
) -> "tuple[list[Placed], Journal | None]":
    """Return the glosses, and the journal that has kept them if there is an output to keep it beside."""
    from semgen_hf.data.tables.row import Cells, Row
    from semgen_hf.dictionaries.installed import dictionary_folder
    from semgen_hf.glossing.glosser import Glosser
    from semgen_hf.glossing.glosses import Placed

    with waiting("Loading"):
        glosser = Glosser(answerer_from(args))
    announce_requests(args, lambda: glosser.most_glosses(paragraphs, level, known))
    if not (output := next(iter(args.output), args.html)):
        return list(glosser(paragraphs, level, known)), None

    def work(rows: Iterable[Row]) -> Iterator[tuple[Row, Cells]]:
        if rest := list(rows):
            results = glosser.by_paragraph(paragraphs, level, known, len(paragraphs) - len(rest))
            yield from ((row, {"placed": placed}) for row, placed in zip(rest, results, strict=True))

    journal = journal_for(args, output, [*inputs_of(args, "known"), str(dictionary_folder())])
    rows = (Row("", {"text": paragraph.text, "start": paragraph.pieces[0].start}) for paragraph in paragraphs)
    saved = (placement for _, cells in journal.run(work, rows) for placement in cells["placed"])
    return [Placed(gloss, number, (start, end)) for gloss, number, (start, end) in saved], journal


def _show_coverage(args: argparse.Namespace, paragraphs: "list[Paragraph]", level: float, known: list[str]) -> int:
    from semgen_hf.dictionaries.installed import open_stores
    from semgen_hf.glossing.coverage import coverage_of
    from semgen_hf.glossing.vocabulary import Vocabulary
    from semgen_hf.hub.bundled import bundled_inflections
    from semgen_hf.language.language import Language
    from semgen_hf.lookup.dictionary import Dictionary
    from semgen_hf.reports.terminal import coverage_report

    with waiting("Counting"):
        stores = open_stores(args.dictionary, args.wordnet, args.language)
        dictionary = Dictionary(stores, Language(bundled_inflections(), args.language))
        coverage = coverage_of(paragraphs, Vocabulary(dictionary, level, known))
    print(json.dumps(coverage) if args.json else coverage_report(coverage))
    return 0
