"""Publishing a model to the Hub whole: weights, processor, code and card."""

import os
import shutil
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import CommitInfo, HfApi
from safetensors.torch import load_file
from transformers import AutoProcessor, PreTrainedModel, ProcessorMixin
from transformers.utils import SAFE_WEIGHTS_NAME

from semgen_hf.data.files import checkpoint_file
from semgen_hf.modeling.configuration_dwe import DWEConfig
from semgen_hf.modeling.word_table import WORD_TABLE_NAME

from .cards import model_card
from .fingerprint import FINGERPRINT_NAME
from .provenance import Provenance
from .repositories import writing_to
from .repository_texts import README, is_edited, is_our_card, texts_in, texts_on_hub, write_texts


def publish(
    model: PreTrainedModel,
    repo_id: str,
    *,
    processor: ProcessorMixin | None = None,
    license: str | None = None,
    results: Sequence[str | os.PathLike] = (),
    tags: Sequence[str] | None = None,
    private: bool | None = None,
    token: bool | str | None = None,
    revision: str | None = None,
    max_shard_size: int | str = "50GB",
    **commit: Any,
) -> CommitInfo:
    """Upload a model with its processor, code and card in one commit, and return the commit.

    By default the processor is that of the checkpoint which `model` came from. `results` are files that `semgen
    evaluate --json` printed. `commit` goes to `HfApi.upload_folder`.
    """
    with tempfile.TemporaryDirectory() as staging:
        folder = Path(staging)
        model.save_pretrained(folder, max_shard_size=max_shard_size)
        processor = _save_processor_or_table(model, processor, folder)
        provenance = _inherit_records(model, folder)
        for report in results:
            provenance = provenance.with_report(report)
        provenance = replace(provenance, license=license or provenance.license)
        provenance.save(folder)

        api = HfApi(token=token)
        with writing_to(api, repo_id, private) as repo_id:
            if revision and not commit.get("create_pr"):
                api.create_branch(repo_id, branch=revision, exist_ok=True)
            card = model_card(repo_id, model.config, provenance, processor, tags or ())
            chosen = [key for key, value in {"license": license, "model-index": results, "tags": tags}.items() if value]
            write_texts(folder, card, _owners_texts(model, texts_on_hub(api, repo_id, revision)), chosen)
            return api.upload_folder(repo_id=repo_id, folder_path=folder, revision=revision, **commit)


def _owners_texts(model: PreTrainedModel, on_hub: dict[str, str]) -> dict[str, str]:
    """Return the README, LICENSE and NOTICE that the push must respect, by name.

    They are those on the Hub. But if the owner has edited our card in the model's local folder, and has not edited the
    README on the Hub, the local card is taken.
    """
    local = texts_in(Path(model.name_or_path)).get(README, "") if model.name_or_path else ""
    if is_our_card(local) and is_edited(local) and not (README in on_hub and is_edited(on_hub[README])):
        return on_hub | {README: local}
    return on_hub


def _save_processor_or_table(
    model: PreTrainedModel, processor: ProcessorMixin | None, folder: Path
) -> ProcessorMixin | None:
    """Save a model's processor and return it. For a DWE model, save its word table and return None."""
    if model.config.model_type == DWEConfig.model_type:
        _copy(model, WORD_TABLE_NAME, folder)
        return None
    if not (processor or _source_file(model, "processor_config.json")):
        raise ValueError("The model is of no use without its processor. Pass it as processor=.")
    processor = processor or AutoProcessor.from_pretrained(model.name_or_path, trust_remote_code=False, **model.origin)
    encoder = getattr(processor, "contextual_encoder", None)
    named_encoder = encoder.name if encoder and not encoder.is_carried else None
    for name in (named_encoder, getattr(model.config, "backbone_model", None)):
        if name and Path(name).is_dir():
            warnings.warn(f"The model loads {name}, a local folder that others will not have.", stacklevel=2)
    processor.save_pretrained(folder)
    return processor


def _inherit_records(model: PreTrainedModel, folder: Path) -> Provenance:
    """Return the provenance of the checkpoint that the model came from, and copy its fingerprint into `folder`.

    Both hold only for that checkpoint's weights. If the weights have changed, the scores and the fingerprint are left
    out, and the provenance says that there was further data.
    """
    provenance = Provenance.of_checkpoint(model.name_or_path, **model.origin)
    if saved := _source_file(model, SAFE_WEIGHTS_NAME):
        old = load_file(saved)
        new = {name: value for file in folder.glob("model*.safetensors") for name, value in load_file(file).items()}
        if old.keys() != new.keys() or not all(torch.equal(old[name].to(new[name].dtype), new[name]) for name in old):
            return provenance.trained_on("Further data that was not recorded")
        _copy(model, FINGERPRINT_NAME, folder)
    return provenance


def _source_file(model: PreTrainedModel, name: str) -> str | None:
    """Return the path of a file in the checkpoint that the model came from, or None if it has no such file."""
    return checkpoint_file(model.name_or_path, name, **model.origin)


def _copy(model: PreTrainedModel, name: str, folder: Path) -> None:
    if file := _source_file(model, name):
        shutil.copyfile(file, folder / name)
