"""A chat model on an OpenAI-compatible server. This is the only code that sends a user's text anywhere."""

import json
import logging
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from http import HTTPStatus
from importlib.util import find_spec
from multiprocessing.pool import ThreadPool
from statistics import fmean
from typing import TYPE_CHECKING, Any, NoReturn
from urllib.parse import urlsplit

from semgen_hf.modeling.portable import Settings

from .chat import Chat, Decoding, Failure, Prompt, Reply, without_thinking

if TYPE_CHECKING:
    import openai

KEY_VARIABLE = "SEMGEN_API_KEY"
RETRIES = 4  # The client waits longer before each, or as long as a 429 tells it to.
CONNECTING_SECONDS = 5
MAX_FAILURES_IN_A_ROW = 24
FIRST_TOKENS = 5  # Some servers allow no more.
TOKENS_FOR_THINKING = 2048
_REFUSALS = (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.UNPROCESSABLE_ENTITY)
_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent"}
_PLAIN_HEADERS |= {"x-stainless-raw-response"}  # The client reads this one back.
_REMEDIES: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: f"Put a valid key in {KEY_VARIABLE}.",
    HTTPStatus.PAYMENT_REQUIRED: "Check your account's credit.",
    HTTPStatus.FORBIDDEN: f"Check the key in {KEY_VARIABLE}.",
    HTTPStatus.NOT_FOUND: "Check the model's name, and the address, which mostly ends in /v1.",
    HTTPStatus.METHOD_NOT_ALLOWED: "Check the address, which mostly ends in /v1.",
}


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible server. Any key for it comes from the variable SEMGEN_API_KEY.

    Args:
        url: Its address, such as "http://localhost:11434/v1".
        requests_at_once: How many requests may be waiting for their replies.
        timeout: The seconds to wait for a reply, before the request is tried again.

    Example:
        >>> Endpoint("http://localhost:8000", requests_at_once=32).base_url
        'http://localhost:8000/v1'
    """

    url: str
    requests_at_once: int = 8
    timeout: float = 120.0

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if "@" in self.url or parts.query:
            raise ValueError(f"The endpoint's address may hold no key, password or query. Put a key in {KEY_VARIABLE}.")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"The endpoint {self.url!r} is no web address. Give one such as http://localhost:8000/v1")
        if not (self.requests_at_once >= 1 and self.timeout > 0):
            raise ValueError("An endpoint needs at least one request at once, and a timeout above 0.")

    @property
    def base_url(self) -> str:
        """Return the address to which "/chat/completions" is added. One without a path gets "/v1"."""
        url = self.url.rstrip("/").removesuffix("/chat/completions")
        return url if urlsplit(url).path or url != self.url.rstrip("/") else f"{url}/v1"


class EndpointChat(Chat):
    """A model that an `Endpoint` serves under `name`.

    Servers differ in the fields that they take, so each field that this one refuses is left out from then on.
    """

    tokens_for_a_letter = 8  # Without log-probabilities, "The answer is B" must fit.

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        if not find_spec("openai"):
            raise OSError("An endpoint needs the package openai. Run: pip install 'semgen-hf[endpoint]'")
        self.name, self.endpoint, self._key = name, endpoint, os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ValueError(f"{KEY_VARIABLE} holds characters that no key has. Copy the key again.")
        self._refused: set[str] = set()
        self._logged: set[Failure] = set()
        self._has_replied = False
        self._thinks: bool | None = None  # Until a reply shows it
        self._failures_in_a_row = 0

    @property
    def identity(self) -> str:
        return f"{self.endpoint.base_url} {self.name}"

    @cached_property
    def _client(self) -> "openai.OpenAI":
        import openai

        # Text goes to this server alone: not where it redirects to, nor through a proxy if it is on this machine.
        is_local = re.fullmatch(r"localhost|127\.[\d.]+|::1|0\.0\.0\.0", urlsplit(self.endpoint.url).hostname or "")
        hooks = {"request": [self._with_our_headers_only]}
        http_client = openai.DefaultHttpxClient(follow_redirects=False, trust_env=not is_local, event_hooks=hooks)
        timeout = openai.Timeout(self.endpoint.timeout, connect=CONNECTING_SECONDS)
        patience: Settings = {"timeout": timeout, "max_retries": RETRIES}
        return openai.OpenAI(base_url=self.endpoint.base_url, api_key="unused", http_client=http_client, **patience)

    def _with_our_headers_only(self, request: Any) -> None:
        """Take out what the client adds from variables such as OPENAI_ORG_ID, which are meant for another server."""
        for name in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def _replies(self, prompts: Sequence[Prompt], decoding: Decoding) -> Iterator[tuple[Prompt, Reply | Failure]]:
        request = partial(self._request, decoding)
        if not self._has_replied:  # One request shows what the server takes, before many are sent.
            yield request(prompts[0])
            prompts = prompts[1:]
        # Unlike an executor's, this pool's threads do not keep an interrupted program from ending.
        with ThreadPool(self.endpoint.requests_at_once) as pool:
            yield from pool.imap_unordered(request, prompts)

    def _request(self, decoding: Decoding, prompt: Prompt) -> tuple[Prompt, Reply | Failure]:
        """Return the prompt with its reply or failure. Raise an OSError where no other prompt would fare better."""
        import openai

        detail, is_servers_fault = "", True
        try:
            reply = self._negotiated(prompt, decoding)
        except openai.APIConnectionError as error:
            if isinstance(error, openai.APITimeoutError) and type(error.__cause__).__name__ != "ConnectTimeout":
                reply = Failure(f"The server gave no reply in {self.endpoint.timeout:g} seconds.")
            else:
                reply, detail = Failure("The server cannot be reached."), self._printable(str(error.__cause__))
                if not self._has_replied:
                    self._stop(reply, detail, "Check the address, its http or https, and that the server is running.")
        except openai.APIStatusError as error:
            status = error.status_code
            reply, detail = Failure(f"The server answered {status}."), self._printable(error.response.text)
            if status < HTTPStatus.BAD_REQUEST or status in _REMEDIES:
                self._stop(reply, detail, _REMEDIES.get(status, "Give the address that it redirects to."))
            is_servers_fault = status not in _REFUSALS  # It may refuse this one prompt, as a content filter does.
        if not isinstance(reply, Failure):
            self._failures_in_a_row = 0
            return prompt, reply
        self._failures_in_a_row += is_servers_fault
        if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            self._stop(reply, detail, "Many requests in a row have failed. The replies so far are kept.")
        # The server's own words may name an account, so they go to the log and into no result.
        if detail and reply not in self._logged:
            self._logged.add(reply)
            logging.getLogger(__name__).warning("%s says: %s", self.endpoint.url, detail)
        return prompt, reply

    def _stop(self, failure: Failure, detail: str, remedy: str) -> NoReturn:
        raise OSError(f"{self.endpoint.url}: {failure.reason} {f'({detail}) ' * bool(detail)}{remedy}") from None

    def _negotiated(self, prompt: Prompt, decoding: Decoding) -> Reply | Failure:
        """Return the reply. The first that is cut off is asked for again, to learn whether the model thinks."""
        try:
            choice = self._choice(prompt, decoding.max_tokens + TOKENS_FOR_THINKING * bool(self._thinks), decoding)
            if choice.get("finish_reason") == "length" and self._thinks is None:
                longer = self._choice(prompt, decoding.max_tokens + TOKENS_FOR_THINKING, decoding)
                self._thinks = not _reply_of(choice).text or "</think>" in (longer["message"].get("content") or "")
                choice = longer if self._thinks else choice
            return _reply_of(choice)
        except (ValueError, LookupError, TypeError, AttributeError):
            return Failure("The server sent no chat completion. Check its address.")

    def _choice(self, prompt: Prompt, max_tokens: int, decoding: Decoding) -> Settings:
        """Send the prompt, and again with fewer fields for as long as the server refuses some."""
        import openai

        messages: Any = prompt.messages()
        create = partial(self._client.chat.completions.with_raw_response.create, model=self.name, messages=messages)
        refused = set(self._refused)
        while True:
            fields = _fields(decoding._replace(max_tokens=max_tokens), refused)
            try:
                response = create(extra_body=fields)
            except openai.APIStatusError as error:
                if error.status_code not in _REFUSALS or not (suspects := _suspects(fields, error.response.text)):
                    raise
                refused |= suspects
            else:
                self._has_replied = True
                self._refused |= refused
                return json.loads(response.text)["choices"][0]

    def _printable(self, message: str) -> str:
        """Return a server's message as a short line without the key, which some servers repeat."""
        message = message.replace(self._key, "[key]") if self._key else message
        return " ".join("".join(char if char.isprintable() else " " for char in message[:300]).split())


def _fields(decoding: Decoding, refused: set[str]) -> Settings:
    """Return a request's fields beside the model and the messages. Servers have two ways to switch thinking off."""
    limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
    fields = {
        limit: decoding.max_tokens,
        "temperature": decoding.temperature,
        "chat_template_kwargs": {"enable_thinking": False},
        "reasoning_effort": "none",
    }
    fields |= {"seed": decoding.seed} if decoding.temperature else {}
    fields |= {} if "logprobs" in refused else {"logprobs": True, "top_logprobs": FIRST_TOKENS}
    return {name: value for name, value in fields.items() if name not in refused}


def _suspects(fields: Settings, message: str) -> set[str]:
    """Return the fields that a refusal is about. If it names none, return those that not every server knows."""
    named = {name for name in fields if name in message}
    if not named or len(named) == len(fields):  # A message that names all has only repeated the request.
        return fields.keys() - {"max_tokens", "max_completion_tokens", "temperature"}
    return named


def _reply_of(choice: Settings) -> Reply:
    """Return a completion without any thinking. Its log-probabilities count only if they are those of that text."""
    content = (choice["message"].get("content") or "").encode(errors="replace").decode()
    text, is_whole = without_thinking(content), choice.get("finish_reason") != "length"
    tokens = [token for token in (choice.get("logprobs") or {}).get("content") or () if token["token"].strip()]
    if not (tokens and text.startswith(tokens[0]["token"].strip())):
        return Reply(text, 0.0, {}, is_whole)
    first_tokens = {top["token"]: float(top["logprob"]) for top in (tokens[0].get("top_logprobs") or ())[::-1]}
    return Reply(text, fmean(token["logprob"] for token in tokens), first_tokens, is_whole)
