"""Training on the model's own definitions: those nearer to the reference become likelier (Rennie et al., 2017).

Likelihood alone teaches a model what a dictionary might say, and leaves it to a wide search to find a good guess.
After this stage the likeliest text is that guess.
"""

from collections.abc import Sequence
from typing import Any

import torch
from rouge_score.rouge_scorer import RougeScorer
from torch import Tensor, nn

from semgen_hf.data.tables.row import Cells
from semgen_hf.modeling.configuration_generator import IGNORED
from semgen_hf.modeling.consensus import count_faults
from semgen_hf.modeling.guesses import GUESS_LENGTHS
from semgen_hf.modeling.modeling_generator import SemGenOutput
from semgen_hf.modeling.processing_semgen import SemGenProcessor
from semgen_hf.modeling.search import GUESSING

from .collator import DataCollatorForSemGen
from .trainer import SemGenTrainer

DRAWS = 5
CHOICES, TEMPERATURE = 10, 0.8
ROUGE_SHARE = 0.5  # With more, texts fill up with a dictionary's stock phrases.
FAULT_COST = 0.15


def rewards(
    words: Sequence[str], texts: Sequence[str], references: Sequence[str], processor: SemGenProcessor
) -> Tensor:
    """Return each text's reward: its nearness to the reference, less a cost for its faults.

    Nearness is a share of ROUGE-L plus the cosine in the contextual encoder's space, or ROUGE-L alone without an
    encoder. A text that restates its word earns nothing for nearness.
    """
    rouge, encoder = RougeScorer(["rougeL"]), processor.contextual_encoder
    earned = torch.tensor([rouge.score(*pair)["rougeL"].fmeasure for pair in zip(references, texts, strict=True)])
    if encoder is not None:
        written, wanted = encoder.sentences([*texts, *references], encoder.model.device).chunk(2)
        earned = ROUGE_SHARE * earned + (written * wanted).sum(1)
    is_fair = torch.tensor([not processor.inflections.restates(*pair) for pair in zip(words, texts, strict=True)])
    faults = torch.tensor([count_faults(text, "", processor.word_table) for text in texts])
    return earned * is_fair - FAULT_COST * faults


def _sampled(tokens: Tensor, scores: Tensor) -> Tensor:
    """Draw one of the likeliest tokens and give it the top score, so that greedy search samples.

    Stock sampling draws a number for every token of the vocabulary, which takes longer than the model does.
    """
    best, choices = scores.topk(min(CHOICES, scores.shape[1]))
    return scores.scatter(1, choices.gather(1, (best / TEMPERATURE).softmax(1).multinomial(1)), 1e4)


class _CollatorWithWords(DataCollatorForSemGen):
    """A collator that also passes on each row's word, which the reward needs."""

    def __call__(self, rows: Sequence[Cells]) -> dict[str, Any]:
        return super().__call__(rows) | {"words": [row["word"] for row in rows]}


class RewardTrainer(SemGenTrainer):
    """A trainer that adds `weight` times the policy gradient's loss to the usual loss.

    Several definitions are drawn for each row, and their mean reward is the baseline for each of them.
    """

    def __init__(self, *args: Any, weight: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.weight, self.data_collator = weight, _CollatorWithWords(self.processing_class, self.model)
        if "definition" not in self.tasks:
            raise ValueError("reward_weight rewards definitions, and this model writes none. Leave it out.")

    def compute_loss(
        self,
        model: nn.Module,
        inputs: dict[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: Tensor | None = None,
    ) -> Tensor | tuple[Tensor, SemGenOutput]:
        words = inputs.pop("words")
        loss = super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        rows = inputs["labels"].ne(IGNORED).any(1).nonzero()[:, 0].repeat_interleave(DRAWS)
        if return_outputs or not len(rows):
            return loss
        batch = {name: tensor[rows] for name, tensor in inputs.items()}
        references, labels = batch.pop("labels"), self._draw(batch)
        del batch["usage_labels"]
        headwords = [words[row] for row in rows]
        earned = rewards(headwords, self._texts(labels), self._texts(references), self.processing_class)
        earned = earned.view(-1, DRAWS).to(labels.device)
        advantages = (earned - earned.mean(1, keepdim=True)).flatten()
        policy_loss = (advantages * self.model(**batch, labels=labels).definition_nll).mean()
        return loss + self.weight * policy_loss / self.current_gradient_accumulation_steps

    def _draw(self, batch: dict[str, Tensor]) -> Tensor:
        """Sample a definition for each row, and return them as labels."""
        settings = GUESSING | {"max_new_tokens": GUESS_LENGTHS["definition"], "logits_processor": [_sampled]}
        tokens = self.model.eval().generate(**batch, task="definition", **settings)[:, 1:]
        self.model.train()
        ends = tokens.eq(self.model.config.eos_token_id)
        return tokens.masked_fill(ends.cumsum(1) > ends.int(), IGNORED)

    def _texts(self, labels: Tensor) -> list[str]:
        return self.processing_class.batch_decode([row[row != IGNORED] for row in labels], skip_special_tokens=True)
