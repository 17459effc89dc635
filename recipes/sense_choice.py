"""Score `semgen lookup`: `python -m semgen_hf.recipes.sense_choice ROWS.jsonl`, where a row lists what is `right`."""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from semgen_hf.data.tables.reading import read_table
from semgen_hf.data.tables.row import Cells, Row
from semgen_hf.evaluation.sense_choice import sense_choice_scores
from semgen_hf.lookup.loading import load_answerer
from semgen_hf.lookup.rows import answer_rows
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.reports.tables import score_table


def _as_it_stands(row: Row) -> Row:
    return replace(row, cells=row.cells | {"word": row.cells["context"][slice(*row.cells["span"])]})


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "rows", help="a table of word, context and right, which lists definitions; perhaps also language"
    )
    parser.add_argument("--dictionary", action="append")
    parser.add_argument("--judge", nargs="+", default=["none", "small"], help="each gets a row; also: default")
    parser.add_argument("--encoder", default="senses")
    parser.add_argument(
        "--as-it-stands", action="store_true", help="look up the text at a row's span, and not its word"
    )
    parser.add_argument("--model", default="base")
    parser.add_argument("--endpoint", help="a server that has the chat models among the judges")
    parser.add_argument("--wordnet")
    args = parser.parse_args(argv)
    rows, scores = defaultdict(list), {}
    for row in read_table(args.rows):
        rows[row.cells.get("language")].append(_as_it_stands(row) if args.as_it_stands else row)
    for judge in args.judge:
        name = None if judge == "default" else judge
        answered: list[tuple[Row, Cells]] = []
        for language, its_rows in rows.items():
            finder = SenseFinder.load(
                args.dictionary, args.wordnet, args.encoder, name, endpoint=args.endpoint, language=language
            )
            answered += answer_rows(load_answerer(finder, args.model), its_rows)
        scores[judge] = sense_choice_scores([row.checked() for row, _ in answered], [cells for _, cells in answered])
    print(score_table("Judge", scores))


if __name__ == "__main__":
    main()
