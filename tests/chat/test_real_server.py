"""A real OpenAI-compatible server on loopback, which gives no log-probabilities."""

import socket
import subprocess
import sys
import time

import pytest

from semgen_hf import Endpoint
from semgen_hf.chat.definer import ChatDefiner
from semgen_hf.chat.endpoint import EndpointChat

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def endpoint():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    options = ["--host", address[0], "--port", str(address[1]), "--device", "cpu", "--dtype", "float32"]
    with subprocess.Popen([sys.executable, "-m", "transformers.cli.transformers", "serve", *options]) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(address) == 0:
                        break
                time.sleep(0.2)
            yield Endpoint(f"http://{address[0]}:{address[1]}")
        finally:
            server.terminate()


@pytest.mark.slow
def test_transformers_serve_writes_definitions(endpoint):
    requests = [{"word": "violin", "context": "She played the violin."}, {"word": "sparrow", "pos": "noun"}]
    [violin], [sparrow] = ChatDefiner(EndpointChat(MODEL, endpoint), "definition")(requests)
    assert "instrument" in violin["generated_text"] and "bird" in sparrow["generated_text"]
