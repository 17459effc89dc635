"""How well uses are grouped into senses, and words ranked by change, against SemCor's tags and DWUG's clusters."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from scipy.stats import spearmanr
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score
from torch import Tensor

from semgen_hf.concordance.change import CENTRE_SHARE, change_between, first_and_last
from semgen_hf.concordance.clustering import Granularity, cluster_uses
from semgen_hf.concordance.entry_groups import entry_groups
from semgen_hf.concordance.lines import WINDOW, dwug_tables, read_concordance
from semgen_hf.concordance.periods import in_order
from semgen_hf.data.bootstrap import RESAMPLES, Score, Scores, mean_with_interval
from semgen_hf.data.corpora.open_data import split_of
from semgen_hf.data.corpora.semcor import read_semcor
from semgen_hf.data.corpora.wordnet import lemma_of_key
from semgen_hf.data.tables.reading import read_table
from semgen_hf.language.language import Language
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.modeling.queries import Query, locate

MIN_USES, MAX_USES = 8, 100
CUTS = [step / 40 for step in range(12, 33)]
CENTRE_SHARES = (0, 0.25, 0.5, 0.75, 1)
OURS = "`semgen senses`"

Embed = Callable[[Sequence[Query]], Tensor]


@dataclass(frozen=True)
class Uses:
    """The uses of one word, each with its vector, its true sense and its period.

    A use that people could not place has no sense. It is grouped, but not scored.
    """

    name: str
    embeds: Tensor
    senses: list[str | None]
    periods: list[str | None]
    groups: Tensor | None = None  # Those of `semgen senses`, where they rest on more than the vectors

    def agreement(self, groups: Tensor | np.ndarray) -> float:
        """Return the adjusted Rand index between a grouping of the uses and their true senses."""
        rows = [row for row, sense in enumerate(self.senses) if sense]
        return adjusted_rand_score([self.senses[row] for row in rows], groups[rows])


def semcor_uses(semcor: str | os.PathLike, split: str, embed: Embed) -> list[Uses]:
    """Return the uses of each frequent word in a split of SemCor. Each part of speech counts as its own word."""
    words: dict[str, list[tuple[Query, str]]] = defaultdict(list)
    for sentence in read_semcor(semcor):
        for key, span in sentence.senses if split_of(sentence.document) == split else ():
            if ";" not in key:  # A semicolon joins the keys of two senses.
                query = locate(lemma_of_key(key), sentence.text, span, Inflections(), WINDOW)
                words[key.partition(":")[0].replace("%5", "%3")].append((query, key))  # Satellites are adjectives.
    frequent = {name: tagged[:MAX_USES] for name, tagged in words.items() if len(tagged) >= MIN_USES}
    if not frequent:
        raise ValueError(f"No word has {MIN_USES} uses in the {split} documents of {semcor}. Give all of SemCor.")
    return [
        Uses(name, embed([query for query, _ in tagged]), [key for _, key in tagged], [None] * len(tagged))
        for name, tagged in frequent.items()
    ]


def dwug_uses(folder: str | os.PathLike, finder: SenseFinder) -> list[Uses]:
    """Return the uses of each word in a DWUG folder, with their clusters as the true senses."""
    words = []
    for table in dwug_tables(folder):
        name, concordance = table.parent.name, read_concordance(table, finder.language, {})
        clusters = next(Path(folder).glob(f"clusters/**/{name}.csv"), Path(folder, "clusters", f"{name}.csv"))
        senses = {line.row: line.cluster for line in read_concordance(concordance.rows, Language(), {}, clusters).lines}
        lines = concordance.lines
        embeds = finder.encoder.uses([line.query for line in lines])
        of_senses, idioms, unplaced = entry_groups(lines, embeds, finder)
        groups = [*of_senses, *(group for group, _ in idioms), *filter(None, [unplaced])]
        number_of = {line.row: number for number, group in enumerate(groups) for line in group.lines}
        truth, periods = [senses.get(line.row) for line in lines], [line.period for line in lines]
        words.append(Uses(name, embeds, truth, periods, torch.tensor([number_of[line.row] for line in lines])))
    if not words:
        raise FileNotFoundError(f"{folder} holds no uses.csv. Give the folder with DWUG's data and clusters.")
    return words


def grouping_scores(words: Sequence[Uses]) -> dict[str, Scores]:
    """Return each grouping's adjusted Rand index, our lead over it, and its mean number of groups.

    The intervals come from resampling the words.
    """
    scores, sizes, counts = defaultdict(list), defaultdict(list), [len({*word.senses} - {None}) for word in words]
    for word, count in zip(words, counts, strict=True):
        for name, groups in _groupings(word, count).items():
            scores[name].append(word.agreement(groups))
            sizes[name].append(len(set(groups)))
    names, groups_title = [word.name for word in words], f"Groups (true: {fmean(counts):.1f})"
    return {
        name: {
            f"ARI ({len(words)} words)": mean_with_interval(agreements, names),
            "Our lead": mean_with_interval(np.subtract(scores[OURS], agreements).tolist(), names),
            groups_title: Score(value=fmean(sizes[name])),
        }
        for name, agreements in scores.items()
    }


def best_cut(words: Sequence[Uses]) -> float:
    """Return the one of `CUTS` at which our grouping agrees best with the true senses."""
    return max(
        CUTS, key=lambda cut: fmean(word.agreement(cluster_uses(word.embeds, Granularity(cut))) for word in words)
    )


def agreement_by_same_sense(words: Sequence[Uses]) -> dict[float, float]:
    """Return the mean adjusted Rand index for several values of the clustering's `same_sense`."""
    return {
        value: round(
            fmean(word.agreement(cluster_uses(word.embeds, Granularity(same_sense=value))) for word in words), 3
        )
        for value in (0, 0.7, 0.75, 0.8, 0.85)
    }


def change_scores(words: Sequence[Uses], graded: str | os.PathLike) -> dict[str, Scores]:
    """Return how well our measure of change ranks the words, for each share of the centres' distance in it.

    The score is Spearman's correlation with the column change_graded of the table `graded`. The last row chooses the
    share on a random half of the words and scores the other half, many times over.
    """
    gold = {row.checked()["lemma"]: float(row.cells["change_graded"]) for row in read_table(graded)}
    truth = np.array([gold[word.name] for word in words])
    periods = [first_and_last(word.embeds, word.periods, in_order(word.periods)) for word in words]
    changes = np.array(
        [[change_between(earlier, later, share) for earlier, later in periods] for share in CENTRE_SHARES]
    )

    def correlations(rows: np.ndarray) -> np.ndarray:
        return np.array([spearmanr(measured[rows], truth[rows]).statistic for measured in changes])

    random, count = np.random.default_rng(0), len(words)
    with warnings.catch_warnings(action="ignore"):  # With very few words, some correlations are NaN.
        halves = [np.array_split(random.permutation(count), 2) for _ in range(RESAMPLES)]
        choices = [int(np.nan_to_num(correlations(fitted), nan=-1).argmax()) for fitted, _ in halves]
        held_out = np.nanmean([correlations(rest)[choice] for choice, (_, rest) in zip(choices, halves, strict=True)])
        draws = [correlations(random.integers(count, size=count)) for _ in range(RESAMPLES)]
        lows, highs = np.nanpercentile(draws, [2.5, 97.5], axis=0)
    scores = {
        f"{share:g}{' (ours)' * (share == CENTRE_SHARE)}": {
            "Spearman": Score(value=value),
            "Low": Score(value=low),
            "High": Score(value=high),
            "Chosen": Score(value=choices.count(row) / RESAMPLES),
        }
        for row, (share, value, low, high) in enumerate(
            zip(CENTRE_SHARES, correlations(np.arange(count)), lows, highs, strict=True)
        )
    }
    return scores | {"Cross-validated": {"Spearman": Score(value=float(held_out))}}


def _groupings(word: Uses, senses: int) -> dict[str, np.ndarray]:
    """Return our grouping and those of the controls, all of the same vectors."""
    embeds = word.embeds
    with warnings.catch_warnings(action="ignore"):  # k-means warns when lines are repeated.
        by_k = {k: KMeans(k, n_init=3, random_state=0).fit_predict(embeds) for k in {*range(1, 7), senses}}
    best_k = max(range(2, 7), key=lambda k: silhouette_score(embeds, by_k[k]))
    return {
        OURS: (cluster_uses(embeds) if word.groups is None else word.groups).numpy(),
        "The tree alone, at the usual cut": cluster_uses(embeds).numpy(),
        "The tree, told the true number": cluster_uses(embeds, Granularity(count=senses)).numpy(),
        "One cluster": by_k[1],
        "k-means, k from 2 to 6 by silhouette": by_k[best_k],
        "k-means, told the true k": by_k[senses],
    }
