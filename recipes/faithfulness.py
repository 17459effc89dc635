"""Whether the definition from an area of a vector is about that word's sense in that area.

python -m semgen_hf.recipes.faithfulness --model base
"""

import argparse
import random
from collections.abc import Sequence

from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.evaluation.faithfulness import compare, find_cases
from semgen_hf.evaluation.model_metrics import MEANING_MODELS
from semgen_hf.explaining.explainer import Explainer
from semgen_hf.modeling.queries import Request
from semgen_hf.reports.tables import score_table


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="base")
    parser.add_argument("--dwe", default="dwe")
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("--limit", type=int, metavar="N", help="score a random sample of N senses")
    parser.add_argument("--scoring-models", nargs="+", default=MEANING_MODELS, metavar="MODEL")
    parser.add_argument("--wordnet", metavar="DIR")
    args = parser.parse_args(argv)

    explainer = Explainer(args.model, args.dwe)
    cases = find_cases(WordNet(args.wordnet), explainer.table, explainer.dwe.config.attributes, args.split)
    cases = random.Random(0).sample(cases, min(len(cases), args.limit or len(cases)))
    views = [Request(vector=explainer.layer.view(explainer.table.vector(case.word), case.area)) for case in cases]
    texts = explainer.writer.definitions(views)
    for model in args.scoring_models:
        print(score_table(model, compare(cases, texts, model)), end="\n\n")


if __name__ == "__main__":
    main()
