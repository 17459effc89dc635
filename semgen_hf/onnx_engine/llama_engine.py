"""The engine for the backbone of a `SemGenLMModel`: a plain Llama in ONNX Runtime."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from semgen_hf.modeling.configuration_semgen_lm import SemGenLMConfig
from semgen_hf.modeling.generator_cache import GeneratorCache
from semgen_hf.modeling.lora import is_adapter
from semgen_hf.modeling.modeling_semgen_lm import (
    load_backbone,
)
from semgen_hf.modeling.pretrained import source_identity

from .sessions import built, open_session, packing

SPARE_TOKENS = 16
CACHE_BYTES, USUAL_TOKENS = 160e6, 32  # They set how many sequences are decoded together.
INPUTS = {"embeds": torch.float32, "last": torch.int32, "longest": torch.int32}
INPUTS |= dict.fromkeys(["grid", "real", "wanted"], torch.int64)


@dataclass
class EngineCache(GeneratorCache):
    """The keys and values of each text, which the graph writes in place.

    `store` is (2 x layers, rows, heads, tokens, size), and may have spare rows and tokens.
    """

    store: Tensor
    lengths: Tensor

    can_grow = True

    def select(self, rows: Tensor) -> None:
        self.reserve(len(rows), 0)
        store, lengths = self.store.numpy(), self.lengths.tolist()
        moves = {place: row for place, row in enumerate(rows.tolist()) if row != place}
        sources = {row: store[:, row, :, : lengths[row]] for row in moves.values()}
        sources |= {row: source.copy() for row, source in sources.items() if row in moves}  # These get overwritten.
        for place, row in moves.items():
            store[:, place, :, : lengths[row]] = sources[row]
        self.lengths = self.lengths[rows]

    def extend(self, other: "EngineCache") -> None:
        start, end, used = len(self.lengths), len(self.lengths) + len(other.lengths), int(other.lengths.max())
        self.reserve(end, used)
        self.store[:, start:end, :, :used] = other.store[:, : end - start, :, :used]
        self.lengths = torch.cat([self.lengths, other.lengths])

    def reserve(self, rows: int, tokens: int) -> None:
        """Grow the store, if need be, so that it has room for this many rows and tokens."""
        layers, row_capacity, heads, token_capacity, size = self.store.shape
        if rows > row_capacity or tokens > token_capacity:
            count, used = len(self.lengths), int(self.lengths.max())
            tokens = token_capacity if tokens <= token_capacity else tokens + SPARE_TOKENS
            rows = row_capacity if rows <= row_capacity else max(rows, 2 * row_capacity)
            old, self.store = self.store, torch.empty(layers, rows, heads, tokens, size)
            self.store[:, :count, :, :used] = old[:, :count, :, :used]


class LlamaEngine:
    """An engine that runs a Llama backbone for a checkpoint with these `weights`.

    The checkpoint's adapter and its markers' head are merged into the graph.
    """

    def __init__(self, config: SemGenLMConfig, weights: Mapping[str, Tensor]) -> None:
        settings = config.backbone_settings or {}
        self._cache_shape = 2 * settings["num_hidden_layers"], settings["num_key_value_heads"], settings["head_dim"]
        self.sequences_at_once = min(128, max(8, int(CACHE_BYTES / USUAL_TOKENS / 4 / np.prod(self._cache_shape))))

        def build(folder: Path) -> None:
            from .llama_graph import write_llama  # Only building needs onnx.

            inputs = INPUTS | {f"past{i}": torch.float32 for i in range(self._cache_shape[0])}
            write_llama(folder, load_backbone(config), config, weights, inputs)

        folder = built(_identity(config, weights), build)
        self._session = open_session(folder)
        self.embeddings = nn.Embedding.from_pretrained(load_file(folder / "embeddings.safetensors")["weight"])

    @staticmethod
    def supports(config: object) -> bool:
        """Return whether the config's backbone is a plain Llama, which the graph implements."""
        settings = getattr(config, "backbone_settings", None) or {}
        return (
            (settings.get("model_type"), settings.get("hidden_act")) == ("llama", "silu")
            and settings.get("rope_parameters", {}).get("rope_type") in ("default", "llama3")
            and settings["head_dim"] % 16 == 0  # ONNX Runtime's attention needs this.
            and not (settings.get("attention_bias") or settings.get("mlp_bias"))
        )

    def start(self, embeds: Tensor, mask: Tensor, count: int) -> tuple[Tensor, EngineCache]:
        """Read new texts. Return the logits after each real token of the last `count` columns, and the cache."""
        layers, heads, size = self._cache_shape
        store = torch.empty(layers, len(mask), heads, int(mask.sum(1).max()) + SPARE_TOKENS, size)
        cache = EngineCache(store, torch.zeros(len(mask), dtype=torch.long))
        wanted = (mask.flatten().cumsum(0) - 1).view(mask.shape)[:, -count:][mask[:, -count:]]
        return self._run(embeds[mask], mask.sum(1), cache, wanted), cache

    def read_on(self, embeds: Tensor, cache: EngineCache) -> Tensor:
        """Read one more token of each text into the cache, and return the logits after it."""
        return self._run(embeds, torch.ones(len(embeds), dtype=torch.long), cache)

    def _run(self, embeds: Tensor, counts: Tensor, cache: EngineCache, wanted: Tensor | None = None) -> Tensor:
        """Read new tokens into the cache, and return the logits after the `wanted` ones, by default after all.

        `embeds` are the rows' new tokens without padding, and `counts` says how many each row has. Only attention sees
        a padded grid.
        """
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
    """Return a string that changes with the backbone, or with anything that is merged into its graph."""
    digest = hashlib.sha256()
    for name in sorted(name for name in weights if is_adapter(name) or name.startswith("marker_head")):
        digest.update(name.encode() + weights[name].detach().float().numpy().tobytes())
    sizes = config.lora_alpha, config.lora_rank, config.headword_token_id
    return repr((source_identity(config.backbone_model, config.backbone_revision), sizes, digest.hexdigest()))
