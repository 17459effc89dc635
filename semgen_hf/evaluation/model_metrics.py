"""Metrics that ask a pretrained model, which is downloaded on first use."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoModelForCausalLM

from semgen_hf.modeling.contextual_encoder import load_pretrained
from semgen_hf.modeling.inflections import Inflections, tokens_of

from .metrics import RowMetric, TextMetric

MEANING_MODELS = ("sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/all-mpnet-base-v2")
FLUENCY_MODEL = "openai-community/gpt2"
BATCH_SIZE = 32


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    ordered = sorted(texts, key=lambda text: (len(text), text))
    return (ordered[start : start + BATCH_SIZE] for start in range(0, len(ordered), BATCH_SIZE))


class Meaning(RowMetric):
    """The cosine of the sentence embeddings of output and reference, the headword deleted from the output.

    Args:
        model: The sentence encoder.
        inflections: Each lemma's forms, such as a processor's. By default only regular ones are found.
        **kwargs: Those of `evaluate.Metric`.

    Example:
        >>> Meaning().compute(predictions=["a hound"], references=["a dog"], words=["pooch"])["meaning"] > 0.5
        True
    """

    key = "meaning"
    columns = ("predictions", "references", "words")

    def __init__(self, model: str = MEANING_MODELS[0], inflections: Inflections | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.model, self.tokenizer = load_pretrained(model)
        self.inflections = inflections or Inflections()
        self._embeddings: dict[str, Tensor] = {}

    def _score_rows(self, *columns: list[str]) -> list[float]:
        predictions, references, words = columns
        outputs = list(map(self._without_headword, predictions, words))
        self._embed({*outputs, *references} - self._embeddings.keys())
        return [
            float(self._embeddings[output] @ self._embeddings[reference]) if tokens_of(output) else 0.0
            for output, reference in zip(outputs, references, strict=True)
        ]

    def _without_headword(self, text: str, word: str) -> str:
        while span := self.inflections.find(word, text):
            text = f"{text[: span[0]].rstrip()} {text[span[1] :].lstrip()}".strip()
        return text

    @torch.no_grad()
    def _embed(self, texts: Iterable[str]) -> None:
        for batch in _batches(texts):
            inputs = self.tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
            summed = (self.model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1)
            self._embeddings.update(zip(batch, F.normalize(summed), strict=True))


class Fluency(TextMetric):
    """Perplexity under a causal language model, of the texts in lower case without a final full stop.

    Args:
        model: The language model.
        **kwargs: Those of `evaluate.Metric`.

    Example:
        >>> fluency = Fluency("HuggingFaceTB/SmolLM2-135M-Instruct")
        >>> plain, odd = (fluency.compute(predictions=[text]) for text in ("the dog ran home", "home dog the ran"))
        >>> plain["fluency_perplexity"] < odd["fluency_perplexity"]
        True
    """

    columns = ("predictions",)

    def __init__(self, model: str = FLUENCY_MODEL, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.model, self.tokenizer = load_pretrained(model, AutoModelForCausalLM)
        self.tokenizer.pad_token, self.tokenizer.padding_side = self.tokenizer.eos_token, "right"

    @torch.no_grad()
    def _compute(self, predictions: Sequence[str]) -> dict[str, float]:
        nll = count = 0.0
        for batch in _batches(f"{self.tokenizer.eos_token} {text.lower().rstrip('.')}" for text in predictions):
            inputs = self.tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
            is_real = inputs["attention_mask"][:, 1:].bool()
            logits = self.model(**inputs).logits[:, :-1][is_real]
            nll += F.cross_entropy(logits, inputs["input_ids"][:, 1:][is_real], reduction="sum").item()
            count += len(logits)
        return {"fluency_perplexity": math.exp(nll / count)}
