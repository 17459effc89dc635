"""The baselines' processor, which may hold sense vectors too."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers.utils import cached_file

from .processing_semgen import SemGenProcessor, hub_arguments, read_json
from .queries import Query
from .sense_table import SENSE_TABLE_NAME, SenseTable


class BaselineProcessor(SemGenProcessor):
    """With a `sense_table`, it adds `sense_embeds`: the vector of the sense that each context selects."""

    model_input_names = ["input_ids", "attention_mask", "word_embeds", "char_ids", "sense_embeds"]
    sense_table: SenseTable | None = None

    def encode(
        self, queries: Sequence[Query], contextual_embeds: Tensor | None = None, device: Any = "cpu"
    ) -> dict[str, Tensor]:
        inputs = super().encode(queries)
        if self.sense_table:
            inputs["sense_embeds"] = torch.stack(list(map(self.sense_table.select, queries, inputs["word_embeds"])))
        return inputs

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"has_senses": self.sense_table is not None}

    def save_pretrained(self, save_directory: str | os.PathLike, *args: Any, **kwargs: Any) -> list[str]:
        if self.sense_table:
            Path(save_directory).mkdir(parents=True, exist_ok=True)
            self.sense_table.save(Path(save_directory) / SENSE_TABLE_NAME)
        return super().save_pretrained(save_directory, *args, **kwargs)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike, **kwargs: Any) -> Any:
        source, hub = str(pretrained_model_name_or_path), hub_arguments(kwargs)
        processor = super().from_pretrained(source, **kwargs)
        if read_json(source, "processor_config.json", hub)["has_senses"]:
            processor.sense_table = SenseTable.load(cached_file(source, SENSE_TABLE_NAME, **hub))
        return processor
