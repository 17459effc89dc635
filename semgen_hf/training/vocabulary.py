"""A new generator's tokenizer, and what its token embeddings and output biases start from."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from torch import Tensor
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from ..data.entry import Entry
from ..modeling.contextual_encoder import explain_load_failure
from ..modeling.processing_semgen import HEADWORD_TOKEN, SemGenProcessor
from ..modeling.queries import Query
from ..modeling.word_table import WordTable

# In the order of SemGenConfig's token ids.
SPECIAL_TOKENS = ["<pad>", "<s>", "</s>", HEADWORD_TOKEN, "<unk>"]
MAX_WORDS_FOR_PIECES = 100_000
ROWS_AT_ONCE = 1000


def train_tokenizer(texts: Iterable[str], size: int, vocabulary: str = "subword") -> PreTrainedTokenizerFast:
    """A lower-casing tokenizer: byte-level BPE, which spells anything, or the paper's whole words."""
    options: dict[str, Any] = {"vocab_size": size, "special_tokens": SPECIAL_TOKENS, "show_progress": False}
    trainer: trainers.Trainer
    if vocabulary == "word":
        tokenizer, trainer = Tokenizer(models.WordLevel(unk_token="<unk>")), trainers.WordLevelTrainer(**options)
    else:
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        tokenizer, trainer = Tokenizer(models.BPE()), trainers.BpeTrainer(initial_alphabet=alphabet, **options)
    tokenizer.normalizer = normalizers.Sequence(
        [
            normalizers.NFC(),
            normalizers.Lowercase(),
            normalizers.Replace("\u2019", "'"),
            normalizers.Replace(Regex(r"\s+"), " "),
            normalizers.Strip(),
        ]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    tokenizer.decoder = decoders.Sequence([decoders.ByteLevel(), decoders.Replace(Regex("^ "), "")])
    tokenizer.train_from_iterator(texts, trainer)
    pad, bos, eos, headword, unk = SPECIAL_TOKENS
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        pad_token=pad,
        bos_token=bos,
        eos_token=eos,
        unk_token=unk,
        extra_special_tokens=[headword],
    )


def backbone_tokenizer(name: str, revision: str | None) -> PreTrainedTokenizerFast:
    """A language model's tokenizer, with the headword marker as its last token and no chat template."""
    with explain_load_failure(name):
        own = AutoTokenizer.from_pretrained(name, revision=revision)
    if own.eos_token is None:
        raise ValueError(f"{name} has no token that ends a text. Choose a causal language model as the backbone.")
    return PreTrainedTokenizerFast(
        tokenizer_object=own.backend_tokenizer,
        pad_token=own.eos_token,
        bos_token=own.bos_token or own.eos_token,
        eos_token=own.eos_token,
        extra_special_tokens=[HEADWORD_TOKEN],
    )


def token_vectors(tokenizer: PreTrainedTokenizerFast, table: WordTable) -> Tensor:
    """A token that is a word gets that word's vector; a piece, the mean of the words that it helps to spell."""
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
    """Of each token in the task's labels, with one added to every count."""
    counts = torch.ones(len(processor.tokenizer))
    for start in range(0, len(entries), ROWS_AT_ONCE):
        rows = entries[start : start + ROWS_AT_ONCE]
        labels = processor.encode_labels(task, [getattr(row, task) for row in rows], [Query(row.word) for row in rows])
        counts += labels[labels >= 0].bincount(minlength=len(counts))
    return (counts / counts.sum()).log()
