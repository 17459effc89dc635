"""The model and processor that a run starts from: new ones, another checkpoint's, or its own last save."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transformers.utils import cached_file

from ..checkpoints import load_dwe, resolve_model
from ..data.entry import Entry
from ..data.vectors import read_vectors
from ..data.wordnet import WordNet
from ..modeling.configuration_semgen import SemGenConfig
from ..modeling.contextual_encoder import ContextualEncoder
from ..modeling.inflections import Inflections
from ..modeling.modeling_semgen import SemGenModel
from ..modeling.processing_semgen import SemGenProcessor
from ..modeling.word_table import WORD_TABLE_NAME, WordTable
from .arguments import Recipe, RecipeArguments
from .vocabulary import token_vectors, train_tokenizer

GENERATION_DEFAULTS = {"max_new_tokens": 48, "no_repeat_ngram_size": 2, "use_cache": True}


def last_checkpoint(output_dir: str) -> str | None:
    """The newest checkpoint that was saved whole. Trainer writes its state last."""
    folders = [folder for folder in Path(output_dir).glob("checkpoint-*") if folder.name[11:].isdigit()]
    for folder in sorted(folders, key=lambda folder: int(folder.name[11:]), reverse=True):
        try:
            json.loads((folder / "trainer_state.json").read_bytes())
        except (OSError, ValueError):
            continue
        return str(folder)
    return None


def check_resumable(checkpoint: str, recipe: Recipe) -> None:
    saved = json.loads((Path(checkpoint) / "config.json").read_bytes())
    for key, value in recipe.config.items():
        if key != "vocab_size" and saved.get(key) != value:  # A small corpus does not fill the vocabulary.
            raise ValueError(
                f"{checkpoint} has {key}={saved.get(key)!r} and the recipe {value!r}, so the run cannot resume. "
                "Choose another --output_dir."
            )


def word_table_for(args: RecipeArguments) -> WordTable:
    if args.model_name_or_path:
        return WordTable.load(cached_file(resolve_model(args.model_name_or_path), WORD_TABLE_NAME))
    if not args.word_vectors:
        raise ValueError("The recipe names no word vectors. Add --word_vectors FILE, a GloVe or word2vec file.")
    table = read_vectors(args.word_vectors, args.max_words)
    return table.quantized() if args.quantize_word_vectors else table


def initial_model(recipe: Recipe, entries: Sequence[Entry], table: WordTable) -> tuple[SemGenModel, SemGenProcessor]:
    args = recipe.args
    if args.model_name_or_path:
        source = resolve_model(args.model_name_or_path)
        model, processor = _warm_model(source, recipe.config), SemGenProcessor.from_pretrained(source)
    else:
        processor = _new_processor(recipe, entries, table)
        model = _new_model(recipe.config, processor)
        model.generation_config.update(**GENERATION_DEFAULTS)
    if args.dwe_model:
        model.set_dwe(load_dwe(args.dwe_model).layer(keep=args.dwe_keep, drop=args.dwe_drop, tune=args.dwe_tune))
    model.generation_config.update(**recipe.generation, _from_model_config=False)
    return model, processor


def _new_processor(recipe: Recipe, entries: Sequence[Entry], table: WordTable) -> SemGenProcessor:
    args = recipe.args
    texts = dict.fromkeys(text for entry in entries for text in (entry.definition, entry.context, entry.usage))
    size = recipe.config.get("vocab_size", SemGenConfig.vocab_size)
    tokenizer = train_tokenizer(filter(None, texts), size, args.vocabulary)
    try:
        inflections = WordNet(args.wordnet).inflections(table.words)
    except FileNotFoundError as error:
        if args.wordnet:
            raise
        warnings.warn(f"Irregular forms such as 'went' will not be recognised. {error}", stacklevel=2)
        inflections = Inflections()
    if not recipe.config.get("use_contextual", True):
        return SemGenProcessor(tokenizer, table, inflections)
    revision = ContextualEncoder(args.contextual_model, args.contextual_revision).commit()
    return SemGenProcessor(tokenizer, table, inflections, args.contextual_model, revision)


def _new_model(values: dict[str, Any], processor: SemGenProcessor) -> SemGenModel:
    sizes = {"vocab_size": len(processor.tokenizer), "embedding_size": processor.word_table.size}
    if processor.contextual_encoder:
        sizes["num_contextual_layers"], sizes["contextual_size"] = processor.contextual_encoder.shape
    model = SemGenModel(SemGenConfig(**values | sizes))
    vectors = token_vectors(processor.tokenizer, processor.word_table)
    for embeddings in (model.get_input_embeddings(), model.encoder.embed_tokens):
        embeddings.load_state_dict({"weight": vectors})
    return model


def _warm_model(source: str, values: dict[str, Any]) -> SemGenModel:
    """The source's weights in a model that may be another variant. A new decoder copies an old one."""
    old = SemGenModel.from_pretrained(source)
    model = SemGenModel(SemGenConfig(**old.config.to_dict() | values))
    model.generation_config = old.generation_config
    weights = old.state_dict()
    for task in set(model.config.tasks) - set(old.config.tasks):
        weights |= old.decoders[old.config.tasks[0]].state_dict(prefix=f"decoders.{task}.")
    try:
        model.load_state_dict(weights, strict=False)
    except RuntimeError as error:
        raise ValueError(f"The recipe's sizes differ from those of {source}. Leave them out of the recipe.") from error
    return model
