"""Sharing a pipeline's work among the processes of `torchrun` or `accelerate launch`.

The first process alone reads, writes and scores. The others only generate the rows that it sends them.
"""

import atexit
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from itertools import islice
from typing import Any

import torch
from torch import distributed

from semgen_hf.modeling.pipelines import Candidates, SemanticsGenerationPipeline
from semgen_hf.modeling.portable import Settings
from semgen_hf.modeling.queries import Input

PATIENCE = timedelta(days=1)  # The others wait while the first one scores or writes.

Job = tuple[list[Input], Settings]


def own_device(name: str | None) -> torch.device:
    """Return the device called `name`, by default a GPU if there is one. Each process takes its own.

    Apple's GPU is taken only by name, since the models have never been run on it, and the CPU's engine is fast.
    """
    accelerator = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    try:
        device = torch.device(name or (accelerator if accelerator and accelerator.type != "mps" else "cpu"))
    except RuntimeError:
        raise ValueError(f"There is no device {name!r}. Give one such as cpu, cuda, cuda:1 or mps.") from None
    if device.type == "cpu":
        return device
    index = int(os.environ.get("LOCAL_RANK", 0)) if device.index is None else device.index
    if accelerator is None or accelerator.type != device.type or index >= torch.accelerator.device_count():
        raise ValueError(f"PyTorch finds no device {device.type}:{index} here. Use --device cpu.")
    return torch.device(device.type, index)


@cache
def leave_group_at_exit() -> None:
    """A process group that is still up when Python ends can abort the process, after all its work is done."""

    @atexit.register
    def leave() -> None:
        if distributed.is_initialized():
            distributed.destroy_process_group()


@contextmanager
def shared(generator: SemanticsGenerationPipeline) -> Iterator["SemanticsGenerationPipeline | _Leader | None"]:
    """A stand-in for `generator` in the first process. The others work for it, and then get None."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield generator
        return
    if not distributed.is_initialized():  # It stays up, since a launcher's rendezvous cannot be used twice.
        distributed.init_process_group("gloo", timeout=PATIENCE)  # Only texts travel, so GPUs need no more.
    try:
        if distributed.get_rank() == 0:
            yield _Leader(generator)
        else:
            while (job := _receive()) is not None:
                distributed.gather_object(_work(generator, *job))
            yield None
    finally:
        if distributed.get_rank() == 0:
            with suppress(RuntimeError):  # Another process has died, and the launcher will say so.
                _receive([None] * distributed.get_world_size())


class _Leader:
    """It answers as the pipeline does."""

    def __init__(self, generator: SemanticsGenerationPipeline) -> None:
        self.generator, self.size = generator, distributed.get_world_size()
        self.rows_at_once = self.size * generator.rows_at_once

    def __getattr__(self, name: str) -> Any:
        return getattr(self.generator, name)

    def __call__(self, inputs: Iterable, **settings: Any) -> Iterable[Candidates]:
        results = self._stream(iter(inputs), settings)
        return list(results) if isinstance(inputs, list) else results

    def _stream(self, inputs: Iterator, settings: Settings) -> Iterator[Candidates]:
        while window := list(islice(inputs, self.rows_at_once)):
            jobs: list[Job] = [(window[rank :: self.size], settings) for rank in range(self.size)]
            _receive([*jobs])
            shares: list[list[Candidates]] = [[]] * self.size
            distributed.gather_object(_work(self.generator, *jobs[0]), shares)
            for share in shares:
                if isinstance(share, Exception):
                    raise share
            yield from (shares[row % self.size][row // self.size] for row in range(len(window)))


def _receive(jobs: list[Job | None] | None = None) -> Job | None:
    """This process's one of the `jobs` that the first process hands out."""
    received: list[Job | None] = [None]
    distributed.scatter_object_list(received, jobs)
    return received[0]


def _work(generator: SemanticsGenerationPipeline, inputs: list, settings: Settings) -> list[Candidates] | Exception:
    try:
        return generator(inputs, **settings)
    except Exception as error:  # The first process raises it, once all have answered.
        return error
