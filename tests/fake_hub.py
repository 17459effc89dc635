"""As much of the Hub, on loopback, as the real client needs to push and to download."""

import base64
import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_dummy"
OWNER = "tester"


class FakeHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.created, self.blobs = {}, {}, {}
        self.branches, self.private = {}, set()  # Files by (repository, branch); repositories that need the token
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def files_at(self, repo, revision):
        versions = {"main": self.repos[repo]} | {b: files for (r, b), files in self.branches.items() if r == repo}
        return next(files for branch, files in versions.items() if revision in (branch, commit_of(files)))


def run_against(hub, home, script, *arguments, token=TOKEN):
    """Run a script in a new process, since the client reads its address on import, and return what it prints."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(home), "HF_TOKEN": token, "HF_HUB_DISABLE_XET": "1"}
    environment |= {"HF_UPDATE_DOWNLOAD_COUNTS": "0", "HF_HUB_DISABLE_TELEMETRY": "1", "NO_PROXY": "127.0.0.1"}
    command = [sys.executable, "-c", script, *arguments]
    process = subprocess.run(command, env=environment, cwd=home, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


def commit_of(files):
    return hashlib.sha1(repr(files).encode()).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def reply(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def do_PUT(self):
        self.server.blobs[self.path.rpartition("/")[2]] = self.body()
        self.reply({})

    def do_POST(self):
        hub, body, path = self.server, self.body(), urlsplit(self.path).path
        if path.endswith("/validate-yaml"):
            return self.reply({})
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.reply({"error": "Invalid credentials"}, 401)
        if path == "/api/repos/create":
            request = json.loads(body)
            repo = f"{request.get('organization') or OWNER}/{request['name']}"
            hub.repos.setdefault(repo, {})
            hub.created[repo] = request
            return self.reply({"url": f"{hub.url}/{repo}"})
        if "/preupload/" in path:
            names = [file["path"] for file in json.loads(body)["files"]]
            modes = {name: "lfs" if name.endswith(".safetensors") else "regular" for name in names}
            return self.reply(
                {"files": [{"path": n, "uploadMode": m, "shouldIgnore": False} for n, m in modes.items()]}
            )
        if path.endswith("/objects/batch"):
            objects = json.loads(body)["objects"]
            return self.reply(
                {"objects": [o | {"actions": {"upload": {"href": f"{hub.url}/{o['oid']}"}}} for o in objects]}
            )
        repo = re.match(r"/api/(?:models|datasets)/(.+)/commit/", path)[1]
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                hub.repos[repo][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "lfsFile":
                hub.repos[repo][line["value"]["path"]] = hub.blobs[line["value"]["oid"]]
        commit = commit_of(hub.repos[repo])
        return self.reply({"commitUrl": f"{hub.url}/{repo}/commit/{commit}", "commitOid": commit})

    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        found = re.fullmatch(
            r"(?:/api)?(?:/models|/datasets)?/([^/]+/[^/]+)(?:/(resolve|tree|revision)/([^/]+)/?(.*))?", path
        )
        if not found or found[1] not in hub.repos:
            return self.reply({"error": "Not found"}, 404, X_Error_Code="RepoNotFound")
        repo, kind, revision, name = found.groups()
        if repo in hub.private and self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.reply({"error": "Not found"}, 401, X_Error_Code="RepoNotFound")
        files = hub.files_at(repo, revision or "main")
        commit = commit_of(files)
        if kind in (None, "revision"):
            return self.reply({"id": repo, "sha": commit, "siblings": [{"rfilename": file} for file in files]})
        if kind == "tree" and not name:
            return self.reply([{"type": "file", "path": n, "size": len(c), "oid": _etag(c)} for n, c in files.items()])
        if name not in files:
            return self.reply({"error": "Not found"}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)
        return self.reply(files[name], ETag=f'"{_etag(files[name])}"', X_Repo_Commit=commit)

    do_HEAD = do_GET


def _etag(content):
    return hashlib.sha1(content).hexdigest()
