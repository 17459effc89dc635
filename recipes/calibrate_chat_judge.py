"""Fit look-up to a chat model: `python -m semgen_hf.recipes.calibrate_chat_judge MODEL FOLDER ...`."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict, replace

from semgen_hf.chat.reader import ChatJudgeConfig
from semgen_hf.evaluation.lookup_calibration import calibrate_chat_judge
from semgen_hf.lookup.judge_loading import chat_reader

from .calibrate_encoder import add_data, data_from

QUESTIONS = 360


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="large, or a chat model's folder, Hub id or name on the server")
    parser.add_argument("folder", help="it gets a small file, and --judge then takes it")
    parser.add_argument("--endpoint", metavar="URL")
    add_data(parser, QUESTIONS)
    args = parser.parse_args(argv)
    if not (reader := chat_reader(args.model, endpoint=args.endpoint)):
        parser.error(f"{args.model} is no chat model")
    if not (calibration := calibrate_chat_judge(reader, data_from(args))):
        parser.error("the data has no validation words to fit to")
    replace(ChatJudgeConfig.of(args.model), calibration=asdict(calibration)).save(args.folder)
    print(json.dumps(asdict(calibration)))


if __name__ == "__main__":
    main()
