"""ELMo (Peters et al. 2018) as a contextual encoder, run from its official options and HDF5 weights."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from torch.types import Device

from .contextual_encoder import ContextualEncoder, Layers, batches_by_length

# These marks take the ids after the 256 bytes.
_SENTENCE_START, _SENTENCE_END, _WORD_START, _WORD_END, _PADDING = range(256, 261)

# For each (direction, layer), its cell and its output: (batch, cell size) and (batch, size).
State = dict[tuple[int, int], tuple[Tensor, Tensor]]


def elmo_files(folder: str | Path) -> tuple[Path, Path] | None:
    """Return the paths of ELMo's options and weights, or None if this is no folder that holds ELMo."""
    options = sorted(Path(folder).glob("*options.json")) if Path(folder).is_dir() else []
    if not options:
        return None
    weights = sorted(Path(folder).glob("*weights*.hdf5")) or sorted(Path(folder).glob("*.hdf5"))
    if len(options) != 1 or len(weights) != 1:
        raise ValueError(
            f"{folder} holds {len(options)} ELMo options file(s) and {len(weights)} HDF5 weights file(s). "
            "Leave one of each there."
        )
    return options[0], weights[0]


class Elmo:
    """ELMo's network. The weights keep the names and shapes that they have in the file, which are TensorFlow's."""

    def __init__(self, options: Path, weights: Path) -> None:
        try:
            import h5py
        except ImportError:
            raise OSError("ELMo's weights need h5py. Get it with: pip install 'semgen-hf[elmo]'") from None
        try:
            settings = json.loads(options.read_bytes())
            self.cnn, self.lstm = settings["char_cnn"], settings["lstm"]
            with h5py.File(weights) as file:
                names: list[str] = []
                file.visit(names.append)
                self.weights = {
                    name: torch.from_numpy(file[name][...]).float() for name in names if hasattr(file[name], "shape")
                }
            self([["check"]])  # A trial run shows whether the two files match.
        except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
            cause = f"{type(error).__name__}: {error}"
            raise ValueError(f"{options} and {weights} are no matching pair of ELMo files ({cause}).") from None

    @property
    def shape(self) -> tuple[int, int]:
        return self.lstm["n_layers"] + 1, 2 * self.lstm["projection_dim"]

    def to(self, device: Device) -> "Elmo":
        self.weights = {name: weight.to(device) for name, weight in self.weights.items()}
        return self

    def __call__(self, sentences: Sequence[Sequence[str]], state: State | None = None) -> list[Tensor]:
        """Return each sentence's states, as (tokens, layers, size).

        A given `state` is read and updated, so that each batch goes on where the last one stopped.
        """
        state = {} if state is None else state
        spellings = [
            [(_SENTENCE_START,), *(tuple(token.encode()) for token in sentence), (_SENTENCE_END,)]
            for sentence in sentences
        ]
        distinct = {spelling: None for row in spellings for spelling in row}
        row_of = {spelling: row for row, spelling in enumerate(distinct)}
        table = self._embed(list(row_of))
        tokens = [table[[row_of[spelling] for spelling in row]] for row in spellings]
        forward = self._direction(0, tokens, state)
        backward = self._direction(1, [row.flip(0) for row in tokens], state)
        return [torch.cat([ahead, back.flip(0)], 2)[1:-1] for ahead, back in zip(forward, backward, strict=True)]

    def _embed(self, spellings: list[tuple[int, ...]]) -> Tensor:
        """Return a vector for each spelling, from the character CNN, its highway layers and its projection."""
        w, width = self.weights, self.cnn["max_characters_per_token"]
        marked = [[_WORD_START, *spelling[: width - 2], _WORD_END] for spelling in spellings]
        chars = w["char_embed"][torch.tensor([ids + [_PADDING] * (width - len(ids)) for ids in marked])].mT
        pooled = [
            F.conv1d(chars, w[f"CNN/W_cnn_{i}"][0].permute(2, 1, 0), w[f"CNN/b_cnn_{i}"]).amax(2)
            for i in range(len(self.cnn["filters"]))
        ]
        x = {"relu": torch.relu, "tanh": torch.tanh}[self.cnn["activation"]](torch.cat(pooled, 1))
        for i in range(self.cnn["n_highway"]):
            gate, change = (x @ w[f"CNN_high_{i}/W_{n}"] + w[f"CNN_high_{i}/b_{n}"] for n in ("carry", "transform"))
            x = x.lerp(change.relu(), gate.sigmoid())
        return x @ w["CNN_proj/W_proj"] + w["CNN_proj/b_proj"]

    def _direction(self, direction: int, rows: list[Tensor], state: State) -> list[Tensor]:
        """Run one direction's LSTMs, and return each row's inputs and layers as (tokens, layers, size)."""
        layers = [pad_sequence(rows)]
        is_real = pad_sequence([row.new_ones(len(row), 1, dtype=torch.bool) for row in rows])
        for layer in range(self.lstm["n_layers"]):
            outputs = self._layer((direction, layer), layers[-1], is_real, state)
            layers.append(outputs + layers[-1] if layer and self.lstm["use_skip_connections"] else outputs)
        stacked = torch.stack(layers, 2)
        return [stacked[: len(row), i] for i, row in enumerate(rows)]

    def _layer(self, key: tuple[int, int], x: Tensor, is_real: Tensor, state: State) -> Tensor:
        """Run one layer as TensorFlow's LSTMCell with a projection does, and return its outputs.

        Torch's LSTM cannot clip the cell and the output.
        """
        prefix = "RNN_{}/RNN/MultiRNNCell/Cell{}/LSTMCell/".format(*key)
        kernel, bias, projection = (self.weights[prefix + name] for name in ("W_0", "B", "W_P_0"))
        from_input, from_output = kernel.split(x.shape[2])
        cell, output = state.get(key) or (x.new_zeros(x.shape[1], len(projection)), torch.zeros_like(x[0]))
        outputs = []
        for step, going in zip(x @ from_input + bias, is_real, strict=True):
            write, candidate, forget, read = torch.addmm(step, output, from_output).chunk(4, 1)
            new_cell = self._clip((forget + 1).sigmoid() * cell + write.sigmoid() * candidate.tanh(), "cell_clip")
            new_output = self._clip(read.sigmoid() * new_cell.tanh() @ projection, "proj_clip")
            cell, output = new_cell.where(going, cell), new_output.where(going, output)
            outputs.append(output)
        state[key] = cell, output
        return torch.stack(outputs)

    def _clip(self, x: Tensor, option: str) -> Tensor:
        return x.clamp(-limit, limit) if (limit := self.lstm.get(option)) else x


# As in the text that ELMo was trained on, punctuation and clitics stand apart.
_TOKEN = re.compile(r"\w+(?:[-.]\w+)*|(?<=\w)'\w+|\S")


class ElmoEncoder(ContextualEncoder):
    """ELMo as a contextual encoder.

    Every text starts from a zero state, so that its embedding does not depend on the texts before it.
    """

    def __init__(self, name: str, options: Path, weights: Path) -> None:
        super().__init__(name)
        self._files = options, weights

    @cached_property
    def _elmo(self) -> Elmo:
        return Elmo(*self._files)

    @property
    def shape(self) -> tuple[int, int]:
        return self._elmo.shape

    def _batches(self, texts: list[str], device: Device) -> Iterator[tuple[list[int], Layers, Tensor, Tensor]]:
        elmo = self._elmo.to(device)
        tokens = [list(_TOKEN.finditer(text)) for text in texts]
        for batch in batches_by_length(tokens):
            layers = pad_sequence(elmo([[token[0] for token in tokens[i]] for i in batch]), batch_first=True)
            spans = [torch.tensor([token.span() for token in tokens[i]], dtype=torch.long).view(-1, 2) for i in batch]
            offsets = pad_sequence(spans, batch_first=True).to(device)
            yield batch, layers.unbind(2), offsets[..., 1] > 0, offsets
