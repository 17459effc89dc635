"""ELMo with small random weights in the official format. benchmarks/elmo_fixture.py has the original's outputs."""

import json

import h5py
import pytest
import torch
from conftest import ENTRIES
from safetensors.torch import load_file
from torch import nn
from torch.testing import assert_close
from transformers import pipeline

from semgen_hf.modeling.elmo import Elmo
from semgen_hf.modeling.encoder_loading import load_encoder

CELL = "RNN_{}/RNN/MultiRNNCell/Cell{}/LSTMCell/"
LSTM = {"n_layers": 2, "projection_dim": 4, "use_skip_connections": True}
CNN = {"filters": [[1, 2], [3, 4]], "n_highway": 1, "max_characters_per_token": 10, "activation": "relu"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("elmo"), torch.Generator().manual_seed(0)
    shapes = {"char_embed": (261, 3), "CNN_proj/W_proj": (6, 4), "CNN_proj/b_proj": (4,)}
    for i, (width, count) in enumerate(CNN["filters"]):
        shapes |= {f"CNN/W_cnn_{i}": (1, width, 3, count), f"CNN/b_cnn_{i}": (count,)}
    for name in ("carry", "transform"):
        shapes |= {f"CNN_high_0/W_{name}": (6, 6), f"CNN_high_0/b_{name}": (6,)}
    for cell in (CELL.format(direction, layer) for direction in (0, 1) for layer in (0, 1)):
        shapes |= {f"{cell}W_0": (8, 20), f"{cell}B": (20,), f"{cell}W_P_0": (5, 4)}
    with h5py.File(folder / "tiny_weights.hdf5", "w") as file:
        for name, shape in shapes.items():
            file[name] = 0.5 * torch.randn(shape, generator=random).numpy()
    (folder / "tiny_options.json").write_text(json.dumps({"lstm": LSTM, "char_cnn": CNN}))
    return folder


def test_a_layer_is_torchs_lstm_with_tensorflows_gate_order(folder):
    elmo, lstm, x = Elmo(*sorted(folder.iterdir())), nn.LSTM(4, 5, proj_size=4), torch.arange(24.0).view(3, 2, 4).sin()
    kernel, bias, projection = (elmo.weights[CELL.format(0, 0) + name] for name in ("W_0", "B", "W_P_0"))
    order = torch.arange(20).view(4, 5)[[0, 2, 1, 3]].flatten()
    weights = [
        *kernel[:, order].T.chunk(2, 1),
        bias[order],
        torch.arange(20).div(5).floor().eq(1).float(),
        projection.T,
    ]
    lstm.load_state_dict(dict(zip(lstm.state_dict(), weights, strict=True)))
    assert_close(elmo._layer((0, 0), x, torch.ones(3, 2, 1).bool(), {}), lstm(x)[0])


def test_each_direction_reads_only_its_side_whatever_else_is_in_the_batch(folder):
    encoder = load_encoder(str(folder))
    one, other, _ = encoder(["the bank lent", "the bank, of a long río", "x"], [(4, 8), (4, 8), (0, 1)])
    assert one.shape == encoder.shape == (3, 8)
    assert_close(one[:, :4], other[:, :4])
    assert not torch.allclose(one[1:, 4:], other[1:, 4:], atol=1e-3)
    assert_close(encoder(["the bank lent"], [(4, 8)])[0], one)


def test_a_generator_learns_its_mix_of_elmos_layers(semgen, recipe, folder, tmp_path):
    assert semgen("train", recipe, "--contextual_model", folder, "--output_dir", tmp_path)[0] == 0
    [mix] = [w for name, w in load_file(tmp_path / "model.safetensors").items() if "layer_" in name and w.shape == (3,)]
    assert len(mix.unique()) == 3
    define = pipeline("definition-generation", model=str(tmp_path))
    assert define.processor.contextual_encoder.shape == (3, 8) and define(ENTRIES[0])


def test_files_that_do_not_match_are_refused(folder, tmp_path):
    (tmp_path / "options.json").write_text(json.dumps({"lstm": LSTM | {"n_layers": 3}, "char_cnn": CNN}))
    with pytest.raises(ValueError, match="0 HDF5 weights"):
        load_encoder(str(tmp_path))
    with pytest.raises(ValueError, match="no matching pair"):
        Elmo(tmp_path / "options.json", folder / "tiny_weights.hdf5")
