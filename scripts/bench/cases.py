"""Times a list of queries on small and on large input, each beside the plain tumbling query."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from events import Events, generate
from load import EVEN, Cost, Trial, beside, best, expect_bids, queries_trial, query
from report import at_most, row, table
from service import Json, Service
from settings import Settings

Check = Callable[[Service, Events], None]
SMALL, LARGE = 200_000, 2_000_000


def counted(times: float = 1, name: str = "q") -> Check:
    """The results hold each event that many times."""
    return lambda service, events: expect_bids(service, round(events.count * times), name)


def counted_or_late(service: Service, events: Events) -> None:
    expect_bids(service, events.count - service.status()["late"])


class Case(NamedTuple):
    name: str
    definition: Json
    check: Check = counted()
    shape: str = "numbered"
    streams: Sequence[str] = ("bids",)
    downstream: Sequence[Json] = ()


def compare(settings: Settings, title: str, cases: Sequence[Case], goal: float | None = None) -> None:
    sizes = settings.scaled(SMALL), settings.scaled(LARGE)
    events_of = cache(lambda shape, size: generate(settings, shape, size))
    results = {}

    def per_event(case: Case, size: int) -> Trial:
        events = events_of(case.shape, size)

        def check(service: Service) -> None:
            results[case.name] = service.status()["results"]
            case.check(service, events)

        return queries_trial(events, [case.definition, *case.downstream], check, case.streams, size * len(case.streams))

    def show(name: str, cost: Cost, small: Cost, large: Cost, verdict: str) -> None:
        figures = [f"{ratio:.1f}x" for ratio in (small.seconds, large.seconds, large.cpu)]
        row(name, f"{results[name]:,}", f"{cost.seconds * 1e9:,.0f}", *figures, *([verdict] if goal else []))

    ratios = [f"Time at {size:,}" for size in sizes]
    table(title, "Query", "Results", "ns an event", *ratios, "CPU", *(["Goal"] if goal else []))
    plain = Case("plain tumbling", query())
    bases = [per_event(plain, size) for size in sizes]
    show(plain.name, best(bases[1]() for _ in range(settings.runs)), EVEN, EVEN, "")
    for case in (each for each in cases if settings.wants(each.name)):
        _, small = beside(settings, bases[0], per_event(case, sizes[0]))
        cost, large = beside(settings, bases[1], per_event(case, sizes[1]))
        show(case.name, cost, small, large, at_most(max(small.seconds, large.seconds), goal) if goal else "")
