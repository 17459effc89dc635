"""Fit look-up to a sense encoder: `python -m semgen_hf.recipes.calibrate_encoder runs/senses --semcor semcor.zip`."""

import argparse
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.evaluation.lookup_calibration import READ_FOR_A_JUDGE, CalibrationData, calibrate_encoder


def main(argv: Sequence[str] | None = None, calibrate: Callable = calibrate_encoder, usage: str = __doc__) -> None:
    parser = argparse.ArgumentParser(description=usage)
    parser.add_argument("folder", type=Path, help="a model, whose config.json gets the calibration")
    add_data(parser)
    args = parser.parse_args(argv)
    if not (args.folder / "config.json").is_file():
        parser.error("give a model's folder")
    if not (calibration := calibrate(args.folder, data_from(args))):
        parser.error("the data has no validation words to fit to")
    print(json.dumps(asdict(calibration)))


def add_data(parser: argparse.ArgumentParser, most_read: int = READ_FOR_A_JUDGE) -> None:
    parser.add_argument("--semcor", metavar="FILE", help="also fit to its running text and its phrases")
    parser.add_argument("--masc", metavar="FILE", help="also fit to the labelled hard words of its sentences")
    parser.add_argument("--dictionary", action="append", default=[], help="Wiktionary, or its idioms, beside WordNet")
    parser.add_argument("--wordnet", metavar="DIR")
    parser.add_argument("--questions", type=int, default=most_read, metavar="N", help="the most that a judge is asked")


def data_from(args: argparse.Namespace) -> CalibrationData:
    return CalibrationData(WordNet(args.wordnet), args.semcor, args.masc, args.dictionary, args.questions)


if __name__ == "__main__":
    main()
