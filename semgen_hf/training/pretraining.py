"""Unconditional pre-training: the decoders learn running text, with zeros for the word and no context."""

import copy
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import datasets
from transformers import AutoModel, AutoProcessor
from transformers.trainer_utils import IntervalStrategy, SaveStrategy

from semgen_hf.data.corpora.prose import read_sentences
from semgen_hf.modeling.modeling_generator import GeneratorModel
from semgen_hf.modeling.modeling_semgen import SemGenDecoder

from .arguments import Recipe
from .dataset import cache_folder
from .resuming import last_checkpoint
from .trainer import SemGenTrainer

SAVE_STEPS = 500


def pretrain(recipe: Recipe, initial: Path, folder: Path) -> Path:
    """Train the model in `initial` on the recipe's text, or resume that run, and return `folder`, which holds it."""
    training = copy.copy(recipe.training)
    if (folder / "trainer_state.json").exists():
        return folder
    resume = last_checkpoint(str(folder))
    text = _as_dataset(Path(recipe.args.pretrain_file or ""), cache_folder(recipe.args.cache_dir))
    batch = training.train_batch_size * training.gradient_accumulation_steps * training.world_size
    steps = math.ceil(recipe.args.epochs_of_pretraining * len(text) / batch)
    training.max_steps = min(steps, training.max_steps) if training.max_steps > 0 else steps
    training.output_dir, training.push_to_hub, training.ddp_find_unused_parameters = str(folder), False, True
    training.eval_strategy, training.eval_on_start, training.load_best_model_at_end = IntervalStrategy.NO, False, False
    training.save_strategy, training.save_steps, training.save_total_limit = SaveStrategy.STEPS, SAVE_STEPS, 1
    training.metric_for_best_model, training.train_sampling_strategy = None, "random"
    model = _starting_from_zero(AutoModel.from_pretrained(resume or initial))
    trainer = SemGenTrainer(
        model=model,
        args=training,
        train_dataset=text.with_transform(partial(_unconditional, model.config.embedding_size)),
        processing_class=AutoProcessor.from_pretrained(resume or initial),
    )
    trainer.train(resume_from_checkpoint=resume)
    trainer.save_model()
    trainer.save_state()
    trainer.accelerator.wait_for_everyone()
    return folder


def _starting_from_zero(model: GeneratorModel) -> GeneratorModel:
    """Make the model's decoders start from a state of zeros, and return the model.

    The paper sets s_0 to zero in pre-training, where its eq. 8 would give the layer's bias.
    """
    for decoder in model.modules():
        if isinstance(decoder, SemGenDecoder) and decoder.to_state is not None:
            decoder.to_state.register_forward_hook(lambda module, inputs, state: 0 * state)
    return model


def _sentences(path: Path, stamp: object) -> Iterator[dict[str, str]]:
    """Yield a row for each sentence of a file. `stamp` is unused here, and only enters the dataset cache's key."""
    return ({"text": sentence} for sentence in read_sentences(path))


def _as_dataset(path: Path, cache: Path) -> datasets.Dataset:
    """Return the sentences of a file as a dataset on disk, since WikiText-103 has four million of them.

    The dataset stays in the cache afterwards, because Windows cannot delete a memory-mapped file.
    """
    stamp = (path.stat().st_size, path.stat().st_mtime_ns) if path.is_file() else None  # Part of the cache's key
    arguments = {"path": path.resolve(), "stamp": stamp}
    try:
        return datasets.Dataset.from_generator(_sentences, cache_dir=str(cache), gen_kwargs=arguments)
    except datasets.exceptions.DatasetGenerationError as error:
        raise (error.__cause__ or error) from None


def _unconditional(size: int, batch: dict[str, list[str]]) -> dict[str, list]:
    """Turn a batch of sentences into rows with a zero vector, and the sentence as the text of both tasks."""
    texts = batch["text"]
    return {"vector": [[0.0] * size] * len(texts), "definition": texts, "usage": texts}
