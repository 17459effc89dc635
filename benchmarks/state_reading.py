"""The time to read hidden states: `python benchmarks/state_reading.py HuggingFaceTB/SmolLM2-1.7B-Instruct`."""

import argparse
import random
import time

import torch

from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.sense_attributes import example_uses
from semgen_hf.explaining.explanation import DEFINITIONS_ONLY, Asked
from semgen_hf.explaining.language_model import LanguageModel
from semgen_hf.explaining.own_words import OwnWords
from semgen_hf.explaining.states import StateExplainer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("--rows", type=int, default=32)
parser.add_argument("--threads", type=int, default=2)
args = parser.parse_args()
torch.set_num_threads(args.threads)
first, *queries = random.Random(0).sample([use[0] for use in example_uses(WordNet(), "test")], args.rows + 1)

for engine in (None, "torch"):
    times = [time.perf_counter()]
    model = LanguageModel(args.model, torch.device("cpu"), engine)
    times.append(time.perf_counter())
    explainer = StateExplainer(OwnWords(model))
    explainer.explain([first], [explainer.layer(None)], Asked())
    times.append(time.perf_counter())
    explainer.explain(queries, [explainer.layer(None)], DEFINITIONS_ONLY)
    loading, first_reading, rows = times[1] - times[0], times[2] - times[1], time.perf_counter() - times[2]
    print(
        f"{engine or 'default'}: loading {loading:.1f} s, the first definition and example {first_reading:.1f} s, "
        f"then {args.rows / rows:.1f} definitions a second"
    )
    del model, explainer
