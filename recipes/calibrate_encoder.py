"""Fit look-up to a sense encoder: `python -m semgen_hf.recipes.calibrate_encoder runs/senses --semcor semcor.zip`."""

import argparse
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.evaluation.lookup_calibration import CalibrationData, calibrate_encoder


def main(argv: Sequence[str] | None = None, calibrate: Callable = calibrate_encoder, usage: str = __doc__) -> None:
    parser = argparse.ArgumentParser(description=usage)
    parser.add_argument("folder", type=Path, help="a model, whose config.json gets the calibration")
    parser.add_argument("--semcor", metavar="FILE", help="also fit to its running text and its phrases")
    parser.add_argument("--masc", metavar="FILE", help="also fit to the labelled hard words of its sentences")
    parser.add_argument("--dictionary", action="append", default=[], help="Wiktionary, or its idioms, beside WordNet")
    parser.add_argument("--wordnet", metavar="DIR")
    args = parser.parse_args(argv)
    if not (args.folder / "config.json").is_file():
        parser.error("give a model's folder")
    data = CalibrationData(WordNet(args.wordnet), args.semcor, args.masc, args.dictionary)
    if not (calibration := calibrate(args.folder, data)):
        parser.error("the data has no validation words to fit to")
    print(json.dumps(asdict(calibration)))


if __name__ == "__main__":
    main()
