"""A recipe's settings: a YAML file, with overrides from the command line."""

import argparse
import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import NoReturn

import torch
import yaml
from transformers import GenerationConfig, HfArgumentParser, Seq2SeqTrainingArguments

from semgen_hf.hub.bundled import folder_of
from semgen_hf.modeling.configuration_baseline import BaselineConfig
from semgen_hf.modeling.configuration_generator import GeneratorConfig
from semgen_hf.modeling.configuration_semgen import SemGenConfig
from semgen_hf.modeling.configuration_semgen_lm import SemGenLMConfig
from semgen_hf.modeling.portable import PortableConfig, Settings

BUNDLED_RECIPES = folder_of("recipes")
# These are the config keys that a recipe may set. Trainer has a use_cache of its own, and the dwe_ keys set the layer.
CONFIG_DEFAULTS = {
    key.name: key.default
    for kind in (BaselineConfig, SemGenLMConfig, SemGenConfig)
    for key in fields(kind)
    if key.name
    not in {"use_cache", "dwe", "confidence_weights", "vector_scale", *(stock.name for stock in fields(PortableConfig))}
}
CONFIG_KEYS = CONFIG_DEFAULTS.keys()
TRAINING_DEFAULTS: Settings = {
    "learning_rate": 1e-3,
    "per_device_train_batch_size": 64,
    "per_device_eval_batch_size": 64,
    "eval_strategy": "epoch",
    "save_strategy": "epoch",
    "save_total_limit": 2,
    "load_best_model_at_end": True,
    "metric_for_best_model": "perplexity",
    "greater_is_better": False,
    "ddp_find_unused_parameters": False,
    "dataloader_pin_memory": False,
}


@dataclass
class RecipeArguments:
    """The data that a generator trains on, and what it starts from. docs/training.md describes every key."""

    language: str | None = None
    train_file: str | None = None
    validation_file: str | None = None
    word_column: str | None = None
    context_column: str | None = None
    definition_column: str | None = None
    usage_column: str | None = None
    span_column: str | None = None
    wordnet: str | None = None
    semcor: str | None = None
    wiktionary: str | None = None
    max_rows_per_sense: int = 4
    mixture: dict | str | None = None
    usage_share: float = 1.0
    sentence_usages: bool = False
    skip_circular: bool = False
    max_train_rows: int | None = None
    max_validation_rows: int | None = None
    cache_dir: str | None = None
    early_stopping_patience: int | None = None
    early_stopping_threshold: float = 0.0

    model_name_or_path: str | None = None
    word_vectors: str | None = None
    trust_pickle: bool = False
    max_words: int | None = None
    quantize_word_vectors: bool = False
    vocabulary: str = field(default="subword", metadata={"choices": ["subword", "word"]})
    contextual_model: str | None = None
    contextual_revision: str | None = None
    sense_vectors: str | None = None

    pretrain_file: str | None = None
    pretrain_epochs: float | None = None

    dwe_model: str | None = None
    dwe_keep: list[str] | None = None
    dwe_drop: list[str] = field(default_factory=list)
    dwe_tune: list[str] = field(default_factory=list)

    reward_weight: float = 0.0
    learn_search: bool = False
    engine: str = field(default="torch", metadata={"choices": ["torch", "onnx"]})

    @property
    def epochs_of_pretraining(self) -> float:
        """Return `pretrain_epochs`, which defaults to 1 if there is a `pretrain_file` and to 0 if not."""
        if self.pretrain_epochs and not self.pretrain_file:
            raise ValueError("This recipe pre-trains its decoder. Give it a text with --pretrain_file.")
        return float(bool(self.pretrain_file)) if self.pretrain_epochs is None else self.pretrain_epochs

    @property
    def row_counts(self) -> dict[str, int]:
        """Return the mixture as a count for each kind of row. The command line gives it as YAML text."""
        with contextlib.suppress(yaml.YAMLError):
            counts = yaml.safe_load(self.mixture) if isinstance(self.mixture, str) else self.mixture or {}
            if isinstance(counts, dict) and all(isinstance(count, int) and count >= 0 for count in counts.values()):
                return counts
        raise ValueError(f"The mixture is {self.mixture!r}. Give row counts, such as {{wordnet: 1000, areas: 200}}.")


@dataclass
class ModelRecipe:
    """The settings that a model starts from."""

    args: RecipeArguments
    config: Settings  # The values of the model's config that the recipe sets
    generation: Settings

    @property
    def config_class(self) -> type[GeneratorConfig]:
        """Return the config class of a new model, which the recipe chooses by naming a backbone or a baseline."""
        if "backbone_model" in self.config:
            return SemGenLMConfig
        return BaselineConfig if "baseline" in self.config else SemGenConfig


@dataclass
class Recipe(ModelRecipe):
    """All the settings of a training run, sorted by what they configure."""

    training: Seq2SeqTrainingArguments


class _Parser(HfArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"Bad recipe setting: {message}.")


def read_recipe(path: str | os.PathLike, overrides: Sequence[str] = ()) -> Recipe:
    """Read a recipe, apply the command line's overrides, and check its keys.

    `path` is a YAML file or a bundled recipe's name. `overrides` is like ["--max_steps", "100"].
    """
    settings: Settings = TRAINING_DEFAULTS | {"output_dir": f"runs/{Path(path).stem}"} | _read_yaml(path)
    if torch.backends.mps.is_available():  # Trainer would take Apple's GPU, on which the models have never been run.
        settings.setdefault("use_cpu", True)
    generation = settings.pop("generation", None) or {}
    known = {key.name for kind in (RecipeArguments, Seq2SeqTrainingArguments) for key in fields(kind)}
    unknown = (settings.keys() - known - CONFIG_KEYS) | (generation.keys() - vars(GenerationConfig()).keys())
    if unknown:
        raise ValueError(f"{path} has unknown keys: {', '.join(sorted(map(str, unknown)))}. See docs/training.md.")

    parser = _Parser((RecipeArguments, Seq2SeqTrainingArguments), prog="semgen train", allow_abbrev=False)
    for key in CONFIG_KEYS:
        parser.add_argument(f"--{key}", f"--{key.replace('_', '-')}", type=yaml.safe_load, default=argparse.SUPPRESS)
    parser.set_defaults(**settings)
    args, training, *config, rest = parser.parse_args_into_dataclasses(list(overrides), return_remaining_strings=True)
    if rest:
        raise ValueError(f"Unknown settings: {' '.join(rest)}. See docs/training.md.")
    values = vars(config[0]) if config else {}
    return Recipe(args, {key: _checked(key, value) for key, value in values.items()}, generation, training)


def _checked(key: str, value: object) -> object:
    """Return the value of a config key, or raise if its type does not suit the key's default."""
    default = CONFIG_DEFAULTS[key]
    kinds = {float: (int, float), tuple: (list,)}.get(type(default), (type(default),))
    if default is not None and type(value) not in kinds:
        raise ValueError(f"{key} cannot be {value!r}. Give a value like {default!r}.")
    return value


def find_recipe(path: str | os.PathLike) -> Path:
    """Return the YAML file at `path`, or else the bundled recipe of that name."""
    file = Path(path) if Path(path).is_file() else BUNDLED_RECIPES / f"{path}.yaml"
    if not file.is_file():
        names = ", ".join(sorted(recipe.stem for recipe in BUNDLED_RECIPES.glob("*.yaml")))
        raise FileNotFoundError(f"There is no recipe {path}. Give a YAML file, or one of: {names}, paper/SYSTEM.")
    return file


def _read_yaml(path: str | os.PathLike, extended_by: tuple[Path, ...] = ()) -> Settings:
    """Return a recipe's settings, laid over those of the recipe that it `extends`."""
    file = find_recipe(path).resolve()
    if file in extended_by:
        raise ValueError(f"{path} extends itself. Take `extends` out of one recipe in the loop.")
    try:
        settings = yaml.safe_load(file.read_bytes())
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict):
        raise ValueError(f"{path} holds no settings. Write it as lines of `key: value`.")
    if parent := str(settings.pop("extends", "")):
        beside = file.parent / parent
        return _read_yaml(beside if beside.is_file() else parent, (*extended_by, file)) | settings
    return settings
