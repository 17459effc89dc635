"""Make a generator give each definition a confidence: `python -m semgen_hf.recipes.calibrate runs/mine`."""

import argparse
import json
import random
from collections.abc import Sequence
from pathlib import Path

from semgen_hf.data.corpora.open_data import OpenData
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.tables.reading import read_entries
from semgen_hf.evaluation.calibration import JUDGED, calibrate
from semgen_hf.hub.config_file import update_config
from semgen_hf.inference.loading import load_generator


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a checkpoint, whose config.json gets the weights")
    parser.add_argument("--data", help="rows that it was not trained on (default: WordNet's validation rows)")
    parser.add_argument("--judged", default=JUDGED, metavar="FILE", help="judged definitions of a model as good as it")
    parser.add_argument("--limit", type=int, default=600, metavar="N", help="use a random sample (default: 600)")
    parser.add_argument("--wordnet")
    args = parser.parse_args(argv)
    file = args.folder / "config.json"
    entries = read_entries(args.data) if args.data else OpenData(WordNet(args.wordnet)).benchmark("validation")
    entries = [entry for entry in entries if entry.definition]
    if not (file.is_file() and entries and args.limit > 0):
        parser.error("give a checkpoint's folder, and one or more rows with a definition")
    generator = load_generator(str(args.folder))
    weights = calibrate(generator, random.Random(0).sample(entries, min(args.limit, len(entries))), args.judged)
    update_config(args.folder, confidence_weights=weights)
    print(json.dumps(weights))


if __name__ == "__main__":
    main()
