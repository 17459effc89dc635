"""The settings, batches and search of the definers that run a Transformers model in this process."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel, ProcessorMixin

from .candidates import Pools, best_distinct
from .configuration_generator import IGNORED, GeneratorConfig
from .consensus import by_consensus
from .definer import Definer, Texts
from .generation import settings_in_effect
from .guesses import Steering
from .portable import Settings
from .queries import Query, Vector
from .search import Search

BATCHES_SORTED_TOGETHER = 8
NUM_GUESSES = 8  # The default number of sampled texts that vote in a consensus
PERPLEXITY_BATCH_SIZE = 16


class ModelDefiner(Definer):
    """A definer that runs a Transformers model in this process.

    `settings` are defaults for `generate()`, and may also hold `consensus`, `num_guesses`, `steer` and `rewrite`.
    """

    search_defaults: Settings  # They apply unless the caller or the checkpoint has chosen how to decode.
    generate_arguments: Settings = {}  # They go to every call of `generate()`.

    def __init__(
        self, model: PreTrainedModel, processor: ProcessorMixin, task: str, batch_size: int | None, settings: Settings
    ) -> None:
        self.model, self.processor, self.task, self.source = model, processor, task, model.name_or_path
        self.batch_size, self.settings = batch_size, flattened(settings)
        self.inflections, self.word_table = processor.inflections, processor.word_table

    @property
    def rows_at_once(self) -> int:  # type: ignore[override]
        return BATCHES_SORTED_TOGETHER * self._rows_in_batch(self.with_defaults(self.settings))

    def locate(
        self,
        word: str | None = None,
        context: str | None = None,
        span: Sequence[int] | None = None,
        vector: Vector | None = None,
    ) -> Query:
        return self.processor.query(word, context, span, vector)

    def write(self, queries: Iterable[Query], batch_size: int | None = None, **settings: Any) -> Iterator[Texts]:
        settings = self.with_defaults(self.settings | flattened(settings))
        queries, size = iter(queries), batch_size or self._rows_in_batch(settings)
        usual_context = None if batch_size or self.batch_size else getattr(self.model.config, "usual_context", None)
        while window := list(islice(queries, size * BATCHES_SORTED_TOGETHER)):
            # Contexts of similar length need little padding.
            order = sorted(range(len(window)), key=[len(query.context) for query in window].__getitem__)
            batches = batched([window[row] for row in order], size, usual_context)
            pools = dict(zip(order, self.search(batches, **settings), strict=True))
            yield from ([candidate.as_result() for candidate in pools[row]] for row in range(len(window)))

    @torch.no_grad()
    def search(
        self,
        batches: list[list[Query]],
        consensus: bool = False,
        num_guesses: int = NUM_GUESSES,
        rewrite: bool = False,
        **settings: Any,
    ) -> Pools:
        """Return each query's candidates, best first, under exactly these settings."""
        if consensus and not (isinstance(num_guesses, int) and num_guesses > 0):
            raise ValueError(f"num_guesses is {num_guesses!r}. Give 1 or more, or consensus=False.")
        guesses = num_guesses if consensus else 0
        return self._finished(batches, self._ranked(batches, guesses, settings), guesses, rewrite, settings)

    def _finished(
        self, batches: list[list[Query]], pools: Pools, guesses: int, rewrite: bool, settings: Settings
    ) -> Pools:
        """Return the ranked candidates with whatever this kind of model adds to them."""
        return pools

    def _ranked(self, batches: list[list[Query]], guesses: int, settings: Settings) -> Pools:
        """Return each query's candidates. With guesses, they are ranked by consensus."""
        steering = self._steering if guesses and settings.get("steer") else None
        settings = {name: value for name, value in settings.items() if name != "steer"}
        in_effect = settings_in_effect(self.model, settings)
        beams, wanted = in_effect.get("num_beams", 1), in_effect.get("num_return_sequences", 1)
        chooses = guesses or (beams > 1 and not in_effect.get("do_sample"))
        if chooses:
            settings = settings | {"num_return_sequences": beams}
        searches = [Search(self.model, self.processor, batch, steering, **self.generate_arguments) for batch in batches]
        results: Pools = []
        for search, pools in zip(searches, self._decoded(searches, guesses, settings), strict=True):
            if guesses:  # Beams are too alike to vote, but a single greedy text may.
                pools = by_consensus(search, pools, guesses + (beams == 1), in_effect.get("constrain", True))
            results += [best_distinct(pool, wanted) for pool in pools] if chooses else pools
        return results

    @cached_property
    def _steering(self) -> Steering:
        return Steering(self.model, self.processor)

    def _decoded(self, searches: Sequence[Search], guesses: int, settings: Settings) -> Iterable[Pools]:
        """Return each search's pools as they were decoded, with the guesses last in each pool."""
        return (search.with_guesses(guesses, **settings) for search in searches)

    def with_defaults(self, settings: Settings) -> Settings:
        """Return the settings with the task's beam search, unless the caller or the checkpoint has chosen another."""
        if "generation_config" in settings:
            return settings
        in_effect = settings_in_effect(self.model, settings)
        wanted = in_effect.get("num_return_sequences", 1)
        defaults = {name: value for name, value in self._search_for(wanted).items() if name not in in_effect}
        if in_effect.get("do_sample") or "num_beams" in in_effect:
            return self._defaults_for_any_search(defaults) | settings
        # Spare beams make up for those that are dropped as repeats.
        beams = max(defaults.get("num_beams", 1), wanted + wanted // 2)
        return defaults | ({"num_beams": beams} if beams > 1 else {}) | settings

    def _search_for(self, wanted: int) -> Settings:
        """Return the default search for so many texts."""
        return self.search_defaults

    def _defaults_for_any_search(self, defaults: Settings) -> Settings:
        """Return those of the defaults that hold even where the caller has chosen how to search."""
        return {}

    def _rows_in_batch(self, settings: Settings) -> int:
        """Return how many queries are decoded together: the given batch size, or as many as the model has room for."""
        in_effect = settings_in_effect(self.model, settings)
        guesses = in_effect.get("num_guesses", NUM_GUESSES) if in_effect.get("consensus") else 0
        width = max(in_effect.get("num_beams", 1) + guesses, in_effect.get("num_return_sequences", 1))
        sequences = getattr(self.model.config, "sequences_at_once", GeneratorConfig.sequences_at_once)
        return self.batch_size or max(1, sequences // width)

    def decoding_settings(self) -> Settings:
        settings = self.with_defaults(self.settings)
        ignored = ("_", "output_", "transformers_version", "use_cache")
        in_effect = settings_in_effect(self.model, settings).items()
        return {
            name: value for name, value in in_effect if not (name.startswith(ignored) or name.endswith("_token_id"))
        }

    @torch.no_grad()
    def perplexity(self, queries: Sequence[Query], references: Sequence[str]) -> float:
        total = tokens = 0.0
        for start in range(0, len(queries), PERPLEXITY_BATCH_SIZE):
            batch, texts = (part[start : start + PERPLEXITY_BATCH_SIZE] for part in (queries, references))
            labels = self.processor.encode_labels(self.task, texts, batch).to(self.model.device)
            inputs = self.processor.encode(batch, device=self.model.device)
            total += self._total_loss({name: x.to(self.model.device) for name, x in inputs.items()}, labels).item()
            tokens += labels.ne(IGNORED).sum().item()
        return math.exp(total / tokens)

    @abstractmethod
    def _total_loss(self, inputs: dict[str, Tensor], labels: Tensor) -> Tensor:
        """Return the sum of the labels' negative log-likelihoods."""


def batched(queries: list[Query], size: int, usual_context: int | None = None) -> list[list[Query]]:
    """Return batches of `size` queries. One whose context is twice the usual length counts as two, and so on."""
    batches: list[list[Query]] = []
    filled = math.inf
    for query in queries:
        share = max(1, len(query.context) / usual_context) if usual_context else 1
        if filled + share > size:
            batches.append([])
            filled = 0
        batches[-1].append(query)
        filled += share
    return batches


def flattened(arguments: Settings) -> Settings:
    """Return the settings in one dict. Pipelines take them both by themselves and in `generate_kwargs`."""
    direct = {name: value for name, value in arguments.items() if name != "generate_kwargs"}
    return (arguments.get("generate_kwargs") or {}) | direct
