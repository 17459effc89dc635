"""What a push does to the README and the licences that a repository has."""

import pytest
from huggingface_hub import ModelCard

from semgen_hf.hub.repository_texts import texts_in, write_texts

OLD, NEW = (ModelCard(f"---\nlicense: {name}\nlibrary_name: x\n---\n\n# Under {name}\n") for name in ("mit", "isc"))


def push(folder, card, chosen=()):
    write_texts(folder, card, texts_in(folder), chosen)
    return ModelCard.load(folder / "README.md")


@pytest.mark.filterwarnings("error")
def test_our_own_card_is_replaced_and_the_licences_go_with_it(tmp_path):
    push(tmp_path, OLD)
    card = push(tmp_path, NEW)
    assert card.data.license == "isc" and "# Under isc" in card.text and "mit" not in card.text.split()
    assert sorted(file.name for file in tmp_path.iterdir()) == ["LICENSE", "NOTICE", "README.md"]
    assert "SUBTLEX" in (tmp_path / "NOTICE").read_text() and "Apache" in (tmp_path / "LICENSE").read_text()


def test_an_edited_card_keeps_its_text_and_takes_only_the_metadata_that_was_asked_for(tmp_path):
    push(tmp_path, OLD)
    (readme := tmp_path / "README.md").write_text(readme.read_text().replace("# Under", "# My words, under"))
    with pytest.warns(UserWarning, match="its text is kept"):
        cards = [push(tmp_path, NEW), push(tmp_path, NEW, ["license"]), push(tmp_path, OLD)]
    assert [card.data.license for card in cards] == ["mit", "isc", "isc"]
    assert all("# My words, under mit" in card.text for card in cards)


def test_a_new_repositorys_empty_readme_gets_our_text_and_the_owners_licence_stays(tmp_path):
    (tmp_path / "README.md").write_text("---\nlicense: gpl\n---\n")
    (tmp_path / "LICENSE").write_text("Mine.")
    card = push(tmp_path, NEW)
    assert card.data.license == "gpl" and "# Under isc" in card.text
    assert (tmp_path / "LICENSE").read_text() == "Mine." and "Apache" in (tmp_path / "LICENSE.semgen-hf").read_text()
