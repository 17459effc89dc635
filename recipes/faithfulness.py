"""Whether the definition from an area of a vector is about that word's sense in that area.

python -m semgen_hf.recipes.faithfulness --model base
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.evaluation.faithfulness import Case, compare, find_cases, with_examples
from semgen_hf.evaluation.model_metrics import MEANING_MODELS
from semgen_hf.explaining.explainer import Explainer
from semgen_hf.explaining.own_words import OwnWords
from semgen_hf.hub.bundled import checkpoint, config_of, load_word_table, resolve_model
from semgen_hf.modeling.modeling_dwe import DWELayer
from semgen_hf.modeling.queries import Query, Request
from semgen_hf.reports.tables import score_table


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="base")
    parser.add_argument("--dwe", default="dwe", help="fitted to word vectors, or to a model's hidden states")
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("--limit", type=int, metavar="N", help="score a random sample of N senses")
    parser.add_argument("--scoring-models", nargs="+", default=MEANING_MODELS, metavar="MODEL")
    parser.add_argument("--wordnet", metavar="DIR")
    args = parser.parse_args(argv)

    wordnet, attributes = WordNet(args.wordnet), config_of(resolve_model(args.dwe))["attributes"]
    explainer = Explainer(args.model, args.dwe)
    table = load_word_table(checkpoint("small")) if explainer.layers else explainer.table
    cases = find_cases(wordnet, table, attributes, args.split)
    cases = random.Random(0).sample(cases, min(len(cases), args.limit or len(cases)))
    if explainer.layers:
        pairs = with_examples(cases, wordnet, args.split)
        cases, others = [case for case, _ in pairs], _texts_of_states(explainer, pairs)
        texts = others.pop("Own area")
    else:
        vectors, others = explainer.of_vectors(), {}
        views = [Request(vector=vectors.layer.view(table.vector(case.word), case.area)) for case in cases]
        texts = vectors.writer.definitions(views)
    for model in args.scoring_models:
        print(score_table(model, compare(cases, texts, model, others)), end="\n\n")


def _texts_of_states(explainer: Explainer, pairs: Sequence[tuple[Case, Query]]) -> dict[str, list[str]]:
    """Return the definitions that the model writes from each state's area, and from other parts of the state."""
    reader = explainer.of_states.reader
    assert isinstance(reader, OwnWords) and reader.editor
    areas, layer = reader.editor.layer.areas, reader.default_layer
    states = reader.states([query for _, query in pairs], [layer])[:, 0]
    noise = torch.randn(reader.size, reader.size, generator=torch.Generator().manual_seed(0))
    random_areas, draw = DWELayer(areas, torch.linalg.qr(noise).Q), random.Random(0)
    parts: dict[str, list[Tensor]] = defaultdict(list)
    for state, (case, _) in zip(states, pairs, strict=True):
        others = [area for area in areas if area != case.area]
        parts["Own area"].append(reader.area_view(state, [case.area]))
        parts["Another named area"].append(reader.area_view(state, [draw.choice(others[:-1] or others)]))
        parts["As many random directions"].append(random_areas.view(reader.scales[layer].direction(state), case.area))
        parts["The state without the area"].append(reader.area_view(state, others))
        parts["The whole state"].append(state)
    return {name: reader.write(reader.rule.template, views, [layer] * len(pairs)) for name, views in parts.items()}


if __name__ == "__main__":
    main()
