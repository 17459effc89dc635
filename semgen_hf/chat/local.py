"""A chat model that Transformers runs in this process."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from os.path import commonprefix

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from semgen_hf.modeling.portable import Settings
from semgen_hf.modeling.pretrained import Pretrained, source_identity

from .causal_model import Openings, end_tokens, generation_settings, load_causal_model, precision_for
from .chat import Chat, Decoding, Prompt, Reply, without_thinking

PROMPTS_AT_ONCE = 16
FIRST_TOKENS = 20
# Some chat templates tell the date, with which the replies would change from day to day.
FIXED_DATE = "{% macro strftime_now(format) %}01 July 2025{% endmacro %}"


class LocalChat(Chat):
    """A causal model with a chat template, which is not loaded until a prompt has no reply in the cache."""

    tokens_for_a_letter = 1

    def __init__(self, name: str, revision: str | None, device: torch.device, engine: str | None = None) -> None:
        self.name, self.revision, self.device = name, revision, device
        self.precision = precision_for(device, engine)

    @cached_property
    def identity(self) -> str | None:
        return source_identity(self.name, self.revision) + self.precision

    @cached_property
    def pretrained(self) -> Pretrained:
        return load_causal_model(self.name, self.revision, self.device, self.precision)

    @cached_property
    def _openings(self) -> Openings:
        return Openings(self.pretrained[0])

    def _replies(self, prompts: Sequence[Prompt], decoding: Decoding) -> Iterator[tuple[Prompt, Reply]]:
        # On a CPU, a batch only saves time after the first token, and its padding costs as much as text.
        size = 1 if decoding.max_tokens == 1 and self.device.type == "cpu" else PROMPTS_AT_ONCE
        ordered = sorted(prompts, key=lambda prompt: len(prompt.question))
        for start in range(0, len(ordered), size):
            batch = ordered[start : start + size]
            yield from zip(batch, self._generate(batch, decoding), strict=True)

    @torch.no_grad()
    def _generate(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[Reply]:
        model, tokenizer = self.pretrained
        ends = end_tokens(self.pretrained)
        inputs = self._inputs(prompts, padding=ends[0])
        gpus = [] if self.device.type == "cpu" else [self.device]
        with torch.random.fork_rng(gpus, device_type=self.device.type):
            (torch.manual_seed if gpus else torch.default_generator.manual_seed)(decoding.seed)
            output = model.generate(**inputs, **generation_settings(decoding, ends))
        new_tokens = output.sequences[:, inputs["input_ids"].shape[1] :]
        scores = torch.cat(
            [logits.log_softmax(1).gather(1, new_tokens[:, [step]]) for step, logits in enumerate(output.logits)], 1
        )
        replies = []
        for tokens, token_scores, first_logits in zip(new_tokens.cpu(), scores, output.logits[0], strict=True):
            length = max(1, int(torch.isin(tokens, torch.tensor(ends)).cumsum(0).eq(0).sum()))
            values, likeliest = first_logits.log_softmax(0).topk(FIRST_TOKENS)
            first_tokens = dict(
                zip(tokenizer.batch_decode(likeliest.flip(0)[:, None]), values.flip(0).tolist(), strict=True)
            )
            text = without_thinking(tokenizer.decode(tokens[:length], skip_special_tokens=True))
            replies.append(Reply(text, token_scores[:length].mean().item(), first_tokens, length < len(tokens)))
        return replies

    def _inputs(self, prompts: Sequence[Prompt], padding: int) -> Settings:
        """Return the arguments of `generate()`. The worked examples, which open every prompt, are read once."""
        rows = list(map(self._tokens, prompts))
        opening = commonprefix([*rows, *(self._tokens(prompts[0]._replace(question=text)) for text in "1a")])
        return self._openings.inputs(opening, [row[len(opening) :] for row in rows], padding)

    def _tokens(self, prompt: Prompt) -> list[int]:
        tokenizer = self.pretrained[1]
        options = {"chat_template": FIXED_DATE + tokenizer.get_chat_template(), "add_generation_prompt": True}
        text = tokenizer.apply_chat_template(prompt.messages(), **options, enable_thinking=False, tokenize=False)
        if text.rstrip().endswith("<think>"):  # This template has no switch, so the thinking is ended for it.
            text += "\n</think>\n\n"
        return tokenizer(text, add_special_tokens=False)["input_ids"]


class LoadedChat(LocalChat):
    """A chat model that the caller has loaded. It may have been trained since, so its replies are not kept."""

    identity = None

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__(model.name_or_path, None, model.device)
        self.pretrained = model, tokenizer

    def _replies(self, prompts: Sequence[Prompt], decoding: Decoding) -> Iterator[tuple[Prompt, Reply]]:
        self._openings = Openings(self.pretrained[0])
        return super()._replies(prompts, decoding)
