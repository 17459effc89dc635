"""From a batch of queries to each one's candidate texts, best first."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from torch import Tensor

from .consensus import GUESS_LENGTH, NUM_GUESSES, GuessLogitsProcessor, consensus_scores
from .faults import count_faults
from .likelihood import LikelihoodRecorder
from .queries import Query

FAULT_FACTOR = 0.8
GUESSING = {
    "num_beams": 1,
    "do_sample": False,
    "num_return_sequences": 1,
    "max_new_tokens": GUESS_LENGTH,
    "early_stopping": False,
    "length_penalty": 1.0,
}


@dataclass(frozen=True)
class Candidate:
    text: str
    score: float
    is_whole: bool  # It ended by itself, and was not cut off.


class Search:
    """Encodes the queries once, for any number of `generate()` calls. `fixed` goes to each of them."""

    def __init__(self, model: Any, processor: Any, queries: Sequence[Query], **fixed: Any) -> None:
        self.model, self.processor, self.queries, self.fixed = model, processor, queries, fixed
        inputs = processor.encode(queries, device=model.device) | processor.encode_headwords(queries)
        self.inputs = {name: tensor.to(model.device) for name, tensor in inputs.items()}
        self.encoded = model.get_encoder()(**self.inputs)

    def generate(self, copies: int = 1, **settings: Any) -> list[list[Candidate]]:
        """Each query's texts, scored by their likelihood."""
        config = self.model._prepare_generation_config(settings.get("generation_config"), **_own(settings))[0]
        eos = self.model.config.eos_token_id
        recorder = LikelihoodRecorder(len(self.queries) * copies, eos)
        settings |= {"logits_processor": [recorder, *settings.get("logits_processor", ())]}
        sequences = self.model.generate(
            **_repeat(self.inputs, copies),
            encoder_outputs=_repeat(self.encoded, copies),
            **settings | self.fixed | {"return_dict_in_generate": False},
        )
        texts = [text.strip() for text in self.processor.batch_decode(sequences, skip_special_tokens=True)]
        scores = recorder.scores(sequences, config.length_penalty if config.num_beams > 1 else 1.0)
        found = list(map(Candidate, texts, scores, sequences[:, 1:].eq(eos).any(1).tolist()))
        size = len(found) // len(self.queries)
        return [found[start : start + size] for start in range(0, len(found), size)]

    def by_consensus(self, **settings: Any) -> list[list[Candidate]]:
        """Each query's beams and guesses, scored by their agreement."""
        guessing = settings | GUESSING
        guessing["max_new_tokens"] = min(GUESS_LENGTH, settings.get("max_new_tokens", GUESS_LENGTH))
        guessing["logits_processor"] = [*settings.get("logits_processor", ()), GuessLogitsProcessor()]
        pools = list(map(list.__add__, self.generate(**settings), self.generate(NUM_GUESSES, **guessing)))
        scored = []
        for query, pool, (embeds, anchors) in zip(self.queries, pools, self._embed(pools), strict=True):
            scores = consensus_scores([c.text for c in pool], [c.score for c in pool], embeds, anchors)
            factors = [self._factor(query, candidate.text, settings.get("constrain", True)) for candidate in pool]
            scored.append([replace(c, score=s * f) for c, s, f in zip(pool, scores, factors, strict=True)])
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
    """The best `count` that differ in more than case and punctuation. Flawed ones count only if all are."""
    sound = [c for c in candidates if c.is_whole and c.text and c.text.count("(") == c.text.count(")")]
    distinct: dict[str, Candidate] = {}
    for candidate in sorted(sound or candidates, key=lambda candidate: -candidate.score):
        distinct.setdefault(" ".join(re.findall(r"\w+", candidate.text.lower())), candidate)
    return list(distinct.values())[:count]


def _own(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: settings[name] for name in ("num_beams", "length_penalty") if name in settings}


def _repeat(tensors: Any, copies: int) -> Any:
    if copies == 1:  # A copy all the same, since generate() expands its entries for the beams.
        return type(tensors)(**tensors)
    return type(tensors)(**{name: tensor.repeat_interleave(copies, 0) for name, tensor in tensors.items()})
