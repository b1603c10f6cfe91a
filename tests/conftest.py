"""Runs the real binary on loopback, and talks to it.

`server` is a fresh server with default options; `serve("--max-body", "1KiB")` starts one with others. Each is stopped
by SIGTERM after its test, which fails unless it exits with 0 and no sanitizer has spoken.
"""

import contextlib
import http.client
import json
import os
import re
import signal
import socket
import ssl
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).resolve().parents[1]
BINARY = str(Path(os.environ.get("TIDEMARK_BINARY", ROOT / "build/tidemark")).resolve())
PATIENCE = 30  # seconds before anything counts as hung
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|runtime error:")


def eventually(probe, patience=PATIENCE):
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + patience
    while not (value := probe()):
        assert time.monotonic() < deadline, "the awaited condition never came true"
        time.sleep(0.005)
    return value


def environment(**extra):
    """The caller's own, without its settings for the program. GLib's slice allocator would blind the sanitizers."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("TIDEMARK_")}
    return kept | {"G_SLICE": "always-malloc"} | extra


def tidemark(*arguments, env=None, **options):
    """Runs a command to its end."""
    command = [BINARY, *map(str, arguments)]
    env = environment(**(env or {}))
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False, env=env, **options)


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def read(cls, connection):
        reply = connection.getresponse()
        return cls(reply.status, reply.headers, reply.read())

    def json(self):
        return json.loads(self.body)

    def problem(self, status):
        """Checks that this is a well-formed problem with that status, and returns it."""
        assert self.status == status, self.body
        assert self.headers["Content-Type"] == "application/problem+json"
        problem = self.json()
        assert problem["status"] == status
        assert problem["title"]
        assert problem["detail"]
        return problem


class Server:
    def __init__(self, folder, options, env=None):
        self.data = folder / "data"
        self.log_path = folder / "log"
        self.options = [str(option) for option in options]
        self.env = environment(**(env or {}))
        self.headers = {}  # sent with every request
        self.tls: ssl.SSLContext | None = None
        self.reservation = socket.socket()  # keeps other programs off the port while the server is down
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reservation.bind(("127.0.0.1", 0))
        self.port = self.reservation.getsockname()[1]
        self.process = None
        self.log_path.touch()

    # ---- The process ----

    def start(self):
        logged = len(self.log())
        command = [BINARY, "serve", "--listen", f"127.0.0.1:{self.port}", "--data", self.data, *self.options]
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self.env)

        def listening():
            assert self.process.poll() is None, self.log()
            return re.search(r"listening on (https?://127\.0\.0\.1:(\d+))\s", self.log()[logged:])

        found = eventually(listening)
        self.url, self.port = found[1], int(found[2])

    def stop(self, how=signal.SIGTERM):
        process, self.process = self.process, None
        process.send_signal(how)
        try:
            status = process.wait(PATIENCE)
        finally:
            process.kill()
        assert status == (-how if how == signal.SIGKILL else 0), self.log()
        assert not SANITIZER_REPORT.search(self.log()), self.log()

    def restart(self, how=signal.SIGTERM):
        """Returns once every query has caught up."""
        self.stop(how)
        self.start()
        for query in self.get("/v1/queries")["queries"]:
            self.await_running(query["name"])

    def crash_and_restart(self):
        self.restart(signal.SIGKILL)

    def log(self):
        return self.log_path.read_text(errors="replace")

    def sockets(self):
        links = set()
        for entry in Path(f"/proc/{self.process.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                links.add(str(entry.readlink()))
        return {link for link in links if link.startswith("socket:")}

    # ---- Requests ----

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE, context=self.tls)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def socket(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE)

    def send(self, method, path, body=None, headers=None):
        """Returns the connection without waiting for the reply. A list or a dict is sent as JSON."""
        connection = self.connect()
        content = json.dumps(body).encode() if isinstance(body, list | dict) else body
        connection.request(method, path, content, self.headers | (headers or {}))
        return connection

    def request(self, method, path, body=None, headers=None):
        connection = self.send(method, path, body, headers)
        try:
            return Reply.read(connection)
        finally:
            connection.close()

    def call(self, method, path, body=None, headers=None):
        """The JSON of a request that must succeed."""
        reply = self.request(method, path, body, headers)
        assert reply.status < 300, f"{method} {path}: {reply.status} {reply.body[:500]!r}"
        return reply.json() if reply.body else None

    def get(self, path):
        return self.call("GET", path)

    # ---- Shorthands, for the query "q" on the stream "s" unless told otherwise ----

    def define(self, **fields):
        """Counts as `n` in 10 s tumbling windows over `ts` in seconds, without delay. None leaves a field out."""
        definition = counting(**fields)
        query = self.call("POST", "/v1/queries", definition)
        self.await_running(definition["name"])
        return query

    def await_running(self, query="q"):
        eventually(lambda: self.status(query)["state"] != "catching_up")

    def status(self, query="q"):
        return self.get(f"/v1/queries/{query}")["status"]

    def post(self, *events, stream="s", **parameters):
        """Posts one batch and returns its receipt. A number stands for an event with only that `ts`."""
        batch = [event if isinstance(event, dict) else {"ts": event} for event in events]
        options = "&".join(f"{name}={value}" for name, value in parameters.items())
        return self.call("POST", f"/v1/streams/{stream}/events?{options}", batch)

    def results(self, query="q"):
        return self.feed(query, "results")

    def late(self, query="q"):
        return self.feed(query, "late")

    def feed(self, query, name):
        entries, cursor = [], ""
        while (page := self.get(f"/v1/queries/{query}/{name}{cursor}"))[name]:
            entries += page[name]
            cursor = f"?after={page['next']}"
        return entries


def counting(**fields):
    """The definition that Server.define posts."""
    definition = {
        "name": "q",
        "stream": "s",
        "time": {"field": "ts", "unit": "s"},
        "watermark": {"delay": "0s"},
        "window": {"type": "tumbling", "size": "10s"},
        "aggregates": {"n": "count(*)"},
    } | fields
    return {name: value for name, value in definition.items() if value is not None}


@pytest.fixture
def serve(tmp_path_factory):
    servers = []

    def start(*options, env=None):
        servers.append(Server(tmp_path_factory.mktemp("server"), options, env))
        servers[-1].start()
        return servers[-1]

    yield start
    failures = []
    for running in (each for each in servers if each.process):
        try:
            running.stop()
        except (AssertionError, subprocess.TimeoutExpired) as failure:
            failures.append(failure)
    if failures:
        raise failures[0]


@pytest.fixture
def server(serve):
    return serve()


def make_certificate(folder):
    folder.mkdir()
    cert, key = folder / "cert.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -addext"
    command = [*request.split(), "subjectAltName=IP:127.0.0.1,DNS:localhost", "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return cert, key


@pytest.fixture
def certificate(tmp_path):
    return make_certificate(tmp_path / "certificate")
