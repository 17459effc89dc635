"""A checkpoint's model card."""

import html
import re
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import EvalResult, ModelCard, ModelCardData
from tabulate import tabulate
from transformers import PreTrainedConfig, ProcessorMixin

from semgen_hf.modeling.configuration_judge import JudgeConfig

from .bundled import folder_of
from .provenance import Provenance

TEMPLATE = folder_of("model_cards") / "template.md.jinja"


def model_card(
    repo_id: str,
    config: PreTrainedConfig,
    provenance: Provenance,
    processor: ProcessorMixin | None = None,
    tags: Sequence[str] = (),
) -> ModelCard:
    """Return the card for a generator, a sense encoder, a judge or a DWE model, with its data and scores."""
    name, backbone = repo_id.rpartition("/")[2], getattr(config, "backbone_model", None)
    if hasattr(config, "tasks"):  # isinstance would fail for a config class that came with the checkpoint's code.
        encoder = processor and processor.contextual_encoder
        facts = {"is_generator": True, "tasks": config.tasks, "variant": config.variant}
        facts |= {"carries_encoder": True} if encoder and encoder.is_carried else {"encoder": encoder and encoder.name}
        facts["baseline"] = getattr(config, "baseline", None)
        kind_tags = [f"{task}-generation" for task in config.tasks]
    elif config.model_type == JudgeConfig.model_type:
        facts, kind_tags = {"is_judge": True}, ["word-sense-disambiguation"]
    elif hasattr(config, "encoder_model"):
        facts = {"is_sense_encoder": True}
        backbone = config.encoder_model
        kind_tags = ["word-sense-disambiguation"]
    else:
        facts = {"size": config.hidden_size, "attributes": config.attributes}
        kind_tags = ["word-embeddings", "interpretability"]
    scores = [(result, key, value) for result in provenance.results for key, value in result["metrics"].items()]
    metadata = ModelCardData(
        library_name="transformers",
        license=provenance.license,
        language=getattr(processor, "language", None),
        tags=[*kind_tags, "semgen-hf", *tags],
        base_model=backbone if backbone and not Path(backbone).is_dir() else None,  # The Hub takes only its own ids.
        model_name=name,
        eval_results=[EvalResult(r["task"], _slug(r["data"]), r["data"], key, value) for r, key, value in scores]
        or None,
    )
    rows = [[result["task"], _as_text(result["data"]), key, value] for result, key, value in scores]
    signatures = [f"\n\n    {result['signature']}" for result in provenance.results if "signature" in result]
    return ModelCard.from_template(
        metadata,
        template_path=str(TEMPLATE),
        name=name,
        repo_id=repo_id,
        backbone=backbone,
        data=map(_as_text, provenance.data),
        results=rows
        and tabulate(rows, ["Task", "Data", "Metric", "Value"], "github", disable_numparse=True) + "".join(signatures),
        **facts,
    )


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-") or "data"


def _as_text(text: str) -> str:
    """Escape HTML and Markdown, so that a file's name cannot become markup."""
    return re.sub(r"([\[\]*`|])", r"\\\1", html.escape(text, quote=False))
