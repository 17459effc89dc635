"""What a generator remembers from one step of decoding to the next."""

from typing import Self

from torch import Tensor


class GeneratorCache:
    rows: Tensor | None = None  # The rows of the batch that it still holds, where finished ones are skipped
    can_grow = False  # Whether it has `extend`

    def select(self, rows: Tensor) -> None:
        """Keep these rows, in this order. A row may come more than once."""
        raise NotImplementedError

    def extend(self, other: Self) -> None:
        """Take in the rows of another cache, however far they have got."""
        raise NotImplementedError

    def reorder_cache(self, beam_idx: Tensor) -> None:
        self.select(beam_idx)
