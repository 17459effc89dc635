"""Make the bundled models' GloVe and Wiktionary inputs from their public originals.

python -m semgen_hf.recipes.public_inputs glove glove.840B.300d.zip glove.bin
python -m semgen_hf.recipes.public_inputs wiktionary open-dictionary/api wiktionary.jsonl.gz
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from semgen_hf.data.corpora.wiktionary import open_dictionary_pages
from semgen_hf.data.files import check_outputs
from semgen_hf.data.tables.writing import write_table
from semgen_hf.data.vectors.writing import write_vectors
from semgen_hf.hub.bundling import bundled_selection


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["glove", "wiktionary"])
    parser.add_argument("original", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args(argv)
    check_outputs([args.output], [args.original])
    if args.kind == "glove":
        write_vectors([bundled_selection(args.original)], args.output)
    else:
        write_table(open_dictionary_pages(args.original), args.output)


if __name__ == "__main__":
    main()
