"""Multi-prototype skip-gram, which stands in for AdaGram where the user has no model of it."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice

import torch
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.modeling.inflections import tokens_of
from semgen_hf.modeling.processing_baseline import WINDOW, SenseTable
from semgen_hf.modeling.word_table import WordTable

MAX_SENTENCES = 1_000_000
MAX_WORDS = 100_000
MIN_COUNT = 5
MAX_OCCURRENCES = 300
ROUNDS = 8
STEP = 0.5
ANCHOR = 3.0  # How many occurrences the word's own vector is worth to a sense


def fit_senses(sentences: Iterable[str], table: WordTable, count: int = 3) -> SenseTable:
    """Fit `count` vectors for each frequent word, by hard EM on the skip-gram objective with negative sampling.

    A small corpus cannot teach which contexts are alike. So the context vectors are the word vectors, centred and
    frozen, and each sense is the word's vector plus an offset.
    """
    words, stream = _encode(sentences, table)
    frequencies = torch.bincount(stream, minlength=len(words) + 1)[:-1]
    vectors = torch.stack([table.vector(word) for word in words])
    length = vectors.norm(dim=1).mean()
    # The weights stand in for subsampling: a very frequent word says little about its neighbour.
    weights = (1e-4 * frequencies.sum() / frequencies).sqrt().clamp(max=1)[:, None]
    directions, shares = F.normalize(vectors), F.normalize(frequencies[:, None] * weights, p=1, dim=0)
    outputs = F.pad((directions - (shares * directions).sum(0)) * weights, (0, 0, 0, 1))

    offsets = torch.tensor([offset for offset in range(-WINDOW, WINDOW + 1) if offset])
    senses, uses = torch.empty(len(words), count, table.size), torch.empty(len(words), count)
    noise = outputs[torch.multinomial(frequencies.float(), 64, replacement=True)]
    for row, places in enumerate(stream.argsort(stable=True).split([*frequencies, (stream == len(words)).sum()])[:-1]):
        places = places[torch.randperm(len(places))[:MAX_OCCURRENCES]]
        senses[row], uses[row] = _fit_word(
            vectors[row] / length, outputs[stream[places[:, None] + offsets]], noise, count
        )
    return SenseTable(
        words,
        senses * length,
        torch.where(uses > 0, 0.0, -torch.inf),
        outputs[:-1] / length,
        paths=torch.arange(len(words))[:, None],
        signs=torch.ones(len(words), 1, dtype=torch.int8),
        extends_word_vectors=True,
    )


def _fit_word(vector: Tensor, contexts: Tensor, noise: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Return one word's sense vectors, and how many of its occurrences each explains best.

    `contexts` has the shape (occurrences, window, size).
    """
    senses = vector.repeat(count, 1)
    chosen = torch.randint(count, (len(contexts),))
    fits, sizes = contexts @ senses.T, contexts.any(2).sum(1, keepdim=True)
    for _ in range(ROUNDS):
        members = F.one_hot(chosen, count).float()
        pull = ((-fits).sigmoid() * members[:, None]).flatten(0, 1).T @ contexts.flatten(0, 1)
        push = (senses @ noise.T).sigmoid() @ noise / len(noise) * (members * sizes).sum(0)[:, None]
        senses = senses.lerp(vector + (pull - push) / (members.sum(0)[:, None] + ANCHOR), STEP)
        fits = contexts @ senses.T
        chosen = F.logsigmoid(fits).sum(1).argmax(1)
    return senses, torch.bincount(chosen, minlength=count)


def _encode(sentences: Iterable[str], table: WordTable) -> tuple[list[str], Tensor]:
    """Return the vocabulary, and the text as its ids. The id after the last word's pads the gaps between sentences."""
    texts = list(islice(sentences, MAX_SENTENCES))
    counts = Counter(chain.from_iterable(map(tokens_of, texts)))
    known = [word for word, _ in counts.most_common(MAX_WORDS) if table.find(word) is not None]
    words = [word for word in known if counts[word] >= MIN_COUNT] or known
    if not words:
        raise ValueError("No word of the contexts has a vector, so no senses can be fitted. Give --sense_vectors.")
    index, gap = {word: row for row, word in enumerate(words)}, [len(words)] * WINDOW
    ids = chain.from_iterable([index[word] for word in tokens_of(text) if word in index] + gap for text in texts)
    return words, torch.tensor([*gap, *ids])
