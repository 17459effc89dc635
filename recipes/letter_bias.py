"""Check whether a chat judge favours the first letter: `python -m semgen_hf.recipes.letter_bias ROWS.jsonl`."""

import argparse
from collections.abc import Sequence

from torch import Tensor

from semgen_hf.data.bootstrap import mean_with_interval
from semgen_hf.data.tables.reading import read_table
from semgen_hf.lookup.reading_judge import as_shown, is_unsure, shortlist_of
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.reports.tables import score_table


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", help="a table of words and contexts")
    parser.add_argument("--dictionary", action="append")
    parser.add_argument("--judge", default="large")
    parser.add_argument("--endpoint", metavar="URL")
    parser.add_argument("--limit", type=int, default=100, metavar="N", help="read the first N rows")
    args = parser.parse_args(argv)
    finder = SenseFinder.load(args.dictionary, judge=args.judge, endpoint=args.endpoint)
    *earlier, last = finder.reading_judges.in_order
    queries = [finder.query(row.request()) for row in list(read_table(args.rows))[: args.limit]]
    verdicts = finder.quick_judge(finder.candidates(queries, [None] * len(queries)))
    for judge in earlier:
        verdicts = judge.reconsider(verdicts)
    verdicts = [verdict for verdict in verdicts if is_unsure(verdict) and len(shortlist_of(verdict)) > 1]
    asked = [verdict.candidates.query for verdict in verdicts]
    shown = [
        [as_shown(verdict.candidates.senses[places[0]]) for places in shortlist_of(verdict)] for verdict in verdicts
    ]
    if not (asked and (reader := last.reader())):
        parser.error("the judge would be asked about none of these rows")

    scores, words = {}, [query.word for query in asked]
    for name, step in (("Likeliest first", 1), ("Likeliest last", -1)):
        answers = reader(asked, [senses[::step] for senses in shown])
        logits = [answer[1:] for answer in answers if isinstance(answer, Tensor)]
        if len(logits) < len(answers):
            parser.error("some questions got no answer; run it again")
        scores[name] = {
            "Picks the first, %": mean_with_interval([100.0 * (int(row.argmax()) == 0) for row in logits], words),
            "Picks the last, %": mean_with_interval(
                [100.0 * (int(row.flip(0).argmax()) == 0) for row in logits], words
            ),
        }
    print(score_table(f"{len(asked)} questions", scores))


if __name__ == "__main__":
    main()
