"""Taking states out of causal models of several families, and putting them back."""

import pytest
import torch
from transformers import AutoModelForCausalLM

from semgen_hf.explaining.language_model import LanguageModel, Template, TooLongError
from semgen_hf.modeling.queries import Query

FAMILIES = {
    "llama": {},
    "gpt2": {},
    "gemma2": {"head_dim": 8, "sliding_window": 512},
    "qwen3": {"head_dim": 8},
    "gpt_neox": {},
    "opt": {"ffn_dim": 48, "word_embed_proj_dim": 32},
    "mamba": {},
}
TEMPLATE = Template("bank: the side of a river\n", ":", 5)


@pytest.fixture(scope="module", params=FAMILIES)
def pair(request, make_backbone):
    """Our wrapper of a model, and the same model as Transformers loads it."""
    folder = make_backbone(request.param, tie_word_embeddings=False, **FAMILIES[request.param])
    return LanguageModel(folder, torch.device("cpu"), "torch"), AutoModelForCausalLM.from_pretrained(folder)


@pytest.fixture(autouse=True, scope="module")
def in_full_precision():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("semgen_hf.explaining.language_model.precision_for", lambda *_: "float32")
        yield


def tokens_of(model, text):
    return [0, *model.tokenizer(text)["input_ids"]]


def test_a_words_state_is_that_of_its_last_token_whatever_follows_and_whatever_the_batch(pair):
    model, plain = pair
    sentence = "Two zebras ate the cheese."
    queries = [Query("zebra", sentence, (4, 10)), Query("mouse", "mouse", (0, 5)), Query("cheese", sentence, (19, 25))]
    states = model.word_states(queries, [1])
    for state, text in zip(states, ["Two zebras", " mouse", "Two zebras ate the cheese"], strict=True):
        layers = plain(torch.tensor([tokens_of(model, text)]), output_hidden_states=True).hidden_states
        first_output = layers[0 if plain.config.model_type == "mamba" else 1]  # Mamba does not list its embeddings.
        assert torch.allclose(state[0], first_output[0, -1], atol=1e-3)


def test_with_a_tokens_own_state_put_in_the_model_writes_what_it_would_after_that_token(pair):
    model, plain = pair
    texts = [TEMPLATE.opening + letter for letter in "ae"]
    states = model.word_states([Query("x", text, (len(text) - 1, len(text))) for text in texts], [0])[:, 0]
    expected = []
    for text in texts:
        prompt = torch.tensor([tokens_of(model, text + TEMPLATE.ending)])
        written = plain.generate(prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=5, do_sample=False)
        expected.append(model.tokenizer.decode(written[0, prompt.shape[1] :], skip_special_tokens=True))
    assert model.complete(TEMPLATE, states, [0, 0]) == [text.partition("\n")[0].strip() for text in expected]


def test_states_for_different_blocks_share_a_batch_and_steer_the_text(pair):
    model, _ = pair
    states = 30 * torch.randn(12, model.size, generator=torch.Generator().manual_seed(0))
    blocks = [0, 1] * 6
    together = model.complete(TEMPLATE, states, blocks)
    assert together == [model.complete(TEMPLATE, states[[row]], blocks[row : row + 1])[0] for row in range(12)]
    assert len(set(together)) > 1


def test_a_text_that_the_model_cannot_hold_is_refused(make_backbone):
    model = LanguageModel(make_backbone("gpt2"), torch.device("cpu"))
    with pytest.raises(TooLongError, match="reads 1024"):
        model.word_states([Query("x", "\u732b" * 400 + " x", (401, 402))], [1])
