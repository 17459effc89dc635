"""Training a generator from a recipe."""

import shutil
from pathlib import Path

from transformers import AutoModel, AutoProcessor, EarlyStoppingCallback, set_seed

from .arguments import Recipe
from .corpus import load_corpus
from .dataset import build_dataset
from .pretraining import pretrain
from .records import save_records
from .resuming import check_resumable, last_checkpoint
from .starting_point import dwe_layer, initial_config, initial_model, word_table_for
from .trainer import SemGenTrainer


def train(recipe: Recipe) -> dict[str, float]:
    """Train or resume, leave the best model in `output_dir`, and return its validation metrics."""
    args, training = recipe.args, recipe.training
    set_seed(training.seed)
    pretrains = args.epochs_of_pretraining > 0
    config, table, layer = initial_config(recipe), word_table_for(args), dwe_layer(args)
    areas = layer.areas if layer else (config.dwe or {}).get("areas", ())
    train_entries, validation_entries = load_corpus(args, table, config.tasks, list(areas))

    resume = training.resume_from_checkpoint or last_checkpoint(training.output_dir)
    initial = Path(training.output_dir) / "initial"
    # One process builds the model and the features, so that all work with the same vocabulary.
    with training.main_process_first(local=training.save_on_each_node):
        if resume:
            check_resumable(resume, recipe)
        elif training.should_save:
            for part in initial_model(recipe, config, train_entries, table, layer):
                part.save_pretrained(initial)
        processor = AutoProcessor.from_pretrained(resume or initial)
        train_set = build_dataset(train_entries, processor, args.cache_dir)
        validation_set = build_dataset(validation_entries, processor, args.cache_dir)

    start = resume or (pretrain(recipe, initial) if pretrains else initial)
    trainer = SemGenTrainer(
        model=AutoModel.from_pretrained(start),
        args=training,
        train_dataset=train_set,
        eval_dataset=validation_set,
        processing_class=AutoProcessor.from_pretrained(start),
    )
    if args.early_stopping_patience:
        trainer.add_callback(EarlyStoppingCallback(args.early_stopping_patience, args.early_stopping_threshold))
    trainer.train(resume_from_checkpoint=resume)
    metrics = trainer.evaluate()
    if training.should_save:  # Before the model, which Trainer may push with them.
        save_records(args, train_entries, metrics, training.output_dir)
        shutil.rmtree(initial, ignore_errors=True)
    trainer.save_state()
    trainer.save_metrics("eval", metrics, combined=False)
    trainer.save_model()
    return metrics
