"""What speed.py times: each job through each interface, and the stock peers.

A case's `start` is a context that loads it, and gives a function that does a list of items.
"""

import asyncio
import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import httpx

WRITER, ENCODER = "google/flan-t5-base", "sentence-transformers/all-MiniLM-L6-v2"
PEER_BATCH_SIZE, PEER_TOKENS, CLIENTS = 32, 12, 16
Work = Callable[[list], object]


class Case(NamedTuple):
    job: str
    interface: str
    start: Callable[[], AbstractContextManager[Work]]
    items: str  # "rows" of a word and its context, "words" of a text, "lines" of a concordance, or "vectors"
    count: int  # In the large input, or 0 if it takes none
    peer: str | None = None


@contextmanager
def stock_writer() -> Iterator[Work]:
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    model, tokenizer = AutoModelForSeq2SeqLM.from_pretrained(WRITER), AutoTokenizer.from_pretrained(WRITER)

    def define(rows: list[dict]) -> None:
        prompts = [f"{row['context']} What is the definition of {row['word']}?" for row in rows]
        for start in range(0, len(rows), PEER_BATCH_SIZE):
            inputs = tokenizer(prompts[start : start + PEER_BATCH_SIZE], padding=True, return_tensors="pt")
            tokenizer.batch_decode(model.generate(**inputs, min_new_tokens=PEER_TOKENS, max_new_tokens=PEER_TOKENS))

    yield define


@contextmanager
def stock_encoder() -> Iterator[Work]:
    """Encode the items' sentences in batches of similar length, as sentence-transformers does."""
    import sentencex
    import torch
    from transformers import AutoModel, AutoTokenizer

    model, tokenizer = AutoModel.from_pretrained(ENCODER), AutoTokenizer.from_pretrained(ENCODER)

    @torch.no_grad()
    def encode(items: list) -> None:
        is_text = isinstance(items[0], str)
        texts = sorted(sentencex.segment("en", " ".join(items)) if is_text else (i["context"] for i in items), key=len)
        for start in range(0, len(texts), PEER_BATCH_SIZE):
            model(**tokenizer(texts[start : start + PEER_BATCH_SIZE], padding=True, return_tensors="pt"))

    yield encode


@contextmanager
def command(words: str) -> Iterator[Work]:
    """Run a command on a file of the items, whose name takes the place of FILE."""
    with tempfile.TemporaryDirectory() as folder:

        def run(items: list) -> None:
            is_text = isinstance(items[0], str)
            file = Path(folder, "text.txt" if is_text else "rows.jsonl")
            file.write_text(" ".join(items) if is_text else "\n".join(map(json.dumps, items)), encoding="utf-8")
            arguments = [str(file) if word == "FILE" else word for word in words.split()]
            subprocess.run(["semgen", *arguments], check=True, stdout=subprocess.DEVNULL)

        yield run


@contextmanager
def piped(task: str, model: str, **options: Any) -> Iterator[Work]:
    from transformers import pipeline

    import semgen_hf

    run = pipeline(task, model=semgen_hf.checkpoint(model), **options)
    yield lambda items: run(" ".join(items) if task == "glossing" else items)


@contextmanager
def looking_up(**options: Any) -> Iterator[Work]:
    import semgen_hf

    yield semgen_hf.SenseLookup(**options)


@contextmanager
def explaining() -> Iterator[Work]:
    import semgen_hf

    explainer = semgen_hf.Explainer()
    yield lambda rows: [explainer(row["word"]) for row in rows]


@contextmanager
def server(*options: str) -> Iterator[Callable[[], httpx.AsyncClient]]:
    """Start `semgen serve` on this computer, and give a maker of clients for it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(["semgen", "serve", "--port", str(port), *options], stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
                time.sleep(0.05)
            yield partial(httpx.AsyncClient, base_url=f"http://127.0.0.1:{port}", timeout=None)
        finally:
            process.terminate()


@contextmanager
def route(path: str) -> Iterator[Work]:
    """Send the items from several clients at once, or a text as one request."""

    async def send(items: list) -> None:
        if path == "/gloss":
            items = [{"text": " ".join(items)}]
        bodies = iter([{"query": item["word"]} for item in items] if path == "/explain" else items)
        async with client() as http:

            async def send_each() -> None:
                for body in bodies:
                    (await http.post(path, json=body)).raise_for_status()

            await asyncio.gather(*(send_each() for _ in range(CLIENTS)))

    with server() as client:
        yield lambda items: asyncio.run(send(items))


def by_command(job: str, items: str, count: int, peer: str | None = None, file: str = "--input FILE") -> Case:
    return Case(job, "Command", partial(command, f"{job} {file}"), items, count, peer)


def by_pipeline(job: str, task: str, model: str, items: str, count: int, peer: str, **options: Any) -> Case:
    name = "Pipeline" + ', `engine="onnx"`' * ("engine" in options)
    return Case(job, name, partial(piped, task, model, **options), items, count, peer)


CASES = [
    Case(WRITER, "Stock", stock_writer, "rows", 200),
    by_command("define", "rows", 600, WRITER),
    by_pipeline("define", "definition-generation", "base", "rows", 100, WRITER),
    by_pipeline("define", "definition-generation", "base", "rows", 200, WRITER, engine="onnx"),
    Case("define", "Route", partial(route, "/define"), "rows", 200, WRITER),
    by_command("define --beams 1", "rows", 600, WRITER),
    by_command("define --model large", "rows", 60, WRITER),
    by_command("define --model small", "rows", 3000, WRITER),
    by_pipeline("define --model small", "definition-generation", "small", "rows", 500, WRITER),
    by_pipeline("define --model small", "definition-generation", "small", "rows", 1000, WRITER, engine="onnx"),
    by_command("define --model small --beams 1", "rows", 4000, WRITER),
    by_command("use", "rows", 100, WRITER),
    by_pipeline("use", "usage-generation", "base", "rows", 100, WRITER, engine="onnx"),
    Case("use", "Route", partial(route, "/use"), "rows", 100, WRITER),
    Case(ENCODER, "Stock", stock_encoder, "rows", 2000),
    by_command("lookup --judge none", "rows", 2000, ENCODER),
    Case("lookup --judge none", "`SenseLookup`", partial(looking_up, judge="none"), "rows", 2000, ENCODER),
    by_command("lookup", "rows", 200, ENCODER),
    Case("lookup", "Route", partial(route, "/lookup"), "rows", 200, ENCODER),
    Case(ENCODER, "Stock", stock_encoder, "words", 20_000),
    by_command("gloss --judge none", "words", 20_000, ENCODER, "FILE"),
    by_pipeline("gloss --judge none", "glossing", "base", "words", 20_000, ENCODER, engine="onnx", judge="none"),
    by_command("gloss", "words", 20_000, ENCODER, "FILE"),
    by_command("gloss --model none", "words", 20_000, ENCODER, "FILE"),
    by_command("gloss --judge none --model none", "words", 20_000, ENCODER, "FILE"),
    Case("gloss", "Route", partial(route, "/gloss"), "words", 3000, ENCODER),
    Case(ENCODER, "Stock", stock_encoder, "lines", 1000),
    by_command("senses", "lines", 1000, ENCODER, "FILE"),
    by_command("change", "lines", 1000, ENCODER, "FILE"),
    by_command("explain", "vectors", 0, file="turkey"),
    Case("explain", "`Explainer`", explaining, "vectors", 10),
    Case("explain", "Route", partial(route, "/explain"), "vectors", 10),
    by_command("explain --from-model HuggingFaceTB/SmolLM2-135M-Instruct", "rows", 200, WRITER),
]
