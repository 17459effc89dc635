"""The JSON routes, called within this process, on the bundled `small`."""

import asyncio
import socket
import threading
import time

import httpx
import pytest
import uvicorn
from conftest import ENTRIES, stores_of

from semgen_hf import Explainer
from semgen_hf.dictionaries.sense import Sense
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.server.app import build_app
from semgen_hf.server.guard import MAX_BODY
from semgen_hf.server.schemas import MAX_TEXT
from semgen_hf.server.worker import Job, QueueFullError, Worker

PAGE = "https://reader.example"
WORDS = [{"word": entry["word"], "context": entry["context"]} for entry in ENTRIES]


@pytest.fixture(scope="module")
def parts():
    senses = [
        Sense("heron", "a wading bird", "birds.csv", id="1"),
        Sense("bank", "a river's side", "birds.csv", id="2"),
    ]
    return Explainer("small"), SenseFinder(stores_of(senses), SenseEncoder.load(engine="onnx"))


@pytest.fixture
def post(parts):
    """Send requests at the same time. Each is a route and the arguments of `httpx`."""

    async def send(requests, settings):
        transport = httpx.ASGITransport(build_app(*parts, [PAGE], ["reader.example"], **settings))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await asyncio.gather(*(client.post(route, **options) for route, options in requests))

    return lambda *requests, **settings: asyncio.run(send(requests, settings))


@pytest.mark.slow
def test_requests_that_come_together_each_get_their_own_answer(post, parts):
    bodies = [*WORDS, {"word": ""}, {"word": "owl", "context": "It hooted."}]
    *answers, failed, warned = post(*(("/define", {"json": body}) for body in bodies))
    expected = [
        pytest.approx(best | {"unknown_word": False}, abs=1e-3)
        for best, *_ in parts[0].of_vectors().writer.definer(WORDS)
    ]
    assert [answer.json()["result"] for answer in answers] == expected
    assert not any(answer.json()["warnings"] for answer in answers)
    assert failed.status_code == 422 and "The word is empty" in failed.json()["detail"]
    assert "'owl' is not in its context" in warned.json()["warnings"][0]


def test_every_route_answers_and_is_documented(post, parts):
    bodies = {"/use": WORDS[2], "/lookup": WORDS[0], "/gloss": {"text": "A heron."}, "/explain": {"query": "turkey"}}
    answers = post(*((route, {"json": body}) for route, body in [*bodies.items(), ("/lookup", {"word": "owl"})]))
    use, sense, [gloss], explanation, unlisted = (answer.json()["result"] for answer in answers)
    assert parts[1].encoder.processor.inflections.find("mouse", use["generated_text"]) and unlisted is None
    assert (sense["id"], gloss["span"]) == ("2", [2, 7]) and "chicken" in explanation["areas"]["animal"]["neighbors"]
    paths = build_app(*parts).openapi()["paths"]
    assert paths.keys() == {"/define", *bodies}
    assert all("429" in path["post"]["responses"] for path in paths.values())


async def in_chunks():
    yield b'{"word": "owl"}'


@pytest.mark.parametrize(
    ("route", "options", "status"),
    [
        ("/define", {"json": {"word": "owl", "model": "base"}}, 422),
        ("/gloss", {"json": {"text": "An owl.", "known": "words.txt"}}, 422),
        ("/gloss", {"json": {"text": "An owl.", "level": 99}}, 422),
        ("/define", {"content": b'{"vector": [NaN]}', "headers": {"content-type": "application/json"}}, 422),
        ("/define", {"content": b"{", "headers": {"content-type": "application/json"}}, 422),
        ("/define", {"json": {"vector": [1e30] * 300}}, 422),
        ("/gloss", {"json": {"text": "a" * (MAX_TEXT + 1)}}, 413),
        ("/define", {"content": b" " * (MAX_BODY + 1)}, 413),
        ("/define", {"content": in_chunks()}, 411),
        ("/define", {"json": WORDS[0], "headers": {"origin": "https://other.example"}}, 403),
        ("/define", {"json": WORDS[0], "headers": {"host": "other.example"}}, 400),
    ],
)
def test_a_request_past_a_limit_is_refused(post, route, options, status):
    [answer] = post((route, options))
    assert answer.status_code == status and "access-control-allow-origin" not in answer.headers


def test_an_allowed_page_may_read_the_answer_and_a_full_queue_gives_429(post):
    answers = post(*[("/define", {"json": WORDS[0], "headers": {"origin": PAGE}})] * 8, max_waiting=1)
    assert {answer.status_code for answer in answers} == {200, 429}
    assert {answer.headers["access-control-allow-origin"] for answer in answers} == {PAGE}


def test_the_worker_batches_what_waits_refuses_the_rest_at_once_and_fails_one_alone():
    batches, free = [], threading.Event()

    def invert(numbers):
        free.wait(10)
        batches.append(numbers)
        return [1 / number for number in numbers]

    async def ask():
        worker, job = Worker(max_waiting=3), Job(float, invert)
        *waiting, last = (asyncio.create_task(worker.answer(job, number)) for number in (1, 0, 4, 5))
        with pytest.raises(QueueFullError):
            await last
        free.set()
        return await asyncio.gather(*waiting, return_exceptions=True)

    one, failed, four = asyncio.run(ask())
    assert batches[0] == [1, 0, 4] and (one["result"], type(failed), four["result"]) == (1, ZeroDivisionError, 0.25)


@pytest.mark.slow
def test_the_command_listens_on_this_computer_alone(semgen, monkeypatch, wordnet_folder):
    started = {}
    monkeypatch.setattr("uvicorn.run", lambda app, **options: started.update(options))
    assert semgen("serve", "--model", "small", "--wordnet", wordnet_folder)[0] == 0 and started["host"] == "127.0.0.1"


@pytest.mark.slow
@pytest.mark.parametrize("listening", ["127.0.0.1", "::1", "0.0.0.0"])
def test_whatever_it_listens_on_it_answers_only_to_its_own_names(semgen, monkeypatch, wordnet_folder, listening):
    apps = []
    monkeypatch.setattr("uvicorn.run", lambda app, **options: apps.append(app))
    semgen("serve", "--model", "small", "--wordnet", wordnet_folder, "--host", listening, "--allow-host", "Our.example")
    expected = {"localhost:8000": 200, "[::1]:8000": 200, "our.example": 200, "other.example": 400, "[": 400}

    async def ask():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(apps[0]), base_url="http://localhost") as client:
            return {host: (await client.get("/openapi.json", headers={"host": host})).status_code for host in expected}

    assert asyncio.run(ask()) == expected


@pytest.mark.parametrize(("origin", "allowed"), [(PAGE, True), ("https://other.example", False)])
def test_only_an_allowed_page_passes_the_preflight_for_a_private_network(parts, origin, allowed):
    headers = {"access-control-request-method": "POST", "access-control-request-private-network": "true"}

    async def ask():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(build_app(*parts, [PAGE]))) as client:
            return await client.options("http://localhost/define", headers=headers | {"origin": origin})

    answer = asyncio.run(ask())
    assert (answer.status_code == 200) == allowed == ("access-control-allow-origin" in answer.headers)


def test_each_request_hears_of_a_foreign_text_or_an_unknown_word(post):
    german = {"word": "Hund", "context": "Der Hund läuft schnell über die große Wiese."}
    assert "seems to be German" in post(("/define", {"json": german}))[0].json()["detail"]
    for _ in range(2):
        foreign, invented = post(
            ("/define", {"json": german | {"language": "en"}}), ("/use", {"json": {"word": "blorptang"}})
        )
        assert "reads English" in foreign.json()["warnings"][0] and invented.json()["result"]["unknown_word"]


def test_a_long_request_takes_turns_with_short_ones_and_ends_when_it_is_cancelled():
    order = []

    def count(name):
        for number in range(10_000):
            order.append(name)
            yield [number]

    async def ask():
        worker = Worker(max_waiting=9)
        long = asyncio.create_task(worker.answer(Job(count, has_steps=True), "step"))
        while not order:
            await asyncio.sleep(0)
        await worker.answer(Job(order.append), "short")
        long.cancel()
        return await worker.answer(Job(lambda numbers: iter([numbers, [3]]), has_steps=True), [1, 2])

    assert asyncio.run(ask())["result"] == [1, 2, 3] and order.index("short") < len(order) < 100


@pytest.fixture
def listening(parts):
    """A real server on loopback, and its port."""
    with socket.create_server(("127.0.0.1", 0)) as port:
        server = uvicorn.Server(uvicorn.Config(build_app(*parts), log_level="error"))
        (thread := threading.Thread(target=server.run, args=([port],), daemon=True)).start()
        yield port.getsockname()
        server.should_exit = True
        thread.join(20)
        assert not thread.is_alive()


def request_for(text):
    body = b'{"text": "%s"}' % text
    head = b"POST /gloss HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return head + b"Content-Length: %d\r\n\r\n" % len(body) + body


def test_the_work_for_a_client_that_left_stops(listening, monkeypatch):
    started, stopped = threading.Event(), threading.Event()

    def endless(*_):
        try:
            for _ in range(3000):
                started.set()
                time.sleep(0.01)
                yield []
        finally:
            stopped.set()

    monkeypatch.setattr("semgen_hf.glossing.glosser.Glosser.in_steps", endless)
    with socket.create_connection(listening) as client:
        client.sendall(request_for(b"A heron."))
        assert started.wait(20)
    assert stopped.wait(10)


def test_a_half_sent_request_is_given_up(listening, monkeypatch):
    monkeypatch.setattr("semgen_hf.server.guard.BODY_SECONDS", 0.1)
    with socket.create_connection(listening, timeout=20) as client:
        client.sendall(request_for(b"A heron.")[:-5])
        assert client.recv(100).startswith(b"HTTP/1.1 408")
