"""What a decoding step hands to the next."""

from torch import Tensor


class GeneratorCache:
    rows: Tensor | None = None  # The rows of the batch that it still holds, where finished ones are skipped

    def select(self, rows: Tensor) -> None:
        """Keep these rows, in this order. A row may come more than once."""
        raise NotImplementedError

    def reorder_cache(self, beam_idx: Tensor) -> None:
        self.select(beam_idx)
