"""The model against the paper's equations, computed for one row and one step at a time."""

import pytest
import torch
from conftest import ENTRIES
from torch.testing import assert_close

from semgen_hf import SemGenConfig

ABLATIONS = [
    {},
    {"use_gate": False},
    {"use_characters": False},
    {"use_characters": False, "use_contextual": False},
    {"initial_state": "word"},
    {"initial_state": "context"},
    {"initial_state": "zeros"},
    {"sense_residual": True, "tie_word_embeddings": True, "share_context_embeddings": True},
]


def gru_cell(gru, name, x, h):
    xr, xz, xn = (getattr(gru, f"weight_ih_{name}") @ x + getattr(gru, f"bias_ih_{name}")).chunk(3)
    hr, hz, hn = (getattr(gru, f"weight_hh_{name}") @ h + getattr(gru, f"bias_hh_{name}")).chunk(3)
    update = (xz + hz).sigmoid()
    return (1 - update) * (xn + (xr + hr).sigmoid() * hn).tanh() + update * h


def context_states(encoder, tokens):  # Eq. 2
    def scan(name, tokens):
        states = [torch.zeros(encoder.config.context_hidden_size)]
        for token in tokens:
            states.append(gru_cell(encoder.context.gru, name, encoder.embed_tokens.weight[token], states[-1]))
        return torch.stack(states[1:])

    return torch.cat([scan("l0", tokens), scan("l0_reverse", tokens.flip(0)).flip(0)], 1)


def sense_attention(layer, word, states):  # Eqs. 3 to 5
    q, k, v = layer.query.weight @ word, states @ layer.key.weight.T, states @ layer.value.weight.T
    return layer.output.weight @ ((k @ q / len(q) ** 0.5).softmax(0) @ v)


def characters(cnn, ids):  # Eq. 11
    pooled = []
    for convolution in cnn.convolutions:
        width = convolution.kernel_size[0]
        letters = cnn.embed_chars.weight[ids.tolist() + [0] * (width - len(ids))]
        windows = [letters[i : i + width].T for i in range(len(letters) - width + 1)]
        pooled.append(torch.stack([((convolution.weight * w).sum((1, 2)) + convolution.bias).tanh() for w in windows]))
    x = torch.cat([values.amax(0) for values in pooled])
    for highway in cnn.highway:
        carry = highway.gate(x).sigmoid()
        x = carry * highway.transform(x).relu() + (1 - carry) * x
    return x


def contextual(mix, layers):  # Eq. 12
    normalised = [(layer - layer.mean()) / (layer.var(correction=0) + 1e-5).sqrt() for layer in layers]
    return mix.scale * sum(w * layer for w, layer in zip(mix.layer_logits.softmax(0), normalised, strict=True))


def reference_logits(model, row, task, tokens):
    config, encoder, decoder = model.config, model.encoder, model.decoders[task]
    word, states = row["word_embeds"][0], context_states(encoder, row["input_ids"][0])
    features = [sense_attention(encoder.attention, word, states) + word * config.sense_residual]
    if config.use_characters:
        features.append(characters(encoder.characters, row["char_ids"][0]))
    if config.use_contextual:
        features.append(contextual(encoder.layer_mix, row["contextual_embeds"][0]))

    def start(decoder):  # Eq. 8
        if config.initial_state == "zeros":
            return [torch.zeros(config.hidden_size)] * 2
        sources = {"word+context": [word, states.amax(0)], "word": [word], "context": [states.amax(0)]}
        return [decoder.to_state(torch.cat(sources[config.initial_state]))] * 2

    def step(decoder, x, s):  # Eq. 13
        first = gru_cell(decoder.gru, "l0", x, s[0])
        return [first, gru_cell(decoder.gru, "l1", first, s[1])]

    lower_task = {("hir_du", "usage"): "definition", ("hir_ud", "definition"): "usage"}.get((config.variant, task))
    embeddings = model.get_input_embeddings().weight
    s, below, logits = start(decoder), start(model.decoders[lower_task or task]), []
    for token in [config.bos_token_id, *tokens[:-1]]:
        x = torch.cat([embeddings[token], *features])
        if config.use_gate:  # Eqs. 9 and 10
            x = x * (torch.cat([decoder.gate.from_token.weight, decoder.gate.from_features.weight], 1) @ x).sigmoid()
        if lower_task:  # Eqs. 16 and 17
            below = step(model.decoders[lower_task], x, below)
            x = model.fusion.weight @ torch.cat([x, below[1]])
        s = step(decoder, x, s)
        w_d = embeddings @ decoder.head.projection.weight if config.tie_word_embeddings else decoder.head.weight
        logits.append(w_d @ s[1] + decoder.head.bias)  # Eq. 7
    return torch.stack(logits)


@pytest.mark.parametrize(
    "values", ABLATIONS + [{"variant": v} for v in ("usage", "parallel", "hir_du", "hir_ud")], ids=str
)
@torch.no_grad()
def test_a_padded_batch_matches_the_equations_row_by_row(make_model, processor, batch, values):
    model = make_model(**values)
    labels = {"definition": "labels", "usage": "usage_labels"}
    given = {
        key: value
        for key, value in batch.items()
        if key not in [labels[t] for t in labels if t not in model.config.tasks]
    }
    expected_loss = 0
    for task in model.config.tasks:
        output, losses = model(**given, task=task), []
        for i, entry in enumerate(ENTRIES):
            row = processor(**entry)
            tokens = row[labels[task]][0]
            expected = reference_logits(model, row, task, tokens)
            assert_close(output.logits[i, : len(tokens)], expected, atol=1e-4, rtol=1e-4)
            losses.append(-expected.log_softmax(1)[range(len(tokens)), tokens])  # Eq. 6
            assert_close(output[f"{task}_nll"][i], losses[-1].sum())
        expected_loss += torch.cat(losses).mean()
    assert_close(output.loss, expected_loss)


@torch.no_grad()
def test_batch_mates_of_every_kind_leave_a_row_alone(make_model, processor):
    model = make_model()
    rows = [{"word": "go"}, {"vector": [0.5] * 8}, {"word": "zyzzyva", "context": "A zyzzyva " + "ran and " * 9}]
    together = processor(
        **{key: [row.get(key) for row in rows] for key in ("word", "context", "vector")}, definition=["a thing"] * 3
    )
    alone = [model(**processor(**row, definition="a thing")).logits for row in rows]
    assert_close(model(**together).logits, torch.cat(alone), atol=1e-4, rtol=1e-4)


def test_defaults_are_the_papers_sizes():
    config = SemGenConfig()
    assert (config.embedding_size, config.hidden_size, config.num_hidden_layers) == (300, 300, 2)
    assert (config.context_hidden_size, config.contextual_size, config.num_highway_layers) == (150, 1024, 2)
    assert dict(zip(config.char_kernel_sizes, config.char_channels, strict=True)) == {2: 10, 3: 30, 4: 40, 5: 40, 6: 40}


@torch.no_grad()
def test_dropping_context_and_spelling_in_training_is_the_bare_vector_case(make_model, processor, table):
    model = make_model(context_dropout=1.0, spelling_dropout=1.0)
    bare = model(**processor(vector=table.vector("bank"), definition="a firm")).loss
    full = processor(word="bank", context="The bank shut.", definition="a firm")
    assert model(**full).loss != bare
    assert_close(model.train()(**full).loss, bare)


def test_a_row_without_one_label_trains_the_other_task_only(make_model, processor):
    model = make_model(variant="parallel").train()
    model(**processor(word=["go"], definition=[None], usage=["we went"])).loss.backward()
    assert model.decoders["usage"].gru.weight_ih_l0.grad.any()
    assert not model.decoders["definition"].gru.weight_ih_l0.grad.any()


def test_an_unknown_variant_is_refused():
    with pytest.raises(ValueError, match="Choose from definition, usage"):
        SemGenConfig(variant="both")
