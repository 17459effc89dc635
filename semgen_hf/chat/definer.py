"""A chat model as a definer."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import torch

from semgen_hf.hub.bundled import bundled_inflections
from semgen_hf.language.codes import language_code
from semgen_hf.language.language import Language
from semgen_hf.modeling.candidates import GeneratedText
from semgen_hf.modeling.definer import Definer, Texts
from semgen_hf.modeling.model_definer import flattened
from semgen_hf.modeling.portable import Settings
from semgen_hf.modeling.queries import Query, Vector
from semgen_hf.modeling.text_to_text import check_prompt, locate_in_text

from .chat import Chat, Decoding, Failure, Prompt, Reply
from .prompts import writing_prompt
from .replies import one_definition, one_line

CONTEXT_WINDOW = 300
FURTHER_TEMPERATURE = 0.8  # Where several texts are wanted, those after the greedy one are sampled at this.
_DEFAULTS = {"max_new_tokens": 48, "do_sample": False, "temperature": 1.0, "num_return_sequences": 1, "prompt": None}
# The commands' options may give these values, which say what a chat model does anyway.
_IN_EFFECT = {"num_beams": 1, "top_k": 0, "constrain": False, "repetition_penalty": 1.0, "no_repeat_ngram_size": 0}
_IN_EFFECT["encoder_no_repeat_ngram_size"] = 0


class ChatDefiner(Definer):
    """A definer that asks a chat model. A request that fails gives an empty text with an `error`."""

    rows_at_once = 128
    reads_pos = True

    def __init__(self, chat: Chat, task: str, language: str | None = None, **settings: Any) -> None:
        self.language = Language(bundled_inflections(), language_code(language))
        self.chat, self.task, self.inflections = chat, task, self.language.inflections
        self.settings = _DEFAULTS | _checked(settings)

    def locate(
        self,
        word: str | None = None,
        context: str | None = None,
        span: Sequence[int] | None = None,
        vector: Vector | None = None,
    ) -> Query:
        return locate_in_text(word, context, span, vector, self.inflections, CONTEXT_WINDOW, "chat model")

    def write(self, queries: Iterable[Query], batch_size: int | None = None, **settings: Any) -> Iterator[Texts]:
        settings, queries = self.settings | _checked(settings), iter(queries)
        while batch := list(islice(queries, batch_size or self.rows_at_once)):
            prompts = [writing_prompt(query, self.task, settings["prompt"], self.language) for query in batch]
            words = {prompt: query.word for prompt, query in zip(prompts, batch, strict=True)}
            rounds = [self._round(prompts, words, decoding) for decoding in _decodings(settings)]
            for texts in zip(*rounds, strict=True):
                yield [text for text in texts if "error" in text][:1] or sorted(texts, key=lambda text: -text["score"])

    def _round(self, prompts: list[Prompt], words: dict[Prompt, str], decoding: Decoding) -> list[GeneratedText]:
        """Return one text for each prompt."""

        def read(prompt: Prompt, reply: Reply) -> GeneratedText | None:
            text = one_definition(reply.text, words[prompt]) if self.task == "definition" else one_line(reply.text)
            return GeneratedText(generated_text=text, score=reply.score) if text else None

        return [
            GeneratedText(generated_text="", score=0.0, error=text.reason) if isinstance(text, Failure) else text.copy()
            for text in self.chat.ask(prompts, decoding, read)
        ]

    def decoding_settings(self) -> Settings:
        changed = {name: value for name, value in self.settings.items() if value != _DEFAULTS[name]}
        return changed | {"prompt": repr(self.settings["prompt"] or "chat")}

    def perplexity(self, queries: Sequence[Query], references: Sequence[str]) -> None:
        """Return None, since a server does not score a given text."""


def _checked(settings: Settings) -> Settings:
    settings = {name: value for name, value in flattened(settings).items() if _IN_EFFECT.get(name, ...) != value}
    if unknown := settings.keys() - _DEFAULTS.keys():
        raise ValueError(f"A chat model has no setting {min(unknown)}. It takes {', '.join(_DEFAULTS)}.")
    if settings.get("prompt") is not None:
        check_prompt(settings["prompt"])
    return settings


def _decodings(settings: Settings) -> Iterator[Decoding]:
    """Yield how each of a query's texts is written. Sampling takes its seeds from PyTorch, so a seeded run repeats."""
    for number in range(settings["num_return_sequences"]):
        if settings["do_sample"]:
            yield Decoding(settings["max_new_tokens"], settings["temperature"], int(torch.randint(2**31, ())))
        else:
            yield Decoding(settings["max_new_tokens"], FURTHER_TEMPERATURE if number else 0.0, seed=number)
