"""Pushing and loading through the real client. It reads its address on import, so it runs in other processes."""

import json
import re
from pathlib import Path

import pytest
import torch
from conftest import ENTRIES, SIZE, column, trainer_for
from fake_hub import TOKEN, FakeHub, run_against
from huggingface_hub import ModelCard
from transformers import AutoTokenizer

from semgen_hf import DWEConfig, DWEModel, SenseEncoderModel, SenseEncoderProcessor
from semgen_hf.hub.provenance import Provenance
from semgen_hf.modeling.contextual_encoder import ContextualEncoder

pytestmark = pytest.mark.slow

OWN_README = "# My model\n\nIn my own words.\n"
WITH_THE_PACKAGE = """
import contextlib, json, sys
import torch
from transformers import AutoModel, AutoProcessor, pipeline
from semgen_hf.cli import main
from semgen_hf.data.tables.reading import read_table

gru, lm, dwe, report, rows = *sys.argv[1:5], json.loads(sys.argv[6])
with contextlib.redirect_stdout(sys.stderr):
    assert main(["push", gru, "tester/gru", "--private", "--license", "mit", "--results", report]) == 0
    assert main(["push", dwe, "dwe"]) == 0
    recipe = ["train", sys.argv[5], "--output_dir", "run", "--pretrain_file", "prose.txt"]
    assert main([*recipe, "--push_to_hub", "true", "--hub_model_id", "tester/run"]) == 0
model = AutoModel.from_pretrained(lm)
model.push_to_hub("tester/lm")
model.push_to_hub("tester/edited")
with torch.no_grad():
    model.embed_task.weight += 1
model.push_to_hub("tester/changed")
AutoModel.from_pretrained("./encoder").push_to_hub("tester/senses")
carrier = AutoProcessor.from_pretrained(gru, contextual_model="./encoder")
AutoModel.from_pretrained(gru).push_to_hub("tester/carrier", processor=carrier)

found = {name: pipeline("definition-generation", model=f"tester/{name}")(rows) for name in ("gru", "lm", "carrier")}
found["dwe"] = AutoModel.from_pretrained("tester/dwe")(torch.ones(8)).last_hidden_state.tolist()
found["data"] = [row.cells for row in read_table("tester/words:test")]
for name, call in {
    "no token": lambda: model.push_to_hub("tester/lm", token="hf_wrong"),
    "no split": lambda: list(read_table("tester/words")),
    "no data": lambda: list(read_table("tester/absent")),
}.items():
    try:
        call()
    except (OSError, ValueError) as error:
        found[name] = str(error)
print(json.dumps(found))
"""
WITHOUT_THE_PACKAGE = """
import contextlib, json, sys
sys.modules["semgen_hf"] = None  # Importing it now fails.
import torch

snippets, rows = map(json.loads, sys.argv[1:])
found = {}
for name, snippet in snippets.items():
    with contextlib.redirect_stdout(sys.stderr):
        exec(snippet, names := {})
    if name == "senses":
        found[name] = names["model"](**names["processor"](gloss="a bank")).gloss_embeds.tolist()
    elif name == "dwe":
        found[name] = names["dwe"](torch.ones(8)).last_hidden_state.tolist()
    else:
        found[name] = names["generate"](rows)
print(json.dumps(found))
"""
AT_A_REVISION = """
import json, sys
import semgen_hf
from transformers import AutoModel, pipeline

origin = {"revision": "old", "token": sys.argv[1]}
model = AutoModel.from_pretrained("tester/moved", **origin)
task = "definition-generation"
generators = [pipeline(task, model=model), pipeline(task, "tester/moved", **origin)]
model.push_to_hub("tester/copy", token=sys.argv[1])
print(json.dumps([generator.processor.context_window for generator in generators]))
"""
REPORT = {
    "task": "definition",
    "data": "<b>mine</b>.csv",
    "rows": {"full": 6},
    "systems": {"model": {"full": {"rouge_l": {"value": 21.5}}}},
    "signature": "task:definition",
}


@pytest.fixture(scope="module")
def hub():
    with FakeHub() as server:
        yield server
        server.shutdown()


def run(hub, home, script, *arguments, token=TOKEN):
    return json.loads(run_against(hub, home, script, *arguments, json.dumps(ENTRIES), token=token))


@pytest.fixture(scope="module")
def rotation():
    torch.manual_seed(0)
    return DWEModel(DWEConfig(attributes=["animal"], hidden_size=SIZE))


@pytest.fixture(scope="module")
def pushed(hub, trained, trained_lm, rotation, recipe, encoder, tmp_path_factory):
    home = tmp_path_factory.mktemp("pusher")
    rotation.save_pretrained(home / "rotation")
    SenseEncoderModel.from_encoder(encoder).save_pretrained(home / "encoder")
    SenseEncoderProcessor(AutoTokenizer.from_pretrained(encoder)).save_pretrained(home / "encoder")
    (home / "report.json").write_text(json.dumps(REPORT))
    (home / "prose.txt").write_text("A mouse ran by.")
    hub.repos["tester/words"] = {"train.jsonl": b'{"word": "owl"}\n', "test.jsonl": b'{"word": "elk"}\n'}
    for name in ("run", "edited"):
        hub.repos[f"tester/{name}"] = {"README.md": OWN_README.encode()}
    return run(hub, home, WITH_THE_PACKAGE, trained, trained_lm, home / "rotation", home / "report.json", recipe)


def card_of(hub, name):
    return ModelCard(hub.repos[f"tester/{name}"]["README.md"].decode())


def assert_works(found, rotation):
    for name in ("gru", "lm", "carrier"):
        assert [row[0]["generated_text"] for row in found[name]] == column("definition")
    torch.testing.assert_close(torch.tensor(found["dwe"]), rotation(torch.ones(SIZE)).last_hidden_state)


def test_every_class_loads_by_its_id(pushed, rotation):
    assert_works(pushed, rotation)


def test_the_cards_snippets_run_without_the_package(pushed, hub, rotation, encoder, tmp_path):
    names = ("gru", "lm", "carrier", "dwe", "senses")
    snippets = {name: re.search(r"```python\n(.*?)```", card_of(hub, name).text, re.S)[1] for name in names}
    found = run(hub, tmp_path, WITHOUT_THE_PACKAGE, json.dumps(snippets))
    assert_works(found, rotation)  # With an empty cache, and without the folder that the carried encoder came from
    torch.testing.assert_close(torch.tensor(found["senses"]), ContextualEncoder(encoder).sentences(["a bank"]))


def test_a_repository_has_no_pickle_no_run_files_and_no_backbone(pushed, hub, trained_lm):
    files = hub.repos["tester/lm"]
    assert {Path(name).suffix for name in files.keys() - {"LICENSE", "NOTICE"}} == {
        ".safetensors",
        ".json",
        ".py",
        ".md",
    }
    assert not {"trainer_state.json", "adapter_config.json"} & files.keys()
    assert files["model.safetensors"] == Path(trained_lm, "model.safetensors").read_bytes()
    assert json.loads(files["config.json"])["format_version"] == 2


def test_the_card_has_the_licence_the_data_and_the_results(pushed, hub):
    card = card_of(hub, "gru")
    assert card.data.license == "mit" and card_of(hub, "lm").data.license == "unknown"
    assert {result.metric_type: result.metric_value for result in card.data.eval_results}["rouge_l"] == 21.5
    assert "rows.jsonl" in card.text and "## Limits" in card.text and "<b>" not in card.text
    assert hub.created["tester/gru"] != hub.created["tester/lm"] | {"name": "gru"}  # Only one is private.


def test_changed_weights_do_not_inherit_scores(pushed, hub):
    assert card_of(hub, "lm").data.eval_results and not card_of(hub, "changed").data.eval_results
    assert "training_fingerprint.safetensors" in hub.repos["tester/lm"].keys() - hub.repos["tester/changed"].keys()


def test_a_hub_data_set_is_a_table(pushed):
    assert pushed["data"] == [{"word": "elk"}]
    assert "has the splits train, test" in pushed["no split"] and "neither a file nor a data set" in pushed["no data"]


def test_a_refused_token_says_how_to_log_in(pushed):
    assert "hf auth login" in pushed["no token"]


def test_a_generator_needs_its_processor(make_model):
    with pytest.raises(ValueError, match="processor="):
        make_model().push_to_hub("tester/bare")


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (["wordnet", "glove"], "apache-2.0"),
        (["wordnet", "wiktionary"], "cc-by-sa-4.0"),
        (["wiktionary", "mine"], "unknown"),
    ],
)
def test_the_licence_follows_the_data(sources, expected):
    assert Provenance().trained_on(*sources).license == expected
    assert Provenance().trained_on(sources[0]).trained_on(sources[1]).license == expected


def test_trainer_writes_our_card(make_model, processor, tmp_path):
    trainer_for(make_model(), processor, tmp_path, hub_model_id="tester/mine").create_model_card(license="mit")
    card = ModelCard.load(tmp_path / "README.md")
    assert card.data.license == "mit" and 'model="tester/mine"' in card.text


def test_a_model_keeps_the_revision_and_token_that_it_was_loaded_with(pushed, hub, tmp_path):
    old = hub.repos["tester/gru"]
    settings = json.loads(old["processor_config.json"]) | {"context_window": 7}
    hub.repos["tester/moved"] = old | {"processor_config.json": json.dumps(settings).encode()}
    hub.branches["tester/moved", "old"] = old
    hub.private.add("tester/moved")
    assert run(hub, tmp_path, AT_A_REVISION, TOKEN, token="hf_other") == [150, 150]
    copy = hub.repos["tester/copy"]
    assert copy["processor_config.json"] == old["processor_config.json"] and "training_fingerprint.safetensors" in copy
    assert not [name for name, content in copy.items() if TOKEN.encode() in content]


def test_training_pushes_the_model_and_none_of_its_stages(pushed, hub):
    files = hub.repos["tester/run"]
    assert {"model.safetensors", "word_table.safetensors"} <= files.keys() and not any("/" in name for name in files)


@pytest.mark.parametrize("name", ["edited", "run"])
def test_a_push_keeps_the_owners_readme_and_brings_the_licences(pushed, hub, name):
    assert card_of(hub, name).text == OWN_README and "semgen-hf" in card_of(hub, name).data.tags
    assert {"LICENSE", "NOTICE", "model.safetensors"} <= hub.repos[f"tester/{name}"].keys()
