"""The collator, which turns rows of a dataset into a batch."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import PreTrainedModel

from semgen_hf.data.tables.row import Cells, Row
from semgen_hf.modeling.configuration_generator import IGNORED, LABEL_NAMES
from semgen_hf.modeling.modeling_dwe import DWELayer
from semgen_hf.modeling.processing_semgen import SemGenProcessor
from semgen_hf.modeling.queries import Query

# The processor's columns: those that its attention mask covers, the vectors, and the rest with their padding.
CONTEXT_COLUMNS = ("input_ids", "attention_mask", "token_type_ids")
VECTOR_COLUMNS = ("word_embeds", "contextual_embeds", "sense_embeds")
PADDING = {"char_ids": 0, "headword_ids": IGNORED} | dict.fromkeys(LABEL_NAMES.values(), IGNORED)


class DataCollatorForSemGen:
    """A collator that makes a batch for any Trainer, from rows that the processor gave or from rows of text.

    It can be pickled, and works on the CPU alone, so it suits a data loader's workers.

    Args:
        processor: The model's processor.
        model: Needed only to leave out the labels of a task that it lacks, and for rows with an `area`.

    Example:
        >>> processor = AutoProcessor.from_pretrained(semgen_hf.checkpoint("small"))
        >>> batch = DataCollatorForSemGen(processor)([{"word": "owl", "definition": "a bird"}, {"word": "elk"}])
        >>> batch["labels"].ne(-100).sum(1)
        tensor([3, 0])
    """

    def __init__(self, processor: SemGenProcessor, model: PreTrainedModel | None = None) -> None:
        self.processor = processor
        self.tokenizer = processor  # Under this name, a Trainer saves it with each checkpoint.
        self.tasks = model.config.tasks if model else tuple(LABEL_NAMES)
        self.dwe: DWELayer | None = copy.deepcopy(model.encoder.dwe) if model else None
        if self.dwe:
            self.dwe.to("cpu", torch.float32)
        self.for_generation = True

    def __call__(self, rows: Sequence[Cells]) -> dict[str, Tensor]:
        """Return the model's inputs for `rows`.

        The batch always has both kinds of labels, blank if need be, because Trainer gives no loss otherwise.
        """
        batch = self._padded(rows) if "input_ids" in rows[0] else self._encoded(rows)
        return {name: torch.full((len(rows), 1), IGNORED) for name in LABEL_NAMES.values()} | batch

    def _padded(self, rows: Sequence[Cells]) -> dict[str, Tensor]:
        """Return a batch of rows that the processor gave, padded to the longest of them.

        The processor padded each row to the longest that it was processed with, so that padding is cut first.
        """
        names = [name for name in (*CONTEXT_COLUMNS, *VECTOR_COLUMNS, *PADDING) if name in rows[0]]
        names = [name for name in names if name not in {LABEL_NAMES[task] for task in LABEL_NAMES.keys() - self.tasks}]
        columns = {name: [torch.as_tensor(row[name]) for row in rows] for name in names}
        width = max(1, *(int(mask.sum()) for mask in columns["attention_mask"]))
        batch = {
            name: _stacked([row.float() for row in columns[name]], 0) for name in VECTOR_COLUMNS if name in columns
        }
        for name in columns.keys() & CONTEXT_COLUMNS:
            value = self.processor.tokenizer.pad_token_id if name == "input_ids" else 0
            batch[name] = _stacked([ids[:width] for ids in columns[name]], value)
        for name in columns.keys() & PADDING.keys():
            batch[name] = _stacked([_trimmed(ids, PADDING[name]) for ids in columns[name]], PADDING[name])
        if "headword_ids" in batch:
            batch["boundary_mask"] = self.processor.boundary_mask.expand(len(rows), -1)
        return batch

    def _encoded(self, rows: Sequence[Cells]) -> dict[str, Tensor]:
        """Return a batch of rows of text, which the processor encodes now."""
        table_rows = [Row("A row", dict(row)) for row in rows]
        queries = [self.processor.query(**row.request()) for row in table_rows]
        areas, embeds = [row.get("area") for row in rows], None
        if "contextual_embeds" in rows[0]:
            embeds = torch.stack([torch.as_tensor(row["contextual_embeds"]) for row in rows]).float()
            embeds[list(map(bool, areas))] = 0
        batch = self.processor.encode(list(map(self._view, queries, areas)), embeds)
        for task in self.tasks:
            texts = [row.fields()[task] for row in table_rows]
            batch[LABEL_NAMES[task]] = self.processor.encode_labels(task, texts, queries)
        return batch | self.processor.encode_headwords(queries) if self.for_generation else batch

    def _view(self, query: Query, area: str | None) -> Query:
        """Return a query for one area of the word's vector, or the query itself if no area is named."""
        if not area:
            return query
        if self.dwe is None:
            raise ValueError(f"A row shows the area {area!r}. Give the collator a model that has a DWE layer.")
        return Query(vector=self.dwe.view(self.processor.word_table.vector(query.word), area))


def _trimmed(ids: Tensor, padding: int) -> Tensor:
    """Return `ids` without the padding at the end of each dimension."""
    ends = ids.ne(padding).nonzero()
    return ids[tuple(slice(end + 1) for end in ends.amax(0).tolist())] if len(ends) else ids[(slice(1),) * ids.dim()]


def _stacked(rows: list[Tensor], padding: int) -> Tensor:
    """Stack tensors of different shapes, padding each dimension to the largest size."""
    batch = torch.full(
        (len(rows), *map(max, zip(*(row.shape for row in rows), strict=True))), padding, dtype=rows[0].dtype
    )
    for place, row in zip(batch, rows, strict=True):
        place[tuple(map(slice, row.shape))] = row
    return batch
