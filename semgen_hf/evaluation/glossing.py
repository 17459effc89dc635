"""How a text's glosses compare with the senses that people tagged in it."""

from collections import defaultdict
from collections.abc import Sequence

from semgen_hf.data.bootstrap import Scores, mean_with_interval
from semgen_hf.data.corpora.tagged_words import TaggedWord
from semgen_hf.data.documents.paragraph import Paragraph, Piece
from semgen_hf.glossing.glosser import Glosser


def gloss_scores(glosser: Glosser, words: Sequence[TaggedWord], level: str) -> dict[str, Scores]:
    """For each reason. Only a looked-up gloss whose span is tagged can be right or wrong."""
    sentences, keys = list(dict.fromkeys(w.context for w in words)), {(w.context, w.span): w.keys for w in words}
    found: dict[str, list[bool | None]] = defaultdict(list)
    for gloss, number, place in glosser([Paragraph([Piece(text, 0, len(text))]) for text in sentences], level):
        tagged = keys.get((sentences[number], place))
        found[gloss["reason"]].append(gloss["id"] in tagged if tagged and gloss["id"] else None)
    scores: dict[str, Scores] = {}
    size = sum(len(sentence.split()) for sentence in sentences)
    for reason, own in sorted(found.items()):
        judged = [100.0 * is_right for is_right in own if is_right is not None]
        scores[reason] = {"In 1,000 words": {"value": 1000 * len(own) / size}, "Tagged": {"value": len(judged)}}
        if judged:
            scores[reason]["Right sense %"] = mean_with_interval(judged, list(map(str, range(len(judged)))))
    return scores
