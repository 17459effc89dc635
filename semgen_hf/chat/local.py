"""A chat model that Transformers runs in this process."""

import copy
import datetime
from collections.abc import Iterator, Sequence
from functools import cached_property
from os.path import commonprefix

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, Cache, PreTrainedModel, PreTrainedTokenizerBase

from semgen_hf.modeling.portable import Settings
from semgen_hf.modeling.pretrained import Pretrained, announce_download, load_pretrained, source_identity

from .chat import Chat, Decoding, Prompt, Reply, without_thinking

PROMPTS_AT_ONCE = 16
FIRST_TOKENS = 20
# Some chat templates tell the date, with which the replies would change from day to day.
TEMPLATE_DATE = datetime.date(2025, 7, 1)


class LocalChat(Chat):
    """A causal model with a chat template, which is not loaded until a prompt has no reply in the cache."""

    tokens_for_a_letter = 1

    def __init__(self, name: str, revision: str | None, device: torch.device, engine: str | None = None) -> None:
        self.name, self.revision, self.device = name, revision, device
        self.precision = _precision(device, engine)
        self._openings: dict[tuple[int, ...], Cache | None] = {}

    @cached_property
    def identity(self) -> str | None:
        return source_identity(self.name, self.revision) + self.precision

    @cached_property
    def pretrained(self) -> Pretrained:
        announce_download(self.name, self.revision, {})
        dtype = "auto" if self.precision == "int8" else self.precision
        model, tokenizer = load_pretrained(self.name, AutoModelForCausalLM, revision=self.revision, dtype=dtype)
        if self.precision == "int8":
            from semgen_hf.onnx_engine.int8_layers import use_int8_layers  # Only then is ONNX Runtime imported.

            use_int8_layers(model, 0.0, str(self.identity))
            model.float()
        return model.to(self.device), tokenizer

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
        ends = torch.tensor(model.generation_config.eos_token_id or tokenizer.eos_token_id or 0).view(-1)
        inputs = self._inputs(prompts, padding=int(ends[0]))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(decoding.seed)
            output = model.generate(**inputs, **_generation_settings(decoding, ends.tolist()))
        new_tokens = output.sequences[:, inputs["input_ids"].shape[1] :]
        scores = torch.cat(
            [logits.log_softmax(1).gather(1, new_tokens[:, [step]]) for step, logits in enumerate(output.logits)], 1
        )
        replies = []
        for tokens, token_scores, first_logits in zip(new_tokens.cpu(), scores, output.logits[0], strict=True):
            length = max(1, int(torch.isin(tokens, ends).cumsum(0).eq(0).sum()))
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
        width, shared = max(map(len, rows)), len(opening)
        input_ids = [[*opening, *[padding] * (width - len(row)), *row[shared:]] for row in rows]
        mask = [[1] * shared + [0] * (width - len(row)) + [1] * (len(row) - shared) for row in rows]
        inputs: Settings = {"input_ids": self._tensor(input_ids), "attention_mask": self._tensor(mask)}
        if opening and (cache := self._read_opening(tuple(opening))) is not None:
            inputs["cache"] = copy.deepcopy(cache)
            inputs["cache"].reorder_cache(self._tensor([0] * len(rows)))  # This repeats it for each row.
        return inputs

    def _read_opening(self, tokens: tuple[int, ...]) -> Cache | None:
        """Return the model's cache after these tokens, or None if the model keeps no such cache."""
        if tokens not in self._openings:
            output = self.pretrained[0].base_model(self._tensor([tokens]), use_cache=True)
            self._openings[tokens] = next((part for part in output.values() if isinstance(part, Cache)), None)
        return self._openings[tokens]

    def _tokens(self, prompt: Prompt) -> list[int]:
        options = {"add_generation_prompt": True, "enable_thinking": False, "strftime_now": TEMPLATE_DATE.strftime}
        text = self.pretrained[1].apply_chat_template(prompt.messages(), **options, tokenize=False)
        if text.rstrip().endswith("<think>"):  # This template has no switch, so the thinking is ended for it.
            text += "\n</think>\n\n"
        return self.pretrained[1](text, add_special_tokens=False)["input_ids"]

    def _tensor(self, values: Sequence) -> Tensor:
        return torch.tensor(values, device=self.device)


class LoadedChat(LocalChat):
    """A chat model that the caller has loaded. It may have been trained since, so its replies are not kept."""

    identity = None

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__(model.name_or_path, None, model.device)
        self.pretrained = model, tokenizer

    def _replies(self, prompts: Sequence[Prompt], decoding: Decoding) -> Iterator[tuple[Prompt, Reply]]:
        self._openings.clear()
        return super()._replies(prompts, decoding)


def _precision(device: torch.device, engine: str | None) -> str:
    """Return "bfloat16" where the processor has it. Elsewhere a CPU gets "int8", in a quarter of float32's memory."""
    if device.type != "cpu":
        is_old_gpu = device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)
        return "float32" if is_old_gpu else "bfloat16"
    features: Settings = dict(getattr(torch.cpu, "get_capabilities", dict)())  # An older PyTorch does not tell them.
    if engine != "onnx" and any(map(features.get, ("avx512_bf16", "amx_bf16", "bf16"))):
        return "bfloat16"
    return "float32" if engine == "torch" else "int8"


def _generation_settings(decoding: Decoding, ends: list[int]) -> Settings:
    """Return settings that leave none of the model's own in effect, which are mostly for sampling."""
    settings: Settings = {"max_new_tokens": decoding.max_tokens, "eos_token_id": ends, "pad_token_id": ends[0]}
    settings |= {"do_sample": bool(decoding.temperature), "temperature": decoding.temperature or None}
    settings |= {"top_k": None, "top_p": None, "num_beams": 1, "repetition_penalty": 1.0, "use_cache": True}
    return settings | {"return_dict_in_generate": True, "output_logits": True}
