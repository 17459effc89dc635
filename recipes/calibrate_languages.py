"""Fit look-up to a multilingual sense encoder: `python -m semgen_hf.recipes.calibrate_languages runs/senses`.

It needs Wiktionary's German, Spanish and French words among the installed dictionaries.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict

from semgen_hf.evaluation.languages import MEASURED, calibrate_for_languages
from semgen_hf.lookup.sense_finder import SenseFinder


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="a sense encoder, whose config.json gets the calibration")
    parser.add_argument("--languages", nargs="+", default=MEASURED, choices=MEASURED)
    args = parser.parse_args(argv)
    finder = SenseFinder.load(encoder=args.folder, judge="none", language=args.languages[0])
    print(json.dumps(asdict(calibrate_for_languages(args.folder, list(map(finder.in_language, args.languages))))))


if __name__ == "__main__":
    main()
