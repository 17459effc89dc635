"""Whether the definition from an area of a vector is about that word's sense in that area.

python -m semgen_hf.recipes.faithfulness --model base
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from semgen_hf.data.attributes import area_of
from semgen_hf.data.open_data import split_of
from semgen_hf.data.wordnet import WordNet
from semgen_hf.evaluation.bootstrap import mean_with_interval
from semgen_hf.evaluation.model_metrics import MEANING_MODELS, Meaning
from semgen_hf.lexicon.explaining import Explainer
from semgen_hf.modeling.word_table import WordTable
from semgen_hf.reports.text import markdown_table, score_text


@dataclass(frozen=True)
class Case:
    """A held-out sense of a word, and the word's senses in the other named areas."""

    word: str
    area: str
    sense: str
    rivals: tuple[str, ...]


def find_cases(wordnet: WordNet, table: WordTable, attributes: Sequence[str], split: str) -> list[Case]:
    senses: dict[str, dict[str, str]] = defaultdict(dict)
    for synset in wordnet.synsets:
        if (area := area_of(synset.lexicographer_file, attributes)) in attributes:
            for word in map(str.lower, synset.lemmas):
                if word.isalpha() and word in table.index:
                    senses[word][synset.definition] = area
    cases = [
        Case(word, area, sense, tuple(rival for rival, other in own.items() if other != area))
        for word, own in senses.items()
        for sense, area in own.items()
        if split_of(sense) == split
    ]
    return [case for case in cases if case.rivals]


def donors(cases: Sequence[Case]) -> list[int]:
    """For each case, one of another word in the same area. A case that has none is its own, which gains nothing."""
    choose = random.Random(0).choice
    return [
        choose([i for i, other in enumerate(cases) if other.area == case.area and other.word != case.word] or [row])
        for row, case in enumerate(cases)
    ]


def score(cases: Sequence[Case], texts: Sequence[str], meaning: Meaning) -> tuple[list[float], list[list[bool]]]:
    """Each text's Meaning against its sense, and whether that beats its Meaning against each rival."""
    pairs = [(text, gloss, c.word) for c, text in zip(cases, texts, strict=True) for gloss in (c.sense, *c.rivals)]
    columns = dict(zip(meaning.columns, zip(*pairs, strict=True), strict=True))
    values = iter(meaning.compute(**columns, per_row=True)[meaning.key])
    rows = [[next(values) for _ in range(1 + len(case.rivals))] for case in cases]
    return [own for own, *_ in rows], [[own > rival for rival in rivals] for own, *rivals in rows]


def report(cases: Sequence[Case], texts: Sequence[str], models: Sequence[str]) -> str:
    words, rows = [case.word for case in cases], []
    # Where the rival is held out too, neither sense was trained on.
    unseen = [(i, j) for i, c in enumerate(cases) for j, rival in enumerate(c.rivals) if split_of(rival) != "train"]
    for model in models:
        meaning = Meaning(model)
        own = score(cases, texts, meaning)
        control = score(cases, [texts[donor] for donor in donors(cases)], meaning)
        for name, (values, wins) in (("Own area", own), ("Another word's area", control)):
            cells = [mean_with_interval([100 * fmean(row) for row in wins], words)]
            cells.append(mean_with_interval([100 * all(row) for row in wins], words))
            both = [100 * wins[i][j] for i, j in unseen]
            cells.append(mean_with_interval(both, [words[i] for i, _ in unseen]) if unseen else {})
            shares = [score_text("nearer", cell or None) for cell in cells]
            rows.append(
                [model.rpartition("/")[2], name, *shares, score_text("meaning", mean_with_interval(values, words))]
            )
        drop = mean_with_interval([ours - other for ours, other in zip(own[0], control[0], strict=True)], words)
        rows.append(["", "Drop", "", "", "", score_text("meaning", drop)])
    shares = [f"Nearer % ({len(cases)} senses)", "Than all others %", f"Both held out % ({len(unseen)} pairs)"]
    return markdown_table(["Encoder", "Definition from", *shares, "Meaning"], rows)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="base")
    parser.add_argument("--dwe", default="dwe")
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("--limit", type=int, metavar="N", help="score a random sample of N senses")
    parser.add_argument("--scoring-models", nargs="+", default=MEANING_MODELS, metavar="MODEL")
    parser.add_argument("--wordnet", metavar="DIR")
    args = parser.parse_args(argv)

    explainer = Explainer(args.model, args.dwe)
    cases = find_cases(WordNet(args.wordnet), explainer.table, explainer.dwe.config.attributes, args.split)
    cases = random.Random(0).sample(cases, min(len(cases), args.limit or len(cases)))
    views = [{"vector": explainer.layer.view(explainer.table.vector(case.word), case.area)} for case in cases]
    print(report(cases, explainer.writer.definitions(views), args.scoring_models))


if __name__ == "__main__":
    main()
