"""`semgen gloss`."""

import argparse
import json
import sys
from pathlib import Path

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
from .waiting import starting, waiting


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "gloss",
        help="say what a text's hard words mean",
        description="Find the hard words and phrases in a text, and say what each means there.",
    )
    files = "plain text, Markdown, HTML, EPUB or subtitles (default: standard input)"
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
    parser.add_argument("--output", metavar="FILE", help="also write cards: .txt, .tsv or .csv for Anki, or any table")
    add_dictionary(parser)
    add_writer(parser)
    add_rewording(parser)
    add_endpoint(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    if (args.file and args.text is not None) or (not args.file and args.text is None and sys.stdin.isatty()):
        raise ValueError("Give either a FILE or --text TEXT, or pipe a text in.")
    with starting():
        from semgen_hf.data.documents.reading import language_of, paragraphs_of, read_document
        from semgen_hf.data.files import check_outputs
        from semgen_hf.glossing.cards import check_cards_file, write_cards
        from semgen_hf.glossing.glosser import Glosser
        from semgen_hf.glossing.known_words import known_words
        from semgen_hf.language.language import Language
        from semgen_hf.language.levels import zipf_of
        from semgen_hf.reports.pages import reader_html, save_page
        from semgen_hf.reports.terminal import glossary_report

    file = args.file or ("-" if args.text is None else None)
    check_outputs([args.html, args.output], [file, *inputs_of(args, "known")])
    if args.output:
        check_cards_file(args.output)
    level = zipf_of(args.level)
    paragraphs = read_document(file, args.format) if file else paragraphs_of(args.text, args.format or "text")
    if not paragraphs:
        raise ValueError("The text is empty. Give a file with some text.")
    args.language = language_of(paragraphs, args.language)
    known = known_words(args.known or (), Language(code=args.language))
    with waiting("Loading"):
        glosser = Glosser(answerer_from(args))
    announce_requests(args, lambda: glosser.most_glosses(paragraphs, level, known))
    placed = list(glosser(paragraphs, level, known))
    glosses = [placement.gloss for placement in placed]
    if args.html:
        save_page(
            Path(args.file).stem if file not in (None, "-") else "Glosses", reader_html(paragraphs, placed), args.html
        )
    if args.output:
        write_cards(glosses, args.output)
    if args.json or glosses:
        print(json.dumps(glosses) if args.json else glossary_report(glosses))
    else:
        print("semgen: No word is hard at this level. --level beginner finds the most.", file=sys.stderr)
    return 0
