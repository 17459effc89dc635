"""Training a generator from a recipe."""

import shutil
from functools import partial
from pathlib import Path

from transformers import AutoModel, AutoProcessor, set_seed

from semgen_hf.modeling.processing_semgen import SemGenProcessor
from semgen_hf.onnx_engine.bert_engine import bert_engine

from .arguments import Recipe
from .corpus import load_corpus
from .dataset import build_dataset
from .precision import halve_frozen_matrices
from .pretraining import pretrain
from .records import save_records
from .resuming import (
    ResumableEarlyStopping,
    check_resumable,
    digest_of,
    finished_state,
    kept_from_the_hub,
    last_checkpoint,
)
from .reward import RewardTrainer
from .search_choices import with_search_choices
from .starting_point import dwe_layer, initial_config, initial_model, word_table_for
from .trainer import SemGenTrainer


def train(recipe: Recipe) -> dict[str, float]:
    """Train or resume, leave the best model in `output_dir`, and return its validation metrics."""
    parent = recipe.args.model_name_or_path
    if parent and Path(parent).resolve() == Path(recipe.training.output_dir).resolve():
        raise ValueError(f"The run would overwrite {parent}, which it starts from. Choose another --output_dir.")
    if recipe.args.learn_search and not parent:
        raise ValueError("learn_search teaches a trained model its own choices. Name it with --model_name_or_path.")
    with kept_from_the_hub(Path(recipe.training.output_dir) / "pretrained", recipe.training) as pretrained:
        return _train(recipe, pretrained)


def _train(recipe: Recipe, pretrained: Path) -> dict[str, float]:
    args, training = recipe.args, recipe.training
    set_seed(training.seed)
    pretrains = args.epochs_of_pretraining > 0
    config, table, layer = initial_config(recipe), word_table_for(args), dwe_layer(args)
    areas = layer.areas if layer else (config.dwe or {}).get("areas", ())
    train_entries, validation_entries = load_corpus(args, table, config.tasks, list(areas))
    config.training_rows = digest_of(train_entries)

    resume = training.resume_from_checkpoint or last_checkpoint(training.output_dir)
    if earlier := resume or (pretrains and last_checkpoint(str(pretrained))):
        check_resumable(earlier, recipe, config.training_rows)
    taught = with_search_choices(train_entries, recipe) if args.learn_search else train_entries
    initial = Path(training.output_dir) / "_initial"
    # One process builds the model and the features, so that all work with the same vocabulary.
    with training.main_process_first(local=training.save_on_each_node):
        if training.should_save and not resume:
            for part in initial_model(recipe, config, train_entries, table, layer):
                part.save_pretrained(initial)
        processor = _processor(resume or initial, args.engine)
        train_set = build_dataset(taught, processor, args.cache_dir, training.device)
        validation_set = build_dataset(validation_entries, processor, args.cache_dir, training.device)

    finished = finished_state(resume, recipe) if resume else None
    best = finished.best_model_checkpoint if finished and training.load_best_model_at_end else None
    start = best if best and Path(best).is_dir() else resume
    start = start or (pretrain(recipe, initial, pretrained) if pretrains else initial)
    model = AutoModel.from_pretrained(start)
    if training.bf16:
        halve_frozen_matrices(model)
    trainer = (partial(RewardTrainer, weight=args.reward_weight) if args.reward_weight else SemGenTrainer)(
        model=model,
        args=training,
        train_dataset=train_set,
        eval_dataset=validation_set,
        processing_class=_processor(start, args.engine),
    )
    if finished:
        trainer.state = finished
    else:
        if args.early_stopping_patience:
            trainer.add_callback(ResumableEarlyStopping(args.early_stopping_patience, args.early_stopping_threshold))
        trainer.train(resume_from_checkpoint=resume)
    metrics = trainer.evaluate()
    if training.should_save:  # The records are saved first, since Trainer may push them with the model.
        save_records(args, train_entries, metrics, training.output_dir)
        shutil.rmtree(initial, ignore_errors=True)
    trainer.save_state()
    trainer.save_metrics("eval", metrics, combined=False)
    trainer.save_model()
    return metrics


def _processor(folder: str | Path, engine: str) -> SemGenProcessor:
    """Load the processor in `folder`, and run its contextual encoder on `engine`."""
    processor = AutoProcessor.from_pretrained(folder)
    if engine == "onnx" and processor.contextual_encoder:
        processor.contextual_encoder.use_engine(bert_engine)
    return processor
