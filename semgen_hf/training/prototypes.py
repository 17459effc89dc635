"""Multi-prototype skip-gram (Tian et al. 2014), which stands in for AdaGram where the user has no model of it."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..modeling.inflections import tokens_of
from ..modeling.sense_table import WINDOW, SenseTable
from ..modeling.word_table import WordTable

MAX_SENTENCES = 1_000_000
MAX_WORDS = 100_000
MIN_COUNT = 5
BATCH_SIZE = 512
NEGATIVES = 32  # One draw serves a whole batch, and weighs as much as five for each pair.
SUBSAMPLING = 1e-3


def fit_senses(sentences: Iterable[str], table: WordTable, count: int = 3, min_steps: int = 300) -> SenseTable:
    """`count` vectors for each frequent word, which start at its word vector. Each occurrence trains one of them."""
    words, stream = _encode(sentences, table)
    frequencies = torch.bincount(stream, minlength=len(words) + 1)[:-1].float()
    vectors = torch.stack([table.vector(word) for word in words])
    spread = float(vectors.std())
    start = vectors[:, None] + 0.1 * spread * torch.randn(len(words), count, table.size)
    senses = nn.Embedding.from_pretrained(start.flatten(0, 1), freeze=False, sparse=True)
    # Centred word vectors already tell which contexts are alike, which a small corpus could not teach.
    centred = F.normalize(vectors - frequencies @ vectors / frequencies.sum()) * 4 / (spread * table.size**0.5)
    outputs = nn.Embedding.from_pretrained(F.pad(centred, (0, 0, 0, 1)), freeze=False, sparse=True)
    optimizer = torch.optim.SGD(
        [
            {"params": senses.parameters(), "lr": 0.002 * spread**2 * table.size},
            {"params": outputs.parameters(), "lr": 0.05 / (spread**2 * table.size)},
        ]
    )

    uses = torch.ones(len(words), count)
    keep = F.pad((SUBSAMPLING * frequencies.sum() / frequencies).sqrt().clamp(max=1), (0, 1))[stream]
    candidates = keep.nonzero()[:, 0]
    offsets = torch.tensor([offset for offset in range(-WINDOW, WINDOW + 1) if offset])
    bounds = keep[candidates].double().cumsum(0)
    for _ in range(max(min_steps, int(2 * bounds[-1] / BATCH_SIZE))):
        places = candidates[torch.searchsorted(bounds, torch.rand(BATCH_SIZE).double() * bounds[-1])]
        centres, contexts = stream[places], stream[places[:, None] + offsets]
        is_word = contexts < len(words)
        around = outputs(contexts)
        with torch.no_grad():
            fits = F.logsigmoid(senses.weight.unflatten(0, (-1, count))[centres] @ around.mT) * is_word[:, None]
            # Without the prior, by which the sense that leads early would take every occurrence.
            chosen = fits.sum(2).argmax(1)
            uses.index_put_((centres, chosen), torch.ones(()), accumulate=True)
        sense = senses(centres * count + chosen)
        noise = outputs(torch.multinomial(frequencies**0.75, NEGATIVES, replacement=True))
        gains = F.logsigmoid((around @ sense[..., None])[..., 0]) + 5 * F.logsigmoid(-sense @ noise.T).mean(1)[:, None]
        # A word that fills a batch, as in a tiny corpus, must not take that many steps at once.
        weights = is_word / torch.bincount(centres)[centres, None]
        optimizer.zero_grad()
        (-(gains * weights).sum()).backward()
        optimizer.step()

    return SenseTable(
        words,
        senses.weight.detach().unflatten(0, (-1, count)),
        F.normalize(uses, p=1).log(),
        outputs.weight.detach()[:-1],
        paths=torch.arange(len(words))[:, None],
        signs=torch.ones(len(words), 1, dtype=torch.int8),
        extends_word_vectors=True,
    )


def _encode(sentences: Iterable[str], table: WordTable) -> tuple[list[str], Tensor]:
    """The vocabulary, and the text as its ids. The id after the last word's keeps sentences apart."""
    texts = list(islice(sentences, MAX_SENTENCES))
    counts = Counter(chain.from_iterable(map(tokens_of, texts)))
    known = [word for word, _ in counts.most_common(MAX_WORDS) if table.find(word) is not None]
    words = [word for word in known if counts[word] >= MIN_COUNT] or known
    if not words:
        raise ValueError("No word of the contexts has a vector, so no senses can be fitted. Give --sense_vectors.")
    index, gap = {word: row for row, word in enumerate(words)}, [len(words)] * WINDOW
    ids = chain.from_iterable([index[word] for word in tokens_of(text) if word in index] + gap for text in texts)
    return words, torch.tensor([*gap, *ids])
