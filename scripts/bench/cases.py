"""Times a list of queries on small and on large input, each beside the plain tumbling query."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from events import Events, generate
from load import Cost, expect_bids, query, time_queries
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

    def cost_per_event(case: Case, size: int) -> Cost:
        events = events_of(case.shape, size)

        def check(service: Service) -> None:
            results[case.name] = service.status()["results"]
            case.check(service, events)

        cost = time_queries(settings, events, [case.definition, *case.downstream], check, case.streams)
        return cost.per(size * len(case.streams))

    ratios = [f"Time at {size:,}" for size in sizes]
    table(title, "Query", "Results", "ns an event", "CPU ns", *ratios, "CPU", *(["Goal"] if goal else []))
    plain = Case("plain tumbling", query())
    base = [cost_per_event(plain, size) for size in sizes]
    for case in [plain, *(each for each in cases if settings.wants(each.name))]:
        small, large = base if case is plain else (cost_per_event(case, size) for size in sizes)
        times = small.seconds / base[0].seconds, large.seconds / base[1].seconds
        figures = [f"{ratio:.1f}x" for ratio in (*times, large.cpu / base[1].cpu)]
        each = f"{large.seconds * 1e9:,.0f}", f"{large.cpu * 1e9:,.0f}"
        verdict = ["" if case is plain else at_most(max(times), goal)] if goal else []
        row(case.name, f"{results[case.name]:,}", *each, *figures, *verdict)
