"""Train a judge: `python -m semgen_hf.recipes.judge --questions FOLDER --output_dir DIR`."""

import json
from collections.abc import Sequence

from transformers import HfArgumentParser, TrainingArguments

from semgen_hf.training.judge import JudgeArguments, train_judge

DEFAULTS = {
    "output_dir": "runs/judge",
    "num_train_epochs": 1,
    "per_device_train_batch_size": 8,
    "gradient_accumulation_steps": 2,
    "learning_rate": 5e-4,
    "warmup_steps": 30,
    "lr_scheduler_type": "warmup_stable_decay",
    "lr_scheduler_kwargs": {"num_decay_steps": 1500, "decay_type": "linear"},
    "logging_steps": 50,
    "eval_strategy": "steps",
    "eval_steps": 750,
    "save_steps": 150,
    "save_total_limit": 2,
    "dataloader_pin_memory": False,
    "ddp_find_unused_parameters": False,
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = HfArgumentParser((JudgeArguments, TrainingArguments), description=__doc__)
    parser.set_defaults(**DEFAULTS)
    args, training = parser.parse_args_into_dataclasses(argv)
    metrics = train_judge(args, training)
    if training.should_save:
        print(json.dumps(metrics))


if __name__ == "__main__":
    main()
