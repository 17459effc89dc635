"""Fitting a `DWEModel` with the stock Trainer."""

from typing import Any

from torch import Tensor
from transformers import Trainer, TrainingArguments, set_seed

from ..data.attributes import LabelledWords
from ..modeling.configuration_dwe import DWEConfig
from ..modeling.modeling_dwe import DWEModel

TRAINING_DEFAULTS = {
    "max_steps": 1200,
    "per_device_train_batch_size": 512,
    "learning_rate": 0.04,
    "warmup_steps": 20,
    "max_grad_norm": 0.0,
    "save_strategy": "no",
    "logging_steps": 200,
    "dataloader_pin_memory": False,
}


def dwe_trainer(words: LabelledWords, config: DWEConfig, **training: Any) -> Trainer:
    """A Trainer for a new model. `training` takes any of `TrainingArguments`."""
    args = TrainingArguments(**TRAINING_DEFAULTS | training, remove_unused_columns=False)
    set_seed(args.seed)

    def collate(rows: list[int]) -> dict[str, Tensor]:
        return {"inputs_embeds": words.vectors[rows], "labels": words.labels[rows]}

    model = DWEModel(config).prepare(words.vectors, words.labels)
    return Trainer(model, args, collate, train_dataset=range(len(words.words)))
