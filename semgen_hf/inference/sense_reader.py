"""Running a judge's model on questions about senses."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor
from torch.types import Device
from tqdm.auto import tqdm
from transformers import BatchFeature

from semgen_hf.hub.bundled import resolve_model
from semgen_hf.modeling.configuration_judge import JudgeConfig
from semgen_hf.modeling.modeling_judge import JudgeModel
from semgen_hf.modeling.processing_judge import CandidateSense, JudgeProcessor
from semgen_hf.modeling.queries import Query

from .devices import choose_device

BUNDLED_JUDGE = "judge"
QUESTIONS_AT_ONCE, QUESTIONS_ON_A_CORE = 16, 4  # A small batch stays in the processor's cache.


class SenseReader:
    """A judge's model with its processor. On a CPU, the engine "onnx" runs its matrix products in 8 bits."""

    def __init__(self, source: str, device: Device = None, engine: str = "onnx") -> None:
        self.model = JudgeModel.from_pretrained(source).to(choose_device(None) if device is None else device)
        self.processor, self.calibration = JudgeProcessor.from_pretrained(source), self.model.config.calibration
        self._is_int8 = engine == "onnx" and self.model.device.type == "cpu"
        if self._is_int8:
            _put_on_engine(self.model)

    def __call__(self, queries: Sequence[Query], shortlists: Sequence[Sequence[CandidateSense]]) -> list[Tensor]:
        """Return the logits of each query's answers: first "none of these", and then its senses."""
        questions = [(query.context, query.span, senses) for query, senses in zip(queries, shortlists, strict=True)]
        texts = [self.processor.question(*question)[0] for question in questions]
        lengths = [len(ids) for ids in self.processor.tokenizer(texts, verbose=False)["input_ids"]]
        # A repeated question is read once. Padding costs as much as text, so a batch has questions of one length.
        places = sorted({text: place for place, text in enumerate(texts)}.values(), key=lengths.__getitem__)
        share_of_a_core = max(1, min(QUESTIONS_ON_A_CORE, len(places) // torch.get_num_threads()))
        size = share_of_a_core if self._is_int8 else QUESTIONS_AT_ONCE
        batches = [places[start : start + size] for start in range(0, len(places), size)]
        inputs = (self.processor(*zip(*(questions[place] for place in batch), strict=True)) for batch in batches)
        results = _map_on_each_core(self._logits, inputs) if self._is_int8 else map(self._logits, inputs)
        answers: dict[str, Tensor] = {}
        for batch, rows in zip(tqdm(batches, "Judging", disable=None, leave=False, delay=5), results, strict=True):
            answers |= {texts[at]: row[: 1 + len(shortlists[at])] for at, row in zip(batch, rows, strict=True)}
        return [answers[text] for text in texts]

    @torch.no_grad()
    def _logits(self, inputs: BatchFeature) -> Tensor:
        return self.model(**inputs.to(self.model.device)).logits.cpu()


def _put_on_engine(model: JudgeModel) -> None:
    """Run the model's backbone as one graph if there is one for its architecture, or else only its linear layers."""
    from semgen_hf.onnx_engine.int8_layers import use_int8_layers  # Only now is ONNX Runtime imported.
    from semgen_hf.onnx_engine.t5_engine import T5Engine

    scale = model.config.lora_alpha / model.config.lora_rank
    if T5Engine.supports(model.backbone.config):
        model.backbone = T5Engine(model.backbone, scale, model.digest())
    else:
        use_int8_layers(model.backbone, scale, model.digest(), threads=1)


def _map_on_each_core(function: Callable[[BatchFeature], Tensor], batches: Iterable[BatchFeature]) -> Iterator[Tensor]:
    """Yield each batch's result, with a thread for each core that works on whole batches.

    If they shared each operation, PyTorch's and ONNX Runtime's threads would wait for each other at every layer.
    """
    cores = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            yield from pool.map(function, batches)
    finally:
        torch.set_num_threads(cores)  # Threads that start later would otherwise get the workers' setting.


def reader_loader(name: str | os.PathLike | None, device: Device, engine: str) -> Callable[[], SenseReader | None]:
    """Check a judge's name now, and return a function that loads it.

    If no judge was asked for by name, the function gives None with a warning where the backbone cannot be downloaded.
    """
    source = resolve_model(BUNDLED_JUDGE if name in (None, "small") else name or "", JudgeConfig)

    def load() -> SenseReader | None:
        try:
            return SenseReader(source, device, engine)
        except OSError as error:
            if name is not None:
                raise
            warnings.warn(f"Senses are chosen without the judge, so more are wrong. {error}", stacklevel=2)
            return None

    return load
