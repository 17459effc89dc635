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
from .lines import DEFINITION_COLUMN, Line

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

    A line that was moved still has its old sense's definition, and people edit a definition in only one of its rows. So
    another sense's usual definition does not count, and of the others the rarest is taken.
    """
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for line in lines:
        cells = {column_key(name): value for name, value in rows[line.row].cells.items()}
        if line.sense and (text := label_of(cells.get(DEFINITION_COLUMN))) and text != UNPLACED_LABEL:
            counts[line.sense][text] += 1
    definitions: dict[str, str] = {}
    for sense, texts in counts.items():
        own = [text for text, count in texts.most_common() if all(count >= other[text] for other in counts.values())]
        if own := [text for text in own if text not in definitions.values()]:
            definitions[sense] = own[-1]
        if len(own) > 1:
            message = (
                f"Sense {sense} of {lines[0].word!r} has {len(own)} definitions. The rarest is taken: {own[-1]!r}."
            )
            warnings.warn(f"{message} To choose another, clear the rest.", stacklevel=2)
    return definitions
