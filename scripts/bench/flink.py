"""Tidemark and Apache Flink on the same file, one after the other. Peer.java says how Flink runs."""

import json
import shutil
import statistics
import subprocess
from typing import NamedTuple

from events import Events, generate
from load import best, post, query, session, sliding, timed, tumbling, values
from report import at_least, expect, millions, row, table
from service import Json, Service
from settings import HERE, Settings


class Workload(NamedTuple):
    name: str
    key: str
    kind: str
    size: int
    slide: int
    flink_api: str  # whichever is faster
    goal: float

    def window(self) -> Json:
        size = f"{self.size}s"
        if self.kind == "sliding":
            return sliding(size, f"{self.slide}s")
        return session(size) if self.kind == "session" else tumbling(size)


WORKLOADS = [
    Workload("tumbling", "auction", "tumbling", 10, 0, "datastream", 2.5),
    Workload("sliding", "auction", "sliding", 60, 10, "sql", 6),
    Workload("overlap", "channel", "sliding", 300, 1, "sql", 4.5),
    Workload("session", "bidder", "session", 5, 0, "datastream", 7),
    Workload("wide", "device", "tumbling", 60, 0, "datastream", 2.5),
]
FLINK_PARALLELISM = 2


def time_tidemark(settings: Settings, events: Events, workload: Workload) -> tuple[float, float, int]:
    """Events a second from the first byte posted to the last byte read, peak MiB, and the number of results."""
    costs = []
    for _ in range(settings.runs):
        with Service() as service:
            service.define(query(key_by=[workload.key], window=workload.window()))
            with timed(service) as cost:
                post(service, events)
                service.flush()
                pages = list(service.pages())
            costs.append(cost)
            memory = service.peak_memory()
    overlap = workload.size // workload.slide if workload.slide else 1
    bids = list(values(pages, "bids"))
    got = sum(bids), sum(values(pages, "total")), max(values(pages, "top"))
    expect("(bids, total, top)", got, (events.count * overlap, events.total * overlap, events.top))
    return events.count / best(costs).seconds, memory, len(bids)


def time_flink(settings: Settings, events: Events, workload: Workload, results: int) -> float:
    shape = workload.key, workload.kind, workload.size, workload.slide, workload.flink_api
    command = HERE.parent / "flink/run", HERE / "Peer.java", events.path, *shape, FLINK_PARALLELISM, settings.runs
    peer = json.loads(subprocess.check_output([str(word) for word in command]))
    expect("the number of results", results, peer["results"])
    return float(peer["events_per_s"])


class Round(NamedTuple):
    ratio: float
    rate: float
    memory: float
    peer: float


def play_round(settings: Settings, events: Events, workload: Workload) -> Round:
    rate, memory, results = time_tidemark(settings, events, workload)
    peer = time_flink(settings, events, workload, results)
    return Round(rate / peer, rate, memory, peer)


def run(settings: Settings) -> None:
    if not (shutil.which("javac") and shutil.which("micromamba")):
        print("\nThe comparison with Flink is left out: it needs a JDK 17 and micromamba.")
        return
    events, ratios = generate(settings, "plain", settings.scaled(4_000_000)), []
    columns = "Tidemark, events/s", "Peak MiB", "Flink, events/s"
    table("Beside Flink", "Workload", *columns, "Ratio", "Range", "Goal")
    for workload in (each for each in WORKLOADS if settings.wants(each.name)):
        rounds = sorted(play_round(settings, events, workload) for _ in range(settings.runs))
        middle = statistics.median_low(rounds)
        ratios.append(middle.ratio)
        rates = millions(middle.rate), f"{middle.memory:.0f}", millions(middle.peer)
        spread = f"{rounds[0].ratio:.1f} to {rounds[-1].ratio:.1f}"
        row(workload.name, *rates, f"{middle.ratio:.1f}x", spread, at_least(middle.ratio, workload.goal))
    if ratios:
        mean = statistics.geometric_mean(ratios)
        row("geometric mean", "", "", "", f"{mean:.1f}x", "", at_least(mean, 4))
