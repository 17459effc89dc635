"""Whether example sentences are whole, and show the sense that their context did."""

from collections.abc import Callable, Sequence

from semgen_hf.data.bootstrap import Scores, mean_with_interval
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.consensus import MIN_SENTENCE_WORDS
from semgen_hf.modeling.queries import Query


def usage_scores(
    queries: Sequence[Query], usages: Sequence[str], finder: SenseFinder, has_finite_verb: Callable[[str], bool]
) -> Scores:
    """Return the percentage of usages that are whole sentences, and the percentage that keep their sense.

    A usage keeps the sense if look-up gives it the same one as the context. Words of one sense do not count there.
    """
    words = [query.word for query in queries]
    whole = [100.0 * (len(text.split()) >= MIN_SENTENCE_WORDS and has_finite_verb(text)) for text in usages]
    written = [finder.query({"word": word, "context": text}) for word, text in zip(words, usages, strict=True)]
    asked, shown = (finder.look_up(batch, [None] * len(batch)) for batch in (queries, written))
    rows = [row for row in zip(words, asked, shown, strict=True) if row[1] and row[1]["alternatives"]]
    kept = [100.0 * bool(sense and other and other["id"] == sense["id"]) for _, sense, other in rows]
    scores = {"Sentences %": mean_with_interval(whole, words)}
    return scores | ({"Same sense %": mean_with_interval(kept, [word for word, *_ in rows])} if kept else {})
