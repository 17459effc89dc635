"""Training and scoring the space behind `semgen senses`."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.data.corpora.open_data import split_of
from semgen_hf.data.corpora.semcor import read_semcor
from semgen_hf.data.entry import split_hash
from semgen_hf.evaluation.bootstrap import Score, Scores, mean_with_interval
from semgen_hf.modeling.contextual_encoder import ContextualEncoder
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.modeling.queries import Query, locate

from .clustering import cluster_uses
from .space import LAYERS, use_features

MIN_USES, MAX_USES = 20, 50
SIZE, EPOCHS, WORDS_IN_BATCH, LEARNING_RATE, DROPOUT = 192, 8, 16, 2e-3, 0.2


@dataclass(frozen=True)
class Use:
    query: Query
    sense: str
    document: str


def words_of(semcor: str, split: str) -> list[list[Use]]:
    """The uses of each frequent word, within one part of speech. A fifth of the lemmas are test, a fifth validation."""
    uses = defaultdict(list)
    for sentence in read_semcor(semcor):
        for key, span in sentence.senses:
            lemma, _, sense = key.partition("%")
            own_split = {0: "test", 1: "validation"}.get(split_hash(lemma) % 5, "train")
            if lemma.isalpha() and ";" not in sense and own_split == split:  # A ; joins two senses.
                use = Use(Query(lemma, sentence.text, span), key, sentence.document)
                uses[lemma, sense[0].replace("5", "3")].append(use)  # Satellites are adjectives too.
    words = [random.Random(0).sample(own, min(MAX_USES, len(own))) for own in uses.values() if len(own) >= MIN_USES]
    if split == "train":  # No bundled weights see a sentence of the other documents.
        words = [[use for use in own if split_of(use.document) == "train"] for own in words]
    return [own for own in words if len(own) > 1]


def fit(features: Sequence[Tensor], words: Sequence[Sequence[Use]]) -> Tensor:
    """The projection under which a use picks out, among its word's other uses, those of its own sense."""
    torch.manual_seed(0)
    width = features[0].shape[1]
    projection, sharpness = (0.3 * torch.randn(width, SIZE) / width**0.5).requires_grad_(), torch.tensor(5.0)
    optimizer = torch.optim.AdamW([projection], LEARNING_RATE, weight_decay=0.5)
    optimizer.add_param_group({"params": [sharpness.requires_grad_()], "lr": 0.05, "weight_decay": 0})
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(words)).split(WORDS_IN_BATCH)]
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, len(batches))
    same = [torch.tensor([[a.sense == b.sense and a is not b for b in own] for a in own]).float() for own in words]
    for batch in batches:
        optimizer.zero_grad()
        losses = []
        for word in batch:
            embeds = F.normalize(features[word] * (torch.rand(width) > DROPOUT) @ projection)
            logits = (sharpness * embeds @ embeds.T).fill_diagonal_(-1e4)
            losses.append(F.cross_entropy(logits, F.normalize(same[word], p=1)))
        torch.stack(losses).sum().backward()
        optimizer.step()
        schedule.step()
    return projection.detach()


def groupings(features: Tensor, projection: Tensor, senses: int) -> dict[str, np.ndarray]:
    """Ours and the controls'. K-means works on the target's embedding in the encoder's top layer."""
    targets = features.unflatten(1, (len(LAYERS) + 1, -1))[:, -2].numpy()
    by_k = {k: KMeans(k, n_init=3, random_state=0).fit_predict(targets) for k in {*range(1, 7), senses}}
    return {
        "`semgen senses`": cluster_uses(F.normalize(features @ projection)).numpy(),
        "One cluster": by_k[1],
        "k-means, k from 2 to 6 by silhouette": by_k[
            max(range(2, 7), key=lambda k: silhouette_score(targets, by_k[k]))
        ],
        "k-means, k = 3": by_k[3],
        "k-means, told the true k": by_k[senses],
    }


def compare(features: Sequence[Tensor], words: Sequence[Sequence[Use]], projection: Tensor) -> dict[str, Scores]:
    """The adjusted Rand index of each grouping, our lead over it, and its number of groups."""
    scores, sizes, counts = defaultdict(list), defaultdict(list), [len({use.sense for use in own}) for own in words]
    for own, uses, count in zip(features, words, counts, strict=True):
        for name, found in groupings(own, projection, count).items():
            scores[name].append(adjusted_rand_score([use.sense for use in uses], found))
            sizes[name].append(len(set(found)))
    subsets = {"all": list(range(len(words))), "several senses": [i for i, count in enumerate(counts) if count > 1]}

    def means(values: np.ndarray, title: str) -> Scores:
        return {
            f"{title}, {name} ({len(rows)} words)": mean_with_interval(values[rows].tolist(), list(map(str, rows)))
            for name, rows in subsets.items()
        }

    ours, groups = np.array(next(iter(scores.values()))), f"Groups (true: {fmean(counts):.1f})"
    return {
        name: means(np.array(own), "ARI") | means(ours - own, "Our lead") | {groups: Score(value=fmean(sizes[name]))}
        for name, own in scores.items()
    }


def word_features(encoder: ContextualEncoder, words: Sequence[Sequence[Use]], window: int) -> Sequence[Tensor]:
    queries = [use.query for own in words for use in own]
    queries = [locate(query.word, query.context, query.span, Inflections(), window) for query in queries]
    return use_features(encoder, queries).split([len(own) for own in words])
