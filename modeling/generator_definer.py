"""One of this package's generators as a definer."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from torch import Tensor
from transformers import PreTrainedModel, ProcessorMixin

from .candidates import Pools
from .confidence import with_confidence
from .configuration_generator import LABEL_NAMES
from .decoding import is_plain
from .generation import settings_in_effect
from .inflections import ENGLISH, ROOT_LETTERS, fold, tokens_of
from .model_definer import ModelDefiner, batched
from .portable import Settings
from .queries import Query
from .search import Search, search_plainly

SEARCH_DEFAULTS: dict[str, Settings] = {
    "definition": {"num_beams": 5, "early_stopping": True, "consensus": True},
    # Left alone, beam search answers with little more than the headword, or with the context.
    "usage": {"num_beams": 4, "length_penalty": 1.5, "min_new_tokens": 6, "encoder_no_repeat_ngram_size": 3},
}


class GeneratorDefiner(ModelDefiner):
    """A definer that runs one of this package's generators.

    It follows the rules on the headword, and gives a definition its confidence. `engine` is only the name that
    `decoding_settings()` reports: the caller has already put the model on that engine.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        processor: ProcessorMixin,
        task: str,
        engine: str = "torch",
        batch_size: int | None = None,
        **settings: object,
    ) -> None:
        super().__init__(model, processor, model.config.resolve_task(task), batch_size, settings)
        self.engine, self.generate_arguments = engine, {"task": task}
        # The code in a checkpoint of an older format has a config without these two values.
        self.search_defaults = (getattr(model.config, "search_defaults", None) or {}).get(task, SEARCH_DEFAULTS[task])
        self.confidence_weights = (task == "definition" and getattr(model.config, "confidence_weights", None)) or {}
        self.gives_confidence = bool(self.confidence_weights)

    def is_unknown(self, query: Query) -> bool:
        """Return whether the word, or a part of it, has no vector and is no form that the inflections list."""
        table = self.processor.word_table
        if query.vector is not None or table.find(query.word) is not None:
            return False
        parts = tokens_of(query.word) or [query.word]
        return any(table.find(part) is None and not self.inflections.knows(part) for part in parts)

    def decoding_settings(self) -> Settings:
        return super().decoding_settings() | ({} if self.engine == "torch" else {"engine": self.engine})

    def _search_for(self, wanted: int) -> Settings:
        # Steering needs an encoder. It finds one good text with few tries, and so leaves no good alternatives.
        may_steer = wanted == 1 and self.processor.contextual_encoder is not None
        is_usable = may_steer or not self.search_defaults.get("steer")
        return self.search_defaults if is_usable else SEARCH_DEFAULTS[self.task]

    def _decoded(self, searches: Sequence[Search], guesses: int, settings: Settings) -> Iterable[Pools]:
        if is_plain(self.model, in_effect := settings_in_effect(self.model, settings)):
            return search_plainly(searches, guesses, in_effect)
        return super()._decoded(searches, guesses, settings)

    def _finished(
        self, batches: list[list[Query]], pools: Pools, guesses: int, rewrite: bool, settings: Settings
    ) -> Pools:
        """Return the pools with confidences, and with unknown words marked.

        With `rewrite`, a definition that echoes its word is first written again without the echoing words.
        """
        queries = list(chain(*batches))
        if rewrite and self.task == "definition" and settings.get("constrain", True):
            echoed = {row: echoes(query, pools[row][0].text, self.processor) for row, query in enumerate(queries)}
            retries = {row: replace(queries[row], avoided=words) for row, words in echoed.items() if words}
            rewritten = (
                self._ranked(batched([*retries.values()], len(batches[0])), guesses, settings) if retries else []
            )
            for row, pool in zip(retries, rewritten, strict=True):
                pools[row] = pool
        mode = "consensus" if guesses and "consensus" in self.confidence_weights else "plain"
        for row, query in enumerate(queries):
            if query.word and (weights := self.confidence_weights.get(mode)):
                pools[row] = [with_confidence(query, candidate, self.processor, weights) for candidate in pools[row]]
            if self.is_unknown(query):
                pools[row] = [replace(candidate, unknown_word=True) for candidate in pools[row]]
        return pools

    def _total_loss(self, inputs: dict[str, Tensor], labels: Tensor) -> Tensor:
        return self.model(**inputs, **{LABEL_NAMES[self.task]: labels})[f"{self.task}_nll"].sum()


def echoes(query: Query, definition: str, processor: ProcessorMixin) -> list[str]:
    """Return the first tokens of the words by which a definition restates or misspells its word."""
    if processor.inflections.language != ENGLISH:  # There, "hypnosis" may be the right gloss of "Hypnose".
        return []
    alike = [word for word in tokens_of(definition) if word[:ROOT_LETTERS] == fold(query.word)[:ROOT_LETTERS]]
    is_misspelt = any(processor.word_table.find(word) is None for word in alike)
    if not (alike and (is_misspelt or processor.inflections.restates(query.word, definition))):
        return []
    return [text.strip() for text in processor.batch_decode([ids[:1] for ids in processor.tokenize(alike)])]
