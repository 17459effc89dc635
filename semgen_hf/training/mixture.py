"""How much of each kind of open data a recipe trains on, and the area views among it."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..data.attributes import area_of
from ..data.entry import Entry

# Rows in a sentence of each source, rows without a context from each dictionary, and area views.
KINDS = ("wordnet", "semcor", "wiktionary", "wordnet_words", "wiktionary_words", "areas")


def mix(entries: Sequence[Entry], counts: Mapping[str, int], areas: Sequence[str]) -> list[Entry]:
    """`counts[kind]` rows of each kind. A kind that is not named gives all its rows, but area views none."""
    if unknown := counts.keys() - set(KINDS):
        raise ValueError(f"The mixture has no {min(unknown)!r}. Choose from {', '.join(KINDS)}.")
    pools: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        pools[f"{entry.source}{'' if entry.context else '_words'}"].append(entry)
    mixed = [entry for kind, pool in pools.items() for entry in _varied(pool, counts.get(kind, len(pool)))]
    if count := counts.get("areas"):
        if not areas:
            raise ValueError("Area views need a DWE layer. Add --dwe_model, or take areas out of the mixture.")
        mixed += _area_views(pools["wordnet_words"], count, areas)
    return mixed


def with_usage_share(entries: Sequence[Entry], share: float) -> list[Entry]:
    """Take the usage from all but a share of the rows that also have a definition."""
    chance = random.Random(0).random
    return [replace(entry, usage=None) if entry.definition and chance() >= share else entry for entry in entries]


def _varied(pool: list[Entry], count: int) -> list[Entry]:
    """A sample in which no definition comes again before all have come once."""
    if count >= len(pool):
        return pool
    seen: Counter[str | None] = Counter()

    def repeats(entry: Entry) -> int:
        seen[entry.definition] += 1
        return seen[entry.definition]

    return sorted(random.Random(0).sample(pool, len(pool)), key=repeats)[:count]


def _area_views(words: list[Entry], count: int, areas: Sequence[str]) -> list[Entry]:
    """Each sense as its area of the word's vector. The areas share `count` as evenly as their sizes allow."""
    views: dict[str, list[Entry]] = defaultdict(list)
    for entry in words:
        area = area_of(entry.lexicographer_file or "", areas)
        views[area].append(replace(entry, area=area))
    chosen: list[Entry] = []
    for done, pool in enumerate(sorted(views.values(), key=len)):
        chosen += _varied(pool, (count - len(chosen)) // (len(views) - done))
    return chosen
