"""Going on from a lexicographer's corrections: some lines have a sense, and some senses a definition."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.data.tables.row import Row, column_key, label_of

from .clustering import NEAR_ENOUGH, UNPLACED, Granularity, cluster_uses
from .grouping import numbers_of
from .lines import DEFINITION_COLUMN, DRAFT_COLUMN, Line

UNPLACED_LABEL = "(lines that fit no sense)"


def completed(lines: Sequence[Line], embeds: Tensor, parts: Tensor, granularity: Granularity) -> Tensor:
    """Return a group number for each line. Lines with a sense keep it, and the others join those or form new groups."""
    is_given, found = (
        torch.tensor([line.sense is not None for line in lines]),
        cluster_uses(embeds, granularity, parts, NEAR_ENOUGH),
    )
    if not is_given.any():
        return found
    members = F.one_hot(numbers_of([line.sense for line in lines if line.sense is not None])).T.float()
    shares_part = (parts[:, None] == parts[is_given]).float() @ members.T > 0
    cosines, numbers = (embeds @ F.normalize(members @ embeds[is_given]).T).masked_fill(~shares_part, -2).max(1)
    is_beside_given = torch.isin(found, found[is_given]) & found.ne(UNPLACED)
    numbers = numbers.masked_fill(cosines < torch.where(is_beside_given, -1, NEAR_ENOUGH), UNPLACED)
    # A group of several lines that has no given one is a new sense, while the user's number of senses leaves room.
    new, sizes = found[~is_beside_given & found.ne(UNPLACED)].unique(return_counts=True)
    room = max(0, granularity.count - len(members)) if granularity.count else len(new)
    is_new = torch.isin(found, new[sizes > 1][sizes[sizes > 1].argsort(descending=True)][:room])
    numbers = torch.where(is_new, found + len(members), numbers)
    return numbers.index_put((is_given,), members.argmax(0))


def given_definitions(lines: Sequence[Line], rows: Sequence[Row]) -> dict[str, str]:
    """Return the definition that one word's rows give each of its senses.

    One that was edited wins. Else the commonest does, but never another sense's, which a moved line still has.
    """
    edited, kept = defaultdict[str, Counter[str]](Counter), defaultdict[str, Counter[str]](Counter)
    for line in lines:
        cells = {column_key(name).replace(" ", "_"): value for name, value in rows[line.row].cells.items()}
        if line.sense and (text := label_of(cells.get(DEFINITION_COLUMN))) and text != UNPLACED_LABEL:
            (kept if text == label_of(cells.get(DRAFT_COLUMN)) else edited)[line.sense][text] += 1
    definitions: dict[str, str] = {}
    for sense in dict.fromkeys([*edited, *kept]):
        own = Counter({text: n for text, n in kept[sense].items() if all(n >= other[text] for other in kept.values())})
        ranked = (edited[sense] or own).most_common()
        if ranked := [(text, count) for text, count in ranked if text not in definitions.values()]:
            definitions[sense] = ranked[0][0]
        if ranked[1:] and (edited[sense] or ranked[0][1] == ranked[1][1]):
            message = f"Sense {sense} of {lines[0].word!r} has {len(ranked)} definitions, and gets {ranked[0][0]!r}."
            warnings.warn(f"{message} To choose another, clear the rest.", stacklevel=2)
    return definitions
