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
from .decoding import Plan, decode
from .generation import settings_in_effect
from .guesses import GUESS_LENGTHS, Guessing, GuessLogitsProcessor, Steering
from .likelihood import LikelihoodRecorder
from .portable import Settings
from .queries import Query, top_layer

GUESSING = {"num_beams": 1, "do_sample": False, "num_return_sequences": 1, "early_stopping": False, "length_penalty": 1}


class Search:
    """A batch of queries, encoded once for any number of `generate()` calls. `fixed` goes to each call."""

    def __init__(
        self,
        model: PreTrainedModel,
        processor: ProcessorMixin,
        queries: Sequence[Query],
        steering: Steering | None = None,
        **fixed: str,
    ) -> None:
        self.model, self.processor, self.queries, self.steering, self.fixed = model, processor, queries, steering, fixed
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
        """Return each query's texts with their likelihoods. Beams come in the order of the beam search, best first."""
        in_effect = settings_in_effect(self.model, settings)
        eos = self.model.config.eos_token_id
        recorder = LikelihoodRecorder(len(self.queries) * copies, eos)
        settings |= {"logits_processor": [recorder, *settings.get("logits_processor", ())]}
        with recorder.watch(self.model):
            sequences = self.model.generate(
                **_repeat(self.inputs, copies),
                encoder_outputs=_repeat(self._encoded, copies),
                **settings | self.fixed | {"return_dict_in_generate": False},
            )
        length_penalty = in_effect.get("length_penalty", 1.0) if in_effect.get("num_beams", 1) > 1 else 1.0
        scores = recorder.scores(sequences, length_penalty)
        candidates = list(map(Candidate, self.texts(sequences), scores, sequences[:, 1:].eq(eos).any(1).tolist()))
        size = len(candidates) // len(self.queries)
        return [candidates[start : start + size] for start in range(0, len(candidates), size)]

    def with_guesses(self, guesses: int, **settings: Any) -> Pools:
        """Return each query's texts from `generate`, followed by so many guesses."""
        pools = self.generate(**settings)
        if not guesses:
            return pools
        limit = settings_in_effect(self.model, settings).get("max_new_tokens") or math.inf
        guessing = settings | GUESSING | {"max_new_tokens": min(limit, GUESS_LENGTHS[self.task])}
        chooser = GuessLogitsProcessor(self.guessing(guesses))
        guessing["logits_processor"] = [*settings.get("logits_processor", ()), chooser]
        return list(map(list.__add__, pools, self.generate(guesses, **guessing)))

    def guessing(self, count: int) -> Guessing:
        return Guessing(count, self.steering, self.targets.unbind()) if self.steering else Guessing(count)

    def texts(self, sequences: Tensor | Sequence[Sequence[int]]) -> list[str]:
        return [text.strip() for text in self.processor.batch_decode(sequences, skip_special_tokens=True)]

    @cached_property
    def targets(self) -> Tensor:
        """Return the top layer of each target's contextual embedding, at length 1.

        Most models have had that embedding as an input, so it need not be computed again.
        """
        if (layers := self.inputs.get("contextual_embeds")) is None:
            contexts, spans = [query.context for query in self.queries], [query.span for query in self.queries]
            layers = self.processor.contextual_encoder(contexts, spans, self.model.device)
        return F.normalize(top_layer(layers, self.queries))


def search_plainly(searches: Sequence[Search], guesses: int, settings: Settings) -> list[Pools]:
    """Return what `with_guesses` would for each search, but faster. `is_plain` must hold for the settings."""
    model, task = searches[0].model, searches[0].task
    batches = ((each.encode(), Plan(model, task, each.inputs, each.guessing(guesses), settings)) for each in searches)
    writings = iter(decode(model, task, batches))
    eos = model.config.eos_token_id
    results = []
    for search in searches:
        written = [next(writings).results() for _ in search.queries]
        texts = iter(search.texts([ids for row in written for ids, _ in row]))
        results.append([[Candidate(next(texts), score, ids[-1] == eos) for ids, score in row] for row in written])
    return results


def _repeat(tensors: dict[str, Tensor], copies: int) -> dict[str, Tensor]:
    """Return the tensors with each row repeated `copies` times.

    The dict is a new one even for one copy, since `generate()` expands its entries in place for the beams.
    """
    batched = {name: tensor for name, tensor in tensors.items() if isinstance(tensor, Tensor)}
    return type(tensors)(**{name: tensor.repeat_interleave(copies, 0) for name, tensor in batched.items()})
