"""Tiny data and tiny models. A test that downloads a model or takes long is marked `slow`."""

import contextlib
import io
import json
import os
import re
import string
from dataclasses import fields
from functools import cache

import pytest
import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    BertConfig,
    BertModel,
    BertTokenizer,
    PreTrainedTokenizerFast,
    Seq2SeqTrainingArguments,
)

from semgen_hf import SemGenConfig, SemGenModel, SemGenProcessor, SenseEncoderConfig
from semgen_hf.cli import main
from semgen_hf.data.corpora.open_data import split_of
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.entry import Entry
from semgen_hf.dictionaries.installed import FOLDER_VARIABLE
from semgen_hf.dictionaries.sense import Contents
from semgen_hf.dictionaries.store import Store
from semgen_hf.evaluation.model_metrics import MEANING_MODELS
from semgen_hf.hub.bundled import BUNDLE
from semgen_hf.hub.byte_cache import ByteCache
from semgen_hf.lookup.candidates import Candidates
from semgen_hf.lookup.encoder_judge import EncoderJudge
from semgen_hf.lookup.listing import Listing
from semgen_hf.modeling.contextual_encoder import ContextualEncoder
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.modeling.queries import Query
from semgen_hf.modeling.word_table import WordTable
from semgen_hf.training.arguments import RecipeArguments
from semgen_hf.training.dataset import build_dataset
from semgen_hf.training.trainer import SemGenTrainer
from semgen_hf.training.vocabulary import train_tokenizer

# Threads only slow down models of this size.
torch.set_num_threads(1)

ROWS = [
    ("bank", "We fished from the bank.", "the side of a river", "Reeds grow on both banks."),
    ("bank", "The bank lent us money.", "a firm that keeps money", "She works in a bank."),
    ("mouse", "Two mice ate the cheese.", "a small furry animal", "A mouse ran by."),
    ("go", "They went home early.", "move to another place", "She goes by train."),
    ("ice cream", "We bought two ice creams.", "a sweet frozen food", "The ice cream melted."),
    ("check", "We paid the check and left.", "the bill for a meal", "He asked for the check."),
]
ENTRIES = [dict(zip(("word", "context", "definition", "usage"), row, strict=True)) for row in ROWS]
INFLECTIONS = {
    "bank": ["banks"],
    "mouse": ["mice"],
    "go": ["goes", "going", "gone", "went"],
    "cream": ["creamed", "creams"],
    "check": ["checked", "checks"],
    "corner": ["corners"],
    "give up": ["gave up"],
}
CRANES = [
    {"word": "crane", "context": context, "year": year}
    for year, context in [
        (1850, "A crane waded through the marsh, hunting frogs."),
        (1850, "The crane spread its wings and flew to its nest."),
        (1990, "Birds such as the crane migrate south in autumn."),
        (1990, "The crane lifted steel beams onto the building."),
        (1990, "A tower crane hoisted the load at the construction site."),
        (1990, "The operator swung the crane over the cargo ship."),
    ]
]
WORDS = ["bank", "mouse", "go", "ice", "cream", "check", "the", "a", "river", "money"]
SIZE = 8
OPEN_DICTIONARIES = ("WordNet", "Wiktionary")
TINY = {
    "hidden_size": 24,
    "context_hidden_size": 5,
    "attention_size": 6,
    "char_embedding_size": 4,
    "char_kernel_sizes": [2, 5],
    "char_channels": [3, 4],
    "dropout": 0.0,
}


def column(name):
    return [entry[name] for entry in ENTRIES]


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def write_text_vectors(path, words, vectors):
    lines = (f"{word} {' '.join(map(str, vector))}\n" for word, vector in zip(words, vectors.tolist(), strict=True))
    path.write_text("".join(lines), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The folder of a two-layer BERT that spells every word but "bank" and "mouse"."""
    folder = tmp_path_factory.mktemp("encoder")
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "bank", "mouse", *string.ascii_lowercase]
    pieces += [f"##{letter}" for letter in string.ascii_lowercase]
    BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 12, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=len(pieces), initializer_range=0.5, **sizes)).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def table():
    return WordTable(WORDS, torch.randn(len(WORDS), SIZE, generator=torch.Generator().manual_seed(0)))


@pytest.fixture(scope="session")
def processor(encoder, table):
    tokenizer = train_tokenizer([text for row in ROWS for text in row], 330)
    return SemGenProcessor(tokenizer, table, Inflections(INFLECTIONS), encoder)


@pytest.fixture(scope="session")
def make_model(processor):
    def make(**values):
        torch.manual_seed(0)
        sizes = {"vocab_size": len(processor.tokenizer), "embedding_size": SIZE}
        sizes |= {"contextual_size": 12, "num_contextual_layers": 3}
        model = SemGenModel(SemGenConfig(**TINY | sizes | values)).eval()
        with torch.no_grad():  # Large weights, none at a neutral value, make every input matter.
            for parameter in model.parameters():
                parameter.normal_(std=0.5)
        return model

    return make


@pytest.fixture(scope="session")
def inputs(processor):
    return processor(word=column("word"), context=column("context"))


@pytest.fixture(scope="session")
def batch(processor):
    return processor(**{name: column(name) for name in ENTRIES[0]})


@pytest.fixture(scope="session")
def data_file(tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("data") / "rows.jsonl", ENTRIES)


@pytest.fixture(scope="session")
def recipe(tmp_path_factory, encoder, table, data_file, wordnet_folder):
    folder = tmp_path_factory.mktemp("recipe")
    settings = TINY | {
        "train_file": str(data_file),
        "validation_file": str(data_file),
        "word_vectors": str(write_text_vectors(folder / "vectors.txt", WORDS, table.values)),
        "wordnet": str(wordnet_folder),
        "contextual_model": encoder,
        "cache_dir": str(folder / "cache"),
        "variant": "parallel",
        "vocab_size": 400,
        "learning_rate": 0.03,
        "max_steps": 4,
        "eval_strategy": "steps",
        "eval_steps": 2,
        "save_strategy": "steps",
        "save_steps": 2,
        "use_cpu": True,
    }
    (folder / "recipe.yaml").write_text(json.dumps(settings))
    return folder / "recipe.yaml"


def learn_by_heart(recipe, folder, steps, saves):
    every = str(steps // saves)
    options = ["--output_dir", str(folder), "--max_steps", str(steps), "--eval_steps", every, "--save_steps", every]
    assert main(["train", str(recipe), *options]) == 0
    return str(folder)


@pytest.fixture(scope="session")
def trained(tmp_path_factory, recipe):
    """The folder of a multi-task model that `semgen train` taught ROWS by heart."""
    return learn_by_heart(recipe, tmp_path_factory.mktemp("trained"), 200, saves=2)


@pytest.fixture(scope="session")
def make_backbone(tmp_path_factory):
    """The folder of a tiny causal language model of some `model_type`."""

    @cache
    def make(kind, missing_tokens=0, **settings):
        folder, pieces = tmp_path_factory.mktemp(kind), ByteLevelBPETokenizer()
        texts = [f" {text}" for row in ROWS for text in row]
        pieces.train_from_iterator(texts, 420, min_frequency=1, show_progress=False, special_tokens=["<|end|>"])
        pieces.add_special_tokens(["<image>"] * missing_tokens)
        PreTrainedTokenizerFast(tokenizer_object=pieces._tokenizer, eos_token="<|end|>").save_pretrained(folder)
        sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
        sizes |= {"vocab_size": pieces.get_vocab_size() + 5 * (kind == "gpt2") - missing_tokens}  # Some pad theirs.
        sizes |= settings and settings | {"num_key_value_heads": 2, "pad_token_id": None}
        torch.manual_seed(0)
        config = AutoConfig.for_model(kind, initializer_range=0.3, bos_token_id=0, eos_token_id=0, **sizes)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def lm_recipe(recipe, make_backbone):
    settings = {key: value for key, value in json.loads(recipe.read_text()).items() if key not in TINY}
    settings |= {"backbone_model": make_backbone("llama"), "lora_rank": 16, "learning_rate": 0.005}
    recipe.with_stem("lm").write_text(json.dumps(settings))
    return recipe.with_stem("lm")


@pytest.fixture(scope="session")
def trained_lm(tmp_path_factory, lm_recipe):
    """The same as `trained`, for the generator with a backbone."""
    return learn_by_heart(lm_recipe, tmp_path_factory.mktemp("trained_lm"), 120, saves=1)


def flags_in(text):
    return {flag.replace("_", "-") for flag in re.findall(r"(?<![\w-])--[a-z][\w-]*", text)}


@cache
def flags_of(*command):
    with contextlib.redirect_stdout(io.StringIO()) as shown, pytest.raises(SystemExit):
        main([*command, "--help"])
    settings = [f"--{key.name}" for kind in (RecipeArguments, Seq2SeqTrainingArguments) for key in fields(kind)]
    return flags_in(shown.getvalue() + " ".join(settings) * (command[0] in ("train", "reproduce")))


@pytest.fixture
def semgen(capsys):
    """Run a command, and give its exit status, standard output and standard error."""

    def run(*words):
        capsys.readouterr()
        status = main([str(word) for word in words])
        output, errors = capsys.readouterr()
        # Every test of a command also checks that its messages advise only options that it has.
        assert flags_in(errors) <= flags_of(*words[: 1 + (words[0] in ("ratings", "dictionary"))]) | flags_in(
            " ".join(map(str, words))
        )
        return status, output, errors

    return run


# The gloss of "check" hashes to the test split and that of "net" to validation. The rest are for training.
SYNSETS = {
    "noun": [
        (17, "bank", 'the side of a river; "we fished from the bank"; "both banks were steep"; "a fine day"'),
        (14, "bank depository", 'a firm that keeps money; "the bank lent us money"'),
        (5, "mouse", 'a small furry animal; "two mice ate the cheese"'),
        (13, "ice_cream", 'a sweet frozen food; "we like ice cream"'),
        (20, "seed", "what a plant grows from"),
        (21, "check", 'the bill for a meal; "we paid the check and left"; "he asked for the check"'),
        (6, "net", 'a tool to catch that meal; "the net was full of fish"'),
        (6, "mesh", 'The bill for a meal.; "a fine mesh"'),
        (6, "bill", 'a note of what is owed; "We paid the check, and left the bill!"; "the bill came"'),
    ],
    "verb": [
        (38, "go", 'move to another place; "they went home"; "she goes by train"'),
        (38, "hop", 'jump on one foot; "he hoped to hop"'),
        (39, "see", 'notice with the eyes; "he sees a seed"'),
        (41, "go_out", "leave the house"),
    ],
    "adj": [(0, "tall(a)", 'of great height; "taller than the tallest tree"'), (0, "own", 'mine; "its owner"')],
    "adv": [(2, "fast", "quickly")],
}
EXCEPTIONS = {"noun": "mice mouse", "verb": "went go\nhopped hop\nsaw see", "adj": "", "adv": ""}


@pytest.fixture(scope="session")
def wordnet_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wordnet")
    for kind, (pos, synsets) in zip("nvar", SYNSETS.items(), strict=True):
        lines = ["  1 WordNet 3.0 Copyright, and the rest of the licence."]
        for offset, (file, lemmas, gloss) in enumerate(synsets):
            words = " ".join(f"{lemma} 0" for lemma in lemmas.split())
            lines.append(f"{offset:08} {file:02} {kind} {len(lemmas.split()):02x} {words} 000 | {gloss}  ")
        (folder / f"data.{pos}").write_text("\n".join(lines))
        (folder / f"{pos}.exc").write_text(EXCEPTIONS[pos])
    return folder


# The halves of this batch have very different numbers of tokens for each task.
UNEVEN = [Entry(**entry | {"usage" if i < 3 else "definition": None}) for i, entry in enumerate(ENTRIES[:5])]
UNEVEN.append(Entry(**ENTRIES[5]))


def trainer_for(model, processor, folder, entries=UNEVEN, **arguments):
    dataset = build_dataset(entries, processor, folder)
    args = Seq2SeqTrainingArguments(folder, use_cpu=True, disable_tqdm=True, save_strategy="no", **arguments)
    return SemGenTrainer(
        model=model, args=args, train_dataset=dataset, eval_dataset=dataset, processing_class=processor
    )


def write_semcor(folder, documents):
    """`documents` maps a split to its sentences, in which a tagged word is written as bank%1:17:00::."""
    names = {split_of(f"br-{number}"): f"br-{number}" for number in range(200)}
    for split, sentences in documents.items():
        tokens = [[token.partition("%") for token in sentence.split()] for sentence in sentences]
        tagged = [
            "".join(f'<wf lemma="{word}" lexsn="{key}">{word}</wf>' for word, _, key in sentence) for sentence in tokens
        ]
        (folder / f"{names[split]}.xml").write_text(f"<doc><s>{'</s><s>'.join(tagged)}</s></doc>")
    return folder


@cache
def sentence_encoder():
    """It is a download, so a test that needs it is slow."""
    return ContextualEncoder(MEANING_MODELS[0])


def nearest_senses(texts, senses):
    """Return which sense each text means, so that a bundled model may choose its own words."""
    return (sentence_encoder().sentences(texts) @ sentence_encoder().sentences(senses).T).argmax(1).tolist()


@pytest.fixture(scope="session")
def real_wordnet():
    try:
        return WordNet()
    except OSError:
        if os.environ.get("CI"):
            raise
        pytest.skip("WordNet is not installed, and cannot be fetched.")


@pytest.fixture(scope="session", autouse=True)
def no_installed_dictionaries(tmp_path_factory):
    """Keep the tests away from the dictionaries that the user has added, and from the hint on adding some."""
    (folder := tmp_path_factory.mktemp("dictionaries")).joinpath(".hinted").touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(FOLDER_VARIABLE, str(folder))
        yield


@pytest.fixture(autouse=True)
def no_kept_replies(monkeypatch, tmp_path_factory):
    """Give each test its own cache of chat replies, since a later stand-in server may get an earlier one's port."""
    kept = cache(lambda: tmp_path_factory.mktemp("replies"))

    def replies(name):
        with monkeypatch.context() as patch:
            patch.setattr("semgen_hf.hub.byte_cache.cache_folder", kept)
            return ByteCache(name)

    monkeypatch.setattr("semgen_hf.chat.chat.ByteCache", replies)


def stores_of(senses):
    """Return a store for each source. One that is not called WordNet or Wiktionary counts as the user's own."""
    sources = dict.fromkeys(sense.source for sense in senses)
    return [
        Store.build(Contents(name, [s for s in senses if s.source == name], is_preferred=name not in OPEN_DICTIONARIES))
        for name in sources
    ]


def bundled_judge():
    return EncoderJudge.of(SenseEncoderConfig.from_pretrained(BUNDLE / "senses"))


def use_of(word, senses, *cosines, example_cosine=None):
    """Return a use that has these cosines with the senses, which have nothing else in common."""
    along_use = torch.tensor([[cosine, cosine if example_cosine is None else example_cosine] for cosine in cosines])
    vectors = torch.cat([along_use.view(-1, 2, 1) / 10, torch.eye(len(cosines))[:, None].expand(-1, 2, -1)], 2)
    embed = 10 * torch.eye(len(cosines) + 1)[0]
    return Candidates(Query(word, f"A {word}", (2, 2 + len(word))), Listing(senses, vectors), embed, zipf=4.0)


def verdict_on(*arguments, **options):
    return bundled_judge()([use_of(*arguments, **options)])[0]
