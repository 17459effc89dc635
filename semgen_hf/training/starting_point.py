"""The model and processor that a run starts from: new ones, or another checkpoint's."""

import warnings
from collections.abc import Sequence
from dataclasses import fields
from itertools import chain

from torch import nn
from transformers import AutoConfig, AutoModel, AutoProcessor, GenerationConfig, PreTrainedTokenizerFast

from semgen_hf.data.corpora.morphology import with_lemminflect
from semgen_hf.data.corpora.prose import read_sentences
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.entry import Entry
from semgen_hf.data.vectors.adagram import read_adagram
from semgen_hf.data.vectors.prototypes import fit_senses
from semgen_hf.data.vectors.reading import read_vectors
from semgen_hf.hub.bundled import bundled_names, checkpoint, load_dwe, load_word_table, resolve_model
from semgen_hf.language.codes import language_code
from semgen_hf.language.library_forms import LibraryForms
from semgen_hf.modeling.configuration_baseline import BaselineConfig
from semgen_hf.modeling.configuration_generator import GeneratorConfig
from semgen_hf.modeling.configuration_semgen_lm import SemGenLMConfig
from semgen_hf.modeling.contextual_encoder import ContextualEncoder
from semgen_hf.modeling.encoder_loading import load_encoder
from semgen_hf.modeling.inflections import ENGLISH, Inflections, fold, tokens_of
from semgen_hf.modeling.modeling_baseline import BaselineModel
from semgen_hf.modeling.modeling_dwe import DWELayer
from semgen_hf.modeling.modeling_generator import GeneratorModel
from semgen_hf.modeling.modeling_semgen import SemGenModel
from semgen_hf.modeling.modeling_semgen_lm import SemGenLMModel
from semgen_hf.modeling.pretrained import hub_commit
from semgen_hf.modeling.processing_baseline import BaselineProcessor
from semgen_hf.modeling.processing_semgen import SemGenProcessor
from semgen_hf.modeling.processing_semgen_lm import SemGenLMProcessor
from semgen_hf.modeling.word_table import WordTable

from .arguments import ModelRecipe, RecipeArguments
from .priors import log_frequencies, token_vectors, vector_scale, warm_contextual, warm_prefix
from .vocabulary import backbone_tokenizer, train_tokenizer

CONTEXTUAL_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FREQUENT_WORDS = 50_000  # Outside English, a checkpoint has the forms of these and of the training words.
GENERATION_DEFAULTS = {"max_new_tokens": 48, "no_repeat_ngram_size": 2, "use_cache": True}


def word_table_for(args: RecipeArguments) -> WordTable:
    """Return the run's word vectors: the parent model's, bundled ones, or those of a file."""
    if source := args.model_name_or_path or (args.word_vectors in bundled_names() and args.word_vectors):
        if source in bundled_names() and language_code(args.language) != ENGLISH:
            raise ValueError(
                f"{source} has English words. For {args.language!r}, train the recipe `language` with that language's "
                "--word_vectors."
            )
        return load_word_table(source)
    if not args.word_vectors:
        raise ValueError("The recipe names no word vectors. Add --word_vectors FILE, a GloVe or word2vec file.")
    table = read_vectors(args.word_vectors, args.max_words, args.trust_pickle)
    return table.quantized() if args.quantize_word_vectors else table


def initial_config(recipe: ModelRecipe) -> GeneratorConfig:
    """Return the parent model's config, or a new one, with the recipe's values set in it."""
    kind, inherited = recipe.config_class, {}
    if recipe.args.model_name_or_path:
        parent = AutoConfig.from_pretrained(resolve_model(recipe.args.model_name_or_path, GeneratorConfig))
        kind, inherited = type(parent), parent.to_dict() | {"confidence_weights": None}
    if foreign := recipe.config.keys() - {key.name for key in fields(kind)}:
        raise ValueError(f"A model of type {kind.model_type} has no {min(foreign)}. Take it out of the recipe.")
    return kind(**inherited | recipe.config)


def dwe_layer(args: RecipeArguments) -> DWELayer | None:
    """Return the DWE layer that the recipe asks for, or None if it names no DWE model."""
    if not args.dwe_model:
        return None
    return load_dwe(args.dwe_model).layer(keep=args.dwe_keep, drop=args.dwe_drop, tune=args.dwe_tune)


def initial_model(
    recipe: ModelRecipe, config: GeneratorConfig, entries: Sequence[Entry], table: WordTable, layer: DWELayer | None
) -> tuple[GeneratorModel, SemGenProcessor]:
    """Return the model and processor to train: those of the parent checkpoint, or new ones."""
    args = recipe.args
    model: GeneratorModel
    if args.model_name_or_path:
        source = resolve_model(args.model_name_or_path)
        model, processor = _warm_model(source, config), AutoProcessor.from_pretrained(source)
        if args.language and language_code(args.language) != processor.language:
            raise ValueError(
                f"{args.model_name_or_path} reads the language {processor.language!r}, and so do its word vectors. For "
                f"{args.language!r}, start a new model, as the recipe `language` does."
            )
        if args.contextual_model:
            processor.contextual_encoder = _contextual_encoder(args)
    elif isinstance(config, SemGenLMConfig):
        model, processor = _new_lm(args, config, entries, table)
    elif isinstance(config, BaselineConfig):
        model, processor = _new_baseline(args, config, entries, table)
    else:
        model, processor = _new_gru(args, config, entries, table)
    processor.headword_marker = config.headword_marker
    if layer:
        model.set_dwe(layer)
    if not args.model_name_or_path:
        model.generation_config.update(**GENERATION_DEFAULTS)
        if isinstance(model, SemGenLMModel):
            warm_prefix(model, processor)
            warm_contextual(model, processor, entries)
    # Made anew, since Transformers treats settings that it derived from a model's config as mere defaults.
    settings = {name: value for name, value in model.generation_config.to_diff_dict().items() if name[0] != "_"}
    model.generation_config = GenerationConfig(**settings | recipe.generation)
    return model, processor


def _new_gru(
    args: RecipeArguments, config: GeneratorConfig, entries: Sequence[Entry], table: WordTable
) -> tuple[GeneratorModel, SemGenProcessor]:
    encoder = _contextual_encoder(args) if config.use_contextual else None
    processor = SemGenProcessor(_tokenizer(args, config, entries), table, _inflections(args, table, entries), encoder)
    if processor.contextual_encoder:
        config.num_contextual_layers, config.contextual_size = processor.contextual_encoder.shape
    return _with_priors(SemGenModel, config, processor, entries), processor


def _new_baseline(
    args: RecipeArguments, config: BaselineConfig, entries: Sequence[Entry], table: WordTable
) -> tuple[GeneratorModel, SemGenProcessor]:
    processor = BaselineProcessor(_tokenizer(args, config, entries), table, _inflections(args, table, entries))
    if config.baseline == "s_i_adaptive":
        if args.sense_vectors:
            processor.sense_table = read_adagram(args.sense_vectors)
        else:
            contexts = dict.fromkeys(entry.context for entry in entries if entry.context)
            prose = read_sentences(args.pretrain_file) if args.pretrain_file else ()
            processor.sense_table = fit_senses(chain(contexts, prose), table)
        config.sense_size = processor.sense_table.size
    return _with_priors(BaselineModel, config, processor, entries), processor


def _tokenizer(args: RecipeArguments, config: GeneratorConfig, entries: Sequence[Entry]) -> PreTrainedTokenizerFast:
    """Train a tokenizer on the distinct definitions, contexts and usages of the entries."""
    texts = dict.fromkeys(text for entry in entries for text in (entry.definition, entry.context, entry.usage))
    return train_tokenizer(
        filter(None, texts), config.vocab_size, args.vocabulary, language_code(args.language) != ENGLISH
    )


def _with_priors(
    kind: type[GeneratorModel], config: GeneratorConfig, processor: SemGenProcessor, entries: Sequence[Entry]
) -> GeneratorModel:
    """Return a new model whose token embeddings start from the word vectors.

    The bias of an untied head starts from the tokens' frequencies. If the model has to learn those through its GRU, it
    stalls for hundreds of steps.
    """
    config.vocab_size, config.embedding_size = len(processor.tokenizer), processor.word_table.size
    config.vector_scale = vector_scale(processor.word_table)
    model, processor.headword_marker = kind(config), config.headword_marker
    vectors = token_vectors(processor.tokenizer, processor.word_table) * config.vector_scale
    for name, module in model.named_modules():
        if name.endswith("embed_tokens"):
            module.load_state_dict({"weight": vectors})
    for task in config.tasks:
        head = (model.decoders[task] if isinstance(model, SemGenModel) else model).head
        if isinstance(head, nn.Linear):
            head.bias.data = log_frequencies(task, entries, processor)
    return model


def _new_lm(
    args: RecipeArguments, config: SemGenLMConfig, entries: Sequence[Entry], table: WordTable
) -> tuple[SemGenLMModel, SemGenProcessor]:
    config.backbone_revision = hub_commit(config.backbone_model, config.backbone_revision)
    tokenizer = backbone_tokenizer(config.backbone_model, config.backbone_revision)
    config.vocab_size, config.embedding_size, config.headword_token_id = len(tokenizer), table.size, len(tokenizer) - 1
    config.pad_token_id, config.eos_token_id = tokenizer.pad_token_id, tokenizer.eos_token_id
    config.bos_token_id = config.decoder_start_token_id = tokenizer.bos_token_id
    encoder, inflections = _contextual_encoder(args), _inflections(args, table, entries)
    if config.use_contextual:
        config.contextual_size = encoder.shape[1]
    processor = SemGenLMProcessor(tokenizer, table, inflections, encoder, use_contextual=config.use_contextual)
    return SemGenLMModel(config), processor


def _contextual_encoder(args: RecipeArguments) -> ContextualEncoder:
    name = args.contextual_model or (
        CONTEXTUAL_MODEL if language_code(args.language) == ENGLISH else MULTILINGUAL_MODEL
    )
    name = checkpoint(name) if name in bundled_names() else name
    return load_encoder(name, hub_commit(name, args.contextual_revision))


def _inflections(args: RecipeArguments, table: WordTable, entries: Sequence[Entry]) -> Inflections:
    """Return the forms of the table's words. English ones come from LemmInflect and, if it is installed, WordNet."""
    if (code := language_code(args.language)) != ENGLISH:
        frequent, texts = (
            table.words[:FREQUENT_WORDS],
            (text for entry in entries for text in (entry.context, entry.usage)),
        )
        forms = {*map(fold, frequent), *(token for text in texts for token in tokens_of(text or ""))}
        return LibraryForms(code).table_for([*frequent, *(entry.word for entry in entries)], forms)
    try:
        listed = WordNet(args.wordnet).inflections(table.words)
    except FileNotFoundError as error:
        if args.wordnet:
            raise
        warnings.warn(f"Rarer irregular forms, such as 'oxen', will not be recognised. {error}", stacklevel=2)
        listed = Inflections()
    return with_lemminflect(listed, map(fold, table.words))


def _warm_model(source: str, config: GeneratorConfig) -> GeneratorModel:
    """Return a model with this config, which may be another variant, and the weights of `source`.

    A GRU decoder for a task that the source lacks starts as a copy of the source's first decoder.
    """
    old = AutoModel.from_pretrained(source)
    model = type(old)(config)
    model.generation_config = old.generation_config
    weights = old.state_dict()
    for task in set(config.tasks) - set(old.config.tasks) if isinstance(old, SemGenModel) else ():
        weights |= old.decoders[old.config.tasks[0]].state_dict(prefix=f"decoders.{task}.")
    try:
        model.load_state_dict(weights, strict=False)
    except RuntimeError as error:
        raise ValueError(f"The recipe's sizes differ from those of {source}. Leave them out of the recipe.") from error
    return model
