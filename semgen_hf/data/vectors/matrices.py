"""A matrix whose rows are vectors, such as a probe's weights or a sparse autoencoder's decoder."""

import os
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

SUFFIXES = (".safetensors", ".npy", ".npz")
PICKLES = (".pt", ".pth", ".pkl")


def is_matrix_file(path: str | os.PathLike) -> bool:
    return Path(path).suffix.lower() in (*SUFFIXES, *PICKLES)


def read_matrix(path: str | os.PathLike, size: int, name: str | None = None) -> Tensor:
    """Return the file's vectors of `size` numbers as rows, whether they were saved as rows or as columns.

    Without a `name`, it takes the only tensor that has such vectors, or else a decoder's.
    """
    tensors = {key: torch.atleast_2d(tensor.squeeze()) for key, tensor in _tensors(path).items()}
    shapes = ", ".join(f"{key} {tuple(tensor.shape)}" for key, tensor in list(tensors.items())[:12])
    if name is not None and name not in tensors:
        raise ValueError(f"{path} has no tensor {name!r}. It has {shapes}.")
    fitting = [
        key for key, tensor in tensors.items() if name in (None, key) and tensor.ndim == 2 and size in tensor.shape
    ]
    if not fitting:
        raise ValueError(f"{name or path} holds no vectors of {size} numbers, as the model takes. There are {shapes}.")
    decoders = [key for key in fitting if "dec" in key.lower() and min(tensors[key].shape) > 1]
    if len(fitting) > 1 and len(decoders) != 1:
        raise ValueError(f"{path} has several tensors: {shapes}. Name one with --tensor.")
    matrix = tensors[(decoders or fitting)[0]]
    return matrix if matrix.shape[1] == size else matrix.T


def row_of(matrix: Tensor, row: int | None) -> Tensor:
    if row is None and len(matrix) > 1:
        raise ValueError(f"The file has {len(matrix):,} vectors. Choose one with --row, or give the file to --input.")
    if not 0 <= (row or 0) < len(matrix):
        raise ValueError(f"There is no row {row}. Give a number from 0 to {len(matrix) - 1}.")
    return matrix[row or 0]


def _tensors(path: str | os.PathLike) -> Mapping[str, Tensor]:
    suffix = Path(path).suffix.lower()
    if suffix in PICKLES:
        raise ValueError(f"{path} is a pickle, which can run any code. Save it with safetensors.torch.save_file.")
    try:
        if suffix == ".safetensors":
            return load_file(path)
        saved = np.load(path)
        arrays = {"array": saved} if isinstance(saved, np.ndarray) else saved
        return {key: torch.from_numpy(arrays[key].astype(np.float32, copy=False)) for key in arrays}
    except (SafetensorError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} cannot be read as tensors ({error}). Save it again.") from None
