"""From rows of a dataset to a batch."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from semgen_hf.data.tables.row import Cells
from semgen_hf.modeling.configuration_generator import LABEL_NAMES
from semgen_hf.modeling.modeling_generator import GeneratorModel
from semgen_hf.modeling.processing_semgen import SemGenProcessor
from semgen_hf.modeling.queries import Query


@dataclass
class SemGenCollator:
    """Turns rows of `build_dataset` into a batch, with labels for each of the model's tasks."""

    processor: SemGenProcessor
    model: GeneratorModel
    for_generation: bool = False

    def __call__(self, rows: list[Cells]) -> dict[str, Tensor]:
        queries = [Query(row["word"], row["context"], tuple(row["span"])) for row in rows]
        embeds = None
        if "contextual_embeds" in rows[0]:
            flat = np.stack([np.frombuffer(row["contextual_embeds"], np.float16) for row in rows])
            embeds = torch.from_numpy(flat).float().unflatten(1, (-1, self.model.config.contextual_size))
            embeds[[bool(row["area"]) for row in rows]] = 0
        seen = [self._view(query, row["area"]) for query, row in zip(queries, rows, strict=True)]
        batch = self.processor.encode(seen, embeds)
        for task in self.model.config.tasks:
            batch[LABEL_NAMES[task]] = self.processor.encode_labels(task, [row[task] for row in rows], queries)
        return batch | self.processor.encode_headwords(queries) if self.for_generation else batch

    def _view(self, query: Query, area: str) -> Query:
        if not area:
            return query
        layer = self.model.encoder.dwe
        vector = self.processor.word_table.vector(query.word)
        return Query(vector=layer.view(vector.to(layer.rotation), area).float().cpu())
