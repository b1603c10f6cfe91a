"""Work that comes from disk: a backfill, and a restart."""

import signal
import time

from events import Events, generate
from load import Cost, beside, expect_bids, post, queries_trial, query, timed, tumbling
from report import at_most, expect, millions, row, table
from service import Service, await_true
from settings import Settings

OPEN_WINDOWS = 1_000_000


def time_backfill(events: Events) -> Cost:
    with Service() as service:
        post(service, events)
        with timed(service) as cost:
            service.define(query())
            service.flush()
        expect_bids(service, events.count)
        return cost


def compare_backfill(settings: Settings) -> None:
    events = generate(settings, "plain", settings.scaled(4_000_000))
    live = queries_trial(events, [query()], lambda service: expect_bids(service, events.count))
    cost, ratio = beside(settings, live, lambda: time_backfill(events))
    table("Backfill", "Input", "Events/s", "Time beside posting it live", "CPU")
    ratios = f"{ratio.seconds:.1f}x", f"{ratio.cpu:.1f}x"
    row("retained, read by a new query", millions(events.count / cost.seconds), *ratios)


def time_restart(service: Service, how: signal.Signals, events: int) -> float:
    """Until the query has caught up."""
    service.stop(how)
    began = time.perf_counter()
    service.start()
    await_true("every event", lambda: service.status()["events"] == events)
    service.await_running()
    took = time.perf_counter() - began
    expect("the number of open windows", service.status()["open_windows"], OPEN_WINDOWS)
    return took


def compare_restarts(settings: Settings) -> None:
    events, rounds = generate(settings, "keys", OPEN_WINDOWS), settings.scaled(100)
    table(
        f"Restart after {events.count * rounds:,} events, with {OPEN_WINDOWS:,} open windows",
        "After",
        "Seconds",
        "Goal",
    )
    with Service() as service:
        service.define(query(key_by=["key"], window=tumbling("1d")))
        for _ in range(rounds):
            post(service, events)
        for how in signal.SIGKILL, signal.SIGTERM:
            took = time_restart(service, how, events.count * rounds)
            row(how.name, f"{took:.2f}", at_most(took, 2, ""))
        service.flush()
        expect_bids(service, events.count * rounds)


def run(settings: Settings) -> None:
    if settings.wants("backfill"):
        compare_backfill(settings)
    if settings.wants("restart"):
        compare_restarts(settings)
