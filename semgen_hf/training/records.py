"""What a run leaves beside its model: the data that it saw, for scoring, and its provenance, for the card."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath

from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.entry import Entry
from semgen_hf.hub.bundled import bundled_names, resolve_model
from semgen_hf.hub.fingerprint import Fingerprint
from semgen_hf.hub.provenance import Provenance, wordnet_source

from .arguments import RecipeArguments


def save_records(args: RecipeArguments, entries: Sequence[Entry], metrics: Mapping[str, float], folder: str) -> None:
    """Save into `folder` a fingerprint of the training entries, and the model's sources and perplexities."""
    parent = args.model_name_or_path and resolve_model(args.model_name_or_path)
    # If the parent's training data is unknown, so is this model's, and no fingerprint is saved.
    if fingerprint := (Fingerprint.of_checkpoint(parent) if parent else Fingerprint()):
        fingerprint.add(entries).save(folder)

    if parent:
        provenance = Provenance.of_checkpoint(parent)
    else:
        vectors = args.word_vectors or ""
        provenance = Provenance().trained_on("glove" if vectors in bundled_names() else _file("Word vectors", vectors))
    sources = [_file("Rows", args.train_file)] if args.train_file else [wordnet_source(WordNet(args.wordnet).name)]
    if args.epochs_of_pretraining:
        sources.append(_file("Text", args.pretrain_file or ""))
    provenance = provenance.trained_on(*sources, *(name for name in ("semcor", "wiktionary") if getattr(args, name)))
    data = PurePath(args.validation_file).name if args.validation_file else "validation rows"
    for task in ("definition", "usage"):
        if perplexity := metrics.get(f"eval_{task}_perplexity"):
            provenance = provenance.with_result(f"{task}-generation", data, {"perplexity": perplexity})
    provenance.save(folder)


def _file(kind: str, path: str) -> str:
    return f"{kind} from {PurePath(path).name}"
