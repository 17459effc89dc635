"""Vectors kept in the user's cache, each under a hash of its text."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from semgen_hf.hub.byte_cache import ByteCache


class VectorCache(ByteCache):
    """One encoder's vectors. Its `name` must tell apart any two encoders that give different vectors."""

    def vectors(self, texts: Sequence[str], embed: Callable[[list[str]], Tensor]) -> Tensor:
        """Return a vector for each text, rounded to half precision. `embed` gets the texts that are not kept yet."""
        stored = self.read(texts)
        if missing := [text for text in dict.fromkeys(texts) if text not in stored]:
            new = {text: row.tobytes() for text, row in zip(missing, embed(missing).half().numpy(), strict=True)}
            self.write(new)
            stored |= new
        values = torch.frombuffer(bytearray().join(stored[text] for text in texts), dtype=torch.half)
        return values.view(len(texts), -1).float()
