"""A model file of AdaGram.jl (Bartunov et al. 2016), as its `save_model` writes it."""

import os
from typing import IO

import numpy as np
import torch
from torch import Tensor

from semgen_hf.data.files import open_binary
from semgen_hf.modeling.processing_baseline import SenseTable

MIN_PRIOR = 1e-3  # AdaGram's own default, below which a sense is never chosen


def read_adagram(path: str | os.PathLike) -> SenseTable:
    with open_binary(path) as stream:
        try:
            return _read(stream)
        except (ValueError, IndexError, OverflowError, MemoryError) as error:
            raise ValueError(f"{path} is no AdaGram model, or is cut short ({error}). Save it again.") from None


def _read(stream: IO[bytes]) -> SenseTable:
    def array(dtype: str, *shape: int) -> Tensor:
        content = stream.read(np.dtype(dtype).itemsize * int(np.prod(shape)))
        return torch.from_numpy(np.frombuffer(content, dtype).reshape(shape).copy())

    count, size, max_senses = map(int, stream.readline(100).split())
    alpha, discount = map(float, stream.readline(100).split())
    depth = int(stream.readline(100))
    array("<i8", count)  # The words' frequencies
    codes, paths = array("i1", count, depth), array("<i4", count, depth)
    priors, outputs = _stick_breaking(array("<f4", count, max_senses), alpha, discount), array("<f4", count, size)

    words, senses = [], torch.zeros(count, max_senses, size)
    for row in range(count):
        words.append(stream.readline().strip().decode(errors="replace"))
        for _ in range(int(stream.readline(100))):
            sense = int(stream.readline(100)) - 1  # Julia counts from 1.
            senses[row, sense] = array("<f4", size)
            stream.readline(100)
    log_priors = priors.masked_fill((priors < MIN_PRIOR) | ~senses.any(2), 0).log()
    signs = (1 - 2 * codes) * (codes >= 0)
    return SenseTable(words, senses, log_priors, outputs, (paths - 1).clamp(min=0), signs)


def _stick_breaking(counts: Tensor, alpha: float, discount: float) -> Tensor:
    """Return each sense's expected probability, given how often each was used."""
    later_counts = counts.sum(1, keepdim=True) - counts.cumsum(1)
    this_sense = 1 + counts - discount
    later_senses = alpha + discount * torch.arange(1, counts.shape[1] + 1) + later_counts.clamp(min=0)
    shares = this_sense / (this_sense + later_senses)
    shares[:, -1] = 1
    return shares * torch.cat([torch.ones(len(counts), 1), (1 - shares[:, :-1]).cumprod(1)], 1)
