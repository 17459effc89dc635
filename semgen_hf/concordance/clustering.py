"""Clustering one word's uses, without knowing the number of groups in advance."""

from collections.abc import Iterator

import torch
from scipy.cluster.hierarchy import ClusterNode, linkage, to_tree
from torch import Tensor
from torch.nn import functional as F

MAX_LINKED = 2000  # Linkage needs memory that grows with the square of the number of lines.
# The recipe sense_space prints what these do on SemCor's validation documents.
CUT = 0.6  # The value that scores best there
SAME_SENSE = 0.75  # The highest value that hardly lowers the score
MIN_SHARE, ENOUGH_LINES = 0.02, 5  # A group that reaches neither is taken for stray lines.


def cluster_uses(embeds: Tensor, cut: float = CUT, same_sense: float = SAME_SENSE) -> Tensor:
    """Return a group number for each row of unit vectors.

    At most `MAX_LINKED` rows are clustered. The others, and those of tiny groups, join the group whose centre is
    nearest.
    """
    if len(embeds) < 2:
        return torch.zeros(len(embeds), dtype=torch.long)
    sample = torch.randperm(len(embeds), generator=torch.Generator().manual_seed(0))[:MAX_LINKED].sort().values
    branches = list(_branches(embeds[sample], cut, same_sense))
    members = torch.stack([torch.zeros(len(sample)).index_fill(0, torch.tensor(branch), 1) for branch in branches])
    sizes = members.sum(1)
    members = members[sizes >= min(MIN_SHARE * len(sample), ENOUGH_LINES, int(sizes.max()))]
    nearest = (embeds @ F.normalize(members @ embeds[sample]).T).argmax(1)
    return nearest.index_put((sample,), torch.where(members.any(0), members.argmax(0), nearest[sample]))


def tightness(embeds: Tensor) -> float:
    """Return the mean cosine between different rows of unit vectors, or 1 for a single row."""
    total, count = embeds.sum(0), len(embeds)
    return float(total @ total / count - 1) / (count - 1) if count > 1 else 1.0


def _branches(embeds: Tensor, cut: float, same_sense: float) -> Iterator[list[int]]:
    """Yield the row numbers of each cluster in a tree of average linkage.

    The tree is split where two branches are far apart, or far apart for how tight they are. The second rule is for
    senses that the encoder never met, which it puts closer together.
    """

    def is_split(node: ClusterNode) -> bool:
        within = [
            max(0.0, tightness(embeds[child.pre_order()])) * (child.count > 1) for child in (node.left, node.right)
        ]
        return node.dist > cut or 1 - node.dist < same_sense * (within[0] * within[1]) ** 0.5

    nodes = [to_tree(linkage(F.pdist(embeds.double()).square() / 2, "average"))]
    while nodes:
        node = nodes.pop()
        if node.count > 1 and is_split(node):
            nodes += [node.left, node.right]
        else:
            yield node.pre_order()


def is_doubtful(embeds: Tensor, groups: Tensor) -> Tensor:
    """Return whether each row lies nearer to the border with another group than to its own group's centre."""
    means = F.normalize(F.one_hot(groups).T.float(), p=1) @ embeds
    distances = torch.cdist(embeds, means).square()
    lead = distances - distances.gather(1, groups[:, None])
    return (lead < torch.cdist(means, means).square()[groups] / 2).scatter(1, groups[:, None], False).any(1)
