"""Score look-up on model-written German, Spanish and French: `python -m semgen_hf.recipes.language_scores`.

It needs Wiktionary's words of those languages among the installed dictionaries.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence

from semgen_hf.evaluation.languages import MEASURED, headword_hits, written_scores
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.reports.tables import score_table


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--languages", nargs="+", default=MEASURED, choices=MEASURED)
    parser.add_argument("--encoder", default="senses")
    parser.add_argument("--judge", default="none")
    parser.add_argument("--split", choices=["test", "validation"], default="test", help="of the hard forms")
    args = parser.parse_args(argv)
    finder = SenseFinder.load(encoder=args.encoder, judge=args.judge, language=args.languages[0])
    print(score_table("Right sense, %", {code: written_scores(finder.in_language(code)) for code in args.languages}))
    for code in args.languages:
        hits = defaultdict(list)
        for kind, _, _, is_hit in headword_hits(finder.in_language(code), args.split):
            hits[kind].append(is_hit)
        print(f"Right headword, {code}:", ", ".join(f"{kind} {sum(row)} of {len(row)}" for kind, row in hits.items()))


if __name__ == "__main__":
    main()
