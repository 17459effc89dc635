"""The one override of `generate()`, which adds our rules to stock generation."""

from typing import Any

from torch import Tensor
from transformers import GenerationConfig, GenerationMixin, LogitsProcessor, LogitsProcessorList, PreTrainedModel
from transformers.utils import ModelOutput

from .configuration_generator import LABEL_NAMES
from .portable import Settings
from .rules import Rules, apply_rules


class RulesLogitsProcessor(LogitsProcessor):
    """A logits processor that applies a batch's `Rules` within stock generation."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        copies = len(input_ids) // self.rules.rows  # Beams and samples repeat their row in place.
        scores = scores.clone()
        apply_rules(scores, [(self.rules, i // copies, tuple(text)) for i, text in enumerate(input_ids.tolist())])
        return scores


class HeadwordGenerationMixin(GenerationMixin):
    """A generator's `generate()`, which follows the rules on the headword."""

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
        """Generate as Transformers does, for one task and under the rules on the headword.

        With `no_repeat_ngram_size`, a token may not repeat either of the two before it.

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
        # A Trainer passes the labels too, and generation has no use for them.
        kwargs = {name: value for name, value in kwargs.items() if name not in LABEL_NAMES.values()}
        if inputs is not None:
            kwargs["input_ids"] = inputs
        if "input_ids" in kwargs and kwargs.get("attention_mask") is None:
            kwargs["attention_mask"] = kwargs["input_ids"].ne(self.config.pad_token_id).long()

        given = kwargs | {"headword_ids": headword_ids, "boundary_mask": boundary_mask}
        tensors = {name: value for name, value in given.items() if isinstance(value, Tensor)}
        prompt_length = tensors["decoder_input_ids"].shape[1] if "decoder_input_ids" in tensors else 1
        rules = Rules(self.config, task, tensors, settings | {"constrain": constrain}, prompt_length)
        processors = LogitsProcessorList([RulesLogitsProcessor(rules), *(logits_processor or [])])

        if "input_ids" in kwargs:
            # The stock rules on the context would read its padding too, so that a text would depend on its batch.
            ids = kwargs["input_ids"]
            kwargs["input_ids"] = ids.where(kwargs["attention_mask"].bool(), ids[:, :1])
            if settings.get("encoder_no_repeat_ngram_size"):
                kwargs["encoder_no_repeat_ngram_size"] = 0
        if (settings.get("num_beams") or 1) == 1 and settings.get("eos_token_id") == self.config.eos_token_id:
            kwargs["skip_finished"] = True
        return super().generate(None, generation_config, processors, task=task, **kwargs)


def settings_in_effect(model: PreTrainedModel, arguments: Settings) -> Settings:
    """Return the checkpoint's generation settings, overridden by `generate()`'s arguments. Unset ones are left out."""
    given = arguments.get("generation_config")
    return model.generation_config.to_diff_dict() | (given.to_diff_dict() if given else {}) | arguments
