"""The machine's matrix rate under four engines, and the share of ours that each model reaches in greedy decoding.

pip install torchao && python benchmarks/matrix_rate.py [--rows 128] [--models small base]
"""

import argparse
import random
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode
from torchao.quantization import Int8DynamicActivationInt8WeightConfig, quantize_

from semgen_hf.data.corpora.open_data import OpenData
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.inference.loading import load_generator
from semgen_hf.onnx_engine.graph import WEIGHTS_NAME, Graph
from semgen_hf.onnx_engine.sessions import GRAPH_NAME, open_session

WIDTH, INNER, BLOCKS = 576, 1536, 30  # As in `base`, and so too large for the processor's cache
TOKENS = (1, 8, 64, 512)
COUNTED_ROWS = 32
GREEDY = {"num_beams": 1, "min_new_tokens": 12, "max_new_tokens": 12}


def layers() -> nn.Sequential:
    """Return a stack of linear layers with the sizes of the feed-forward blocks of `base`."""
    return nn.Sequential(*(nn.Linear(*shape, bias=False) for shape in [(WIDTH, INNER), (INNER, WIDTH)] * BLOCKS))


def with_torchao() -> nn.Module:
    quantize_(model := layers(), Int8DynamicActivationInt8WeightConfig())
    return model


def with_onnx(folder: Path, is_rounded: bool) -> Callable[[Tensor], object]:
    """Build those layers as an ONNX graph, in int8 if `is_rounded`, and return a function that runs it."""
    folder.mkdir()
    with (folder / WEIGHTS_NAME).open("wb") as weights:
        graph, x = Graph({"x": torch.float32}, weights if is_rounded else None), "x"
        for layer in layers():
            x = graph.linear(x, layer.weight)
    graph.save(folder / GRAPH_NAME, [x])
    session = open_session(folder)
    return lambda x: session.run(None, {"x": x.numpy()})


def calls_a_second(call: Callable[[], object]) -> float:
    call()
    start, done = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < 1:
        call()
        done += 1
    return done / seconds


def gflops(engine: Callable[[Tensor], object], tokens: int) -> float:
    """Return the GFLOPS that an engine reaches on those layers, with this many tokens at once."""
    return 4 * BLOCKS * WIDTH * INNER * tokens * calls_a_second(partial(engine, torch.randn(tokens, WIDTH))) / 1e9


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=128)
    parser.add_argument("--models", nargs="*", default=["small", "base"])
    args = parser.parse_args()
    torch.set_grad_enabled(False)
    with tempfile.TemporaryDirectory() as folder:
        engines = {
            "PyTorch, float32": layers(),
            "torchao, int8": with_torchao(),
            "ONNX Runtime, float32": with_onnx(Path(folder, "float"), False),
            "ONNX Runtime, our int8": with_onnx(Path(folder, "int"), True),
        }
        for name, engine in engines.items():
            rates = {tokens: round(gflops(engine, tokens)) for tokens in TOKENS}
            print(f"{name}: GFLOPS by tokens at once {rates}", flush=True)

    entries = random.Random(0).sample(OpenData(WordNet()).benchmark("validation"), args.rows)
    rows = [{"word": entry.word, "context": entry.context} for entry in entries]
    for name in args.models:
        # Rows are counted one at a time, so that padding does not count as work.
        plain = load_generator(name, "definition", engine="torch", batch_size=1, **GREEDY)
        with FlopCounterMode(display=False) as counter:
            plain(counted := rows[:COUNTED_ROWS])
        work = counter.get_total_flops() / len(counted) / 1e9
        rate = work * len(rows) * calls_a_second(partial(load_generator(name, "definition", **GREEDY), rows))
        print(f"{name}: {work:.2f} GFLOP a row, {rate:.0f} GFLOPS, {rate / max(rates.values()):.0%} of our int8 rate")
