"""The one override of `generate()`, shared by every generator."""

from typing import Any

from torch import Tensor
from transformers import GenerationConfig, GenerationMixin, LogitsProcessorList

from .logits_processors import BanHeadwordLogitsProcessor, NoStutterLogitsProcessor, RequireHeadwordLogitsProcessor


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
    ) -> Any:
        """Stock generation for `task`, "definition" or "usage".

        With `constrain`, a definition avoids the forms in `headword_ids` and a usage contains one. With
        `no_repeat_ngram_size`, neither stutters.
        """
        task = self.config.resolve_task(task)
        settings, _ = self._prepare_generation_config(generation_config, **kwargs)
        processors = LogitsProcessorList()
        if settings.no_repeat_ngram_size:
            processors.append(NoStutterLogitsProcessor())
        if constrain and headword_ids is not None:
            if task == "definition":
                processors.append(BanHeadwordLogitsProcessor(headword_ids))
            elif boundary_mask is None:
                raise ValueError("headword_ids came without boundary_mask. Pass all of the processor's output.")
            else:
                marker = None if self.config.headword_marker == "none" else self.config.headword_token_id
                eos = self.config.eos_token_id
                room = max_new_tokens(settings, kwargs.get("decoder_input_ids"))
                processors.append(RequireHeadwordLogitsProcessor(headword_ids, boundary_mask[0], marker, eos, room))
        processors.extend(logits_processor or [])
        if (settings.num_beams or 1) == 1 and settings.eos_token_id == self.config.eos_token_id:
            kwargs["skip_finished"] = True
        return super().generate(inputs, generation_config, processors, task=task, **kwargs)


def max_new_tokens(settings: GenerationConfig, prompt: Tensor | None = None) -> int:
    """How many tokens stock generation is sure to allow."""
    return settings.max_new_tokens or settings.max_length - (1 if prompt is None else prompt.shape[1])
