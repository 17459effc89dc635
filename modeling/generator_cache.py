"""What a generator remembers from one step of decoding to the next."""

from typing import Self

from torch import Tensor


class GeneratorCache:
    """The base of every generator's cache, which has a row for each text that is being written."""

    rows: Tensor | None = None  # The rows of the batch that it still holds, where finished ones are skipped
    can_grow = False  # Whether it has `extend`

    def select(self, rows: Tensor) -> None:
        """Keep these rows, in this order. A row may come more than once."""
        raise NotImplementedError

    def extend(self, other: Self) -> None:
        """Append the rows of another cache, however many tokens they have read."""
        raise NotImplementedError

    def reorder_cache(self, beam_idx: Tensor) -> None:
        self.select(beam_idx)
