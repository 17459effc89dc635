from conftest import stores_of

from semgen_hf.dictionaries.sense import Sense
from semgen_hf.evaluation.usages import usage_scores
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.lookup.sense_finder import SenseFinder

GLOSSES = [("bank", "a firm that keeps money"), ("bank", "the land beside a river"), ("owl", "a bird of the night")]
MONEY = "She keeps her savings in the bank."
ROWS = [
    ("bank", MONEY, "The bank was slow to lend us money."),
    ("bank", MONEY, "the muddy bank of a slow river"),
    ("owl", "An owl hooted.", "It was an owl."),
    ("owl", "An owl hooted.", "An owl was sitting in the barn."),
]


def test_a_sentence_is_long_and_has_a_verb_and_only_a_word_of_several_senses_can_keep_one():
    senses = [Sense(word, gloss, "test", id=gloss) for word, gloss in GLOSSES]
    finder = SenseFinder(stores_of(senses), SenseEncoder.load())
    queries = [finder.query({"word": word, "context": context}) for word, context, _ in ROWS]
    scores = usage_scores(queries, [usage for *_, usage in ROWS], finder, lambda text: " was " in text)
    assert {name: score["value"] for name, score in scores.items()} == {"Sentences %": 50, "Same sense %": 50}
