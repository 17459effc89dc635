"""Score the definitions that are read from a model's hidden states, beside the controls.

python -m semgen_hf.recipes.state_scores HuggingFaceTB/SmolLM2-1.7B-Instruct valid.src
"""

import argparse
from collections.abc import Sequence

from semgen_hf.data import read_entries
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.evaluation.states import readings_with_controls, sample_rows, state_scores
from semgen_hf.explaining.explainer import Explainer
from semgen_hf.reports.tables import score_table


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("from_model")
    parser.add_argument("rows", help="a table of words, contexts and definitions")
    parser.add_argument("--way", choices=["own-words", "maps"])
    parser.add_argument("--layer", type=int)
    parser.add_argument("--limit", type=int, default=300, metavar="N")
    parser.add_argument("--model", default="base", help="the generator of the maps")
    parser.add_argument("--wordnet", metavar="DIR")
    args = parser.parse_args(argv)
    rows = sample_rows(read_entries(args.rows), WordNet(args.wordnet), args.limit)
    explainer = Explainer(args.model, from_model=args.from_model, wordnet=args.wordnet, way=args.way).of_states
    layer = explainer.layer(args.layer)
    scores = state_scores(readings_with_controls(explainer, rows, layer), rows)
    print(score_table(f"Layer {layer}, {len(rows)} rows", scores))


if __name__ == "__main__":
    main()
