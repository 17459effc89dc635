"""The one override of `generate()`, with its rules on the headword and its record of likelihoods."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.hooks import RemovableHandle
from transformers import GenerationConfig, GenerationMixin, LogitsProcessor, LogitsProcessorList, PreTrainedModel
from transformers.utils import ModelOutput

from .configuration_generator import IGNORED, LABEL_NAMES, GeneratorConfig, misfit
from .portable import Settings

DEFAULT_MAX_LENGTH = 20  # Transformers' own

Form = tuple[int, ...]


def _with_rows(sequences: Tensor, rows: int) -> list[tuple[int, ...]]:
    """Each sequence's row of the input, followed by its tokens. Beams and samples repeat their row in place."""
    repeats = len(sequences) // rows
    return [(i // repeats, *tokens) for i, tokens in enumerate(sequences.tolist())]


class NoStutterLogitsProcessor(LogitsProcessor):
    """Bans the last two tokens: "very very" and "firm or firm" repeat no n-gram, and are loops all the same."""

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        return scores.scatter(1, input_ids[:, -2:], -torch.inf)


class FormsLogitsProcessor(LogitsProcessor):
    """`forms` is (batch, forms, length), padded with negative numbers. A row may have no form."""

    def __init__(self, forms: Tensor) -> None:
        self.forms: list[set[Form]] = [
            {tuple(token for token in form if token >= 0) for form in row} - {()} for row in forms.tolist()
        ]

    def rows(self, input_ids: Tensor) -> list[tuple[int, Form, set[Form]]]:
        """The index, tokens and forms of each sequence."""
        keys = _with_rows(input_ids, len(self.forms))
        return [(i, key[1:], self.forms[key[0]]) for i, key in enumerate(keys)]


def completions(ids: Form, forms: Iterable[Form]) -> list[int]:
    """The tokens with which `ids` would end in one of the forms."""
    return [form[-1] for form in forms if ids[len(ids) - len(form) + 1 :] == form[:-1]]


class BanLogitsProcessor(FormsLogitsProcessor):
    """Refuses the last token of each form, so that a definition is not circular, or a usage no copy."""

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        banned = [(row, token) for row, ids, forms in self.rows(input_ids) for token in completions(ids, forms)]
        scores = scores.clone()
        scores[[row for row, _ in banned], [token for _, token in banned]] = -torch.inf
        return scores


class RequireHeadwordLogitsProcessor(FormsLogitsProcessor):
    """Makes a usage contain one of the forms, as a whole word.

    Training usages have a marker token before the headword, so the model itself says where the word
    goes, even a word that it cannot spell. After the marker it chooses among the forms. A text may not
    end without the marker, which is forced when only just enough room is left. For a model that was
    trained without a marker, the first token of a form stands in for it.
    """

    def __init__(
        self, headword_ids: Tensor, boundary_mask: Tensor, marker_id: int | None, eos_id: int, max_new_tokens: int
    ) -> None:
        super().__init__(headword_ids)
        self.marker = () if marker_id is None else (marker_id,)
        self.forms = [{self.marker + form for form in forms} for forms in self.forms]
        self.boundary_mask, self.eos_id, self.max_new_tokens = boundary_mask, eos_id, max_new_tokens
        self.prompt_length: int | None = None
        needed = max(min(map(len, forms), default=0) for forms in self.forms)
        if needed > max_new_tokens:
            raise ValueError(
                f"The headword needs {needed} tokens, and a text may have {max_new_tokens}. Give a shorter word. "
                "In Python, you can raise max_new_tokens."
            )

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        self.prompt_length = self.prompt_length or input_ids.shape[1]
        room = self.prompt_length + self.max_new_tokens - input_ids.shape[1]
        scores = scores.clone()
        for row, ids, forms in self.rows(input_ids):
            self.apply(scores[row], ids, forms, room)
        return scores

    def apply(self, scores: Tensor, ids: Form, forms: set[Form], room: int) -> None:
        """Change one sequence's scores in place."""
        openers = {form[0] for form in forms}
        start = next((place for place, token in enumerate(ids) if token in openers), None)
        if start is not None:
            self._spell(scores, ids[start:], forms, room)
        elif forms:
            self._open(scores, forms, room)

    def _open(self, scores: Tensor, forms: set[Form], room: int) -> None:
        openers = sorted({form[0] for form in forms if len(form) <= room})
        too_long = [form[0] for form in forms if form[0] not in openers]
        if room <= min(map(len, forms)):
            _restrict(scores, openers)
            return
        # A wish to stop, or to write the word unmarked, becomes a wish to open it.
        instead = [self.eos_id, *too_long, *(form[1] for form in forms if self.marker and len(form) == 2)]
        scores[openers] = scores[openers + instead].logsumexp(0) + scores[openers].clamp(min=-1e4).log_softmax(0)
        scores[instead] = -torch.inf

    def _spell(self, scores: Tensor, written: Form, forms: set[Form], room: int) -> None:
        done = len(written)
        following = [form[done] for form in forms if form[:done] == written and done < len(form) <= done + room]
        scores[list(self.marker)] = -torch.inf
        if written in forms:
            _restrict(scores, following, also=self.boundary_mask)
        elif following:
            _restrict(scores, following)


def _restrict(scores: Tensor, tokens: list[int], also: Tensor | None = None) -> None:
    """Share all probability among some tokens, so that beam search does not put off a rare word."""
    allowed = torch.zeros_like(scores, dtype=torch.bool) if also is None else also.clone()
    allowed[tokens] = True
    # The floor lets the word through where another rule, such as no_repeat_ngram_size, has banned it.
    scores.copy_(scores.clamp(min=-1e4).masked_fill(~allowed, -torch.inf).log_softmax(0))


class LikelihoodRecorder(LogitsProcessor):
    """Follows every sequence of a `generate()` call over `rows` inputs, through any reordering of beams.

    It takes the probabilities from the model itself. After the rules of decoding, a forced token would be certain.
    """

    def __init__(self, rows: int, eos_id: int) -> None:
        self.rows, self.eos_id = rows, eos_id
        # Keyed by the input's row, followed by the tokens.
        self.totals: dict[tuple[int, ...], float] = {}
        self.places: dict[tuple[int, ...], int] = {}
        self.logits = self.log_probs = torch.empty(0)

    def watch(self, model: nn.Module) -> RemovableHandle:
        """Use it in a `with` block around `generate()`."""

        def note(module: nn.Module, inputs: tuple, output: ModelOutput) -> None:
            self.logits = output.logits[:, -1]

        # A peft wrapper hands generation to the model inside.
        return getattr(model, "get_base_model", lambda: model)().register_forward_hook(note)

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        keys = _with_rows(input_ids, self.rows)
        if self.places:
            self._extend(keys)
        else:
            self.totals = dict.fromkeys(keys, 0.0)
        self.places, self.log_probs = {key: i for i, key in enumerate(keys)}, self.logits.float().log_softmax(1)
        # A beam that ends here never comes back.
        for key, value in zip(keys, self.log_probs[:, self.eos_id].tolist(), strict=True):
            self.totals[*key, self.eos_id] = self.totals[key] + value
        return scores

    def scores(self, sequences: Tensor, length_penalty: float = 1.0) -> list[float]:
        """The geometric mean of each sequence's token probabilities, if `length_penalty` is 1."""
        keys = [
            key[: key.index(self.eos_id, 2) + 1] if self.eos_id in key[2:] else key
            for key in _with_rows(sequences, self.rows)
        ]
        self._extend([key for key in keys if key not in self.totals])
        return [math.exp(self.totals[key] / (len(key) - 2) ** length_penalty) for key in keys]

    def _extend(self, keys: list[tuple[int, ...]]) -> None:
        values = self.log_probs[[self.places.get(key[:-1], 0) for key in keys], [key[-1] for key in keys]]
        for key, value in zip(keys, values.tolist(), strict=True):
            self.totals[key] = self.totals[key[:-1]] + value if key[:-1] in self.places else -math.inf


class HeadwordGenerationMixin(GenerationMixin):
    def generate(
        self,
        inputs: Tensor | None = None,
        generation_config: GenerationConfig | None = None,
        logits_processor: LogitsProcessorList | None = None,
        *,
        task: str | None = None,
        constrain: bool = True,
        headword_ids: Tensor | None = None,
        boundary_mask: Tensor | None = None,
        **kwargs: Any,
    ) -> Tensor | ModelOutput:
        """Stock generation, for one task. With `no_repeat_ngram_size`, the text does not stutter either.

        Args:
            inputs, generation_config, logits_processor: As in Transformers.
            task: "definition" or "usage". By default the definition, if the model writes one.
            constrain: A definition avoids the headword's forms, and a usage contains one.
            headword_ids, boundary_mask: Those forms and the tokens that end a word, as the processor gives them.
            **kwargs: The rest of the processor's output, and any of Transformers' settings.

        Returns:
            A start token and the new tokens, never a prompt.
        """
        task = self.config.resolve_task(task)
        settings = settings_in_effect(self, kwargs | {"generation_config": generation_config})
        processors = LogitsProcessorList()
        kwargs = {name: value for name, value in kwargs.items() if name not in LABEL_NAMES.values()}  # From a Trainer
        if inputs is not None:
            kwargs["input_ids"] = inputs
        if "input_ids" in kwargs:
            self._hide_padding(settings, kwargs, processors)
        if settings.get("no_repeat_ngram_size"):
            processors.append(NoStutterLogitsProcessor())
        if boundary_mask is not None and boundary_mask.shape[1] > self.config.vocab_size:
            raise misfit("vocab_size", self.config.vocab_size, boundary_mask.shape[1])
        if constrain and headword_ids is not None:
            if task == "definition":
                processors.append(BanLogitsProcessor(headword_ids))
            elif boundary_mask is None:
                raise ValueError("headword_ids came without boundary_mask. Pass all of the processor's output.")
            else:
                room = max_new_tokens(settings, kwargs.get("decoder_input_ids"))
                processors.append(headword_requirement(self.config, headword_ids, boundary_mask, room))
        processors.extend(logits_processor or [])
        if (settings.get("num_beams") or 1) == 1 and settings.get("eos_token_id") == self.config.eos_token_id:
            kwargs["skip_finished"] = True
        return super().generate(None, generation_config, processors, task=task, **kwargs)

    def _hide_padding(self, settings: Settings, kwargs: Settings, processors: LogitsProcessorList) -> None:
        """The stock rules on the context would read its padding too, so that a text depends on its batch."""
        ids = kwargs["input_ids"]
        if kwargs.get("attention_mask") is None:
            kwargs["attention_mask"] = ids.ne(self.config.pad_token_id).long()
        is_real = kwargs["attention_mask"].bool()
        kwargs["input_ids"] = ids.where(is_real, ids[:, :1])  # For encoder_repetition_penalty
        if size := settings.get("encoder_no_repeat_ngram_size"):
            processors.append(context_ban(ids, is_real, size))
            kwargs["encoder_no_repeat_ngram_size"] = 0


def headword_requirement(
    config: GeneratorConfig, headword_ids: Tensor, boundary_mask: Tensor, room: int
) -> RequireHeadwordLogitsProcessor:
    marker = None if config.headword_marker == "none" else config.headword_token_id
    boundaries = F.pad(boundary_mask[0], (0, config.vocab_size - boundary_mask.shape[1]))
    return RequireHeadwordLogitsProcessor(headword_ids, boundaries, marker, config.eos_token_id, room)


def context_ban(ids: Tensor, is_real: Tensor, size: int) -> BanLogitsProcessor:
    ngrams = F.pad(ids.masked_fill(~is_real, IGNORED), (0, size), value=IGNORED).unfold(1, size, 1)
    return BanLogitsProcessor(ngrams.masked_fill(ngrams.eq(IGNORED).any(2, keepdim=True), IGNORED))


def settings_in_effect(model: PreTrainedModel, arguments: Settings) -> Settings:
    """The checkpoint's generation settings, under those of `generate()`'s arguments. Unset ones are left out."""
    given = arguments.get("generation_config")
    return model.generation_config.to_diff_dict() | (given.to_diff_dict() if given else {}) | arguments


def max_new_tokens(settings: Settings, prompt: Tensor | None = None) -> int:
    """How many tokens stock generation is sure to allow."""
    total = settings.get("max_length") or DEFAULT_MAX_LENGTH
    return settings.get("max_new_tokens") or total - (1 if prompt is None else prompt.shape[1])
