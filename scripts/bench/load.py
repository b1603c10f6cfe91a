"""The usual query, posting to it from four sources, and timing that."""

import itertools
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from statistics import median

from events import Events, Span
from report import expect
from service import Json, Service, read_reply
from settings import Settings

SOURCES = [f"s{number}" for number in range(4)]
WATERMARK: Json = {"delay": "2s", "sources": SOURCES}


def tumbling(size: str = "10s", **more: str) -> Json:
    return {"type": "tumbling", "size": size, **more}


def sliding(size: str, slide: str) -> Json:
    return {"type": "sliding", "size": size, "slide": slide}


def session(gap: str = "5s", **more: str) -> Json:
    return {"type": "session", "gap": gap, **more}


def totals(price: str = "price") -> Json:
    return {"bids": "count(*)", "total": f"sum({price})", "top": f"max({price})"}


def query(**changes: object) -> Json:
    """Three aggregates for each auction in 10 s tumbling windows, but for the changes. None leaves a field out."""
    plain: Json = {"name": "q", "stream": "bids", "time": {"field": "ts"}, "watermark": WATERMARK}
    plain |= {"key_by": ["auction"], "window": tumbling(), "aggregates": totals()}
    return {name: value for name, value in (plain | changes).items() if value is not None}


def post_each(service: Service, events: Events, posts: Sequence[Sequence[tuple[str, Span]]]) -> None:
    """One connection for each source, which posts its list of streams and bodies in order."""

    def post_from(source: str, own: Sequence[tuple[str, Span]]) -> None:
        with events.path.open("rb") as file, closing(service.connect()) as connection:
            for stream, (offset, size) in own:
                connection.putrequest("POST", f"/v1/streams/{stream}/events?source={source}")
                connection.putheader("Content-Length", str(size))
                connection.putheader("Content-Encoding", events.encoding)
                connection.endheaders()
                connection.sock.sendfile(file, offset, size)
                read_reply(connection)

    with ThreadPoolExecutor(len(SOURCES)) as pool:
        list(pool.map(post_from, SOURCES, posts))


def post(service: Service, events: Events, streams: Sequence[str] = ("bids",)) -> None:
    """Every body to every stream; the sources take the bodies in turn."""
    shares = [events.bodies[first :: len(SOURCES)] for first in range(len(SOURCES))]
    post_each(service, events, [[(stream, body) for body in share for stream in streams] for share in shares])


@dataclass
class Cost:
    seconds: float = 0
    cpu: float = 0  # the server's alone

    def per(self, count: int) -> "Cost":
        return Cost(self.seconds / count, self.cpu / count)


@contextmanager
def timed(service: Service) -> Iterator[Cost]:
    cost, began, cpu = Cost(), time.perf_counter(), service.cpu_seconds()
    yield cost
    cost.seconds, cost.cpu = time.perf_counter() - began, service.cpu_seconds() - cpu


EVEN = Cost(1, 1)  # the base's ratio to itself


def best(costs: Iterable[Cost]) -> Cost:
    runs = list(costs)
    return Cost(min(run.seconds for run in runs), min(run.cpu for run in runs))


Trial = Callable[[], Cost]


def beside(settings: Settings, base: Trial, trial: Trial) -> tuple[Cost, Cost]:
    """The trial's best cost, and its median ratio to the base.

    A shared machine's speed can halve within a minute, so each run is divided by a run of the base just before it.
    """
    pairs = [(base(), trial()) for _ in range(settings.runs)]
    seconds = median(cost.seconds / before.seconds for before, cost in pairs)
    cpu = median(cost.cpu / before.cpu for before, cost in pairs)
    return best(cost for _, cost in pairs), Cost(seconds, cpu)


def queries_trial(
    events: Events,
    definitions: Sequence[Json],
    check: Callable[[Service], None],
    streams: Sequence[str] = ("bids",),
    units: int = 1,
) -> Trial:
    """From the first byte posted until every window has closed and its result is durable. Checks the first run."""
    runs = itertools.count()

    def once() -> Cost:
        with Service() as service:
            for definition in definitions:
                service.define(definition)
            with timed(service) as cost:
                post(service, events, streams)
                for definition in definitions:
                    service.flush(definition["name"])
            if next(runs) == 0:
                check(service)
            return cost.per(units)

    return once


def values(pages: Iterable[bytes], name: str) -> Iterator[float]:
    """One output's number in each result."""
    pattern = re.compile(rb'"%s":([-+.e\d]+)' % name.encode())
    for page in pages:
        yield from map(float, pattern.findall(page))


def expect_bids(service: Service, wanted: int, name: str = "q") -> None:
    expect("the number of bids in all results", sum(values(service.pages(name), "bids")), wanted)
