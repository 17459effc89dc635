"""A new generator's tokenizer."""

from collections.abc import Iterable

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from semgen_hf.modeling.portable import Settings
from semgen_hf.modeling.pretrained import explain_load_failure
from semgen_hf.modeling.processing_semgen import HEADWORD_TOKEN

# These are in the order of SemGenConfig's token ids.
SPECIAL_TOKENS = ["<pad>", "<s>", "</s>", HEADWORD_TOKEN, "<unk>"]


def train_tokenizer(
    texts: Iterable[str], size: int, vocabulary: str = "subword", keeps_case: bool = False
) -> PreTrainedTokenizerFast:
    """Train a tokenizer: byte-level BPE, which spells anything, or the paper's whole words."""
    options: Settings = {"vocab_size": size, "special_tokens": SPECIAL_TOKENS, "show_progress": False}
    trainer: trainers.Trainer
    if vocabulary == "word":
        tokenizer, trainer = Tokenizer(models.WordLevel(unk_token="<unk>")), trainers.WordLevelTrainer(**options)
    else:
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        tokenizer, trainer = Tokenizer(models.BPE()), trainers.BpeTrainer(initial_alphabet=alphabet, **options)
    tokenizer.normalizer = normalizers.Sequence(
        [
            normalizers.NFC(),
            *([] if keeps_case else [normalizers.Lowercase()]),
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
    """Return a language model's tokenizer, with the headword marker as its last token and no chat template."""
    with explain_load_failure(name):
        original = AutoTokenizer.from_pretrained(name, revision=revision)
    if original.eos_token is None:
        raise ValueError(f"{name} has no token that ends a text. Choose a causal language model as the backbone.")
    return PreTrainedTokenizerFast(
        tokenizer_object=original.backend_tokenizer,
        pad_token=original.eos_token,
        bos_token=original.bos_token or original.eos_token,
        eos_token=original.eos_token,
        extra_special_tokens=[HEADWORD_TOKEN],
    )
