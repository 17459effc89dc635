"""From a batch of queries to each one's candidate texts with their likelihoods."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from torch import Tensor
from torch.nn import functional as F
from transformers import PreTrainedModel, ProcessorMixin
from transformers.utils import ModelOutput

from .candidates import Candidate, Pools
from .decoding import GUESS_LENGTHS, GuessLogitsProcessor, Plan, decode
from .generation import settings_in_effect
from .likelihood import LikelihoodRecorder
from .portable import Settings
from .queries import Query, top_layer

GUESSING = {"num_beams": 1, "do_sample": False, "num_return_sequences": 1, "early_stopping": False, "length_penalty": 1}


class Search:
    """Encodes the queries once, for any number of `generate()` calls. `fixed` goes to each of them."""

    def __init__(
        self, model: PreTrainedModel, processor: ProcessorMixin, queries: Sequence[Query], **fixed: str
    ) -> None:
        self.model, self.processor, self.queries, self.fixed = model, processor, queries, fixed
        self.task = fixed.get("task", "definition")
        headwords = processor.encode_headwords(queries, with_lemmas=self.task == "definition")
        inputs = processor.encode(queries, device=model.device) | headwords
        self.inputs = {name: tensor.to(model.device) for name, tensor in inputs.items()}

    def encode(self) -> ModelOutput:
        return self.model.get_encoder()(**self.inputs)

    @cached_property
    def _encoded(self) -> ModelOutput:
        return self.encode()

    def generate(self, copies: int = 1, **settings: Any) -> Pools:
        """Each query's texts with their likelihood. Beams come in the search's own order, best first."""
        chosen = settings_in_effect(self.model, settings)
        eos = self.model.config.eos_token_id
        recorder = LikelihoodRecorder(len(self.queries) * copies, eos)
        settings |= {"logits_processor": [recorder, *settings.get("logits_processor", ())]}
        with recorder.watch(self.model):
            sequences = self.model.generate(
                **_repeat(self.inputs, copies),
                encoder_outputs=_repeat(self._encoded, copies),
                **settings | self.fixed | {"return_dict_in_generate": False},
            )
        scores = recorder.scores(
            sequences, chosen.get("length_penalty", 1.0) if chosen.get("num_beams", 1) > 1 else 1.0
        )
        found = list(map(Candidate, self.texts(sequences), scores, sequences[:, 1:].eq(eos).any(1).tolist()))
        size = len(found) // len(self.queries)
        return [found[start : start + size] for start in range(0, len(found), size)]

    def with_guesses(self, guesses: int, **settings: Any) -> Pools:
        """What `generate` gives, and then so many guesses."""
        pools = self.generate(**settings)
        if not guesses:
            return pools
        limit = settings_in_effect(self.model, settings).get("max_new_tokens") or math.inf
        guessing = settings | GUESSING | {"max_new_tokens": min(limit, GUESS_LENGTHS[self.task])}
        guessing["logits_processor"] = [*settings.get("logits_processor", ()), GuessLogitsProcessor(guesses)]
        return list(map(list.__add__, pools, self.generate(guesses, **guessing)))

    def texts(self, sequences: Tensor | Sequence[Sequence[int]]) -> list[str]:
        return [text.strip() for text in self.processor.batch_decode(sequences, skip_special_tokens=True)]

    @cached_property
    def targets(self) -> Tensor:
        """The top layer of each target's contextual embedding, at length 1. Most models have had it as an input."""
        if (layers := self.inputs.get("contextual_embeds")) is None:
            contexts, spans = [query.context for query in self.queries], [query.span for query in self.queries]
            layers = self.processor.contextual_encoder(contexts, spans, self.model.device)
        return F.normalize(top_layer(layers, self.queries))


def search_plainly(searches: Sequence[Search], guesses: int, settings: Settings) -> list[Pools]:
    """What `with_guesses` gives for each search, where `is_plain` holds for the settings in effect."""
    model, task = searches[0].model, searches[0].task
    batches = ((search.encode(), Plan(model, task, search.inputs, settings)) for search in searches)
    rows, results, eos = iter(decode(model, task, batches, guesses)), [], model.config.eos_token_id
    for search in searches:
        own = [next(rows).results() for _ in search.queries]
        texts = iter(search.texts([ids for row in own for ids, _ in row]))
        results.append([[Candidate(next(texts), score, ids[-1] == eos) for ids, score in row] for row in own])
    return results


def _repeat(tensors: dict[str, Tensor], copies: int) -> dict[str, Tensor]:
    """A new dict even for one copy, since `generate()` expands its entries for the beams."""
    batched = {name: tensor for name, tensor in tensors.items() if isinstance(tensor, Tensor)}
    return type(tensors)(**{name: tensor.repeat_interleave(copies, 0) for name, tensor in batched.items()})
