"""Running any causal language model on prompts that share their opening, as fast as the device allows."""

import copy
from collections.abc import Sequence
from functools import partial

import torch
from transformers import AutoModelForCausalLM, Cache, PreTrainedModel
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from semgen_hf.modeling.portable import Settings
from semgen_hf.modeling.pretrained import Pretrained, announce_download, load_pretrained, source_identity

from .chat import Decoding


def is_causal(config: Settings) -> bool:
    """Return whether a model with these settings is a decoder alone, with a head that writes text."""
    heads = ("CausalLM", "LMHeadModel", "ConditionalGeneration")
    has_head = any(kind.endswith(heads) for kind in config.get("architectures") or ())
    is_known = config.get("model_type") in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    return has_head and is_known and not config.get("is_encoder_decoder")


def precision_for(device: torch.device, engine: str | None) -> str:
    """Return "bfloat16" where the processor has it. Elsewhere a CPU gets "int8", in a quarter of float32's memory."""
    if device.type != "cpu":
        is_old_gpu = device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)
        return "float32" if is_old_gpu else "bfloat16"
    features: Settings = dict(getattr(torch.cpu, "get_capabilities", dict)())  # An older PyTorch does not tell them.
    if engine != "onnx" and any(map(features.get, ("avx512_bf16", "amx_bf16", "bf16"))):
        return "bfloat16"
    return "float32" if engine == "torch" else "int8"


def load_causal_model(name: str, revision: str | None, device: torch.device, precision: str) -> Pretrained:
    announce_download(name, revision, {})
    dtype = "auto" if precision == "int8" else precision
    model, tokenizer = load_pretrained(
        name, AutoModelForCausalLM, revision=revision, dtype=dtype, trust_remote_code=False
    )
    if precision == "int8":
        from semgen_hf.onnx_engine.int8_layers import use_int8_layers  # Only then is ONNX Runtime imported.

        use_int8_layers(model, 0.0, source_identity(name, revision) + precision)
        model.float()
    tokenizer.clean_up_tokenization_spaces = False  # Transformers ignores it for most such models, with a warning.
    return model.to(device), tokenizer


def end_tokens(pretrained: Pretrained) -> list[int]:
    model, tokenizer = pretrained
    return torch.tensor(model.generation_config.eos_token_id or tokenizer.eos_token_id or 0).view(-1).tolist()


def generation_settings(decoding: Decoding, ends: list[int]) -> Settings:
    """Return settings that leave none of the model's own in effect, which are mostly for sampling."""
    settings: Settings = {"max_new_tokens": decoding.max_tokens, "eos_token_id": ends, "pad_token_id": ends[0]}
    settings |= {"do_sample": bool(decoding.temperature), "temperature": decoding.temperature or None}
    settings |= {"top_k": None, "top_p": None, "num_beams": 1, "repetition_penalty": 1.0, "use_cache": True}
    return settings | {"return_dict_in_generate": True, "output_logits": True}


class Openings:
    """A model's caches after the openings of its prompts, so that it reads each opening only once."""

    def __init__(self, model: PreTrainedModel) -> None:
        self._model = model
        self._caches: dict[tuple[int, ...], Cache | None] = {}

    def inputs(self, opening: Sequence[int], endings: Sequence[Sequence[int]], padding: int) -> Settings:
        """Return the arguments of `generate()` for the opening before each ending."""
        cache = self._cache_after(tuple(opening)) if opening else None
        # The padding comes after whatever is in the cache, and before the rest.
        cached, rest = ([*opening], endings) if cache is not None else ([], [[*opening, *ending] for ending in endings])
        width, tensor = max(map(len, rest)), partial(torch.tensor, device=self._model.device)
        inputs: Settings = {
            "input_ids": tensor([[*cached, *[padding] * (width - len(row)), *row] for row in rest]),
            "attention_mask": tensor([[1] * len(cached) + [0] * (width - len(row)) + [1] * len(row) for row in rest]),
        }
        if cache is not None:
            inputs["cache"] = copy.deepcopy(cache)
            inputs["cache"].reorder_cache(tensor([0] * len(endings)))  # This repeats it for each row.
        return inputs

    def _cache_after(self, tokens: tuple[int, ...]) -> Cache | None:
        """Return the model's cache after these tokens, or None if it has none that can be used again."""
        if tokens not in self._caches:
            output = self._model.base_model(torch.tensor([tokens], device=self._model.device), use_cache=True)
            cache = next((part for part in output.values() if isinstance(part, Cache)), None)
            # A recurrent layer, such as Mamba's, does not go on from its cache as it would from the tokens.
            self._caches[tokens] = None if cache is None or any(cache.is_linear) else cache
        return self._caches[tokens]
