"""Scoring a dictionary's senses against a word in its context."""

import json
import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from semgen_hf.data.corpora.wordnet import LEXICOGRAPHER_FILES
from semgen_hf.modeling.contextual_encoder import ContextualEncoder
from semgen_hf.modeling.queries import Query

from .dictionary import Sense

LAYERS = [-5, -3, -1]
SHARPNESS = 12
NO_FILE = len(LEXICOGRAPHER_FILES)
_FILE_IDS = {name: number for number, name in enumerate(LEXICOGRAPHER_FILES)}


@dataclass
class Choices:
    """Some targets and their candidate senses. `senses` indexes the last three, and is padded with -1."""

    targets: Tensor
    senses: Tensor
    counts: Tensor  # Shaped like `senses`
    glosses: Tensor
    files: Tensor

    def __getitem__(self, rows: Tensor) -> "Choices":
        width = self.senses[rows].ge(0).sum(1).max()
        return Choices(
            self.targets[rows], self.senses[rows, :width], self.counts[rows, :width], self.glosses, self.files
        )


class SenseMatcher(nn.Module):
    """A bi-encoder over a frozen sentence encoder, with sense frequencies.

    One linear layer reads from the target and its sentence the gloss embedding to look for, the lexicographer
    file to expect, and how far to trust frequency: running text follows it, and a dictionary's examples do not.
    """

    def __init__(self, encoder: ContextualEncoder, size: int, counts: Mapping[int, int]) -> None:
        super().__init__()
        self.encoder, self.size, self.counts = encoder, size, dict(counts)
        self.dropout = nn.Dropout(0.2)
        self.head = nn.Linear((len(LAYERS) + 1) * size, size + NO_FILE + 1)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def choices(self, queries: Sequence[Query], candidates: Sequence[Sequence[Sense]]) -> Choices:
        layers, sentences = self.encoder.embed([q.context for q in queries], [q.span for q in queries])
        layers = F.normalize(layers[:, [max(layer, -layers.shape[1]) for layer in LAYERS]], dim=2)
        distinct = {sense: row for row, sense in enumerate(dict.fromkeys(s for senses in candidates for s in senses))}
        rows = [torch.tensor([distinct[sense] for sense in senses]) for senses in candidates]
        senses = pad_sequence(rows, batch_first=True, padding_value=-1)
        return Choices(
            targets=torch.cat([layers.flatten(1), sentences], 1),
            senses=senses,
            counts=torch.tensor([self.counts.get(sense_id(sense), 0) for sense in distinct])[senses],
            glosses=self.encoder.sentences([sense.gloss for sense in distinct]),
            files=torch.tensor([_FILE_IDS.get(sense.lexicographer_file or "", NO_FILE) for sense in distinct]),
        )

    def forward(self, choices: Choices) -> Tensor:
        """(targets, candidates) logits."""
        shift, files, trust = self.head(self.dropout(choices.targets)).split([self.size, NO_FILE, 1], 1)
        wanted = shift + choices.targets[:, -2 * self.size : -self.size]  # It starts as plain similarity.
        logits = SHARPNESS * torch.einsum("rd,rcd->rc", wanted, choices.glosses[choices.senses])
        logits = logits + SHARPNESS * F.pad(files, (0, 1)).gather(1, choices.files[choices.senses])
        logits = logits + (1 + SHARPNESS * trust) * choices.counts.log1p()
        return logits.masked_fill(choices.senses < 0, -torch.inf)

    def save(self, path: str | os.PathLike) -> None:
        tensors = {name: weight.half() for name, weight in self.state_dict().items()}
        tensors["sense_ids"] = torch.tensor(list(self.counts)).to(torch.uint32)
        tensors["sense_counts"] = torch.tensor(list(self.counts.values())).clamp(max=2**15 - 1).short()
        save_file(tensors, path, {"encoder": json.dumps([self.encoder.name, self.encoder.revision, self.size])})

    @classmethod
    def load(cls, path: str | os.PathLike) -> "SenseMatcher":
        with safe_open(path, "pt") as file:
            name, revision, size = json.loads(file.metadata()["encoder"])
        tensors = load_file(path)
        counts = dict(zip(tensors.pop("sense_ids").tolist(), tensors.pop("sense_counts").tolist(), strict=True))
        with torch.random.fork_rng(devices=[]):
            matcher = cls(ContextualEncoder(name, revision), size, counts)
        matcher.load_state_dict(tensors)
        return matcher.eval()


def sense_id(sense: Sense) -> int:
    return zlib.crc32(f"{sense.word}\t{sense.benchmark_definition or sense.definition}".encode(errors="replace"))
