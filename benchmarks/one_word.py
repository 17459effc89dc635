"""What one word costs: `semgen define` beside importing torch and Transformers, and a row with the model loaded.

python benchmarks/one_word.py [--model base]
"""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

IMPORT = "import torch; from transformers import AutoModel, AutoProcessor, pipeline"
UNCOLLECTED = f"import gc; gc.disable(); {IMPORT}; gc.freeze()"  # The command imports in this way.
ROWS = {
    "check": "We paid the check and left.",
    "glider": "The glider landed in a field.",
    "bank": "She keeps her savings in the bank.",
    "reluctant": "He was reluctant to talk about the accident, even to his family.",
    "dwindle": "Their savings dwindled as the strike went on.",
}


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="base")
    model = parser.parse_args().model
    run = partial(subprocess.run, check=True, capture_output=True)
    command = ["semgen", "define", "check", ROWS["check"], "--model", model]
    run(command)  # It fills the caches.
    commands = command, [sys.executable, "-c", IMPORT], [sys.executable, "-c", UNCOLLECTED]
    rounds = [[seconds(partial(run, argv)) for argv in commands] for _ in range(3)]
    whole, plain, uncollected = map(statistics.median, zip(*rounds, strict=True))
    print(f"Command: {whole:.1f} s. Import: {plain:.1f} s, and {uncollected:.1f} without garbage collection")
    print(f"Our share of the import's time: {(whole - uncollected) / plain:.2f}")

    from semgen_hf.inference.loading import load_generator

    define = load_generator(model, "definition")
    define("owl")
    times = [seconds(partial(define, {"word": word, "context": context})) for word, context in ROWS.items()]
    print(f"One row: {statistics.median(times):.2f} s, and at most {max(times):.2f}")
