"""Add questions about phrases to the judge's: `python -m semgen_hf.recipes.phrase_questions FOLDER --idioms FILE`."""

import argparse
import json
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from semgen_hf.data.corpora.held_out import HeldOut
from semgen_hf.data.corpora.open_data import OpenData
from semgen_hf.data.corpora.semcor import read_semcor
from semgen_hf.data.corpora.tagged_words import semcor_words
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.files import write_whole
from semgen_hf.dictionaries.installed import open_stores
from semgen_hf.evaluation.labelled_uses import tagged_phrases, written_idioms
from semgen_hf.hub.bundled import bundled_inflections
from semgen_hf.language.language import Language
from semgen_hf.lookup.dictionary import Dictionary
from semgen_hf.training.phrase_questions import phrase_questions


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="it gets phrases-train.jsonl and phrases-validation.jsonl")
    parser.add_argument("--idioms", required=True, help="a dictionary with Wiktionary's idioms")
    parser.add_argument("--semcor", required=True)
    parser.add_argument("--wordnet")
    parser.add_argument("--tagged", type=int, default=1500, metavar="N", help="the most questions from SemCor")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    args.folder.mkdir(parents=True, exist_ok=True)
    wordnet, language = WordNet(args.wordnet), Language(bundled_inflections())
    idioms, phrases = (Dictionary(open_stores(name, args.wordnet), language) for name in (args.idioms, "wordnet"))
    for split in ("validation", "train"):
        held_out = OpenData(wordnet).held_out(list(read_semcor(args.semcor))) if split == "train" else HeldOut()
        tagged = tagged_phrases(semcor_words(wordnet, args.semcor, split), phrases)
        questions = phrase_questions(tagged, phrases, held_out, args.seed)[: args.tagged]
        questions += phrase_questions(written_idioms(split), idioms, held_out, args.seed)
        random.Random(args.seed).shuffle(questions)
        with write_whole(args.folder / f"phrases-{split}.jsonl") as stream:
            stream.writelines(json.dumps(question) + "\n" for question in questions)
        print(split, dict(Counter((question["source"], bool(question["right"])) for question in questions)))


if __name__ == "__main__":
    main()
