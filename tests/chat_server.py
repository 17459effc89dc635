"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Raw(NamedTuple):
    """A response other than a completion."""

    status: int
    body: object = "no"
    headers: tuple = ()


def completion(text, first_tokens=None, finish_reason="stop"):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason, "logprobs": None}
    if first_tokens:
        top = [{"token": token, "logprob": value} for token, value in first_tokens.items()]
        choice["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
    return Raw(200, {"choices": [choice]})


def question_of(body):
    return body["messages"][-1]["content"]


def letter_of(words, body):
    """Return the letter of the answer that has these words, or else that of "none of these"."""
    answers = re.findall(r"^([A-Z]): (.*)", question_of(body), re.MULTILINE)
    return next((letter for letter, text in answers if words in text), answers[-1][0])


@contextmanager
def serving(respond):
    """Yield a server with its `url`, and the `bodies` and `headers` that it got. `respond` gives a text or a `Raw`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.bodies.append(body)
            server.headers.append(self.headers)
            response = respond(body)
            status, content, headers = response if isinstance(response, Raw) else completion(response)
            data = (content if isinstance(content, str) else json.dumps(content)).encode()
            with suppress(OSError):  # The client may have stopped waiting.
                self.send_response(status)
                for name, value in [("Content-Length", len(data)), ("Content-Type", "application/json"), *headers]:
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.bodies, server.headers = f"http://127.0.0.1:{server.server_port}/v1", [], []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
