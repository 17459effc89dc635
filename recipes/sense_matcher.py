"""Train and score the matcher behind `--dictionary`: `python -m semgen_hf.recipes.sense_matcher SEMCOR FILE`."""

import argparse
import json
from collections.abc import Sequence

import torch

from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.lookup.matcher import SenseMatcher
from semgen_hf.lookup.matcher_training import Targets, accuracies, fit, training_choices
from semgen_hf.modeling.contextual_encoder import ContextualEncoder, hub_commit


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("semcor")
    parser.add_argument("file", help="the matcher, a .safetensors file")
    parser.add_argument("--score", choices=["validation", "test"], help="score the file, and do not train it")
    parser.add_argument("--wordnet")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    args = parser.parse_args(argv)
    wordnet = WordNet(args.wordnet)
    data = Targets(wordnet, args.semcor)
    if args.score:
        matcher, ranks = SenseMatcher.load(args.file), wordnet.sense_ranks()
        parts = {"wordnet": data.examples(args.score), "semcor": data.running_text(args.score)}
        print(json.dumps({name: accuracies(matcher, part, ranks) for name, part in parts.items() if part}, indent=2))
        return
    encoder = ContextualEncoder(args.encoder, hub_commit(args.encoder))
    matcher = SenseMatcher(encoder, encoder.shape[1], data.counts)
    targets = data.examples("train") + data.running_text("train")
    choices = training_choices(matcher, data, targets)
    torch.manual_seed(0)
    fit(matcher, choices, torch.tensor([target.answer for target in targets]))
    matcher.save(args.file)


if __name__ == "__main__":
    main()
