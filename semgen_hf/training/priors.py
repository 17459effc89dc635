"""What a new generator's weights start from, so that its first steps already see words and not noise."""

import math
import random
from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import PreTrainedTokenizerFast

from semgen_hf.data.entry import Entry, queries_for
from semgen_hf.modeling.modeling_semgen_lm import SemGenLMModel
from semgen_hf.modeling.processing_semgen import SemGenProcessor
from semgen_hf.modeling.processing_semgen_lm import SemGenLMProcessor
from semgen_hf.modeling.queries import Query
from semgen_hf.modeling.word_table import WordTable

MAX_WORDS_FOR_PIECES, MAX_WORDS_FOR_PREFIX = 100_000, 50_000
MAX_ROWS_FOR_PREFIX = 12_000
ROWS_AT_ONCE = 1000
RIDGE = 1.0
GLOVE_LENGTH = 6.7
TASK_WORDS = ("means", "example")


def vector_scale(table: WordTable) -> float:
    """Return the power of two that brings the vectors nearest to GloVe's length, which the GRU's defaults suit."""
    length = float(table.rows(slice(MAX_WORDS_FOR_PIECES)).norm(dim=1).median())
    return 2.0 ** round(math.log2(GLOVE_LENGTH / length)) if length else 1.0


def token_vectors(tokenizer: PreTrainedTokenizerFast, table: WordTable) -> Tensor:
    """Return a starting embedding for each token, made from the word vectors.

    A token that is a word gets that word's vector. A piece gets the mean of the words that it helps to spell.
    """
    words = table.words[:MAX_WORDS_FOR_PIECES]
    vectors = table.rows(slice(len(words)))
    totals, counts = torch.zeros(len(tokenizer), table.size), torch.zeros(len(tokenizer), 1)
    for vector, ids in zip(vectors, tokenizer(words, add_special_tokens=False)["input_ids"], strict=True):
        totals[ids] += vector
        counts[ids] += 1
    # The noise tells apart the tokens that spell the same words, or none.
    embeddings = totals / counts.clamp(min=1) + torch.randn_like(totals) * vectors.std() / 2
    for token, text in enumerate(tokenizer.batch_decode([[token] for token in range(len(tokenizer))])):
        is_whole = tokenizer.convert_ids_to_tokens(token).startswith("\u0120") or not text.isalpha()
        if is_whole and (row := table.find(text)) is not None:
            embeddings[token] = table.rows([row])[0]
    return embeddings


def log_frequencies(task: str, entries: Sequence[Entry], processor: SemGenProcessor) -> Tensor:
    """Return the log frequency of each token in the task's labels, with one added to every count."""
    counts = torch.ones(len(processor.tokenizer))
    for start in range(0, len(entries), ROWS_AT_ONCE):
        rows = entries[start : start + ROWS_AT_ONCE]
        labels = processor.encode_labels(task, [getattr(row, task) for row in rows], [Query(row.word) for row in rows])
        counts += labels[labels >= 0].bincount(minlength=len(counts))
    return (counts / counts.sum()).log()


@torch.no_grad()
def warm_prefix(model: SemGenLMModel, processor: SemGenLMProcessor) -> None:
    """Fit the soft tokens, by least squares, to the backbone's embeddings of the words that are one token."""
    embed, table, encoder = model.get_input_embeddings(), processor.word_table, model.encoder
    spelled = processor.tokenize(table.words[:MAX_WORDS_FOR_PREFIX])
    known = [row for row, ids in enumerate(spelled) if len(ids) == 1] or list(range(len(spelled)))
    x = encoder.direction(table.rows(known))
    y = embed(torch.tensor([spelled[row][0] for row in known]))
    weight = _least_squares(x - x.mean(0), y - y.mean(0))
    count = model.config.num_prefix_tokens
    encoder.from_vector.weight.copy_(weight.T.repeat(count, 1))
    encoder.from_vector.bias.copy_((y.mean(0) - x.mean(0) @ weight).repeat(count))

    for row, ids in enumerate(processor.tokenize(list(TASK_WORDS))):
        model.embed_task.weight[row] = embed(torch.tensor(ids)).mean(0)
    model.embed_marker.weight.copy_(y.mean(0))


@torch.no_grad()
def warm_contextual(model: SemGenLMModel, processor: SemGenLMProcessor, entries: Sequence[Entry]) -> None:
    """Fit the contextual input's share of the last soft token to the embeddings of the definition's tokens."""
    shown = [entry for entry in entries if entry.context and entry.definition]
    if model.encoder.from_contextual is None or len(shown) < 2:
        return
    shown = random.Random(0).sample(shown, min(len(shown), MAX_ROWS_FOR_PREFIX))
    x = F.normalize(processor.encode(queries_for(shown, processor.query))["contextual_embeds"][:, -1])
    embed = model.get_input_embeddings().weight
    definitions = processor.tokenize([entry.definition or "" for entry in shown])
    ids = torch.tensor(list(chain(*definitions)))
    rarity = (1 + len(shown) / ids.bincount().clamp(min=1)).log()  # "of" and "the" tell nothing of a sense.
    centre = embed.mean(0)
    y = F.normalize(torch.stack([rarity[tokens] @ (embed[tokens] - centre) for tokens in definitions]))
    spread = (embed[ids] - centre).norm(dim=1).mean()
    model.encoder.from_contextual.weight[-embed.shape[1] :] = _least_squares(x, (y - y.mean(0)) * spread).T


def _least_squares(x: Tensor, y: Tensor) -> Tensor:
    """Return the ridge regression weights from `x` to `y`, scaled so that the predictions have the norm of `y`.

    A plain fit shrinks towards the mean, and the backbone expects the full spread of its token embeddings.
    """
    weight = torch.linalg.solve(x.T @ x + RIDGE * torch.eye(x.shape[1]), x.T @ y)
    return weight * y.norm() / (x @ weight).norm().clamp(min=1e-6)
