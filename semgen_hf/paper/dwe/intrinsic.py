"""Scores of word vectors that need no training. Items with an unknown word are left out."""

from collections.abc import Sequence

import torch
from scipy.stats import spearmanr
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.modeling.word_table import WordTable

from .benchmarks import Analogy


def similarity_score(table: WordTable, pairs: Sequence[tuple[str, str, float]]) -> float:
    """Return Spearman's correlation between the pairs' cosines and their human scores."""
    known = [(table.find(a), table.find(b), score) for a, b, score in pairs]
    first, second, scores = zip(*(row for row in known if None not in row), strict=True)
    return float(spearmanr(F.cosine_similarity(table.rows(list(first)), table.rows(list(second))), scores).statistic)


def analogy_score(table: WordTable, analogies: Sequence[Analogy]) -> float:
    """Return the percentage of analogies whose nearest word to b - a + c, other than those three, is an answer."""
    index = table.index
    known = [
        ([index[a], index[b], index[c]], answers)
        for a, b, c, answers in analogies
        if {a, b, c} <= index.keys() and not index.keys().isdisjoint(answers)
    ]
    vectors, correct = F.normalize(table.rows()), 0
    for start in range(0, len(known), 512):
        questions, answers = zip(*known[start : start + 512], strict=True)
        rows = torch.tensor(questions)
        # The questions share few words, so their cosines are computed once and then added up.
        distinct, places = rows.unique(return_inverse=True)
        cosines = vectors[distinct] @ vectors.T
        for (a, b, c), given, right in zip(places.tolist(), rows, answers, strict=True):
            best = (cosines[b] - cosines[a] + cosines[c]).index_fill_(0, given, -torch.inf).numpy().argmax()
            correct += table.words[best] in right
    return 100 * correct / len(known)


def qvec_cca(table: WordTable, oracle: dict[str, dict[str, float]]) -> float:
    """Return the mean canonical correlation between the vectors and the oracle's properties, both of unit length."""
    words = [word for word in oracle if word in table.index]
    properties = sorted({name for word in words for name in oracle[word]})
    linguistic = torch.tensor([[oracle[word].get(name, 0.0) for name in properties] for word in words])
    vectors = table.rows([table.index[word] for word in words])
    return torch.linalg.svdvals(_span(vectors).T @ _span(linguistic)).mean().item()


def _span(matrix: Tensor) -> Tensor:
    """Return an orthonormal basis of the matrix's columns, after its rows are normalized and centred."""
    rows = F.normalize(matrix.double())
    directions, strengths, _ = torch.linalg.svd(rows - rows.mean(0), full_matrices=False)
    return directions[:, strengths > 1e-8 * strengths[0]]
