"""Write one language of a kaikki.org file as rows to train a generator on, to validate it and to test it.

python -m semgen_hf.recipes.language_data wiktionary.jsonl.gz --language de --output data/de
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from semgen_hf.data.corpora.open_data import split_of
from semgen_hf.data.corpora.wiktionary import read_wiktionary
from semgen_hf.data.tables.row import Cells
from semgen_hf.data.tables.writing import write_table
from semgen_hf.dictionaries.articles import without_labels
from semgen_hf.language.codes import language_code
from semgen_hf.modeling.inflections import fold

MAX_EXAMPLES = 3


def rows_of(path: str, language: str) -> Iterator[Cells]:
    """Yield a row for each example of a sense, with another example as its usage, or one row without a context."""
    for word, gloss, examples in read_wiktionary(path, language):
        if definition := without_labels(gloss)[0]:
            for number, context in enumerate(examples[:MAX_EXAMPLES] or [None]):
                usage = examples[(number + 1) % len(examples)] if len(examples) > 1 else None
                yield {"word": word, "context": context, "definition": definition, "usage": usage}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file")
    parser.add_argument("--language", required=True, metavar="CODE")
    parser.add_argument("--output", required=True, type=Path, metavar="DIR")
    args = parser.parse_args(argv)
    splits = defaultdict(list)
    for row in rows_of(args.file, language_code(args.language)):
        # A bilingual gloss such as "house" serves many words, so the split goes by the word.
        splits[split_of(fold(row["word"]))].append(row)
    if not splits:
        parser.error(f"{args.file} has no senses in the language {args.language!r}")
    args.output.mkdir(parents=True, exist_ok=True)
    for name, rows in sorted(splits.items()):
        write_table(rows, args.output / f"{name}.jsonl")
        print(f"{args.output / name}.jsonl has {len(rows):,} rows.")


if __name__ == "__main__":
    main()
