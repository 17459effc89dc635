"""A Llama backbone with its adapter and our markers, as one graph."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional as F
from tqdm.auto import tqdm
from transformers import PreTrainedModel

from semgen_hf.data.files import write_whole
from semgen_hf.modeling.configuration_semgen_lm import SemGenLMConfig

from .graph import MICROSOFT, WEIGHTS_NAME, Graph
from .sessions import GRAPH_NAME

NEVER = -1e30  # The logit of a token that the backbone lacks


def write_llama(
    folder: Path, backbone: PreTrainedModel, config: SemGenLMConfig, trained: Mapping[str, Tensor], inputs: Mapping
) -> None:
    """Write the backbone's int8 graph and its token embeddings into `folder`.

    `trained` has the adapter and the markers' head. `LlamaEngine._run` explains the inputs.
    """
    settings, body = backbone.config, backbone.model

    def matrix(name: str) -> Tensor:
        """Return the weight of the layer `name`, with its adapter's update added if it has one."""
        weight = backbone.get_parameter(f"{name}.weight")
        if (down := trained.get(f"backbone.{name}.lora_A.default.weight")) is None:
            return weight
        up = trained[f"backbone.{name}.lora_B.default.weight"]
        return weight.float().addmm(up.float(), down.float(), alpha=config.lora_alpha / config.lora_rank)

    def normed(x: str, norm: torch.nn.RMSNorm) -> str:
        return graph.op("SimplifiedLayerNormalization", x, norm.weight, epsilon=settings.rms_norm_eps)

    with write_whole(folder / WEIGHTS_NAME, "wb") as weights:
        graph, x, caches = Graph(inputs, weights), "embeds", []
        turns = body.rotary_emb(torch.zeros(1), torch.arange(settings.max_position_embeddings)[None])
        cos, sin = (graph.constant(part[0].chunk(2, 1)[0].contiguous()) for part in turns)
        heads = {"num_heads": settings.num_attention_heads, "kv_num_heads": settings.num_key_value_heads}
        for number, layer in enumerate(tqdm(body.layers, "Preparing the model, once", disable=None, leave=False)):
            name, slots = f"model.layers.{number}", [2 * number, 2 * number + 1]
            qkv = torch.cat([matrix(f"{name}.self_attn.{part}_proj").float() for part in "qkv"])
            y = graph.op("Gather", graph.linear(normed(x, layer.input_layernorm), qkv), "grid")
            given = [y, "", "", *(f"past{i}" for i in slots), "last", "longest", cos, sin]
            results = [f"attended{number}", *(f"present{i}" for i in slots)]
            y, *present = graph.ops("GroupQueryAttention", given, results, domain=MICROSOFT, do_rotary=1, **heads)
            y = graph.op("Gather", graph.op("Flatten", y, axis=2), "real")
            x = graph.op("Add", x, graph.linear(y, matrix(f"{name}.self_attn.o_proj")))

            both = torch.cat([matrix(f"{name}.mlp.{part}_proj").float() for part in ("gate", "up")])
            y = graph.linear(normed(x, layer.post_attention_layernorm), both)
            gate, up = graph.ops("Split", [y], 2, axis=1, num_outputs=2)
            y = graph.op("Mul", graph.op("QuickGelu", gate, alpha=1.0, domain=MICROSOFT), up)  # SiLU
            x = graph.op("Add", x, graph.linear(y, matrix(f"{name}.mlp.down_proj")))
            caches += present

        # As in the model, the backbone's logits are cut or filled to its tokenizer's size.
        size, head = config.headword_token_id, backbone.get_output_embeddings().weight
        resized_head = F.pad(head, (0, 0, 0, size - len(head)))
        bias = torch.cat([torch.where(torch.arange(size) < len(head), 0.0, NEVER), trained["marker_head.bias"].float()])
        x = normed(graph.op("Gather", x, "wanted"), body.norm)
        logits = graph.linear(x, torch.cat([resized_head, trained["marker_head.weight"].to(resized_head.dtype)]), bias)
    graph.save(folder / GRAPH_NAME, [logits, *caches])
    save_file({"weight": backbone.get_input_embeddings().weight.detach()}, folder / "embeddings.safetensors")
