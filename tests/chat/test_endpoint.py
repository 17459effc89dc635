"""Requests to a server: what it is sent, how it may differ, and how it may fail."""

import socket
import threading
import time

import pytest
from chat_server import Raw, completion, question_of, serving

from semgen_hf import Endpoint
from semgen_hf.chat.chat import Decoding, FailedRequestsWarning, Failure, Prompt
from semgen_hf.chat.endpoint import KEY_VARIABLE, MAX_FAILURES_IN_A_ROW, EndpointChat

AT_ONCE = (("retry-after-ms", 1),)


def ask(server, *questions, **settings):
    chat = EndpointChat("a-model", Endpoint(server.url, **settings))
    return chat.ask(list(map(Prompt, questions)), Decoding(8), lambda _, reply: reply.text or None)


def test_replies_come_in_order_and_no_prompt_is_sent_twice_even_in_a_second_run():
    with serving(lambda body: question_of(body).upper()) as server:
        assert ask(server, *"abcab") == list("ABCAB")
        assert ask(server, *"dcb") == list("DCB")
    assert sorted(map(question_of, server.bodies)) == list("abcd")


def test_requests_overlap_up_to_the_limit():
    together, waiting, most = threading.Barrier(3, timeout=20), [], []

    def respond(body):
        waiting.append(body)
        most.append(len(waiting))
        if question_of(body) != "0":
            together.wait()
        waiting.remove(body)
        return "yes"

    with serving(respond) as server:
        assert ask(server, *"0123456789", requests_at_once=3) == ["yes"] * 10
    assert max(most) == 3


def test_it_waits_as_long_as_a_429_says():
    times = []

    def respond(body):
        times.append(time.monotonic())
        return Raw(429, headers=(("Retry-After", 1),)) if len(times) == 1 else "yes"

    with serving(respond) as server:
        assert ask(server, "a") == ["yes"]
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (Raw(500, headers=AT_ONCE), "answered 500"),
        (Raw(400, "The prompt is too long."), "answered 400"),
        (Raw(200, "<html>"), "no chat completion"),
        (Raw(200, {"choices": []}), "no chat completion"),
        (completion(""), "no usable reply"),
        (completion(None), "no usable reply"),
    ],
)
def test_a_failed_prompt_fails_alone_and_only_it_is_asked_again(fault, reason):
    faults = {"b": fault}
    with serving(lambda body: faults.get(question_of(body), "yes")) as server:
        with pytest.warns(FailedRequestsWarning, match=reason):
            first, failed, last = ask(server, *"abc")
        assert (first, last) == ("yes", "yes") and isinstance(failed, Failure)
        faults.clear(), server.bodies.clear()
        assert ask(server, *"abc") == ["yes"] * 3
    assert list(map(question_of, server.bodies)) == ["b"]


def test_a_slow_reply_times_out(monkeypatch):
    monkeypatch.setattr("semgen_hf.chat.endpoint.RETRIES", 0)
    done = threading.Event()
    with serving(lambda body: done.wait(20) and "late") as server, pytest.warns(FailedRequestsWarning):
        [failed] = ask(server, "a", timeout=0.2)
        done.set()
    assert "no reply in 0.2 seconds" in failed.reason


def test_a_server_that_keeps_failing_stops_the_job():
    with serving(lambda body: Raw(200, "")) as server, pytest.raises(OSError, match="in a row"):
        ask(server, *map(str, range(50 * MAX_FAILURES_IN_A_ROW)), requests_at_once=1)
    assert len(server.bodies) < 25 * MAX_FAILURES_IN_A_ROW


def test_refused_prompts_do_not_stop_the_job_and_the_servers_words_go_only_to_the_log(caplog):
    with serving(lambda body: Raw(400, "Filtered for account 7")) as server, pytest.warns(FailedRequestsWarning):
        failures = ask(server, *map(str, range(MAX_FAILURES_IN_A_ROW + 2)))
    assert set(failures) == {Failure("The server answered 400.")} and "account 7" in caplog.text


def test_an_address_where_nothing_listens_is_refused(monkeypatch):
    monkeypatch.setattr("semgen_hf.chat.endpoint.RETRIES", 0)
    with socket.socket() as unused, pytest.raises(OSError, match="server is running"):
        unused.bind(("127.0.0.1", 0))
        ask(Endpoint(f"http://127.0.0.1:{unused.getsockname()[1]}"), "a")


@pytest.mark.parametrize("field", ["logprobs", "chat_template_kwargs", "reasoning_effort", "max_tokens", "temperature"])
def test_a_field_that_the_server_refuses_is_left_out_and_no_other(field):
    with serving(lambda body: Raw(400, f"Unsupported parameter: {field}") if field in body else "yes") as server:
        assert ask(server, *"abc") == ["yes"] * 3
    first, *_, last = server.bodies
    assert len(server.bodies) == 4 and first.keys() - last.keys() - {"top_logprobs"} == {field}
    assert (last.get("max_tokens") or last["max_completion_tokens"]) == 8


def test_a_refusal_that_names_no_field_gets_a_plain_request():
    with serving(lambda body: Raw(422) if "logprobs" in body else "yes") as server:
        assert ask(server, "a") == ["yes"]
    assert server.bodies[-1].keys() == {"model", "messages", "max_tokens", "temperature"}


@pytest.mark.parametrize("opening", ["<think>", ""])  # A chat template may have written the tag.
def test_a_model_that_cannot_stop_thinking_gets_room_for_it(opening):
    def respond(body):
        has_room = body["max_tokens"] > 100
        return f"{opening}Hm.</think> yes" if has_room else completion(f"{opening}Hm", finish_reason="length")

    with serving(respond) as server:
        assert ask(server, *"ab") == ["yes"] * 2
    assert len(server.bodies) == 3


def test_only_our_key_is_sent_and_it_is_never_shown(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "other-secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer other-secret\napi-key: other-secret")
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    with serving(lambda body: Raw(401, f"Bad key: {server.headers[-1]['Authorization']}")) as server:
        with pytest.raises(OSError, match=KEY_VARIABLE):
            ask(server, "a")
        monkeypatch.setenv(KEY_VARIABLE, "our-secret\n")
        with pytest.raises(OSError) as caught:
            ask(server, "a")
    assert server.headers[-1]["Authorization"] == "Bearer our-secret" and "secret" not in str(caught.value)
    assert not any("other-secret" in str(headers) for headers in server.headers)


def test_text_follows_no_redirect_and_no_proxy(monkeypatch):
    with serving(lambda body: "yes") as elsewhere:
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", elsewhere.url)
        moved = Raw(307, headers=(("Location", f"{elsewhere.url}/chat/completions"),))
        with serving(lambda body: moved) as server, pytest.raises(OSError, match="redirects"):
            ask(server, "a")
    assert not elsewhere.bodies


@pytest.mark.parametrize("url", ["localhost:8000", "http://me:secret@localhost/v1", "http://localhost/v1?key=secret"])
def test_an_unusable_address_is_refused_without_showing_a_secret(url):
    with pytest.raises(ValueError) as caught:
        Endpoint(url)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_an_address_may_be_written_as_the_servers_docs_do(path):
    assert Endpoint(f"http://localhost:8000{path}").base_url == "http://localhost:8000/v1"
