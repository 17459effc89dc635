"""Our ELMo against the outputs of the original TensorFlow code.

python benchmarks/elmo_fixture.py FOLDER    # test_fixtures/elmo of AllenNLP
"""

import json
import sys
from pathlib import Path

import h5py
import torch

from semgen_hf.modeling.elmo import Elmo, State

TOLERANCE = 1e-4


def largest_error(folder: Path) -> float:
    """Return the largest absolute difference between our top layer and the fixture's."""
    elmo = Elmo(folder / "options.json", folder / "lm_weights.hdf5")
    streams, error = json.loads((folder / "sentences.json").read_bytes()), 0.0
    state: State = {}  # The fixture was made with the state carried from batch to batch.
    for batch, sentences in enumerate(zip(*streams, strict=True)):
        for stream, layers in enumerate(elmo([sentence.split() for sentence in sentences], state)):
            with h5py.File(folder / f"lm_embeddings_{stream}.hdf5") as file:
                expected = torch.cat(list(torch.from_numpy(file[str(batch)][...])), 1)
            error = max(error, float((layers[:, -1] - expected).abs().max()))
    return error


if __name__ == "__main__":
    error = largest_error(Path(sys.argv[1]))
    print(f"Largest absolute error of the top layer: {error:.1e}")
    sys.exit(error > TOLERANCE)
