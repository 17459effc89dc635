"""What every model does as Transformers' own do."""

import copy
import shutil

import pytest
import torch
from conftest import ENTRIES, SIZE, TINY, column
from torch.testing import assert_close
from transformers import AutoModel, AutoProcessor, AutoTokenizer

from semgen_hf import (
    BaselineConfig,
    BaselineModel,
    BaselineProcessor,
    DWEConfig,
    DWEModel,
    SenseEncoderModel,
    SenseEncoderProcessor,
)

GENERATORS = ["semgen", "tied", "baseline", "semgen_lm"]
every_model = pytest.mark.parametrize("case", [*GENERATORS, "dwe", "senses"], indirect=True)
every_generator = pytest.mark.parametrize("case", GENERATORS, indirect=True)
SHORT = {"max_new_tokens": 5, "min_new_tokens": 5, "constrain": False}


class Case:
    def __init__(self, model, processor):
        self.model, self.processor = model.eval(), processor

    def inputs(self, rows=slice(None)):
        if self.processor is None:
            return {"inputs_embeds": torch.arange(6.0 * SIZE).view(6, SIZE).sin()[rows]}
        return dict(self.processor(word=column("word")[rows], context=column("context")[rows]))

    def batch(self, rows=slice(None)):
        if self.processor is None:
            return self.inputs(rows) | {"labels": torch.eye(6)[rows, :1]}
        fields = ("word", "context", *self.model.config.tasks)
        return dict(self.processor(**{name: column(name)[rows] for name in fields}))


class SenseCase(Case):
    def batch(self, rows=slice(None)):
        inputs = self.inputs(rows) | dict(self.processor(gloss=column("definition")))
        return inputs | {"labels": torch.arange(6)[rows]}


@pytest.fixture
def case(request, make_model, processor, table):
    torch.manual_seed(0)
    if request.param == "semgen_lm":
        folder = request.getfixturevalue("trained_lm")
        return Case(AutoModel.from_pretrained(folder), AutoProcessor.from_pretrained(folder))
    if request.param == "baseline":
        sizes = {name: value for name, value in TINY.items() if hasattr(BaselineConfig, name)}
        config = BaselineConfig(baseline="s_g_ch", vocab_size=len(processor.tokenizer), embedding_size=SIZE, **sizes)
        return Case(BaselineModel(config), BaselineProcessor(processor.tokenizer, table))
    if request.param == "senses":
        encoder = request.getfixturevalue("encoder")
        processor = SenseEncoderProcessor(AutoTokenizer.from_pretrained(encoder), processor.inflections)
        return SenseCase(SenseEncoderModel.from_encoder(encoder), processor)
    if request.param == "dwe":
        case = Case(DWEModel(DWEConfig(attributes=["a"], hidden_size=SIZE)), None)
        case.model.prepare(*case.batch().values()).classifier_weight.data.normal_()
        return case
    tied = dict.fromkeys(["tie_word_embeddings", "share_context_embeddings"], request.param == "tied")
    return Case(make_model(variant="hir_ud", **tied), processor)


@every_model
@pytest.mark.parametrize("options", [{}, {"device_map": "cpu"}, {"device_map": "auto"}], ids=str)
def test_it_loads_as_it_was_saved(case, tmp_path, options):
    case.model.save_pretrained(tmp_path, max_shard_size="20KB")
    loaded = AutoModel.from_pretrained(tmp_path, **options)
    batch = {name: tensor.to(loaded.device) for name, tensor in case.batch().items()}
    assert_close(loaded(**batch).logits.cpu(), case.model(**case.batch()).logits)
    trainable = [[name for name, p in model.named_parameters() if p.requires_grad] for model in (loaded, case.model)]
    assert trainable[0] == trainable[1]


@every_model
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64], ids=str)
def test_it_loads_in_another_dtype(case, tmp_path, dtype):
    case.model.save_pretrained(tmp_path)
    loaded = AutoModel.from_pretrained(tmp_path, dtype=dtype)
    output = loaded(**case.batch())
    assert {parameter.dtype for parameter in loaded.parameters()} == {output.logits.dtype} == {dtype}
    assert output.loss.item() == pytest.approx(case.model(**case.batch()).loss.item(), rel=0.1)


@every_model
@pytest.mark.parametrize("name", ["model.safetensors", "config.json"])
def test_a_truncated_file_is_named(case, tmp_path, name):
    case.model.save_pretrained(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-9])
    with pytest.raises(OSError, match=name):
        AutoModel.from_pretrained(tmp_path)


@every_model
def test_a_row_gives_the_same_alone_and_in_a_batch(case):
    alone, together = (case.model(**case.batch(rows)).logits for rows in (slice(2, 3), slice(None)))
    assert_close(alone[0], together[2][: alone.shape[1]], atol=1e-4, rtol=1e-4)


@every_model
def test_a_tuple_or_a_copy_gives_the_same(case):
    output = case.model(**case.batch())
    assert_close(copy.deepcopy(case.model)(**case.batch(), return_dict=False), output.to_tuple())


def replica_of(module):
    """As `nn.DataParallel` makes one: its weights are plain attributes, so `parameters()` is empty."""
    replica = module._replicate_for_data_parallel()
    for name, child in module._modules.items():
        replica._modules[name] = None if child is None else replica_of(child)
    for name, weight in module._parameters.items():
        setattr(replica, name, None if weight is None else weight.clone())
    return replica


@every_model
def test_a_data_parallel_replica_trains(case):
    replica = replica_of(case.model.train())
    assert not list(replica.parameters())
    losses = []
    for model in (replica, case.model):
        torch.manual_seed(0)
        losses.append(model(**case.batch()).loss)
    assert_close(*losses)


@every_generator
def test_gradient_checkpointing_keeps_less_and_gives_the_same_gradient(case):
    def step():
        kept = []
        case.model.train().zero_grad()
        with torch.autograd.graph.saved_tensors_hooks(lambda x: kept.append(x.numel()) or x, lambda x: x):
            loss = case.model(**case.batch()).loss
        loss.backward()
        return sum(kept), [parameter.grad for parameter in case.model.parameters()]

    plain = step()
    case.model.gradient_checkpointing_enable()
    checkpointed = step()
    assert checkpointed[0] < plain[0] and case.model.is_gradient_checkpointing
    assert_close(checkpointed[1], plain[1])


@every_generator
@pytest.mark.parametrize("settings", [{}, {"num_beams": 3}], ids=str)
def test_generation_is_the_same_without_the_cache_and_without_the_batch(case, settings):
    tokens = case.model.generate(**case.inputs(), **SHORT | settings)
    assert_close(case.model.generate(**case.inputs(), **SHORT | settings, use_cache=False), tokens)
    assert_close(case.model.generate(**case.inputs(slice(3, 4)), **SHORT | settings), tokens[3:4])


@every_generator
def test_resizing_adds_tokens_that_train_and_survive_saving(case, tmp_path):
    model, size, before = case.model, case.model.config.vocab_size, case.model(**case.batch()).logits
    model.resize_token_embeddings(size + 3)
    assert_close(model(**case.batch()).logits[..., :size], before)
    assert model.generate(**case.inputs(), task=model.config.tasks[0], max_new_tokens=20).max() < size + 3

    batch = case.inputs() | {"labels": torch.tensor([[size + 2, size + 1, size + 2]]).expand(6, -1)}
    optimizer, loss = torch.optim.SGD(model.parameters(), lr=0.01), model(**batch).loss
    loss.backward()
    optimizer.step()
    model.save_pretrained(tmp_path)
    assert AutoModel.from_pretrained(tmp_path)(**batch).loss == model(**batch).loss < loss


@every_model
def test_hidden_states_come_when_asked_for(case):
    plain, output = (case.model(**case.batch(), output_hidden_states=wanted) for wanted in (False, True))
    states = output.get("decoder_hidden_states") or output.hidden_states
    assert len(states) == getattr(case.model.config, "num_hidden_layers", 2 if case.processor else 1) + 1
    positions = case.batch()["input_ids"].shape if isinstance(case, SenseCase) else output.logits.shape[:-1]
    assert all(layer.shape[:-1] == positions for layer in states)
    assert_close(output.logits, plain.logits)
    assert not [name for name in plain if "hidden_states" in name]


@every_generator
@pytest.mark.parametrize("beams", [1, 2])
def test_generate_gives_the_states_and_attentions_of_each_step(case, beams):
    wanted = {"output_hidden_states": True, "output_attentions": True}
    output = case.model.generate(**case.inputs(), **SHORT, **wanted, num_beams=beams, return_dict_in_generate=True)
    assert_close(output.sequences, case.model.generate(**case.inputs(), **SHORT, num_beams=beams))
    assert len(output.decoder_hidden_states) == len(output.decoder_attentions) == len(output.cross_attentions) == 5
    assert output.decoder_hidden_states[-1][-1].shape[:2] == (6 * beams, 1) and output.encoder_hidden_states

    forced = case.model(**case.inputs(), decoder_input_ids=output.sequences[:, :-1], **wanted)
    if beams == 1:
        steps = torch.cat([step[-1] for step in output.decoder_hidden_states], 1)
        assert_close(steps, forced.decoder_hidden_states[-1], atol=1e-3, rtol=1e-3)
    weights = [torch.cat(pair, -1) for pair in zip(forced.cross_attentions, forced.decoder_attentions, strict=True)]
    weights += forced.encoder_attentions
    assert bool(weights) != isinstance(case.model, BaselineModel)
    assert all(layer.sum(-1).allclose(torch.ones(())) for layer in weights)


@every_generator
def test_a_processor_of_other_sizes_gets_both_sizes_named(case):
    batch, size = case.batch(), case.model.config.vocab_size
    with pytest.raises(ValueError, match=f"embedding_size = {SIZE}, and the processor gives 5"):
        case.model(**batch | {"word_embeds": torch.zeros(6, 5)})
    with pytest.raises(ValueError, match=f"vocab_size = {size}, and the processor gives token {size + 7}"):
        case.model(**batch | {"labels": torch.full((6, 2), size + 7)})


def test_the_papers_default_config_names_the_encoders_shape(make_model, inputs):
    with pytest.raises(ValueError, match=r"= \(3, 1024\), and the processor gives \(3, 12\)"):
        make_model(contextual_size=1024).generate(**inputs)


@pytest.mark.parametrize(
    "name", ["generation_config.json", "tokenizer.json", "inflections.json", "word_table.safetensors", "config.json"]
)
def test_the_command_names_any_truncated_file_in_one_line(semgen, trained, tmp_path, name):
    folder = shutil.copytree(trained, tmp_path / "model", ignore=shutil.ignore_patterns("checkpoint-*"))
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    status, _, error = semgen("define", ENTRIES[0]["word"], "--model", folder)
    assert status == 2 and f"{name} is damaged or cut short" in error and error.count("\n") == 1
