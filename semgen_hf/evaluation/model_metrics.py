"""Metrics that ask a pretrained model, which is downloaded on first use."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

from semgen_hf.modeling.inflections import Inflections, tokens_of
from semgen_hf.modeling.pretrained import explain_load_failure, load_pretrained, without_load_report

from .metrics import RowMetric, TextMetric

MEANING_MODELS = ("sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/all-mpnet-base-v2")
FLUENCY_MODEL = "openai-community/gpt2"
BERTSCORE_MODEL = "FacebookAI/roberta-large"
BERTSCORE_LAYERS = {"roberta-large": 17, "roberta-base": 10, "bert-base-uncased": 9, "distilbert-base-uncased": 5}
BERTSCORE_LAYERS |= {"bert-base-multilingual-cased": 9, "xlm-roberta-base": 9}
BATCH_SIZE, MAX_KEPT_TEXTS = 32, 20_000

Texts = Sequence[str] | None


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    """Yield the texts in batches of similar length."""
    ordered = sorted(texts, key=lambda text: (len(text), text))
    return (ordered[start : start + BATCH_SIZE] for start in range(0, len(ordered), BATCH_SIZE))


class Meaning(RowMetric):
    """The cosine of the sentence embeddings of output and reference, with the headword deleted from the output.

    The headwords are the optional `words` of `compute`, `add_batch` and `add`. Under `evaluate.combine`,
    only `compute` passes them on.

    Args:
        model: The sentence encoder.
        inflections: Each lemma's forms, such as a processor's. By default only regular ones are found.
        **kwargs: Those of `evaluate.Metric`.

    Example:
        >>> Meaning().compute(predictions=["a hound"], references=["a dog"])["meaning"] > 0.5
        True
    """

    key = "meaning"
    columns = ("predictions", "references")  # `evaluate` demands every column, so the optional `words` is not one.

    def __init__(self, model: str = MEANING_MODELS[0], inflections: Inflections | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.model, self.tokenizer = load_pretrained(model)
        self.inflections = inflections or Inflections()
        self._embeddings: dict[str, Tensor] = {}

    def compute(self, *, predictions: Texts = None, words: Texts = None, **kwargs: Any) -> dict:
        """Return the score as `evaluate` does, with the headwords of the `predictions` in `words`."""
        return super().compute(predictions=self._without_headwords(predictions, words), **kwargs)

    def add_batch(self, *, predictions: Texts = None, words: Texts = None, **kwargs: Any) -> None:
        """Add rows as `evaluate` does, with the headwords of the `predictions` in `words`."""
        super().add_batch(predictions=self._without_headwords(predictions, words), **kwargs)

    def add(self, *, words: str = "", **kwargs: Any) -> None:
        """Add one row as `evaluate` does, with its headword in `words`."""
        names = kwargs.keys() & {"prediction", "predictions"}  # `evaluate` takes either.
        super().add(**kwargs | {name: self._without_headword(kwargs[name], words) for name in names})

    def _without_headwords(self, texts: Texts, words: Texts) -> Texts:
        if texts is None or words is None:
            return texts
        return [self._without_headword(text, word) for text, word in zip(texts, words, strict=True)]

    def _score_rows(self, *columns: list[str]) -> list[float]:
        outputs, references = columns
        self._embed({*outputs, *references} - self._embeddings.keys())
        return [
            float(self._embeddings[output] @ self._embeddings[reference]) if tokens_of(output) else 0.0
            for output, reference in zip(outputs, references, strict=True)
        ]

    def _without_headword(self, text: str, word: str) -> str:
        while word and (span := self.inflections.find(word, text)):
            text = f"{text[: span[0]].rstrip()} {text[span[1] :].lstrip()}".strip()
        return text

    @torch.no_grad()
    def _embed(self, texts: Iterable[str]) -> None:
        """Compute and keep a unit vector for each text, from the mean of its tokens' states."""
        for batch in _batches(texts):
            inputs = self.tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
            summed = (self.model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1)
            self._embeddings.update(zip(batch, F.normalize(summed), strict=True))


class BertScore(RowMetric):
    """The F1 of BERTScore (Zhang et al. 2020), without weights and without rescaling, as its package gives by default.

    Args:
        model: The encoder.
        layer: The layer whose states are matched. By default it is the one that the authors chose for the model.
        **kwargs: Those of `evaluate.Metric`.

    Example:
        >>> score = BertScore("distilbert/distilbert-base-uncased")
        >>> round(score.compute(predictions=["a dog"], references=[["a cat", "a dog"]])["bertscore"], 3)
        1.0
    """

    key = "bertscore"

    def __init__(self, model: str = BERTSCORE_MODEL, layer: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.layer = BERTSCORE_LAYERS.get(PurePath(model).name) if layer is None else layer
        if self.layer is None:
            raise ValueError(f"BERTScore has no usual layer for {model}. Give one of {', '.join(BERTSCORE_LAYERS)}.")
        with explain_load_failure(model), without_load_report():
            self.model = AutoModel.from_pretrained(
                model, num_hidden_layers=self.layer
            )  # The rest would only take time.
            self.tokenizer = AutoTokenizer.from_pretrained(model)
        self._states: dict[str, tuple[Tensor, Tensor]] = {}

    def _score_rows(self, *columns: list[str]) -> list[float]:
        if len(self._states) > MAX_KEPT_TEXTS:
            self._states.clear()
        self._embed({*columns[0], *columns[1]} - self._states.keys())
        return super()._score_rows(*columns)

    def _score(self, prediction: str, reference: str) -> float:
        (ours, is_our_word), (theirs, is_their_word) = self._states[prediction], self._states[reference]
        if not (is_our_word.any() and is_their_word.any()):
            return 0.0
        cosines = ours.float() @ theirs.float().T
        precision, recall = cosines.amax(1)[is_our_word].mean(), cosines.amax(0)[is_their_word].mean()
        return float(2 * precision * recall / (precision + recall))

    @torch.no_grad()
    def _embed(self, texts: Iterable[str]) -> None:
        """Keep each text's unit states, and which of them are not those of the tokens that the tokenizer adds."""
        # The package lets RoBERTa see a space before the first word.
        space = " " * (self.model.config.model_type == "roberta")
        for batch in _batches(texts):
            options = {"padding": True, "truncation": True, "return_special_tokens_mask": True, "return_tensors": "pt"}
            inputs = self.tokenizer([space * bool(text.strip()) + text.strip() for text in batch], **options)
            are_added, are_real = inputs.pop("special_tokens_mask").bool(), inputs["attention_mask"].bool()
            states = F.normalize(self.model(**inputs).last_hidden_state, dim=2).half()
            for text, row, is_added, is_real in zip(batch, states, are_added, are_real, strict=True):
                self._states[text] = row[is_real], ~is_added[is_real]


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
    def _compute(self, predictions: Sequence[str], **others: Sequence[str]) -> dict[str, float]:
        nll = count = 0.0
        for batch in _batches(f"{self.tokenizer.eos_token} {text.lower().rstrip('.')}" for text in predictions):
            inputs = self.tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
            is_real = inputs["attention_mask"][:, 1:].bool()
            logits = self.model(**inputs).logits[:, :-1][is_real]
            nll += F.cross_entropy(logits, inputs["input_ids"][:, 1:][is_real], reduction="sum").item()
            count += len(logits)
        return {"fluency_perplexity": math.exp(nll / count)}
