"""Tables 1 to 6 of the DWE paper, and their pictures. docs/dwe-results.md says how to lay out the data.

python -m semgen_hf.recipes.dwe_tables VECTORS BENCHMARKS --output DIR
"""

import argparse
from pathlib import Path

from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.vectors.reading import read_vectors
from semgen_hf.hub.bundled import load_dwe
from semgen_hf.paper.dwe.tables import all_tables


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", help="the vectors that the model was fitted to")
    parser.add_argument("benchmarks", type=Path, help="the folder of test sets")
    parser.add_argument("--output", type=Path, required=True, help="the folder for tables.md and the pictures")
    parser.add_argument("--model", default="dwe")
    parser.add_argument("--wordnet")
    args = parser.parse_args(argv)
    args.output.mkdir(parents=True, exist_ok=True)
    model, vectors = load_dwe(args.model), read_vectors(args.vectors)
    tables = all_tables(model, vectors, WordNet(args.wordnet), args.benchmarks, args.output)
    with (args.output / "tables.md").open("w", encoding="utf-8") as file:
        for title, table in tables:
            for stream in (file, None):
                print(f"## {title}\n\n{table}\n", file=stream, flush=True)


if __name__ == "__main__":
    main()
