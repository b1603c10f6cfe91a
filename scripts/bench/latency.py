"""The time from a POST to its result, and many readers waiting at once."""

import os
import resource
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing

from load import query, tumbling
from report import at_most, expect, row, table
from service import Service
from settings import Settings
from wire import Wire, event_stream, webhook

BATCHES, INTERVAL = 3000, 0.001
PARKED = 5000
EVERY_SECOND = query(watermark={"delay": "0s"}, window=tumbling("1s"))


def paced() -> Iterator[int]:
    """Counts from 2, a step to each INTERVAL; after a slow step the next ones hurry."""
    began = time.perf_counter()
    for step in range(BATCHES):
        time.sleep(max(0, began + step * INTERVAL - time.perf_counter()))
        yield step + 2


def fire(producer: Wire, seq: int) -> None:
    """Posts the event that fires the result of that number."""
    producer.send("POST", "/v1/streams/bids/events", b'{"ts":%d,"auction":1,"price":1}' % (1_700_000_000 + seq))


def start_firing(service: Service) -> Wire:
    """A producer, which has fired the first result."""
    service.define(EVERY_SECOND)
    producer = Wire(service.socket())
    for seq in 0, 1:
        fire(producer, seq)
        producer.message()
    return producer


def expect_result(text: bytes, seq: int) -> None:
    expect(f"whether result {seq} came", b'"seq":%d,' % seq in text, True)


def park(reader: Wire, after: int) -> None:
    reader.send("GET", f"/v1/queries/q/results?after={after}&wait=1m")


def time_results(
    producer: Wire, receive: Callable[[], bytes], rearm: Callable[[int], None] | None = None
) -> list[float]:
    expect_result(receive(), 1)
    if rearm:
        rearm(1)
    times = []
    for seq in paced():
        began = time.perf_counter()
        fire(producer, seq)
        result = receive()
        times.append(time.perf_counter() - began)
        expect_result(result, seq)
        producer.message()
        if rearm:
            rearm(seq)
    return times


def time_long_poll(service: Service, producer: Wire) -> list[float]:
    with closing(Wire(service.socket())) as reader:
        park(reader, 0)
        return time_results(producer, reader.message, lambda seq: park(reader, seq))


def time_event_stream(service: Service, producer: Wire) -> list[float]:
    with event_stream(service) as reader:
        return time_results(producer, lambda: next(chunk for chunk in iter(reader.chunk, b"") if b"data:" in chunk))


def time_webhook(service: Service, producer: Wire) -> list[float]:
    with webhook(service) as receiver:
        return time_results(producer, receiver.delivery)


def time_syncs(settings: Settings) -> list[float]:
    times = []
    with (settings.scratch / "synced").open("wb", buffering=0) as file:
        for _ in paced():
            began = time.perf_counter()
            file.write(bytes(4096))
            os.fdatasync(file.fileno())
            times.append(time.perf_counter() - began)
    return times


def compare_latency(settings: Settings) -> None:
    def show(name: str, times: list[float], goal: float | None) -> None:
        cuts = [cut * 1000 for cut in statistics.quantiles(times, n=100)]
        row(name, f"{cuts[49]:.2f}", f"{cuts[98]:.2f}", at_most(cuts[98], goal, "") if goal else "")

    table("From a POST to its result, at 1,000 batches a second", "Reader", "p50, ms", "p99, ms", "Goal")
    show("a bare 4 KiB append and sync", time_syncs(settings), None)
    for name, measure in ("long-poll", time_long_poll), ("event stream", time_event_stream), ("webhook", time_webhook):
        with Service() as service, closing(start_firing(service)) as producer:
            show(name, measure(service, producer), 5)


def show_parked() -> None:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with Service() as service, closing(start_firing(service)) as producer:
        readers = [Wire(service.socket()) for _ in range(PARKED)]
        for reader in readers:
            park(reader, 1)
        time.sleep(1)
        began = time.perf_counter()
        fire(producer, 2)
        for reader in readers:
            expect_result(reader.message(), 2)
        took, memory = time.perf_counter() - began, service.peak_memory()
        for reader in readers:
            reader.close()
    table("Parked long-polls", "Readers", "One firing answers all in, ms", "Peak MiB", "Goal")
    row(f"{PARKED:,}", f"{took * 1000:.0f}", f"{memory:.0f}", at_most(memory, 250, ""))


def run(settings: Settings) -> None:
    compare_latency(settings)
    show_parked()
