"""One thread runs the models. Requests that wait for the same job go through it together."""

import asyncio
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

Asked = TypeVar("Asked")
Checked = TypeVar("Checked")
Result = TypeVar("Result")

MAX_BATCH = 32


class QueueFullError(Exception):
    """Too many requests wait."""


@dataclass(frozen=True)
class Job(Generic[Asked, Checked, Result]):
    """`each` sees one request, and whatever it raises or warns of is that one's alone. `together` sees a batch."""

    each: Callable[[Asked], Checked]
    together: Callable[[list[Checked]], Sequence[Result]] | None = None


class _Waiting(NamedTuple):
    job: Job
    asked: object
    answer: asyncio.Future


class Worker:
    """Its state belongs to the event loop, so it needs no lock."""

    def __init__(self, max_waiting: int) -> None:
        self.max_waiting, self._thread = max_waiting, ThreadPoolExecutor(1)
        self._waiting: list[_Waiting] = []
        self._task: asyncio.Task | None = None

    async def answer(self, job: Job, asked: object) -> dict[str, object]:
        if len(self._waiting) >= self.max_waiting:
            raise QueueFullError
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append(_Waiting(job, asked, answer))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())
        return await answer

    async def _drain(self) -> None:
        while self._waiting:
            job = self._waiting[0].job
            batch = [own for own in self._waiting if own.job is job][: MAX_BATCH if job.together else 1]
            taken = {own.answer for own in batch}
            self._waiting = [own for own in self._waiting if own.answer not in taken]
            outcomes = await asyncio.wrap_future(self._thread.submit(_run, job, [own.asked for own in batch]))
            for own, outcome in zip(batch, outcomes, strict=True):
                if own.answer.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    own.answer.set_exception(outcome)
                else:
                    own.answer.set_result(outcome)


def _run(job: Job, requests: list[object]) -> list[dict[str, object] | Exception]:
    outcomes = [_attempt(job.each, asked) for asked in requests]
    sound = [outcome for outcome in outcomes if isinstance(outcome, dict)]
    if not (job.together and sound):
        return outcomes
    try:
        for outcome, result in zip(sound, job.together([own["result"] for own in sound]), strict=True):
            outcome["result"] = result
    except Exception as error:  # One request must not fail the others.
        return [error] if len(requests) == 1 else [_run(job, [asked])[0] for asked in requests]
    return outcomes


def _attempt(function: Callable[[object], object], asked: object) -> dict[str, object] | Exception:
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        try:
            result = function(asked)
        except Exception as error:  # The request's own task raises it.
            return error
    messages = (str(own.message) for own in caught or () if issubclass(own.category, UserWarning))
    return {"result": result, "warnings": list(dict.fromkeys(messages))}
