"""Grouping one word's uses, into as many groups as they show."""

import torch
from scipy.cluster.hierarchy import fcluster, linkage
from torch import Tensor
from torch.nn import functional as F

MAX_LINKED = 2000  # Linkage takes memory by the square of the lines.
# Both were chosen on SemCor's validation words.
CUT = 1.0
SAME_SENSE = 0.92


def cluster_uses(embeds: Tensor) -> Tensor:
    """A group number for each row of unit vectors.

    Centring takes out what all uses of the word share, and leaves groups that point away from each other. But it
    splits even a word of one sense, so groups are joined again where they are about as near each other as themselves.
    """
    sample = torch.randperm(len(embeds), generator=torch.Generator().manual_seed(0))[:MAX_LINKED].sort().values
    centred = F.normalize(embeds - embeds.mean(0), eps=1e-4)
    if len(embeds) < 2:
        return torch.zeros(len(embeds), dtype=torch.long)
    distances = F.pdist(centred[sample].double()).square() / 2
    groups = torch.tensor(fcluster(linkage(distances, "average"), CUT, "distance")).long() - 1
    groups = _join_alike(embeds[sample], groups)
    everyone = (centred @ F.normalize(F.one_hot(groups).T.float() @ centred[sample]).T).argmax(1)
    return everyone.index_put((sample,), groups)


def _join_alike(embeds: Tensor, groups: Tensor) -> Tensor:
    while groups.max() > 0:
        members = F.one_hot(groups).T.float()
        sizes, means = members.sum(1), F.normalize(members, p=1) @ embeds
        between = means @ means.T
        # A line's cosine with itself is left out. One line alone is taken to be as tight as the groups' mean.
        within = torch.where(sizes > 1, (sizes * between.diag() - 1) / (sizes - 1), between.mean()).clamp(min=1e-3)
        likeness = (between / within.outer(within).sqrt()).fill_diagonal_(-torch.inf)
        if likeness.max() < SAME_SENSE:
            break
        kept, joined = divmod(int(likeness.argmax()), len(likeness))
        groups = groups.where(groups != joined, kept).unique(return_inverse=True)[1]
    return groups


def is_doubtful(embeds: Tensor, groups: Tensor) -> Tensor:
    """Whether each row lies nearer the border with another group than its own group's centre."""
    means = F.normalize(F.one_hot(groups).T.float(), p=1) @ embeds
    distances = torch.cdist(embeds, means).square()
    lead = distances - distances.gather(1, groups[:, None])
    return (lead < torch.cdist(means, means).square()[groups] / 2).scatter(1, groups[:, None], False).any(1)
