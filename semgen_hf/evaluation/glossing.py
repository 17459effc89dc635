"""How a text's glosses compare with the senses that people tagged in it."""

from collections import defaultdict
from collections.abc import Sequence

from semgen_hf.data.bootstrap import Scores, mean_with_interval
from semgen_hf.data.corpora.tagged_words import TaggedWord
from semgen_hf.data.documents.paragraph import Paragraph, Piece
from semgen_hf.glossing.glosser import Glosser


def gloss_scores(glosser: Glosser, words: Sequence[TaggedWord], level: str) -> dict[str, Scores]:
    """Gloss the words' sentences, and return for each reason how many glosses it gives and how many are right.

    Only a looked-up gloss whose span is tagged can be right or wrong.
    """
    sentences = list(dict.fromkeys(word.context for word in words))
    keys = {(word.context, word.span): word.keys for word in words}
    by_reason: dict[str, list[bool | None]] = defaultdict(list)
    for gloss, number, place in glosser([Paragraph([Piece(text, 0, len(text))]) for text in sentences], level):
        tagged = keys.get((sentences[number], place))
        by_reason[gloss["reason"]].append(gloss["id"] in tagged if tagged and gloss["id"] else None)
    scores: dict[str, Scores] = {}
    size = sum(len(sentence.split()) for sentence in sentences)
    for reason, outcomes in sorted(by_reason.items()):
        judged = [100.0 * is_right for is_right in outcomes if is_right is not None]
        scores[reason] = {"In 1,000 words": {"value": 1000 * len(outcomes) / size}, "Tagged": {"value": len(judged)}}
        if judged:
            scores[reason]["Right sense %"] = mean_with_interval(judged, list(map(str, range(len(judged)))))
    return scores
