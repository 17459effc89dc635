"""Make a trained model one of the bundled ones: `python -m semgen_hf.recipes.bundle RUN NAME`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from semgen_hf.hub.bundling import bundle


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("name")
    parser.add_argument("--half", action="store_true", help="store the weights in half precision")
    parser.add_argument("--int8", action="store_true", help="store the weights at a byte each")
    parser.add_argument("--adapter", action="store_true", help="leave out a sense encoder's frozen weights")
    parser.add_argument("--results", nargs="+", type=Path, default=(), help="output of `semgen evaluate --json`")
    bundle(**vars(parser.parse_args(argv)))


if __name__ == "__main__":
    main()
