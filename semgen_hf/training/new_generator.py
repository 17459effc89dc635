"""Starting a new generator in Python."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from semgen_hf.data.tables.reading import entry_of
from semgen_hf.data.tables.row import Row
from semgen_hf.data.vectors.in_memory import Space, table_of
from semgen_hf.hub.bundled import bundled_names
from semgen_hf.modeling.modeling_generator import GeneratorModel
from semgen_hf.modeling.processing_semgen import SemGenProcessor

from .arguments import CONFIG_KEYS, ModelRecipe, RecipeArguments
from .corpus import check_rows
from .starting_point import initial_config, initial_model, word_table_for


def new_generator(
    rows: Iterable[Mapping[str, Any]],
    word_vectors: Space,
    *,
    language: str | None = None,
    contextual_model: str | os.PathLike | None = None,
    vocabulary: str = "subword",
    wordnet: str | os.PathLike | None = None,
    **config: Any,
) -> tuple[GeneratorModel, SemGenProcessor]:
    """Return an untrained generator and its processor, with sizes that fit each other, as `semgen train` starts them.

    Args:
        rows: The training rows, such as a `datasets.Dataset`, with the columns of docs/files.md. A GRU's tokenizer is
            trained on them.
        word_vectors: A file of vectors, "small" for the bundled ones, a dict from words to vectors, gensim's
            KeyedVectors, or a pair of words and a matrix.
        language, contextual_model, vocabulary, wordnet: As in a recipe.
        **config: Values of the model's config. With a `backbone_model`, the generator is an adapter on that causal
            language model, and with a `baseline` that baseline. Otherwise it is the paper's GRU. By default its
            `variant` writes whatever the rows have: definitions, usages or both.

    Returns:
        The model and the processor.

    Example:
        >>> rows = [{"word": "owl", "context": "An owl hooted.", "definition": "a bird of the night"}]
        >>> model, processor = new_generator(rows, {"owl": [1.0, 2.0]}, hidden_size=16, use_contextual=False)
        >>> model.config.embedding_size
        2
    """
    if unknown := config.keys() - CONFIG_KEYS:
        raise ValueError(f"No generator's config has {min(unknown)}. See docs/models.md.")
    if isinstance(rows, Mapping):
        raise ValueError("The rows are a dict, such as a DatasetDict. Give one split of it.")
    if vocabulary not in ("subword", "word"):
        raise ValueError(f"There is no vocabulary {vocabulary!r}. Choose subword or word.")
    records = rows.to_dict("records") if hasattr(rows, "iterrows") else rows  # type: ignore[attr-defined]
    entries = [entry_of(Row(f"Row {number}", dict(cells))) for number, cells in enumerate(records)]
    args = RecipeArguments(language=language, vocabulary=vocabulary, wordnet=str(wordnet) if wordnet else None)
    args.contextual_model = str(contextual_model) if contextual_model else None
    args.word_vectors = word_vectors if isinstance(word_vectors, str) and word_vectors in bundled_names() else None
    table = word_table_for(args) if args.word_vectors else table_of(word_vectors)
    if "baseline" not in config and any(entry.usage for entry in entries):
        config.setdefault("variant", "parallel" if any(entry.definition for entry in entries) else "usage")
    recipe = ModelRecipe(args, config, generation={})
    settings = initial_config(recipe)
    check_rows(entries, settings.tasks, table, args)
    return initial_model(recipe, settings, entries, table, layer=None)
