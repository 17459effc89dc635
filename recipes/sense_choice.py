"""Score `semgen lookup`: `python -m semgen_hf.recipes.sense_choice ROWS.jsonl`, where a row lists what is `right`."""

import argparse
from collections.abc import Sequence

from semgen_hf.data.tables.reading import read_table
from semgen_hf.evaluation.sense_choice import sense_choice_scores
from semgen_hf.lookup.loading import load_answerer
from semgen_hf.lookup.rows import answer_rows
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.reports.tables import score_table


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", help="a table of word, context and right, which is a list of definitions")
    parser.add_argument("--dictionary", action="append")
    parser.add_argument("--judge", nargs="+", default=["none", "small"], help="each gets a row of scores")
    parser.add_argument("--model", default="base")
    parser.add_argument("--endpoint", help="a server that has the chat models among the judges")
    parser.add_argument("--wordnet")
    args = parser.parse_args(argv)
    rows, scores = list(read_table(args.rows)), {}
    for judge in args.judge:
        answerer = load_answerer(
            SenseFinder.load(args.dictionary, args.wordnet, judge=judge, endpoint=args.endpoint), args.model
        )
        answers = [cells for _, cells in answer_rows(answerer, rows)]
        scores[judge] = sense_choice_scores([row.checked() for row in rows], answers)
    print(score_table("Judge", scores))


if __name__ == "__main__":
    main()
