"""Train a sense encoder: `python -m semgen_hf.recipes.sense_encoder --semcor FILE --output_dir DIR`."""

import json
from collections.abc import Sequence

from transformers import HfArgumentParser, TrainingArguments

from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.evaluation.lookup_calibration import CalibrationData, calibrate_encoder
from semgen_hf.training.sense_trainer import SenseArguments, train_sense_encoder

DEFAULTS = {
    "output_dir": "runs/senses",
    "per_device_train_batch_size": 32,  # Sentences of SemCor, or words with their examples
    "per_device_eval_batch_size": 64,
    "learning_rate": 1e-3,
    "warmup_steps": 30,
    "save_steps": 200,
    "save_total_limit": 2,
    "dataloader_pin_memory": False,
    "ddp_find_unused_parameters": False,
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = HfArgumentParser((SenseArguments, TrainingArguments), description=__doc__)
    parser.set_defaults(**DEFAULTS)
    args, training = parser.parse_args_into_dataclasses(argv)
    metrics = train_sense_encoder(args, training)
    if training.should_save:
        calibrate_encoder(training.output_dir, CalibrationData(WordNet(args.wordnet), args.semcor))
        print(json.dumps(metrics))


if __name__ == "__main__":
    main()
