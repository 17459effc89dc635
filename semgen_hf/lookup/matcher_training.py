"""Training and scoring the matcher behind `--dictionary`."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.data.corpora.open_data import OpenData, split_of
from semgen_hf.data.corpora.semcor import read_semcor
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.modeling.inflections import Span
from semgen_hf.modeling.queries import Query, locate

from .dictionary import Dictionary, Sense, wordnet_senses
from .matcher import Choices, SenseMatcher, sense_id
from .sense_lookup import CONTEXT_WINDOW

EPOCHS, BATCH_SIZE, LEARNING_RATE = 2, 256, 2e-3
TRAINING_EXAMPLES, TRAINING_SENTENCES, SCORED_SENTENCES = 20_000, 5000, 700

Item = TypeVar("Item")


@dataclass(frozen=True)
class Target:
    query: Query
    senses: list[Sense]
    answer: int
    document: str | None = None

    @property
    def sense(self) -> Sense:
        return self.senses[self.answer]


class Targets:
    """Polysemous words in WordNet's examples and in SemCor. Training never meets a held-out sense or sentence."""

    def __init__(self, wordnet: WordNet, semcor: str) -> None:
        self.data, self.synsets = OpenData(wordnet), wordnet.sense_keys()
        self.sentences = list(read_semcor(semcor))
        self.held_out = self.data.held_out(self.sentences)
        senses = wordnet_senses(wordnet)
        self.everything = Dictionary(senses)
        self.trainable = Dictionary(
            sense for sense in senses if not self.held_out.has_definition(sense.benchmark_definition or "")
        )
        self.counts: Counter[int] = Counter()
        self.counts_in: Counter[tuple[str | None, int]] = Counter()
        for sentence in self.sentences:
            for key, _ in sentence.senses if split_of(sentence.document) == "train" else ():
                if key in self.synsets and not self.held_out.has_definition(self.synsets[key].definition):
                    number = sense_id(Sense(_lemma(key), self.synsets[key].definition, ""))
                    self.counts[number] += 1
                    self.counts_in[sentence.document, number] += 1

    def examples(self, split: str) -> list[Target]:
        entries = self.data.benchmark(split)
        if split == "train":
            entries = _sample([e for e in entries if not self.held_out.is_in(e.context or "")], TRAINING_EXAMPLES)
        return [t for e in entries for t in self._target(split, e.word, e.context, None, e.definition, None)]

    def running_text(self, split: str) -> list[Target]:
        sentences = [sentence for sentence in self.sentences if split_of(sentence.document) == split]
        if split == "train":
            sentences = _sample([s for s in sentences if not self.held_out.is_in(s.text)], TRAINING_SENTENCES)
        return [
            target
            for sentence in (sentences if split == "train" else _sample(sentences, SCORED_SENTENCES))
            for key, span in sentence.senses
            if key in self.synsets
            for target in self._target(
                split, _lemma(key), sentence.text, span, self.synsets[key].definition, sentence.document
            )
        ]

    def _target(
        self, split: str, word: str, text: str | None, span: Span | None, definition: str | None, document: str | None
    ) -> list[Target]:
        senses = (self.trainable if split == "train" else self.everything).own_senses(word)
        definitions = [sense.benchmark_definition for sense in senses]
        if len(senses) < 2 or definition not in definitions:
            return []
        # A whole sentence is encoded once for all its words, which makes training much quicker.
        window = 10 * CONTEXT_WINDOW if split == "train" else CONTEXT_WINDOW
        query = locate(word, text, span, self.data.inflections, window)
        return [Target(query, senses, definitions.index(definition), document)]


def fit(matcher: SenseMatcher, choices: Choices, answers: Tensor) -> None:
    steps = EPOCHS * len(answers.split(BATCH_SIZE))
    optimizer = torch.optim.AdamW(matcher.parameters(), LEARNING_RATE, weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, steps)
    matcher.train()
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(answers)).split(BATCH_SIZE):
            optimizer.zero_grad()
            F.cross_entropy(matcher(choices[rows]), answers[rows]).backward()
            optimizer.step()
            schedule.step()
    matcher.eval()


def training_choices(matcher: SenseMatcher, data: Targets, targets: list[Target]) -> Choices:
    """A target's own document is left out of its counts, as a new text's would be."""
    choices = matcher.choices([t.query for t in targets], [t.senses for t in targets])
    own = [[data.counts_in[t.document, sense_id(sense)] for sense in t.senses] for t in targets]
    width = choices.counts.shape[1]
    return replace(choices, counts=choices.counts - torch.tensor([row + [0] * (width - len(row)) for row in own]))


@torch.no_grad()
def accuracies(matcher: SenseMatcher, targets: list[Target], ranks: dict[tuple[str, str], int]) -> dict[str, float]:
    """The matcher beside WordNet's first sense, both as users run it and among the right part of speech alone."""
    choices = matcher.choices([t.query for t in targets], [t.senses for t in targets])
    logits = [row for rows in torch.arange(len(targets)).split(BATCH_SIZE) for row in matcher(choices[rows]).tolist()]
    hits: dict[str, list[float]] = defaultdict(list)
    for target, scores in zip(targets, logits, strict=True):
        own = (target.sense.lexicographer_file or "")[:3]
        places = [ranks.get((sense.word, sense.benchmark_definition or ""), 0) for sense in target.senses]
        for told, pos in (("", ""), (", given the part of speech", own)):
            kept = [i for i, sense in enumerate(target.senses) if (sense.lexicographer_file or "").startswith(pos)]
            hits[f"matcher{told}"].append(max(kept, key=scores.__getitem__) == target.answer)
            hits[f"first sense{told}"].append(min(kept, key=places.__getitem__) == target.answer)
            hits[f"chance{told}"].append(1 / len(kept))
    return {"rows": len(targets)} | {name: round(100 * fmean(values), 1) for name, values in hits.items()}


def _lemma(sense_key: str) -> str:
    return sense_key.partition("%")[0].replace("_", " ")


def _sample(items: list[Item], count: int) -> list[Item]:
    return random.Random(0).sample(items, min(count, len(items)))
