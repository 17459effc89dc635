"""Other linear maps of word vectors, to set beside DWE's."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.data.attributes import LabelledWords


def random_rotation(size: int, seed: int = 0) -> Tensor:
    return torch.linalg.qr(torch.randn(size, size, generator=torch.Generator().manual_seed(seed))).Q


def principal_components(vectors: Tensor, count: int) -> Tensor:
    return torch.linalg.eigh(vectors.T.cov()).eigenvectors.flip(1)[:, :count]


def densray(words: LabelledWords, sizes: Mapping[str, int]) -> tuple[Tensor, dict[str, Sequence[int]]]:
    """Return the rotation and the areas that DensRay (Dufter and Schütze 2019) finds.

    It fits each attribute in turn, in the space that the earlier ones leave. Its directions spread the pairs of words
    that differ in the attribute, and gather the pairs that agree.
    """
    vectors = F.normalize(words.vectors).double()
    rotation, start = torch.eye(vectors.shape[1], dtype=torch.float64), 0
    areas: dict[str, Sequence[int]] = {}
    for attribute, labels in zip(words.attributes, words.labels.T.bool(), strict=True):
        rest = vectors @ rotation[:, start:]
        classes = [rest[labels], rest[~labels]]
        covariances, pairs = [part.T.cov() for part in classes], [len(part) ** 2 for part in classes]
        gap = classes[0].mean(0) - classes[1].mean(0)
        differing = covariances[0] + covariances[1] + gap.outer(gap)
        agreeing = 2 * (pairs[0] * covariances[0] + pairs[1] * covariances[1]) / sum(pairs)
        rotation[:, start:] = rotation[:, start:] @ torch.linalg.eigh(differing - agreeing).eigenvectors.flip(1)
        areas[attribute] = list(range(start, start + sizes[attribute]))
        start += sizes[attribute]
    return rotation.float(), areas | {"unseen": list(range(start, len(rotation)))}
