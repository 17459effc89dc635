"""`SemGenLMModel` with its backbone in ONNX Runtime."""

import copy
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import GenerationConfig

from semgen_hf.modeling.configuration_semgen_lm import SemGenLMConfig
from semgen_hf.modeling.contextual_encoder import source_identity
from semgen_hf.modeling.lora import is_adapter
from semgen_hf.modeling.modeling_generator import GeneratorCache, Trace
from semgen_hf.modeling.modeling_semgen_lm import (
    SemGenLMEncoderOutput,
    SemGenLMModel,
    distinct_rows,
    load_backbone,
)

from .sessions import built, open_session, packing

SPARE_TOKENS = 16
CACHE_BYTES, USUAL_TOKENS = 160e6, 32  # They set how many sequences are decoded together.
INPUTS = {"embeds": torch.float32, "last": torch.int32, "longest": torch.int32}
INPUTS |= dict.fromkeys(["grid", "real", "wanted"], torch.int64)


@dataclass
class FastCache(GeneratorCache):
    """Keys and values, which the graph writes in place. `store` is (2 x layers, rows, heads, tokens, size)."""

    store: Tensor
    lengths: Tensor

    can_grow = True

    def select(self, rows: Tensor) -> None:
        self.reserve(len(rows), 0)
        moved, used = rows.ne(torch.arange(len(rows))).nonzero()[:, 0], int(self.lengths.max())
        for layer in self.store[..., :used, :] if len(moved) else ():
            layer[moved] = layer[rows[moved]]
        self.lengths = self.lengths[rows]

    def extend(self, other: "FastCache") -> None:
        start, end, used = len(self.lengths), len(self.lengths) + len(other.lengths), int(other.lengths.max())
        self.reserve(end, used)
        self.store[:, start:end, :, :used] = other.store[:, : end - start, :, :used]
        self.lengths = torch.cat([self.lengths, other.lengths])

    def reserve(self, rows: int, tokens: int) -> None:
        layers, own_rows, heads, own_tokens, size = self.store.shape
        if rows > own_rows or tokens > own_tokens:
            count, used = len(self.lengths), int(self.lengths.max())
            tokens = own_tokens if tokens <= own_tokens else tokens + SPARE_TOKENS
            rows = own_rows if rows <= own_rows else max(rows, 2 * own_rows)
            old, self.store = self.store, torch.empty(layers, rows, heads, tokens, size)
            self.store[:, :count, :, :used] = old[:, :count, :, :used]


class FastLanguageModel(SemGenLMModel):
    """It generates and scores as the model whose `weights` it is given, on a CPU. It cannot be trained or saved."""

    dtype = torch.float32  # Transformers would give that of the first weight, which is the encoder's.

    def __init__(self, config: SemGenLMConfig, weights: Mapping[str, Tensor], generation: GenerationConfig) -> None:
        super(SemGenLMModel, self).__init__(config := copy.deepcopy(config))  # Without a backbone
        settings = config.backbone_settings or {}
        self._add_layers(settings["hidden_size"], settings["hidden_size"])
        self.load_state_dict({name: weight for name, weight in weights.items() if not is_adapter(name)})
        self.encoder.double()  # In float32 its last bits vary with the batch, and rounding to int8 magnifies them.
        self._kv_shape = 2 * settings["num_hidden_layers"], settings["num_key_value_heads"], settings["head_dim"]
        config.sequences_at_once = min(128, max(8, int(CACHE_BYTES / USUAL_TOKENS / 4 / np.prod(self._kv_shape))))

        folder = built(_identity(config, weights), lambda to: self._build(to, weights))
        self._session = open_session(folder)
        self.embed_tokens = nn.Embedding.from_pretrained(load_file(folder / "embeddings.safetensors")["weight"])
        self.generation_config = generation
        self.eval().requires_grad_(False)

    @staticmethod
    def supports(config: object) -> bool:
        settings = getattr(config, "backbone_settings", None) or {}
        return (
            (settings.get("model_type"), settings.get("hidden_act")) == ("llama", "silu")
            and settings.get("rope_parameters", {}).get("rope_type") in ("default", "llama3")
            and settings["head_dim"] % 16 == 0  # As ONNX Runtime's attention needs
            and not (settings.get("attention_bias") or settings.get("mlp_bias"))
        )

    def _build(self, folder: Path, weights: Mapping[str, Tensor]) -> None:
        from .llama_graph import write_llama  # Only building needs onnx.

        inputs = INPUTS | {f"past{i}": torch.float32 for i in range(self._kv_shape[0])}
        write_llama(folder, load_backbone(self.config), self.config, weights, inputs)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embed_tokens

    def merge_adapter(self) -> None:
        """It is merged already."""

    def save_pretrained(self, *args: object, **kwargs: object) -> NoReturn:
        raise ValueError("A model on the engine 'onnx' cannot be saved. Load it again without that engine.")

    def _score(self, task: str, labels: Tensor, encoded: SemGenLMEncoderOutput) -> tuple[Tensor, Tensor]:
        tokens, lengths = self._shift(labels)
        is_real = torch.arange(labels.shape[1]) < lengths[:, None]
        sequence, mask = self._sequence(task, tokens, is_real, encoded)
        return self._start(sequence.embeds, mask, labels.shape[1])[0], is_real.flatten().nonzero()[:, 0]

    def _continue(  # type: ignore[override]
        self, task: str, tokens: Tensor, encoded: SemGenLMEncoderOutput, cache: FastCache | None, trace: Trace | None
    ) -> tuple[Tensor, FastCache]:
        if trace:
            raise ValueError("The engine 'onnx' gives no hidden states or attentions. Use the engine 'torch'.")
        if cache is not None:
            steps = [self._read_on(self._embed(step).embeds, torch.ones_like(step), cache) for step in tokens.T]
            return torch.stack(steps, 1) if len(steps) > 1 else steps[0][:, None], cache
        sequence, mask = self._sequence(task, tokens, torch.ones_like(tokens, dtype=torch.bool), encoded)
        is_first = distinct_rows(sequence.embeds, mask)
        logits, cache = self._start(sequence.embeds[is_first], mask[is_first], tokens.shape[1])
        logits = logits.unflatten(0, (-1, tokens.shape[1]))
        if is_first.all():
            return logits, cache
        cache.select(copies := is_first.cumsum(0) - 1)
        return logits[copies], cache

    def _start(self, embeds: Tensor, mask: Tensor, count: int) -> tuple[Tensor, FastCache]:
        """The logits after each real token of the last `count` columns."""
        layers, heads, size = self._kv_shape
        store = torch.empty(layers, len(mask), heads, int(mask.sum(1).max()) + SPARE_TOKENS, size)
        cache = FastCache(store, torch.zeros(len(mask), dtype=torch.long))
        wanted = (mask.flatten().cumsum(0) - 1).view(mask.shape)[:, -count:][mask[:, -count:]]
        return self._read_on(embeds[mask], mask.sum(1), cache, wanted), cache

    def _read_on(self, embeds: Tensor, counts: Tensor, cache: FastCache, wanted: Tensor | None = None) -> Tensor:
        """`embeds` are the rows' new tokens, without padding: `counts` of each. Only attention sees a padded grid."""
        lengths = cache.lengths + counts
        cache.reserve(len(lengths), int(lengths.max()))
        inputs = packing(counts) | {"embeds": embeds.float(), "last": lengths.int() - 1, "longest": lengths.max().int()}
        inputs["wanted"] = torch.arange(len(embeds)) if wanted is None else wanted
        binding = self._session.io_binding()
        for name, values in inputs.items():
            binding.bind_cpu_input(name, values.numpy())
        binding.bind_output(self._session.get_outputs()[0].name)
        shape, start = (len(lengths), *cache.store.shape[2:]), cache.store.data_ptr()
        for i in range(len(cache.store)):
            place = "cpu", 0, np.float32, shape, start + 4 * i * cache.store.stride(0)
            binding.bind_input(f"past{i}", *place)
            binding.bind_output(f"present{i}", *place)
        self._session.run_with_iobinding(binding)
        cache.lengths = lengths
        return torch.from_numpy(binding.get_outputs()[0].numpy())


def _identity(config: SemGenLMConfig, weights: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(name for name in weights if is_adapter(name) or name.startswith("marker_head")):
        digest.update(name.encode() + weights[name].detach().float().numpy().tobytes())
    sizes = config.lora_alpha, config.lora_rank, config.headword_token_id
    return repr((source_identity(config.backbone_model, config.backbone_revision), sizes, digest.hexdigest()))
