"""What the endurance tests share: their length, background clients, and readings of a server's process."""

import contextlib
import http.client
import json
import os
import threading
from pathlib import Path

import pytest
from conftest import PATIENCE, Reply

LONG = os.environ.get("ENDURANCE") == "long"
long_form = pytest.mark.skipif(not LONG, reason="runs under `make soak`")
MIB = 1 << 20


class Crowd:
    """Runs each function again and again on a thread of its own, until the block ends or one of them fails."""

    def __init__(self, *steps):
        self.ending = threading.Event()
        self.failures = []
        self.threads = [threading.Thread(target=self.repeat, args=[step], daemon=True) for step in steps]

    def repeat(self, step):
        try:
            while not self.ending.is_set():
                step()
        except BaseException as failure:
            self.failures.append(failure)
            self.ending.set()

    def wait(self, seconds):
        """False if a client has failed."""
        return not self.ending.wait(seconds)

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, kind, *_):
        self.ending.set()
        for thread in self.threads:
            thread.join(2 * PATIENCE)
        if self.failures and not kind:
            raise self.failures[0]
        assert kind or not any(thread.is_alive() for thread in self.threads), "a client hangs"


class Session:
    """Many requests on one connection."""

    def __init__(self, server):
        self.connection = server.connect()

    def request(self, method, path, body=None, headers=None):
        content = json.dumps(body).encode() if isinstance(body, list | dict) else body
        self.connection.request(method, path, content, headers or {})
        return Reply.read(self.connection)

    def expect(self, status, method, path, body=None):
        reply = self.request(method, path, body)
        assert reply.status == status, f"{method} {path}: {reply.status} {reply.body[:500]!r}"
        return reply


def attempt(server, method, path, body=None, headers=None):
    """The reply, or None if the server is down or died before giving all of it."""
    try:
        return server.request(method, path, body, headers)
    except (OSError, http.client.HTTPException):
        return None


def memory(server, field="VmRSS"):
    """Resident bytes, or with VmHWM their peak."""
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024


def cpu_seconds(server):
    """Of the threads that are running, to the nanosecond."""
    threads = Path(f"/proc/{server.process.pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def descriptors(server):
    return len(os.listdir(f"/proc/{server.process.pid}/fd"))


def disk(server):
    total = 0
    for file in server.data.iterdir():
        with contextlib.suppress(FileNotFoundError):
            total += file.stat().st_size
    return total
