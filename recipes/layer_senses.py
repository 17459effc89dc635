"""Whether the definition from a model's hidden state follows the context's sense.

python -m semgen_hf.recipes.layer_senses google-bert/bert-base-uncased --layers 0 8
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Sequence

from semgen_hf.data.bootstrap import mean_with_interval
from semgen_hf.data.corpora.open_data import SPLITS, OpenData
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.entry import Entry
from semgen_hf.evaluation.states import meanings, mpnet_meaning, queries_of
from semgen_hf.explaining.explainer import Explainer
from semgen_hf.explaining.explanation import DEFINITIONS_ONLY
from semgen_hf.reports.tables import score_table


def rival_pairs(wordnet: WordNet, split: str, limit: int) -> list[tuple[Entry, Entry]]:
    """Return a sample of the split's rows, each paired with a rival row.

    The rival shows the same word in a sense of another lexicographer file.
    """
    data, draw, by_word = OpenData(wordnet), random.Random(0), defaultdict(list)
    files: dict[str | None, str] = {synset.definition: synset.lexicographer_file for synset in wordnet.synsets}
    for entry in (entry for name in SPLITS for entry in data.benchmark(name)):
        by_word[entry.word].append(entry)
    pairs = [
        (entry, draw.choice(rivals))
        for entry in data.benchmark(split)
        if (rivals := [row for row in by_word[entry.word] if files[row.definition] != files[entry.definition]])
    ]
    return draw.sample(pairs, min(limit, len(pairs)))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("from_model")
    parser.add_argument("--layers", nargs="+", type=int, default=[8])
    parser.add_argument("--model", default="base")
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("--limit", type=int, default=150, metavar="N")
    parser.add_argument("--wordnet", metavar="DIR")
    args = parser.parse_args(argv)

    explainer, meaning = (
        Explainer(args.model, from_model=args.from_model, wordnet=args.wordnet).of_states,
        mpnet_meaning(),
    )
    entries, rivals = zip(*rival_pairs(WordNet(args.wordnet), args.split, args.limit), strict=True)
    queries, words, scores = queries_of([*entries, *rivals], explainer), [entry.word for entry in entries], {}
    for layer in args.layers:
        results = explainer.explain(queries, [explainer.layer(layer)], DEFINITIONS_ONLY)
        texts = [result["definition"] for result in results]
        in_context, in_rival = texts[: len(entries)], texts[len(entries) :]
        systems = {
            "Own context": in_context,
            "The word in another sense": in_rival,
            "Another row": in_context[1:] + in_context[:1],
        }
        values = {name: meanings(written, entries, meaning) for name, written in systems.items()}
        values["Gain over another sense"] = [a - b for a, b in zip(*list(values.values())[:2], strict=True)]
        scores[str(layer)] = {name: mean_with_interval(column, words) for name, column in values.items()}
        if "alignment" in results[0]:
            scores[str(layer)]["Top 10 %"] = {"value": results[0]["alignment"]["top_10"]}
    print(score_table("Layer", scores))


if __name__ == "__main__":
    main()
