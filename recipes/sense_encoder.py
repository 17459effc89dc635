"""Train a sense encoder: `python -m semgen_hf.recipes.sense_encoder --semcor FILE --output_dir DIR`."""

import json
from collections.abc import Sequence

from transformers import HfArgumentParser, TrainingArguments

from semgen_hf.training.sense_encoder import SenseArguments, train_sense_encoder

DEFAULTS = {
    "output_dir": "runs/senses",
    "per_device_train_batch_size": 16,  # Words, each with its uses and glosses
    "learning_rate": 1e-4,
    "warmup_steps": 100,
    "num_train_epochs": 4,
    "save_steps": 250,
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
        print(json.dumps(metrics))


if __name__ == "__main__":
    main()
