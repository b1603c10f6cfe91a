"""Reading a million results in each form."""

from collections.abc import Callable

from events import generate
from load import Cost, best, post, query, timed
from report import at_least, expect, row, table
from service import Service
from settings import Settings
from wire import event_stream, webhook


def read_pages(service: Service, accept: str, mark: bytes) -> int:
    return sum(page.count(mark) for page in service.pages(accept=accept))


def read_event_stream(service: Service, count: int) -> int:
    lines = 0
    with event_stream(service) as wire:
        while lines < 3 * count:  # an id, the data and a blank one
            lines += wire.chunk().count(b"\n")
    return lines // 3


def read_webhook(service: Service, count: int) -> int:
    received = 0
    with webhook(service) as wire:
        while received < count:
            received += wire.delivery().count(b'"seq"')
    return received


def run(settings: Settings) -> None:
    events = generate(settings, "keys", count := settings.scaled(1_000_000))
    readers: dict[str, Callable[[], int]] = {
        "JSON": lambda: read_pages(service, "application/json", b'"seq"'),
        "NDJSON": lambda: read_pages(service, "application/x-ndjson", b"\n"),
        "CSV": lambda: read_pages(service, "text/csv", b"on_time"),
        "server-sent events": lambda: read_event_stream(service, count),
        "webhook": lambda: read_webhook(service, count),
    }

    def time_reader(name: str) -> Cost:
        with timed(service) as cost:
            expect(f"the number of results read as {name}", readers[name](), count)
        return cost.per(count)

    table("Reading results", "Form", "Results/s", "CPU ns a result", "Goal")
    with Service() as service:
        service.define(query(key_by=["key"]))
        post(service, events)
        service.flush()
        for name in filter(settings.wants, readers):
            cost = best(time_reader(name) for _ in range(settings.runs))
            goal = at_least(1 / cost.seconds, 200_000, "") if name == "webhook" else ""
            row(name, f"{1 / cost.seconds:,.0f}", f"{cost.cpu * 1e9:,.0f}", goal)
