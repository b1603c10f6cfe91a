"""Requests of several sizes from wrk, each synced, beside a libmicrohttpd handler that does nothing."""

import subprocess
from functools import partial
from pathlib import Path

from events import generate
from load import Cost, beside, query, timed, tumbling
from report import at_least, expect, row, table
from service import Service, cpu_seconds_of
from settings import BUILD, HERE, Settings

CASES = [(1, 64), (10, 64), (100, 64), (100_000, 4), (1, 1), (100, 1), (100_000, 1)]  # events, connections
SECONDS = 2


def drive(url: str, body: Path, connections: int) -> tuple[int, float]:
    """The number of replies, and their rate."""
    command = ["wrk", "-t1", f"-c{connections}", f"-d{SECONDS}s", "-s", str(HERE / "post.lua"), url, "--", str(body)]
    replies, failures, microseconds = map(int, subprocess.check_output(command).splitlines()[-1].split())
    expect("the number of failed requests", failures, 0)
    return replies, replies / microseconds * 1e6


def time_empty(body: Path, connections: int) -> Cost:
    """For each request."""
    with subprocess.Popen([BUILD / "bench/empty_server"], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            replies, rate = drive(f"http://127.0.0.1:{int(server.stdout.readline())}/", body, connections)
            return Cost(1 / rate, cpu_seconds_of(server.pid) / replies)
        finally:
            server.kill()


def time_tidemark(body: Path, size: int, connections: int) -> Cost:
    with Service() as service:
        # The same body comes again and again, so its window must stay open.
        service.define(query(watermark={"delay": "1h"}, window=tumbling("1m")))
        with timed(service) as cost:
            replies, rate = drive(f"{service.url}/v1/streams/bids/events", body, connections)
        status = service.status()
        unanswered = status["events"] / size - replies
        expect("whether each acknowledged event was counted once", 0 <= unanswered <= connections, True)
        expect("the number of late and invalid events", status["late"] + status["invalid"], 0)
        return Cost(1 / rate, cost.cpu / replies)


def run(settings: Settings) -> None:
    columns = "Requests/s", "Events/s", "CPU µs a request", "Rate beside an empty handler", "Goal"
    table("Batch sizes", "Events × connections", *columns)
    for size, connections in CASES:
        if not settings.wants(name := f"{size:,} × {connections}"):
            continue
        body = generate(settings, "plain", size).path
        empty = partial(time_empty, body, connections)
        cost, ratio = beside(settings, empty, partial(time_tidemark, body, size, connections))
        goal = at_least(1 / ratio.seconds, 0.5) if (size, connections) == (1, 64) else ""
        figures = f"{1 / cost.seconds:,.0f}", f"{size / cost.seconds:,.0f}", f"{cost.cpu * 1e6:,.0f}"
        row(name, *figures, f"{1 / ratio.seconds:.2f}x", goal)
