"""The interface of a chat model. Its callers need not know whether it runs here or on a server."""

import json
import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from tqdm.auto import tqdm

from semgen_hf.hub.byte_cache import ByteCache

Result = TypeVar("Result")


class Prompt(NamedTuple):
    """A question, after worked `examples` that are each a question and its answer."""

    question: str
    examples: tuple[tuple[str, str], ...] = ()

    def messages(self) -> list[dict[str, str]]:
        """Return the turns of the chat. None has the role "system", which some chat templates refuse."""
        turns = [*(text for example in self.examples for text in example), self.question]
        return [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(turns)]


class Decoding(NamedTuple):
    max_tokens: int
    temperature: float = 0.0
    seed: int = 0


class Reply(NamedTuple):
    text: str
    score: float  # The mean log-probability of its tokens, or 0 where that is not known
    first_tokens: dict[str, float]  # The log-probabilities of the likeliest first tokens, where they are known
    is_whole: bool = True  # It was not cut off.


class Failure(NamedTuple):
    """Why a prompt has no usable reply. Asking again may give one."""

    reason: str


class FailedRequestsWarning(UserWarning):
    """A chat model gave no usable reply to some prompts."""

    topic = "failed requests"


def without_thinking(text: str) -> str:
    return re.sub(r"(?s)^.*</think>|<think>.*", "", text).strip()


class Chat(ABC):
    """A chat model whose replies are kept in the user's cache, so that no prompt is paid for twice."""

    name: str
    tokens_for_a_letter: int  # How much it may write when it is asked for one letter

    def ask(
        self, prompts: Sequence[Prompt], decoding: Decoding, read: Callable[[Prompt, Reply], Result | None]
    ) -> list[Result | Failure]:
        """Return what `read` makes of each prompt's reply. If that is None, the prompt has failed."""
        keys = {prompt: json.dumps([self.identity, prompt, decoding]) for prompt in prompts}
        kept = self._cache.read(list(keys.values())) if self.identity else {}
        results: dict[Prompt, Result | Failure | None] = {
            prompt: read(prompt, Reply(*json.loads(kept[key]))) for prompt, key in keys.items() if key in kept
        }
        if new := [prompt for prompt in keys if results.get(prompt) is None]:
            replies = self._replies(new, decoding)
            for prompt, reply in tqdm(replies, f"Asking {self.name}", len(new), disable=None, leave=False, delay=5):
                results[prompt] = reply if isinstance(reply, Failure) else read(prompt, reply)
                if self.identity and not isinstance(results[prompt], Failure | None):
                    self._cache.write({keys[prompt]: json.dumps(reply).encode()})
        unusable = Failure("The chat model gave no usable reply.")
        outcomes = [unusable if (result := results[prompt]) is None else result for prompt in prompts]
        if failure := next((outcome for outcome in outcomes if isinstance(outcome, Failure)), None):
            message = f"Some requests failed: {failure.reason} A second run asks again only for those."
            warnings.warn(message, FailedRequestsWarning, stacklevel=2)
        return outcomes

    @cached_property
    def _cache(self) -> ByteCache:
        return ByteCache("replies")

    @property
    @abstractmethod
    def identity(self) -> str | None:
        """Return what tells this model from any other, or None if nothing does. Then no reply is kept."""

    @abstractmethod
    def _replies(self, prompts: Sequence[Prompt], decoding: Decoding) -> Iterator[tuple[Prompt, Reply | Failure]]:
        """Yield each prompt with its reply, in any order."""
