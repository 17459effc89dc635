"""Write the judge's questions: `python -m semgen_hf.recipes.judge_questions FOLDER --semcor FILE ...`."""

import argparse
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from semgen_hf.data.corpora.open_data import OpenData
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.files import write_whole
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.training.judge_questions import MAX_USES, QuestionWriter


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="it gets train.jsonl and validation.jsonl")
    for corpus in ("wordnet", "semcor", "wiktionary", "masc"):
        parser.add_argument(f"--{corpus}")
    parser.add_argument("--encoder", default="senses")
    parser.add_argument("--max-uses", type=int, default=MAX_USES, metavar="N", help="of each split")
    parser.add_argument("--seed", type=int, default=0, help="another seed draws other uses")
    args = parser.parse_args(argv)
    args.folder.mkdir(parents=True, exist_ok=True)
    data = OpenData(WordNet(args.wordnet), args.semcor, args.wiktionary)
    writer = QuestionWriter(data, args.masc, SenseEncoder.load(args.encoder, "onnx"), args.seed)
    for split in ("validation", "train"):
        questions = writer.questions(split, args.max_uses)
        with write_whole(args.folder / f"{split}.jsonl") as stream:
            stream.writelines(json.dumps(question) + "\n" for question in questions)
        print(split, dict(Counter(question["source"] for question in questions)), flush=True)


if __name__ == "__main__":
    main()
