"""Unconditional pre-training: the decoders learn running text, with zeros for the word and no context."""

import copy
import math
import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import datasets
from transformers import AutoModel, AutoProcessor
from transformers.trainer_utils import IntervalStrategy, SaveStrategy

from semgen_hf.data.corpora.prose import read_sentences
from semgen_hf.modeling.modeling_generator import GeneratorModel
from semgen_hf.modeling.modeling_semgen import SemGenDecoder

from .arguments import Recipe
from .resuming import last_checkpoint
from .trainer import SemGenTrainer

SAVE_STEPS = 500


def pretrain(recipe: Recipe, initial: Path) -> Path:
    """Train the model in `initial` on the recipe's text, or resume that, and give the folder of the result."""
    training, folder = copy.copy(recipe.training), Path(recipe.training.output_dir) / "pretrained"
    if (folder / "trainer_state.json").exists():
        return folder
    resume = last_checkpoint(str(folder))
    with TemporaryDirectory() as cache:  # On disk, since WikiText-103 has four million sentences.
        text = _as_dataset(recipe.args.pretrain_file, cache)
        batch = training.train_batch_size * training.gradient_accumulation_steps * training.world_size
        steps = math.ceil(recipe.args.epochs_of_pretraining * len(text) / batch)
        training.max_steps = min(steps, training.max_steps) if training.max_steps > 0 else steps
        training.output_dir, training.push_to_hub, training.ddp_find_unused_parameters = str(folder), False, True
        training.eval_strategy, training.eval_on_start, training.load_best_model_at_end = (
            IntervalStrategy.NO,
            False,
            False,
        )
        training.save_strategy, training.save_steps, training.save_total_limit = SaveStrategy.STEPS, SAVE_STEPS, 1
        training.metric_for_best_model, training.train_sampling_strategy = None, "random"
        trainer = SemGenTrainer(
            model=_starting_from_zero(AutoModel.from_pretrained(resume or initial)),
            args=training,
            train_dataset=text.with_transform(_unconditional),
            processing_class=AutoProcessor.from_pretrained(resume or initial),
        )
        trainer.train(resume_from_checkpoint=resume)
    trainer.save_model()
    trainer.save_state()
    trainer.accelerator.wait_for_everyone()
    return folder


def _starting_from_zero(model: GeneratorModel) -> GeneratorModel:
    """The paper sets s_0 to zero, where eq. 8 would give its bias."""
    for decoder in model.modules():
        if isinstance(decoder, SemGenDecoder) and decoder.to_state is not None:
            decoder.to_state.register_forward_hook(lambda module, inputs, state: 0 * state)
    return model


def _sentences(path: str | os.PathLike) -> Iterator[dict[str, str]]:
    return ({"text": sentence} for sentence in read_sentences(path))


def _as_dataset(path: str | None, cache: str) -> datasets.Dataset:
    try:
        return datasets.Dataset.from_generator(_sentences, cache_dir=cache, gen_kwargs={"path": path})
    except datasets.exceptions.DatasetGenerationError as error:
        raise (error.__cause__ or error) from None


def _unconditional(batch: dict[str, list[str]]) -> dict[str, list]:
    """Rows as `build_dataset` gives them."""
    texts = batch["text"]
    blanks = {name: [""] * len(texts) for name in ("word", "context", "area")}
    return blanks | {"span": [(0, 0)] * len(texts), "definition": texts, "usage": texts}
