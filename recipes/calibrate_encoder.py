"""Fit look-up to a sense encoder: `python -m semgen_hf.recipes.calibrate_encoder runs/senses --semcor semcor.zip`."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.evaluation.encoder_calibration import calibrate_encoder


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a sense encoder, whose config.json gets the calibration")
    parser.add_argument("--semcor", metavar="FILE", help="fit to running text (default: WordNet's examples)")
    parser.add_argument("--wordnet", metavar="DIR")
    args = parser.parse_args(argv)
    if not (args.folder / "config.json").is_file():
        parser.error("give a sense encoder's folder")
    if not (judge := calibrate_encoder(args.folder, WordNet(args.wordnet), args.semcor)):
        parser.error("the data has no validation words to fit to")
    print(json.dumps(asdict(judge)))


if __name__ == "__main__":
    main()
