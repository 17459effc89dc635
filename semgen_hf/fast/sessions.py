"""A graph is built once into the user's cache, and then opened from there."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

import onnxruntime
import torch
from filelock import FileLock
from torch import Tensor

from semgen_hf.hub.bundled import cache_folder

GRAPH_NAME = "graph.onnx"


def built(identity: str, build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills. It takes its name only when it is whole, and one process builds at a time."""
    code = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    folder = cache_folder() / f"onnx-{hashlib.sha256(identity.encode() + code).hexdigest()[:16]}"
    if not folder.exists():
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                partial = folder.with_suffix(".partial")
                shutil.rmtree(partial, ignore_errors=True)  # That of a process that was killed
                partial.mkdir()
                with torch.no_grad(), torch.random.fork_rng(devices=[]):
                    build(partial)
                partial.rename(folder)
    return folder


def open_session(folder: Path) -> onnxruntime.InferenceSession:
    """With as many threads as PyTorch has."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # It would only take time.
    options.enable_mem_pattern = False  # No two steps have the same shapes.
    options.add_session_config_entry("session.force_spinning_stop", "1")  # PyTorch needs the cores between runs.
    try:
        return onnxruntime.InferenceSession(folder / GRAPH_NAME, options, ["CPUExecutionProvider"])
    except Exception as error:  # Its errors have no common class.
        raise OSError(f"Cannot use the cache {folder} ({error}). It is safe to delete.") from None


def packing(counts: Tensor) -> dict[str, Tensor]:
    """Which token stands at each place of a padded grid, and at which place of it each token stands."""
    mask = torch.arange(int(counts.max())) < counts[:, None]
    grid = (mask.flatten().cumsum(0) - 1).clamp(min=0).view(mask.shape)
    return {"grid": grid, "real": mask.flatten().nonzero()[:, 0]}
