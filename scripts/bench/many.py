"""Many queries on one stream, many streams, and what an idle server costs."""

import time
from functools import partial

from events import Events, generate
from load import SOURCES, Cost, Trial, beside, expect_bids, post_each, queries_trial, query, timed, tumbling, values
from report import at_most, expect, millions, row, table
from service import Service
from settings import Settings

IDLE_SECONDS = 3


def shared_stream(events: Events, count: int) -> Trial:
    definitions = [query(name=f"q{n}", window=tumbling(f"{10 + n}s")) for n in range(count)]

    def check(service: Service) -> None:
        for definition in definitions:
            expect_bids(service, events.count, definition["name"])

    return queries_trial(events, definitions, check)


def time_streams(events: Events, count: int) -> Cost:
    """The bodies go to the streams in turn."""
    names = [f"bids{n}" for n in range(count)]
    posts = [(names[n % count], body) for n, body in enumerate(events.bodies)]
    with Service() as service:
        for name in names:
            service.define(query(name=name, stream=name, key_by=["channel"]))
        with timed(service) as cost:
            post_each(service, events, [posts[first :: len(SOURCES)] for first in range(len(SOURCES))])
        for name in names:
            service.flush(name)
        expect("the number of bids", sum(sum(values(service.pages(name), "bids")) for name in names), events.count)
        return cost


def compare_busy(settings: Settings) -> None:
    def show(name: str, base: Trial, trial: Trial, goal: float | None = None) -> None:
        cost, ratio = beside(settings, base, trial)
        verdict = at_most(ratio.seconds, goal) if goal else ""
        row(name, millions(events.count / cost.seconds), f"{ratio.seconds:.1f}x", f"{ratio.cpu:.1f}x", verdict)

    table("Many queries and streams", "Load", "Events/s", "Time beside one", "CPU beside one", "Goal")
    events = generate(settings, "plain", settings.scaled(4_000_000))
    show("ten queries on one stream", shared_stream(events, 1), shared_stream(events, 10), 3)
    events = generate(settings, "plain", events.count, body_size=64 << 10)
    one, thousand = (partial(time_streams, events, count) for count in (1, 1000))
    show("1,000 streams with a query each, 64 KiB batches", one, thousand)


def show_idle(count: int) -> None:
    """Each query has an open window."""
    with Service() as service:
        for n in range(count):
            service.call("POST", "/v1/queries", query(name=f"q{n}", stream=f"bids{n % 1000}", watermark=None))
        for n in range(min(count, 1000)):
            service.call("POST", f"/v1/streams/bids{n}/events", {"ts": 1_700_000_000, "auction": 1, "price": 1})
        memory = service.settled_memory()
        with timed(service) as cost:
            time.sleep(IDLE_SECONDS)
        expect("the last query's open windows", service.status(f"q{count - 1}")["open_windows"], 1)
    share = cost.cpu / cost.seconds * 100
    row(
        f"{count:,}",
        f"{memory:.0f}",
        at_most(memory, 25, "") if count == 1 else "",
        f"{share:.2f}%",
        at_most(share, 1, "%"),
    )


def run(settings: Settings) -> None:
    if settings.wants("busy"):
        compare_busy(settings)
    if settings.wants("idle"):
        table("Idle", "Queries", "MiB", "Goal", "Share of a core", "Goal")
        show_idle(1)
        show_idle(10_000)
