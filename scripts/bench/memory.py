"""What an open window costs, whether that comes back, and whether joins and deduplication level off."""

from dataclasses import replace

from events import Events, generate
from load import expect_bids, post, query, session, sliding, tumbling
from operators import BOTH, DEDUPE, INNER_JOIN
from report import at_most, expect, row, table
from service import Json, Service
from settings import Settings

# Each with the number of windows that an event enters.
WINDOWS: dict[str, tuple[Json, int]] = {
    "tumbling": (tumbling("1d"), 1),
    "sliding": (sliding("2d", "1d"), 2),
    "session": (session("1h"), 1),
    "count": ({"type": "count", "size": 100}, 1),
}
PARTS = 4


def show_open_windows(events: Events, name: str) -> None:
    window, overlap = WINDOWS[name]
    with Service() as service:
        service.define(query(key_by=["key"], window=window))
        empty = service.memory()
        post(service, events)
        full = service.settled_memory()
        service.flush()
        expect("the number of results", service.status()["results"], events.count * overlap)
        closed, peak = service.settled_memory(), service.peak_memory()
    each = (full - empty) * 2**20 / (events.count * overlap)
    row(name, f"{each:.0f}", at_most(each, 100, ""), f"{empty:.0f}", f"{full:.0f}", f"{peak:.0f}", f"{closed:.0f}")


def show_levelling(events: Events, name: str, definition: Json, streams: tuple[str, ...], share: float) -> None:
    peaks, count = [], len(events.bodies)
    with Service() as service:
        service.define(definition)
        for part in range(PARTS):
            bodies = events.bodies[count * part // PARTS : count * (part + 1) // PARTS]
            post(service, replace(events, bodies=bodies), streams)
            peaks.append(service.peak_memory())
        service.flush()
        expect_bids(service, round(events.count * share))
    row(name, *(f"{peak:.0f}" for peak in peaks))


def run(settings: Settings) -> None:
    events = generate(settings, "keys", settings.scaled(10_000_000))
    columns = "Bytes an open window", "Goal", "MiB before", "Open", "Peak while firing", "Once closed"
    table(f"Memory at {events.count:,} keys", "Window", *columns)
    for name in filter(settings.wants, WINDOWS):
        show_open_windows(events, name)
    if settings.wants("endless"):
        events = generate(settings, "numbered", settings.scaled(8_000_000))
        steps = (f"After {events.count * (part + 1) // PARTS:,}" for part in range(PARTS))
        table("Peak MiB on an endless stream", "Operator", *steps)
        show_levelling(events, "interval join", INNER_JOIN, BOTH, 1)
        show_levelling(events, "`dedupe`", DEDUPE, ("bids",), 0.9)
