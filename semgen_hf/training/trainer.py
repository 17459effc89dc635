"""`Seq2SeqTrainer` for models with a loss for each task."""

import math
from collections.abc import Iterator, Sized
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.types import Device
from torch.utils.data import SequentialSampler
from transformers import Seq2SeqTrainer
from transformers.trainer_utils import EvalLoopOutput, TrainOutput

from semgen_hf.modeling.configuration_generator import IGNORED, LABEL_NAMES
from semgen_hf.modeling.generation import settings_in_effect
from semgen_hf.modeling.modeling_generator import SemGenOutput
from semgen_hf.modeling.rules import max_new_tokens

from .cards import CardTrainer
from .collator import DataCollatorForSemGen


class SemGenTrainer(CardTrainer, Seq2SeqTrainer):
    """A `Seq2SeqTrainer` that counts each task's tokens, so that gradient accumulation equals one large batch.

    Evaluation reports each task's perplexity, and their geometric mean as `perplexity`. With `predict_with_generate`,
    `predict(dataset, task="usage")` generates in the dataset's order and returns that task's references.

    Args:
        *args, **kwargs: Those of `Seq2SeqTrainer`, with the processor as `processing_class`. A dataset has columns
            of text, or the processor's output, or comes from `build_dataset`. Label smoothing is not supported.

    Example:
        >>> path = semgen_hf.checkpoint("small")
        >>> model, processor = AutoModel.from_pretrained(path), AutoProcessor.from_pretrained(path)
        >>> rows = build_dataset([Entry("selfie", "She posted a selfie.", "a photograph of oneself")], processor)
        >>> args = Seq2SeqTrainingArguments("run", max_steps=2)
        >>> SemGenTrainer(model, args, train_dataset=rows, processing_class=processor).train().global_step
        {...}
        2
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.tasks = self.model.config.tasks
        self.label_names = [LABEL_NAMES[task] for task in self.tasks]
        self.loss_is_scaled_for_ga = True  # Trainer must not divide the loss by the accumulation steps again.
        self.args.remove_unused_columns = False  # The collator reads the text columns.
        if self.args.label_smoothing_factor:
            raise ValueError("label_smoothing_factor is not supported. Leave it at 0.")
        if kwargs.get("data_collator") is None and len(args) < 3:  # The collator is the third argument.
            self.data_collator = DataCollatorForSemGen(self.processing_class, self.model)
            self.data_collator.for_generation = self.args.predict_with_generate

    def train(self, *args: Any, **kwargs: Any) -> TrainOutput:
        torch.set_flush_denormal(True)  # A CPU is slow on the tiny probabilities of a trained softmax.
        try:
            return super().train(*args, **kwargs)
        finally:
            torch.set_flush_denormal(False)

    def _token_counts(self, batch: dict[str, Tensor]) -> Tensor:
        """Return the number of label tokens, in the shape (rows, tasks)."""
        return torch.stack([batch[name].ne(IGNORED).sum(1) for name in self.label_names], 1)

    def _row_losses(self, outputs: SemGenOutput) -> Tensor:
        """Return the negative log-likelihoods, in the shape (rows, tasks)."""
        return torch.stack([outputs[f"{task}_nll"] for task in self.tasks], 1)

    def get_batch_samples(
        self, epoch_iterator: Iterator, num_batches: int, device: Device
    ) -> tuple[list, Tensor | None]:
        """Return the batches of one optimizer step, and each task's number of tokens in them over all processes."""
        batches, _ = super().get_batch_samples(epoch_iterator, num_batches, device)
        if not batches:
            return batches, None
        counts = torch.cat([self._token_counts(batch) for batch in batches]).sum(0)
        return batches, self.accelerator.reduce(counts.to(device), "sum")

    def compute_loss(
        self,
        model: nn.Module,
        inputs: dict[str, Tensor],
        return_outputs: bool = False,
        num_items_in_batch: Tensor | None = None,
    ) -> Tensor | tuple[Tensor, SemGenOutput]:
        """Return the weighted sum of each task's mean loss per token."""
        outputs = model(**inputs)
        if num_items_in_batch is None:
            counts = self._token_counts(inputs).sum(0).clamp(min=1)
        else:  # Gradients are averaged over the processes, so each divides by its share of the tokens.
            counts = num_items_in_batch.clamp(min=1) / self.accelerator.num_processes
        means = self._row_losses(outputs).sum(0) / counts
        loss = (means * means.new_tensor([self.model.config.loss_weight(task) for task in self.tasks])).sum()
        return (loss, outputs) if return_outputs else loss

    def _get_eval_sampler(self, eval_dataset: Sized) -> SequentialSampler:
        # The stock sampler follows group_by_length, which reorders predictions.
        return SequentialSampler(eval_dataset)

    def evaluation_loop(self, *args: Any, metric_key_prefix: str = "eval", **kwargs: Any) -> EvalLoopOutput:
        """Run the stock loop, and add the perplexities and the loss over all tokens to its metrics."""
        self._totals = torch.zeros(2, len(self.tasks), dtype=torch.float64)  # Each task's loss, and its tokens
        output = super().evaluation_loop(*args, metric_key_prefix=metric_key_prefix, **kwargs)
        totals = zip(self.tasks, *self._totals.tolist(), strict=True)
        losses = {task: nll / tokens for task, nll, tokens in totals if tokens}
        metrics = {f"{task}_perplexity": math.exp(loss) for task, loss in losses.items()}
        if losses:
            metrics |= {
                "loss": sum(self.model.config.loss_weight(task) * loss for task, loss in losses.items()),
                "perplexity": math.exp(sum(losses.values()) / len(losses)),
            }
        output.metrics.update({f"{metric_key_prefix}_{name}": value for name, value in metrics.items()})
        return output

    @torch.no_grad()
    def prediction_step(
        self,
        model: nn.Module,
        inputs: dict[str, Tensor],
        prediction_loss_only: bool,
        ignore_keys: list[str] | None = None,
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        inputs = self._prepare_inputs(inputs)
        with self.compute_loss_context_manager():
            loss, outputs = self.compute_loss(model, inputs, return_outputs=True)
        rows = torch.stack([self._row_losses(outputs), self._token_counts(inputs)], 1)
        # This gather leaves out the rows that were repeated to fill the processes' last batches.
        self._totals += self.accelerator.gather_for_metrics(rows).sum(0).cpu()
        if prediction_loss_only or not self.args.predict_with_generate:
            return loss, None, None

        settings = {name: value for name, value in self._gen_kwargs.items() if value is not None}
        tokens = self.model.generate(**inputs, **settings)
        # All batches are padded to one width, or Trainer would pad the predictions with -100.
        width = 1 + max_new_tokens(settings_in_effect(self.model, settings))
        missing = max(0, width - tokens.shape[1])
        references = inputs[LABEL_NAMES[self.model.config.resolve_task(settings.get("task"))]]
        return loss, F.pad(tokens, (0, missing), value=self.model.config.pad_token_id), references
