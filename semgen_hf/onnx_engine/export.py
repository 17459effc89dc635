"""A GRU generator and a sense encoder as a folder that needs no PyTorch. docs/onnx.md lists its files."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoProcessor

from semgen_hf.hub.bundled import folder_of, resolve_model
from semgen_hf.hub.licences import add_licences
from semgen_hf.modeling.carried_encoder import CarriedEncoder
from semgen_hf.modeling.configuration_semgen import SemGenConfig
from semgen_hf.modeling.configuration_senses import SenseEncoderConfig
from semgen_hf.modeling.elmo import ElmoEncoder
from semgen_hf.modeling.processor_files import save_inflections

from .bert_engine import is_bert
from .bert_graph import write_pooled
from .gru_graph import write_start, write_step


@torch.no_grad()
def export_onnx(folder: Path, generator: str | os.PathLike = "small", encoder: str | os.PathLike = "senses") -> None:
    """Write the graphs, tokenizers and word vectors of a generator and a sense encoder into `folder`."""
    source = resolve_model(generator, SemGenConfig)
    senses = CarriedEncoder(resolve_model(encoder, SenseEncoderConfig))
    model, processor = AutoModel.from_pretrained(source), AutoProcessor.from_pretrained(source)
    contextual = processor.contextual_encoder or senses
    encoders = {"senses": senses} | ({} if contextual.identity == senses.identity else {"context": contextual})
    if isinstance(contextual, ElmoEncoder) or not all(is_bert(exported.model) for exported in encoders.values()):
        raise ValueError("Only encoders of BERT's architecture can be exported. Give models like the bundled ones.")
    if model.config.upper_task or "definition" not in model.config.tasks:
        raise ValueError(f"{generator} is of the variant {model.config.variant}. Give one of parallel or definition.")
    if folder.exists() and any(folder.iterdir()) and not (folder / "export.json").exists():
        raise FileExistsError(f"{folder} holds other files. Give a new folder, or one of an earlier export.")

    folder.mkdir(parents=True, exist_ok=True)
    generation = model.generation_config
    settings = {
        "encoder": [*encoders][-1],
        "start": model.config.decoder_start_token_id,
        "end": model.config.eos_token_id,
    }
    settings |= {"max_tokens": generation.max_new_tokens or 48, "ngram_size": generation.no_repeat_ngram_size or 0}
    (folder / "export.json").write_text(json.dumps(settings, indent=2), encoding="utf-8")
    (folder / "words.json").write_text(json.dumps(processor.word_table.words), encoding="utf-8")
    np.save(folder / "vectors.npy", processor.word_table.rows().numpy())
    save_inflections(processor.inflections, folder)
    processor.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    shutil.copyfile(folder_of("recipes") / "onnx_example.py", folder / "example.py")
    add_licences(folder)

    for name, exported in encoders.items():
        exported.tokenizer.backend_tokenizer.save(str(folder / f"{name}-tokenizer.json"))
        head = exported.whole.use_head if exported.is_carried else None
        write_pooled(folder / f"{name}-use.onnx", exported.model, "use", head)
    write_pooled(folder / "senses-gloss.onnx", senses.model, "gloss", senses.whole.gloss_head)
    for task in model.config.tasks:
        write_start(folder / f"{task}-start.onnx", model, task)
        write_step(folder / f"{task}-step.onnx", model, task)
