"""Word vectors as the features of a logistic regression: tagging, and the sentiment of reviews."""

import copy
from collections import Counter
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from semgen_hf.modeling.word_table import WordTable

WINDOW = 2  # Words on either side
Sentences = list[list[list[str]]]
Reviews = list[tuple[list[str], int]]


def _fit_and_predict(
    model: nn.Module,
    logits_of: Callable[[Tensor], Tensor],
    labels: Tensor,
    train_rows: int,
    optimizer: torch.optim.Optimizer,
    epochs: int,
) -> Tensor:
    """Train on the first `train_rows` rows, and return the predicted labels of the rest.

    A tenth of the training rows are held out to pick the best epoch.
    """
    generator = torch.Generator().manual_seed(0)
    order = torch.randperm(train_rows, generator=generator)
    validation, train = order[: train_rows // 10], order[train_rows // 10 :]

    @torch.no_grad()
    def predict(rows: Tensor) -> Tensor:
        return torch.cat([logits_of(batch).argmax(1) for batch in rows.split(1024)])

    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, epochs)
    best: tuple[float, dict[str, Tensor]] = (-1, {})
    for _ in range(epochs):
        for batch in train[torch.randperm(len(train), generator=generator)].split(256):
            optimizer.zero_grad()
            F.cross_entropy(logits_of(batch), labels[batch]).backward()
            optimizer.step()
        schedule.step()
        if (correct := predict(validation).eq(labels[validation]).sum().item()) > best[0]:
            best = correct, copy.deepcopy(model.state_dict())
    model.load_state_dict(best[1])
    return predict(torch.arange(train_rows, len(labels)))


def _zero_linear(features: int, classes: int) -> nn.Linear:
    layer = nn.Linear(features, classes)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def tagging_score(table: WordTable, train: Sentences, test: Sentences, column: int) -> float:
    """Train a tagger on windows of word vectors, and return its F1 on the test tokens' tags other than "O".

    For POS tags, that is the accuracy.
    """
    blank = len(table.words)
    vectors = F.pad(table.rows(), (0, 0, 0, 1))
    windows, tags = [], []
    for sentence in train + test:
        rows = [blank] * WINDOW + [table.index.get(token[0].lower(), blank) for token in sentence] + [blank] * WINDOW
        windows += [rows[i : i + 2 * WINDOW + 1] for i in range(len(sentence))]
        tags += [token[column] for token in sentence]
    ids = {tag: i for i, tag in enumerate(dict.fromkeys(["O", *tags]))}
    inputs, labels = torch.tensor(windows), torch.tensor([ids[tag] for tag in tags])
    train_rows = sum(map(len, train))

    classifier = _zero_linear(inputs.shape[1] * table.size, len(ids))
    # From zero weights, plain SGD does the same in any rotation of the space. Adam does not.
    optimizer = torch.optim.SGD(classifier.parameters(), lr=0.05, momentum=0.9)
    predicted = _fit_and_predict(
        classifier,
        lambda rows: classifier(vectors[inputs[rows]].flatten(1)),
        labels,
        train_rows,
        optimizer,
        epochs=3,
    )
    gold = labels[train_rows:]
    return 200 * ((predicted == gold) & (gold > 0)).sum().item() / ((predicted > 0).sum() + (gold > 0).sum()).item()


class SentimentTask:
    """The task of telling a review's sentiment from the mean of its word vectors.

    `rows` are the table's rows for the commonest words of the training reviews.
    """

    def __init__(self, table: WordTable, train: Reviews, test: Reviews, vocabulary_size: int = 30_000) -> None:
        counts = Counter(token for tokens, _ in train for token in tokens if token in table.index)
        ids = {word: i for i, (word, _) in enumerate(counts.most_common(vocabulary_size))}
        self.rows = [table.index[word] for word in ids]
        self.reviews = [_ids(tokens, ids) for tokens, _ in train + test]
        self.labels, self.train_rows = torch.tensor([label for _, label in train + test]), len(train)

    def accuracy(self, vectors: Tensor, tuned: list[int] | None = None) -> float:
        """Train a classifier, and return its test accuracy in percent.

        `vectors` has a vector for each of `rows`. Their `tuned` dimensions are trained with the classifier.
        """
        tuned = tuned or []
        frozen = self._means(torch.arange(len(self.reviews)), vectors)
        center, spread = frozen[: self.train_rows].mean(0), frozen[: self.train_rows].std(0)
        classifier = _zero_linear(vectors.shape[1], 2)
        offsets = nn.Embedding.from_pretrained(torch.zeros(len(vectors), len(tuned)), freeze=False)
        model = nn.ModuleList([classifier, offsets])

        def logits_of(rows: Tensor) -> Tensor:
            means = frozen[rows]
            if tuned:
                means = means.index_add(1, torch.tensor(tuned), self._means(rows, offsets.weight))
            return classifier((means - center) / spread)

        optimizer = torch.optim.Adam(model.parameters(), lr=0.003, fused=True)
        epochs = 4 if tuned else 30
        predicted = _fit_and_predict(model, logits_of, self.labels, self.train_rows, optimizer, epochs)
        return 100 * predicted.eq(self.labels[self.train_rows :]).float().mean().item()

    def _means(self, rows: Tensor, vectors: Tensor) -> Tensor:
        """Return the mean word vector of each of the reviews that `rows` numbers."""
        reviews = [self.reviews[row] for row in rows.tolist()]
        starts = torch.tensor([0, *map(len, reviews[:-1])]).cumsum(0)
        return F.embedding_bag(torch.cat(reviews), vectors, starts, mode="mean")


def _ids(tokens: Iterable[str], ids: dict[str, int]) -> Tensor:
    return torch.tensor([ids[token] for token in tokens if token in ids], dtype=torch.long)
