"""The real server on loopback, with default settings and a data folder of its own."""

import http.client
import json
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from settings import BINARY, BUILD

PATIENCE = 120  # seconds before anything counts as hung
Json = dict[str, Any]


def await_true(what: str, probe: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not probe():
        if time.monotonic() > deadline:
            raise SystemExit(f"Gave up waiting for {what}.")
        time.sleep(0.003)


def memory_of(pid: int, measure: str) -> float:
    """In MiB. VmRSS is what is resident and VmHWM its peak; both are 0 once the process has ended."""
    found = re.search(rf"{measure}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def cpu_seconds_of(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # the clock that Linux's clock_getcpuclockid names


def read_reply(connection: http.client.HTTPConnection) -> tuple[bytes, http.client.HTTPMessage]:
    reply = connection.getresponse()
    body = reply.read()
    if reply.status >= 300:
        raise SystemExit(f"The server answered {reply.status}: {body[:500]!r}")
    return body, reply.headers


class Service:
    def __init__(self, *options: str) -> None:
        self.options = options
        self.folder = Path(tempfile.mkdtemp(prefix="bench-", dir=BUILD))  # /tmp may be memory, where a sync is free

    def __enter__(self) -> "Service":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(signal.SIGKILL)
        shutil.rmtree(self.folder)

    def start(self) -> None:
        log = self.folder / "log"
        with log.open("wb") as output:
            command = [str(BINARY), "serve", "--listen", "127.0.0.1:0", "--data", str(self.folder / "data")]
            self.process = subprocess.Popen([*command, *self.options], stdout=output, stderr=output)
        address = re.compile(r"listening on http://127\.0\.0\.1:(\d+)\s")
        await_true("the server", lambda: address.search(log.read_text()) or self.process.poll() is not None)
        if not (found := address.search(log.read_text())):
            raise SystemExit(log.read_text())
        self.port = int(found[1])
        self.url = f"http://127.0.0.1:{self.port}"

    def stop(self, how: signal.Signals) -> None:
        self.process.send_signal(how)
        self.process.wait()

    def cpu_seconds(self) -> float:
        return cpu_seconds_of(self.process.pid)

    def memory(self) -> float:
        return memory_of(self.process.pid, "VmRSS")

    def peak_memory(self) -> float:
        return memory_of(self.process.pid, "VmHWM")

    def settled_memory(self) -> float:
        """After a pause: the server gives back what it has freed once a whole round of housekeeping was quiet."""
        time.sleep(5)
        return self.memory()

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def socket(self) -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def request(
        self, method: str, path: str, body: Json | None = None, accept: str = "application/json"
    ) -> tuple[bytes, http.client.HTTPMessage]:
        connection = self.connect()
        try:
            connection.request(method, path, json.dumps(body) if body else None, {"Accept": accept})
            return read_reply(connection)
        finally:
            connection.close()

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        return json.loads(self.request(method, path, body)[0])

    def define(self, definition: Json) -> None:
        self.call("POST", "/v1/queries", definition)
        self.await_running(definition["name"])

    def status(self, query: str = "q") -> Any:
        return self.call("GET", f"/v1/queries/{query}")["status"]

    def await_running(self, query: str = "q") -> None:
        await_true(f"the query {query}", lambda: self.status(query)["state"] == "running")

    def flush(self, query: str = "q") -> None:
        self.call("POST", f"/v1/queries/{query}/flush")

    def pages(self, query: str = "q", accept: str = "application/x-ndjson") -> Iterator[bytes]:
        """Every result so far."""
        after, last = 0, self.status(query)["results"]
        while after < last:
            page, headers = self.request("GET", f"/v1/queries/{query}/results?after={after}&limit=20000", None, accept)
            after = int(headers["Tidemark-Next"] or page[page.rindex(b":") + 1 :].strip(b"}\n "))
            yield page
