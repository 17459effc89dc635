"""Weights at a byte each, for the bundle. A checkpoint never holds them so, since Transformers could not load it."""

import torch
from safetensors.torch import load, save

WEIGHTS_NAME, INT8_NAME = "model.safetensors", "model.int8.safetensors"
_SCALES = ".scales"


def to_int8(content: bytes) -> bytes:
    """Each row of a matrix gets its own scale."""
    weights = load(content)
    for name in [name for name, weight in weights.items() if weight.ndim == 2]:
        scales = weights[name].float().abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
        weights |= {name: (weights[name] / scales).round().to(torch.int8), name + _SCALES: scales}
    return save(weights)


def from_int8(content: bytes) -> bytes:
    """In half precision. The config still says float32, so that is how they load."""
    weights = load(content)
    for name in [name for name in weights if name + _SCALES in weights]:
        weights[name] = (weights[name] * weights.pop(name + _SCALES)).half()
    return save(weights, metadata={"format": "pt"})
