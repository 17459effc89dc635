"""Weights at one byte each, to keep the bundle small.

An assembled checkpoint never holds them in this form, since Transformers could not load it.
"""

import torch
from safetensors.torch import load, save

WEIGHTS_NAME, INT8_NAME = "model.safetensors", "model.int8.safetensors"
_SCALES = ".scales"


def to_int8(content: bytes) -> bytes:
    """Return a safetensors file's content with every matrix rounded to int8, with a scale for each row."""
    weights = load(content)
    for name in [name for name, weight in weights.items() if weight.ndim == 2]:
        scales = weights[name].float().abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
        weights |= {name: (weights[name] / scales).round().to(torch.int8), name + _SCALES: scales}
    return save(weights)


def from_int8(content: bytes) -> bytes:
    """Undo `to_int8`, and return a safetensors file's content with the matrices in half precision.

    The config still says float32, so the weights load as that.
    """
    weights = load(content)
    for name in [name for name in weights if name + _SCALES in weights]:
        weights[name] = (weights[name] * weights.pop(name + _SCALES)).half()
    return save(weights, metadata={"format": "pt"})
