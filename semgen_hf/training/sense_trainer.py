"""Training the sense encoder with Trainer."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoTokenizer, BatchFeature, TrainingArguments, set_seed

from semgen_hf.data.corpora.open_data import OpenData
from semgen_hf.data.corpora.sense_uses import SenseUses, TaggedUse, UseGroup, by_word
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.hub.bundled import bundled_inflections
from semgen_hf.hub.provenance import Provenance, wordnet_source
from semgen_hf.modeling.modeling_senses import SenseEncoderModel, Side
from semgen_hf.modeling.portable import Settings
from semgen_hf.modeling.processing_senses import SenseEncoderProcessor

from .cards import CardTrainer
from .resuming import last_checkpoint

# Other words' sense texts set the scale of the cosines. They get a low prior, since some are near synonyms.
OTHER_WORDS_LOGIT = -3.0


@dataclass
class SenseArguments:
    """The data that the sense encoder trains on, and the model that it starts from.

    `stages` has the epochs of each stage. The stages train the side for uses and the side for sense texts in turn.
    """

    encoder_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    adapter_rank: int = 32
    wordnet: str | None = None
    semcor: str | None = None
    wiktionary: str | None = None
    semcor_repeats: int = 2
    stages: list[float] = field(default_factory=lambda: [0.6, 1.0, 0.22])


def train_sense_encoder(args: SenseArguments, training: TrainingArguments) -> dict[str, float]:
    """Train or resume, leave the model in `output_dir`, and return its validation metrics."""
    if training.resume_from_checkpoint:
        raise ValueError("Each stage resumes from its own folder in --output_dir. Leave out --resume_from_checkpoint.")
    if not args.stages:
        raise ValueError("There is no stage to train. Give --stages the epochs of at least one.")
    set_seed(training.seed)
    model = SenseEncoderModel.from_encoder(args.encoder_model, args.adapter_rank)
    processor = SenseEncoderProcessor(AutoTokenizer.from_pretrained(args.encoder_model), bundled_inflections())
    uses = SenseUses(OpenData(WordNet(args.wordnet), args.semcor, args.wiktionary))
    groups, validation = uses.training(args.semcor_repeats), uses.validation()
    for number, epochs in enumerate(args.stages):
        stage = copy.copy(training)
        stage.output_dir, stage.num_train_epochs = str(Path(training.output_dir, f"stage-{number + 1}")), epochs
        stage.seed += number  # Each stage sees the data in another order.
        side: Side = "gloss" if number % 2 else "use"
        trainer = SenseTrainer(
            model, stage, side, by_word(groups) if side == "gloss" else groups, validation, processor
        )
        trainer.train(resume_from_checkpoint=last_checkpoint(stage.output_dir))
    trainer.args.output_dir = training.output_dir
    if training.should_save:
        sources = [name for name in ("semcor", "wiktionary") if getattr(args, name)]
        Provenance().trained_on(wordnet_source(uses.data.wordnet.name), *sources).save(training.output_dir)
    trainer.save_model()
    metrics = trainer.evaluate() if validation else {}
    trainer.save_metrics("eval", metrics, combined=False)
    return metrics


def collate(groups: Sequence[UseGroup]) -> Settings:
    """Return a batch: the uses, their distinct sense texts, a prior for each pair, and each use's right text.

    The priors are log counts. They are added to the logits, so that the encoder learns what frequency does not tell.
    """
    uses = [use for group in groups for use in group]
    columns = {text: place for place, text in enumerate(dict.fromkeys(text for use in uses for text in use.choices))}
    priors = torch.full((len(uses), len(columns)), OTHER_WORDS_LOGIT)
    for row, use in zip(priors, uses, strict=True):
        row[[columns[text] for text in use.choices]] = torch.tensor([*use.choices.values()]).log1p()
    labels = torch.tensor([columns[use.right] for use in uses])
    return {"use": uses, "gloss": list(columns), "priors": priors, "labels": labels}


class SenseTrainer(CardTrainer):
    """A Trainer for the heads and one side's adapter.

    The other side stands still, so each of its texts is encoded only once. With both sides moving, a batch of sentences
    would need twenty times its own length in sense texts.
    """

    def __init__(
        self,
        model: SenseEncoderModel,
        args: TrainingArguments,
        side: Side,
        train_dataset: list[UseGroup],
        eval_dataset: list[UseGroup],
        processor: SenseEncoderProcessor,
    ) -> None:
        for name, weight in model.encoder.named_parameters():
            weight.requires_grad_(f".{side}." in name)
        args.remove_unused_columns = False
        super().__init__(
            model,
            args,
            collate,
            train_dataset,
            eval_dataset,
            processing_class=processor,
            compute_metrics=lambda results: {"accuracy": 100 * results.predictions.mean().item()},
        )
        self.sense_encoder, self.processor, self.side = model, processor, side
        self.still: Side = "use" if side == "gloss" else "gloss"
        self._kept: dict[TaggedUse | str, Tensor] = {}
        self._neighbours: dict[object, Sequence] = {use: group for group in _by_context(train_dataset) for use in group}

    def compute_loss(self, model: nn.Module, inputs: Settings, *_: Any, **__: Any) -> Tensor:
        # DataParallel would split the uses from their sentences and sense texts.
        logits = self._logits(self.sense_encoder if isinstance(model, nn.DataParallel) else model, inputs)
        return F.cross_entropy(logits, inputs["labels"])

    @torch.no_grad()
    def prediction_step(self, model: nn.Module, inputs: Settings, *_: Any, **__: Any) -> tuple[Tensor, Tensor, Tensor]:
        """Return the loss, whether the best of each use's choices is right, and the labels."""
        inputs = self._prepare_inputs(inputs)
        logits, labels = self._logits(self.sense_encoder, inputs), inputs["labels"]
        best = logits.masked_fill(inputs["priors"] < 0, -torch.inf).argmax(1)
        return F.cross_entropy(logits, labels), (best == labels).float(), labels

    def _logits(self, model: nn.Module, inputs: Settings) -> Tensor:
        states = {f"{self.still}_states": self._still_states(inputs[self.still])}
        return model(**self._tokens(self.side, inputs[self.side]), **states).logits + inputs["priors"]

    @torch.no_grad()
    def _still_states(self, items: list[TaggedUse | str]) -> Tensor:
        """Return the items' states on the side that stands still, and encode only those that are not kept yet.

        The other uses in a missing use's sentence are encoded with it.
        """
        missing = [item for item in items if item not in self._kept]
        if missing := list(
            dict.fromkeys(neighbour for item in missing for neighbour in self._neighbours.get(item, [item]))
        ):
            with self.accelerator.autocast():
                states = self.sense_encoder.encode(self.still, *self._tokens(self.still, missing).values())
            self._kept |= dict(zip(missing, states.float(), strict=True))
        return torch.stack([self._kept[item] for item in items])

    def _tokens(self, side: Side, items: list[Any]) -> BatchFeature:
        if side == "gloss":
            return self.processor(gloss=items).to(self.args.device)
        contexts, spans = [use.context for use in items], [use.span for use in items]
        return self.processor(context=contexts, span=spans).to(self.args.device)


def _by_context(groups: list[UseGroup]) -> list[UseGroup]:
    """Return the distinct uses grouped by their sentence, since one pass over a sentence encodes all its uses."""
    contexts = defaultdict(list)
    for use in dict.fromkeys(use for group in groups for use in group):
        contexts[use.context].append(use)
    return list(contexts.values())
