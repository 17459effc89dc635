"""Clustering one word's uses, without knowing the number of groups in advance."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from scipy.cluster.hierarchy import ClusterNode, linkage, to_tree
from torch import Tensor
from torch.nn import functional as F

MAX_LINKED = 2000  # Linkage needs memory that grows with the square of the number of lines.
# The recipe sense_space prints what these do on SemCor's validation documents.
CUT = 0.6  # The value that scores best there
SAME_SENSE = 0.75  # The highest value that hardly lowers the score
MIN_SHARE, ENOUGH_LINES = 0.02, 5  # A group that reaches neither is taken for stray lines.
NEAR_ENOUGH = 0.45  # A stray line joins the nearest group if it has this cosine with its centre.
UNPLACED = -1
USUAL_FINENESS = 0.5
_APART = 10.0  # This is added to the distance between two parts of speech. No other distance is over 2.


@dataclass(frozen=True)
class Granularity:
    """How a tree is cut: into `count` groups if that is given, and else where two branches are far apart.

    `same_sense` also splits branches that are far apart for how tight they are. That rule is for senses that the
    encoder never met, which it puts closer together.
    """

    cut: float = CUT
    same_sense: float = SAME_SENSE
    count: int | None = None

    @classmethod
    def of(cls, senses: int | None = None, fineness: float | None = None) -> "Granularity":
        """Return the granularity for a user's number of senses, or for a fineness from 0 to 1."""
        if senses is not None and fineness is not None:
            raise ValueError("A number of senses leaves nothing for the fineness to choose. Give one of the two.")
        if senses is not None and not (isinstance(senses, int) and senses > 0):
            raise ValueError(f"The number of senses is {senses!r}. Give a whole number above 0.")
        if fineness is not None and not 0 <= fineness <= 1:
            raise ValueError(f"The fineness is {fineness}. Give a number from 0 to 1. The default is {USUAL_FINENESS}.")
        return cls(count=senses).finer(0 if fineness is None else fineness - USUAL_FINENESS)

    def finer(self, fineness: float) -> "Granularity":
        return Granularity(self.cut - 0.5 * fineness, self.same_sense + 0.3 * fineness, self.count)


USUAL = Granularity()


def cluster_uses(
    embeds: Tensor, granularity: Granularity = USUAL, parts: Tensor | None = None, near_enough: float = -1.0
) -> Tensor:
    """Return a group number for each row of unit vectors. Rows with different numbers in `parts` never share a group.

    At most `MAX_LINKED` rows are clustered. The others, and those of tiny groups, join the group whose centre is
    nearest, or are `UNPLACED` if none is `near_enough`.
    """
    if len(embeds) < 2:
        return torch.zeros(len(embeds), dtype=torch.long)
    parts = torch.zeros(len(embeds), dtype=torch.long) if parts is None else parts
    sample = torch.randperm(len(embeds), generator=torch.Generator().manual_seed(0))[:MAX_LINKED].sort().values
    distances = F.pdist(embeds[sample].double()).square() / 2 + _APART * (F.pdist(parts[sample, None].double()) > 0)
    root, least = to_tree(linkage(distances, "average")), min(MIN_SHARE * len(sample), ENOUGH_LINES)
    branches = (
        _largest_gaps(root, granularity.count, least)
        if granularity.count
        else [*_cut(root, embeds[sample], granularity)]
    )
    members = torch.stack([torch.zeros(len(sample)).index_fill(0, torch.tensor(branch), 1) for branch in branches])
    sizes = members.sum(1)
    members = members if granularity.count else members[sizes >= min(least, int(sizes.max()))]
    is_other_part = parts[:, None] != parts[sample][members.argmax(1)]
    cosines, nearest = (embeds @ F.normalize(members @ embeds[sample]).T).masked_fill(is_other_part, -2).max(1)
    nearest = nearest.masked_fill(cosines < near_enough, UNPLACED)
    return nearest.index_put((sample,), torch.where(members.any(0), members.argmax(0), nearest[sample]))


def tightness(embeds: Tensor) -> float:
    """Return the mean cosine between different rows of unit vectors, or 1 for a single row."""
    total, count = embeds.sum(0), len(embeds)
    return float(total @ total / count - 1) / (count - 1) if count > 1 else 1.0


def _cut(root: ClusterNode, embeds: Tensor, granularity: Granularity) -> Iterator[list[int]]:
    """Yield the row numbers of each cluster in a tree of average linkage."""

    def is_split(node: ClusterNode) -> bool:
        within = [
            max(0.0, tightness(embeds[child.pre_order()])) * (child.count > 1) for child in (node.left, node.right)
        ]
        return node.dist > granularity.cut or 1 - node.dist < granularity.same_sense * (within[0] * within[1]) ** 0.5

    nodes = [root]
    while nodes:
        node = nodes.pop()
        if node.count > 1 and is_split(node):
            nodes += [node.left, node.right]
        else:
            yield node.pre_order()


def _largest_gaps(root: ClusterNode, count: int, least: float) -> list[list[int]]:
    """Return `count` clusters, or one for each part of speech if those are more. Strays count only if they must."""
    nodes = [root]
    while (widest := max(nodes, key=lambda node: node.dist)).dist > 1e-9:
        if sum(node.count >= least for node in nodes) >= count and widest.dist < _APART:
            break
        nodes = [node for node in nodes if node is not widest] + [widest.left, widest.right]
    kept = [node.pre_order() for node in nodes if node.count >= least]
    return kept if len(kept) >= count or least <= 1 else _largest_gaps(root, count, 1)


def is_doubtful(embeds: Tensor, groups: Tensor) -> Tensor:
    """Return whether each row lies nearer to the border with another group than to its own group's centre."""
    means = F.normalize(F.one_hot(groups).T.float(), p=1) @ embeds
    distances = torch.cdist(embeds, means).square()
    lead = distances - distances.gather(1, groups[:, None])
    return (lead < torch.cdist(means, means).square()[groups] / 2).scatter(1, groups[:, None], False).any(1)
