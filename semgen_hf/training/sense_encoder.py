"""Training the sense encoder with Trainer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import torch
from transformers import AutoTokenizer, BatchFeature, Trainer, TrainingArguments, set_seed

from semgen_hf.data.corpora.open_data import OpenData
from semgen_hf.data.corpora.sense_uses import SenseUses, UseGroup
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.hub.bundled import bundled_inflections
from semgen_hf.hub.provenance import Provenance
from semgen_hf.modeling.modeling_senses import SenseEncoderModel
from semgen_hf.modeling.processing_senses import SenseEncoderProcessor

from .resuming import last_checkpoint


@dataclass
class SenseArguments:
    """What to train on, and what to start from."""

    encoder_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    wordnet: str | None = None
    semcor: str | None = None
    wiktionary: str | None = None
    max_uses_per_sense: int = 24


def train_sense_encoder(args: SenseArguments, training: TrainingArguments) -> dict[str, float]:
    """Train or resume, leave the model in `output_dir`, and return its validation metrics."""
    set_seed(training.seed)
    model = SenseEncoderModel.from_encoder(args.encoder_model)
    processor = SenseEncoderProcessor(AutoTokenizer.from_pretrained(args.encoder_model), bundled_inflections())
    uses = SenseUses(OpenData(WordNet(args.wordnet), args.semcor, args.wiktionary))
    groups, validation = uses.training(args.max_uses_per_sense), uses.validation()
    training.remove_unused_columns = False
    training.prediction_loss_only = True  # The logits are as wide as each batch has glosses.
    trainer = Trainer(model, training, partial(collate, processor), groups, validation, processing_class=processor)
    trainer.train(resume_from_checkpoint=training.resume_from_checkpoint or last_checkpoint(training.output_dir))
    if training.should_save:
        sources = [name for name in ("semcor", "wiktionary") if getattr(args, name)]
        Provenance().trained_on("wordnet", *sources).save(training.output_dir)
    trainer.save_model()
    metrics = trainer.evaluate() | {"eval_accuracy": accuracy(model, processor, validation)} if validation else {}
    trainer.save_metrics("eval", metrics, combined=False)
    return metrics


def collate(processor: SenseEncoderProcessor, groups: Sequence[UseGroup]) -> BatchFeature:
    """A use must tell its gloss from its word's others, and from those of the batch's other words."""
    glosses = list(dict.fromkeys(gloss for group in groups for gloss in group.glosses))  # Synonyms share theirs.
    uses = [use for group in groups for use in group.uses]
    batch = processor(context=[use.context for use in uses], span=[use.span for use in uses], gloss=glosses)
    batch["labels"] = torch.tensor([glosses.index(use.gloss) for use in uses])
    return batch


@torch.no_grad()
def accuracy(model: SenseEncoderModel, processor: SenseEncoderProcessor, groups: Sequence[UseGroup]) -> float:
    """The percentage of uses whose own gloss is the nearest of their word's, of any part of speech."""
    batches = (collate(processor, [group]).to(model.device) for group in groups)
    hits = [model.eval()(**batch).logits.argmax(1) == batch["labels"] for batch in batches]
    return 100 * torch.cat(hits).float().mean().item()
