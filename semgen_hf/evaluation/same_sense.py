"""A metric for what overlap hides: whether a definition has the reference's sense, as a judge model sees it."""

import os
from collections.abc import Sequence
from typing import Any

from torch.types import Device

from semgen_hf.chat.chat import Failure
from semgen_hf.chat.prompts import same_sense_prompt
from semgen_hf.chat.replies import choose
from semgen_hf.inference.chats import EndpointOrUrl
from semgen_hf.inference.sense_reader import reader_loader
from semgen_hf.lookup.judge_loading import chat_reader
from semgen_hf.modeling.inflections import tokens_of
from semgen_hf.modeling.queries import Query

from .metrics import RowMetric

# The small judge takes nearly any gloss for better than none. The recipe judge_agreement fits the lead that it needs.
SMALL_JUDGE_LEAD = 1.7


class SameSense(RowMetric):
    """The percentage of definitions that a judge model holds to have the reference's sense. It also takes `words`.

    Args:
        judge: "small", "large" or a chat model.
        device, endpoint: As for `SenseLookup`.
        **kwargs: Those of `evaluate.Metric`.

    Example:
        >>> texts = ["a tall wading bird", "a machine that lifts loads"]
        >>> SameSense().compute(predictions=texts, references=["a large bird of marshes"] * 2, words=["crane"] * 2)
        {'same_sense': 50.0}
    """

    key = "same_sense"
    columns = ("predictions", "references", "words")

    def __init__(
        self, judge: str | os.PathLike = "small", device: Device = None, endpoint: EndpointOrUrl = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self._small = reader_loader("small", device, "onnx")() if judge == "small" else None
        self._chat = None if self._small else chat_reader(judge, device, None, endpoint)
        if not (self._small or self._chat):
            raise ValueError(f"{judge} cannot compare two definitions. Give small, large or a chat model.")
        self.least_lead = SMALL_JUDGE_LEAD if self._small else 0.0

    def leads(self, predictions: Sequence[str], references: Sequence[str], words: Sequence[str]) -> list[float]:
        """Return for each of the `words` the judge's logit that its `predictions` and `references` mean the same."""
        if self._small:
            uses = [
                Query(word, f"{word} means {text}.", (0, len(word)))
                for word, text in zip(words, references, strict=True)
            ]
            return [
                float(logits[1] - logits[0])
                for logits in self._small(uses, [[{"definition": text}] for text in predictions])
            ]
        assert self._chat
        answers = choose(self._chat.chat, list(map(same_sense_prompt, words, references, predictions)))
        if failure := next((answer for answer in answers if isinstance(answer, Failure)), None):
            raise OSError(f"The judge left a row unanswered, so there is no score. {failure.reason}")
        return [float(logits[1] - logits[0]) for logits in answers if not isinstance(logits, Failure)]

    def _score_rows(self, *columns: list[str]) -> list[float]:
        leads = zip(columns[0], self.leads(*columns), strict=True)
        return [100.0 * (bool(tokens_of(text)) and lead >= self.least_lead) for text, lead in leads]
