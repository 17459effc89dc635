"""A graph is built once into the user's cache, and then opened from there."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import onnxruntime
import torch
from torch import Tensor

from semgen_hf.hub.cache import cached_folder
from semgen_hf.hub.cores import keep_to_quota

GRAPH_NAME = "graph.onnx"


def built(identity: str, build: Callable[[Path], None]) -> Path:
    """Return the cached folder of a graph, and let `build` fill it first if it is missing.

    There is one folder for each model's `identity` and each version of the graphs' code.
    """

    def build_quietly(folder: Path) -> None:
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            build(folder)

    code = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    return cached_folder(f"onnx-{hashlib.sha256(identity.encode() + code).hexdigest()[:16]}", build_quietly)


def open_session(folder: Path, threads: int | None = None) -> onnxruntime.InferenceSession:
    """Return a session for the graph in `folder`, by default with as many threads as PyTorch has."""
    # The user's program may have imported ONNX Runtime before this variable was set.
    if os.environ.get("ORT_DISABLE_TELEMETRY") == "1":
        onnxruntime.disable_telemetry_events()
    keep_to_quota()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads or torch.get_num_threads(), 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # It would only take time.
    options.enable_mem_pattern = False  # No two steps have the same shapes.
    options.add_session_config_entry("session.force_spinning_stop", "1")  # PyTorch needs the cores between runs.
    return onnxruntime.InferenceSession(folder / GRAPH_NAME, options, ["CPUExecutionProvider"])


def packing(counts: Tensor) -> dict[str, Tensor]:
    """Return the indices that move tokens between a flat list and a padded grid with `counts` tokens in its rows.

    "grid" says which token stands at each place of the grid, and "real" at which place each token stands.
    """
    mask = torch.arange(int(counts.max())) < counts[:, None]
    grid = (mask.flatten().cumsum(0) - 1).clamp(min=0).view(mask.shape)
    return {"grid": grid, "real": mask.flatten().nonzero()[:, 0]}
