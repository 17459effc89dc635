"""Our model card, in place of the one that Trainer writes and pushes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi
from transformers import Trainer

from semgen_hf.hub.cards import model_card
from semgen_hf.hub.provenance import Provenance
from semgen_hf.hub.repository_texts import README, is_edited, texts_in, texts_on_hub, write_texts


class CardTrainer(Trainer):
    """A Trainer that writes this package's model card."""

    def create_model_card(self, license: str | None = None, **kwargs: Any) -> None:
        """Write our card under `license`, and the licences. A README that was edited, here or on the Hub, is kept."""
        if not self.is_world_process_zero():
            return
        folder = Path(self.args.output_dir)
        folder.mkdir(parents=True, exist_ok=True)
        provenance = Provenance.of_checkpoint(folder)
        provenance = replace(provenance, license=license or provenance.license)
        name = self.hub_model_id or self.args.hub_model_id or folder.name
        existing = texts_in(folder)
        if self.hub_model_id:
            on_hub = texts_on_hub(HfApi(token=self.args.hub_token), self.hub_model_id, self.args.hub_revision)
            existing |= {file: text for file, text in on_hub.items() if file != README or is_edited(text)}
        card = model_card(name, self.model.config, provenance, self.processing_class)
        write_texts(folder, card, existing, ["license"] if license else [])
