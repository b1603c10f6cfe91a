#!/usr/bin/env python3
"""Times what moves data in and out: `send` and `run` beside plain posts, and a webhook beside a bare sync.

usage: scripts/bench/transfer.py [MEGABYTES]    (after `make`; it needs GNU time, and twice that much room under build/)
"""

import http.client
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
BINARY = BUILD / "tidemark"
EVENTS_PER_BLOCK = 8000
RESULTS = 1_000_000
QUERY = {
    "name": "q",
    "stream": "s",
    "time": {"field": "ts"},
    "key_by": ["page"],
    "window": {"type": "tumbling", "size": "10s"},
    "aggregates": {"n": "count(*)", "bytes": "sum(bytes)"},
}


def block(second: int, pages: int = 1000) -> bytes:
    """About 1 MB of events from one second."""
    rest = '"agent":"Mozilla/5.0 (X11; Linux x86_64)","country":"NO","status":200'
    stamp = 1_700_000_000 + second
    lines = (f'{{"ts":{stamp},"page":"/p/{i % pages}","bytes":{i},{rest}}}\n' for i in range(EVENTS_PER_BLOCK))
    return "".join(lines).encode()


def post(port: int, path: str, body: bytes) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("POST", path, body)
    reply = connection.getresponse()
    if reply.status >= 300:
        sys.exit(reply.read().decode())
    connection.close()


@contextmanager
def server() -> Iterator[int]:
    """The port of a new server that runs QUERY."""
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        command = [str(BINARY), "serve", "--listen", "127.0.0.1:0", "--data", folder]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert process.stderr
                port = next(int(found[1]) for line in process.stderr if (found := re.search(r"http.*:(\d+)", line)))
                post(port, "/v1/queries", json.dumps(QUERY).encode())
                yield port
            finally:
                process.terminate()
                process.communicate()


def time_posts(path: Path, size: int, blocks: int) -> float:
    with server() as port, path.open("rb") as file, ThreadPoolExecutor(4) as pool:

        def post_block(index: int) -> None:
            post(port, "/v1/streams/s/events", os.pread(file.fileno(), size, index * size))

        began = time.monotonic()
        list(pool.map(post_block, range(blocks)))
        return time.monotonic() - began


def time_command(*arguments: object) -> float:
    began = time.monotonic()
    command = ["/usr/bin/time", "--format", f"{arguments[0]} used %M KiB at most", BINARY, *arguments]
    subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - began


def compare_input(folder: Path, blocks: int) -> None:
    events, query, first = folder / "events.ndjson", folder / "query.json", block(0)
    query.write_text(json.dumps(QUERY))
    with events.open("wb") as file:
        for second in range(blocks):
            file.write(first.replace(b":1700000000,", b":%d," % (1_700_000_000 + second)))
        os.fsync(file.fileno())
    seconds = {"posts on 4 connections": time_posts(events, len(first), blocks)}
    with server() as port:
        seconds["send --ordered"] = time_command("send", "s", events, "--ordered", "--url", f"127.0.0.1:{port}")
    seconds["run --ordered"] = time_command("run", query, events, "--ordered")
    for name, took in seconds.items():
        ratio = seconds["posts on 4 connections"] / took
        print(f"{name:24}{blocks * EVENTS_PER_BLOCK / took:12,.0f} events/s   {ratio:.2f}x")


def receive(listener: socket.socket) -> int:
    """Answers deliveries until RESULTS have come, and returns how many it took."""
    connection, _ = listener.accept()
    deliveries = results = 0
    with connection, connection.makefile("rb") as requests:
        while results < RESULTS:
            headers = dict(line.partition(b": ")[::2] for line in iter(requests.readline, b"\r\n"))
            results += requests.read(int(headers[b"Content-Length"])).count(b'"seq"')
            deliveries += 1
            connection.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
    return deliveries


def time_sync(folder: Path, count: int = 2000) -> float:
    with (folder / "synced").open("wb", buffering=0) as file:
        began = time.monotonic()
        for _ in range(count):
            file.write(bytes(4096))
            os.fdatasync(file.fileno())
        return (time.monotonic() - began) / count


def compare_output(folder: Path) -> None:
    with server() as port, socket.create_server(("127.0.0.1", 0)) as listener:
        for window in range(RESULTS // EVENTS_PER_BLOCK):
            post(port, "/v1/streams/s/events", block(10 * window, pages=EVENTS_PER_BLOCK))
        post(port, "/v1/queries/q/flush", b"")
        webhook = {"url": f"http://127.0.0.1:{listener.getsockname()[1]}", "from": "earliest"}
        began = time.monotonic()
        post(port, "/v1/queries/q/webhooks", json.dumps(webhook).encode())
        deliveries = receive(listener)
        took = time.monotonic() - began
    each, sync = took / deliveries * 1e6, time_sync(folder) * 1e6
    print(f"{'webhook':24}{RESULTS / took:12,.0f} results/s  {each:.0f} us a delivery; a bare sync takes {sync:.0f} us")


def main() -> None:
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        compare_input(Path(folder), int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
        compare_output(Path(folder))


if __name__ == "__main__":
    main()
