"""Score a sense encoder on AM2iCo, beside the untrained model that it started from.

python -m semgen_hf.recipes.am2ico am2ico/data/de am2ico/data/ru
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from semgen_hf.data.bootstrap import mean_with_interval
from semgen_hf.evaluation.languages import am2ico_hits
from semgen_hf.hub.bundled import MULTILINGUAL_ENCODER
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.modeling.modeling_senses import SenseEncoderModel
from semgen_hf.reports.tables import score_table


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="each with one language's dev.tsv and test.tsv")
    parser.add_argument("--encoder", default=MULTILINGUAL_ENCODER)
    parser.add_argument("--split", choices=["test", "dev"], default="test")
    args = parser.parse_args(argv)
    trained, scores = SenseEncoder.load(args.encoder, "onnx"), {}
    untrained = SenseEncoder(
        SenseEncoderModel.from_encoder(trained.model.config.encoder_model), trained.processor, "onnx"
    )
    for folder in args.folders:
        before, after = (am2ico_hits(encoder, folder, args.split) for encoder in (untrained, trained))
        columns = {"Untrained": before, "Trained": after, "Gain": [b - a for a, b in zip(before, after, strict=True)]}
        pairs = list(map(str, range(len(after))))
        scores[folder.name] = {name: mean_with_interval(values, pairs) for name, values in columns.items()}
    print(score_table("Accuracy, %", scores))


if __name__ == "__main__":
    main()
