"""Add questions on phrases and rare senses to the judge's: `python -m semgen_hf.recipes.labelled_questions FOLDER`."""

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
from semgen_hf.evaluation.labelled_uses import tagged_phrases, written_idioms, written_senses
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.lookup.judge_loading import NO_JUDGE
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.training.labelled_questions import phrase_questions, word_questions


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="it gets labelled-train.jsonl and labelled-validation.jsonl")
    parser.add_argument("--wiktionary", required=True, help="a dictionary with Wiktionary's words")
    parser.add_argument("--idioms", required=True, help="a dictionary with Wiktionary's idioms")
    parser.add_argument("--semcor", required=True)
    parser.add_argument("--wordnet")
    parser.add_argument("--tagged", type=int, default=600, metavar="N", help="the most questions from SemCor")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    args.folder.mkdir(parents=True, exist_ok=True)
    wordnet, encoder = WordNet(args.wordnet), SenseEncoder.load(engine="onnx")
    alone, stack, idioms = (
        SenseFinder.load(names, args.wordnet, encoder, NO_JUDGE)
        for names in (["wordnet"], [args.wiktionary, "wordnet"], [args.idioms])
    )
    for split in ("validation", "train"):
        held_out = OpenData(wordnet).held_out(list(read_semcor(args.semcor))) if split == "train" else HeldOut()
        tagged = list(tagged_phrases(semcor_words(wordnet, args.semcor, split), alone.dictionary))
        questions = phrase_questions(tagged, alone.dictionary, held_out, args.seed)[: args.tagged]
        for dictionary in (alone.dictionary, idioms.dictionary):
            questions += phrase_questions(written_idioms(split, dictionary), dictionary, held_out, args.seed)
        # Every fifth use is asked about with WordNet alone, which a new user starts with.
        uses = written_senses(split)
        questions += word_questions(uses[::5], alone, held_out, args.seed)
        questions += word_questions([use for place, use in enumerate(uses) if place % 5], stack, held_out, args.seed)
        random.Random(args.seed).shuffle(questions)
        with write_whole(args.folder / f"labelled-{split}.jsonl") as stream:
            stream.writelines(json.dumps(question) + "\n" for question in questions)
        print(split, dict(Counter((question["source"], bool(question["right"])) for question in questions)))


if __name__ == "__main__":
    main()
