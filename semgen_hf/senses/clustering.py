"""Grouping one word's uses, into as many groups as they show."""

from collections.abc import Iterator

import torch
from scipy.cluster.hierarchy import ClusterNode, linkage, to_tree
from torch import Tensor
from torch.nn import functional as F

MAX_LINKED = 2000  # Linkage takes memory by the square of the lines.
CUT = 0.6  # The best on SemCor's validation documents, which the recipe sense_space prints
SAME_SENSE = 0.75  # The highest that costs next to nothing there
MIN_SHARE, ENOUGH_LINES = 0.02, 5  # A group with neither is taken for stray lines.


def cluster_uses(embeds: Tensor, cut: float = CUT) -> Tensor:
    """A group number for each row of unit vectors."""
    if len(embeds) < 2:
        return torch.zeros(len(embeds), dtype=torch.long)
    sample = torch.randperm(len(embeds), generator=torch.Generator().manual_seed(0))[:MAX_LINKED].sort().values
    rows = list(_branches(embeds[sample], cut))
    members = torch.stack([torch.zeros(len(sample)).index_fill(0, torch.tensor(own), 1) for own in rows])
    sizes = members.sum(1)
    members = members[sizes >= min(MIN_SHARE * len(sample), ENOUGH_LINES, int(sizes.max()))]
    nearest = (embeds @ F.normalize(members @ embeds[sample]).T).argmax(1)
    return nearest.index_put((sample,), torch.where(members.any(0), members.argmax(0), nearest[sample]))


def _branches(embeds: Tensor, cut: float) -> Iterator[list[int]]:
    """The tree of average linkage splits where two branches are far apart, or far for how tight they are.

    The second rule is for senses that the encoder never met, which it puts closer together.
    """

    def tightness(node: ClusterNode) -> float:
        """The mean cosine between different rows, and 0 for one row."""
        total = embeds[node.pre_order()].sum(0)
        return max(0.0, float(total @ total / node.count - 1) / (node.count - 1)) if node.count > 1 else 0.0

    nodes = [to_tree(linkage(F.pdist(embeds.double()).square() / 2, "average"))]
    while nodes:
        node = nodes.pop()
        if node.count > 1 and (
            node.dist > cut or 1 - node.dist < SAME_SENSE * (tightness(node.left) * tightness(node.right)) ** 0.5
        ):
            nodes += [node.left, node.right]
        else:
            yield node.pre_order()


def is_doubtful(embeds: Tensor, groups: Tensor) -> Tensor:
    """Whether each row lies nearer the border with another group than its own group's centre."""
    means = F.normalize(F.one_hot(groups).T.float(), p=1) @ embeds
    distances = torch.cdist(embeds, means).square()
    lead = distances - distances.gather(1, groups[:, None])
    return (lead < torch.cdist(means, means).square()[groups] / 2).scatter(1, groups[:, None], False).any(1)
