"""Default decoding: from a batch of queries to each one's candidate texts, best first.

The likeliest text is often generic, or one odd idea. A better one shares words and meaning with the model's
other guesses, and is near the target word in the contextual encoder's space.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

import torch
from torch import Tensor
from transformers import LogitsProcessor, PreTrainedModel, ProcessorMixin

from .generation import LikelihoodRecorder, settings_in_effect
from .queries import Query
from .word_table import MIN_KNOWN_WORDS, WordTable

NUM_GUESSES = 8
GUESS_LENGTH = 20
GUESS_TEMPERATURE = 0.7
GUESS_CHOICES = 10
# Rounded from a regression of ROUGE-L and Meaning on these measures, on validation rows.
WEIGHTS = {"shared words": 0.3, "shared meaning": 0.15, "target": 0.25, "context": 0.1, "likelihood": 0.2}
FAULT_FACTOR = 0.8
GUESSING = {
    "num_beams": 1,
    "do_sample": False,
    "num_return_sequences": 1,
    "max_new_tokens": GUESS_LENGTH,
    "early_stopping": False,
    "length_penalty": 1.0,
}
_MAY_REPEAT = {"from", "into", "more", "someone", "something", "than", "that", "their", "which", "with"}


class GuessLogitsProcessor(LogitsProcessor):
    """Turns greedy search into sampling, for `NUM_GUESSES` copies of each row.

    The noise is fixed and the same for every row, so a result depends on neither a seed nor the batch.
    """

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        uniform = torch.rand(NUM_GUESSES, GUESS_CHOICES, generator=torch.Generator().manual_seed(input_ids.shape[1]))
        gumbel = -(-uniform.log()).log().to(scores.device).repeat(len(scores) // NUM_GUESSES, 1)
        best, tokens = scores.topk(GUESS_CHOICES)
        return scores.scatter(1, tokens.gather(1, (best / GUESS_TEMPERATURE + gumbel).argmax(1, keepdim=True)), 1e4)


def consensus_scores(
    texts: Sequence[str], likelihoods: Sequence[float], embeds: Tensor | None, anchors: dict[str, Tensor]
) -> list[float]:
    """A score from 0 to 1 for each of a row's texts, of which the last `NUM_GUESSES` are the guesses.

    `embeds` are the texts' sentence embeddings, and `anchors` those of the "target" and the "context". A measure
    that the row lacks is left out of the weighted mean.
    """
    others = 1 - torch.eye(len(texts))[:, -NUM_GUESSES:]  # No guess votes for itself.
    others /= others.sum(1, keepdim=True)
    bags = [Counter(re.findall(r"\w+", text.lower())) for text in texts]
    overlaps = [[2 * (a & b).total() / max(1, a.total() + b.total()) for b in bags[-NUM_GUESSES:]] for a in bags]
    measures = {"likelihood": torch.tensor(likelihoods), "shared words": (torch.tensor(overlaps) * others).sum(1)}
    if embeds is not None:
        measures["shared meaning"] = (embeds @ embeds[-NUM_GUESSES:].T * others).sum(1)
        measures |= {name: torch.cosine_similarity(embeds, anchor[None]) for name, anchor in anchors.items()}
    total = torch.stack([WEIGHTS[name] * values for name, values in measures.items()]).sum(0)
    return (total / sum(WEIGHTS[name] for name in measures)).clamp(0, 1).tolist()


def count_faults(text: str, context: str, table: WordTable | None) -> int:
    """One for saying a word twice ("the sound of a sound"), and one for inventing a word."""
    words = [word for word in re.findall(r"[^\W\d_]{4,}", text.lower()) if word not in _MAY_REPEAT]
    stems = {word.removesuffix("s") for word in words}
    repeats = len(stems) < len(words)
    if table is None or len(table.words) < MIN_KNOWN_WORDS:
        return repeats
    return repeats + any(table.find(word) is None and word not in context.lower() for word in words)


class GeneratedText(TypedDict):
    """One of a pipeline's answers."""

    generated_text: str
    score: float


@dataclass(frozen=True)
class Candidate:
    text: str
    score: float
    is_whole: bool = True  # It ended by itself, and was not cut off.

    def as_result(self) -> GeneratedText:
        return {"generated_text": self.text, "score": self.score}


class Search:
    """Encodes the queries once, for any number of `generate()` calls. `fixed` goes to each of them."""

    def __init__(
        self, model: PreTrainedModel, processor: ProcessorMixin, queries: Sequence[Query], **fixed: str
    ) -> None:
        self.model, self.processor, self.queries, self.fixed = model, processor, queries, fixed
        inputs = processor.encode(queries, device=model.device) | processor.encode_headwords(queries)
        self.inputs = {name: tensor.to(model.device) for name, tensor in inputs.items()}
        self.encoded = model.get_encoder()(**self.inputs)

    def generate(self, copies: int = 1, **settings: Any) -> list[list[Candidate]]:
        """Each query's texts with their likelihood. Beams come in the search's own order, best first."""
        chosen = settings_in_effect(self.model, settings)
        eos = self.model.config.eos_token_id
        recorder = LikelihoodRecorder(len(self.queries) * copies, eos)
        settings |= {"logits_processor": [recorder, *settings.get("logits_processor", ())]}
        with recorder.watch(self.model):
            sequences = self.model.generate(
                **_repeat(self.inputs, copies),
                encoder_outputs=_repeat(self.encoded, copies),
                **settings | self.fixed | {"return_dict_in_generate": False},
            )
        texts = [text.strip() for text in self.processor.batch_decode(sequences, skip_special_tokens=True)]
        scores = recorder.scores(
            sequences, chosen.get("length_penalty", 1.0) if chosen.get("num_beams", 1) > 1 else 1.0
        )
        found = list(map(Candidate, texts, scores, sequences[:, 1:].eq(eos).any(1).tolist()))
        size = len(found) // len(self.queries)
        return [found[start : start + size] for start in range(0, len(found), size)]

    def by_consensus(self, **settings: Any) -> list[list[Candidate]]:
        """Each query's beams and guesses, best first by their agreement."""
        guessing = settings | GUESSING
        guessing["max_new_tokens"] = min(GUESS_LENGTH, settings.get("max_new_tokens", GUESS_LENGTH))
        guessing["logits_processor"] = [*settings.get("logits_processor", ()), GuessLogitsProcessor()]
        pools = list(map(list.__add__, self.generate(**settings), self.generate(NUM_GUESSES, **guessing)))
        scored = []
        for query, pool, (embeds, anchors) in zip(self.queries, pools, self._embed(pools), strict=True):
            scores = consensus_scores([c.text for c in pool], [c.score for c in pool], embeds, anchors)
            factors = [self._factor(query, candidate.text, settings.get("constrain", True)) for candidate in pool]
            scored.append(by_score(replace(c, score=s * f) for c, s, f in zip(pool, scores, factors, strict=True)))
        return scored

    def _factor(self, query: Query, text: str, constrain: bool) -> float:
        """What is left of a text's score after its faults."""
        # The ban works on tokens, and so misses such spellings as "anti-Semitism", and unlisted plurals.
        if constrain and query.word and self.processor.inflections.find(query.word, text):
            return 0.0
        return FAULT_FACTOR ** count_faults(text, query.context, self.processor.word_table)

    def _embed(self, pools: list[list[Candidate]]) -> list[tuple[Tensor | None, dict[str, Tensor]]]:
        encoder, device = self.processor.contextual_encoder, self.model.device
        if encoder is None:
            return [(None, {})] * len(pools)
        embeds = encoder.sentences([c.text for pool in pools for c in pool], device).unflatten(0, (len(pools), -1))
        targets, contexts = encoder.embed([q.context for q in self.queries], [q.span for q in self.queries], device)
        return [
            (embeds[row], {"target": targets[row, -1], "context": contexts[row]} if query.word else {})
            for row, query in enumerate(self.queries)
        ]


def best_distinct(candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """The first `count` distinct ones, by their score. Flawed ones count only if all are."""
    sound = [c for c in candidates if c.is_whole and c.text and c.text.count("(") == c.text.count(")")]
    return by_score(distinct(sound or candidates)[:count])


def distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Without those that repeat an earlier one but for case and punctuation."""
    first: dict[str, Candidate] = {}
    for candidate in candidates:
        first.setdefault(" ".join(re.findall(r"\w+", candidate.text.lower())), candidate)
    return list(first.values())


def by_score(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.score)


def _repeat(tensors: dict[str, Tensor], copies: int) -> dict[str, Tensor]:
    """A new dict even for one copy, since `generate()` expands its entries for the beams."""
    batched = {name: tensor for name, tensor in tensors.items() if isinstance(tensor, Tensor)}
    return type(tensors)(**{name: tensor.repeat_interleave(copies, 0) for name, tensor in batched.items()})
