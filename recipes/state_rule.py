"""Compare rules by which causal models read their own states. Give it rows that you will not report scores on.

python -m semgen_hf.recipes.state_rule rows.jsonl openai-community/gpt2 HuggingFaceTB/SmolLM2-1.7B-Instruct
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from semgen_hf.data import read_entries
from semgen_hf.data.bootstrap import Scores
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.evaluation.states import meanings, mpnet_meaning, queries_of, sample_rows
from semgen_hf.explaining.own_words import RULE, OwnWords
from semgen_hf.explaining.state_loading import load_language_model
from semgen_hf.explaining.states import StateExplainer
from semgen_hf.reports.tables import score_table

SHORT_ENTRIES = "Dictionary\n\nowl: a bird that hunts at night\nmend: repair something that is broken\n"
# Each differs from the present rule in one choice.
RULES = {
    "The present rule": RULE,
    "From a lower layer": replace(RULE, best_depth=RULE.best_depth * 0.6),
    "From a higher layer": replace(RULE, best_depth=RULE.best_depth * 1.6),
    "Into a lower layer": replace(RULE, target_depth=RULE.target_depth / 2),
    "Into its own layer": replace(RULE, target_depth=1.0),
    "After two short entries": replace(RULE, template=RULE.template._replace(opening=SHORT_ENTRIES)),
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", help="a table of words, contexts and definitions")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--limit", type=int, default=96, metavar="N")
    parser.add_argument("--wordnet", metavar="DIR")
    args = parser.parse_args(argv)
    rows, meaning = sample_rows(read_entries(args.rows), WordNet(args.wordnet), args.limit), mpnet_meaning()
    scores: dict[str, Scores] = defaultdict(dict)
    for name in args.models:
        reader = OwnWords(load_language_model(name))
        states = reader.states(queries_of(rows, StateExplainer(reader)), reader.layers)
        for label, reader.rule in RULES.items():
            layer = reader.best_layer
            texts = reader.write(reader.rule.template, list(states[:, layer]), [layer] * len(rows))
            scores[label][name] = {"value": fmean(meanings(texts, rows, meaning))}
    for row in scores.values():
        row["Mean"] = {"value": fmean(score["value"] for score in row.values())}
    print(score_table("Meaning", scores))


if __name__ == "__main__":
    main()
