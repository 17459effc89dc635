"""Making a trained model one of the bundled ones."""

import filecmp
import json
import os
import shutil
from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import torch
from safetensors.torch import load, save_file

from semgen_hf.data.vectors.reading import stream_vectors
from semgen_hf.modeling.carried_encoder import CarriedEncoder
from semgen_hf.modeling.processing_semgen import CARRIED_ENCODER_NAME
from semgen_hf.modeling.word_table import WORD_TABLE_NAME, WordTable

from .backbone import remove_backbone
from .bundled import BUNDLE, SENSE_ENCODER, SHARED_FILES, checkpoint
from .int8 import INT8_NAME, WEIGHTS_NAME, to_int8
from .provenance import Provenance

# Code is added when the checkpoint is assembled, and the rest describes the run, not the model.
LEFT_OUT = ("*.py", "*.bin", "*.pt", "*.pth", "*_results.json", "trainer_state.json", "README.md", ".*")


def bundle(
    run: Path,
    name: str,
    half: bool,
    results: Sequence[Path] = (),
    destination: Path = BUNDLE,
    int8: bool = False,
    adapter: bool = False,
) -> None:
    """Copy a training run's model into the bundle under `name`, replacing any model of that name.

    `half` and `int8` shrink the weights, and `adapter` leaves out a sense encoder's frozen ones.
    `results` are files that `semgen evaluate --json` printed.
    """
    for file in filter(lambda name: (run / name).exists(), SHARED_FILES):
        if not (destination / file).exists():
            shutil.copyfile(run / file, destination / file)
        elif not filecmp.cmp(run / file, destination / file, shallow=False):
            raise ValueError(f"{run / file} differs from the bundled models'. Train with the same word vectors.")
    if (carried := run / CARRIED_ENCODER_NAME).exists() and _differ(carried, checkpoint(SENSE_ENCODER)):
        raise ValueError(f"{carried} differs from the bundled sense encoder. Train with --contextual_model senses.")
    folder = destination / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for source in run.iterdir():
        if source.is_file() and not any(map(source.match, (*LEFT_OUT, *SHARED_FILES))):
            shutil.copyfile(source, folder / source.name)
    if results:
        reduce(Provenance.with_report, results, Provenance.of_checkpoint(run)).save(folder)
    if adapter:
        remove_backbone(folder)
    if (tokenizer := folder / "tokenizer.json").exists():  # Its indentation is a third of its size.
        compact = json.dumps(json.loads(tokenizer.read_bytes()), ensure_ascii=False, separators=(",", ":"))
        tokenizer.write_text(compact, encoding="utf-8")
    if int8:
        (folder / INT8_NAME).write_bytes(to_int8((folder / WEIGHTS_NAME).read_bytes()))
        (folder / WEIGHTS_NAME).unlink()
    elif half:
        # The config still says float32, so the weights load as that. A rotation is not rounded, to stay orthogonal.
        weights = load((folder / WEIGHTS_NAME).read_bytes())
        weights |= {key: value.half() for key, value in weights.items() if not key.endswith("dwe.rotation")}
        save_file(weights, folder / WEIGHTS_NAME, metadata={"format": "pt"})


def _differ(*encoders: str | Path) -> bool:
    """Return whether the sense encoders in these folders are not all the same."""
    return len({CarriedEncoder(str(folder)).identity for folder in encoders}) > 1


def bundled_selection(vectors: str | os.PathLike) -> WordTable:
    """Return a table of the bundled words, in the bundled order, with their vectors from a larger file.

    The vectors are rounded to half precision, as were those that the bundled table was made from.
    """
    words = WordTable.load(BUNDLE / WORD_TABLE_NAME).words
    wanted = set(words)
    vector_of: dict[str, torch.Tensor] = {}
    for chunk in stream_vectors(vectors):
        vector_of |= {word: row.half() for word, row in zip(chunk.words, chunk.rows(), strict=True) if word in wanted}
    if missing := [word for word in words if word not in vector_of]:
        raise ValueError(f"{vectors} lacks {len(missing)} bundled words, such as {missing[0]!r}. Give GloVe 840B.")
    return WordTable(words, torch.stack([vector_of[word] for word in words]))
