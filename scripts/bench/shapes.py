"""Events as people really send them, in bytes of JSON a second beside the plain case."""

import gzip
import subprocess
from collections.abc import Callable
from typing import NamedTuple

from events import Events, generate
from load import Trial, beside, best, queries_trial, query, totals, values
from report import at_most, expect, expect_near, row, table
from service import Json, Service
from settings import Settings

# Every event passes, but only after each test has been made.
HEAVY_WHERE = (
    "price * 2 + 1 BETWEEN 100 AND 1000000 AND lower(channel) NOT IN ('fax', 'post', 'telex') AND length(bidder) > 1"
    " AND url LIKE '/item/%ref=%' AND (device <> 'none' OR auction % 7 = 0)"
)


def as_array(lines: bytes) -> bytes:
    return b"[" + lines.rstrip().replace(b"\n", b",") + b"]"


def as_zstd(lines: bytes) -> bytes:
    return subprocess.run(
        ["zstd", "-q", f"--stream-size={len(lines)}"], input=lines, capture_output=True, check=True
    ).stdout


class Shape(NamedTuple):
    name: str
    generated: str = "plain"
    definition: Json = query()
    recode: Callable[[bytes], bytes] | None = None
    encoding: str = "identity"
    events: int = 2_000_000
    price_unit: float = 1


SHAPES = [
    Shape("ISO timestamps", "iso"),
    Shape("floats", "floats", price_unit=0.01),
    Shape("nested, with arrays", "nested", query(key_by=["item.auction"], aggregates=totals("offer.price"))),
    Shape("2 KB events", "large", events=130_000),
    Shape("escapes", "escapes"),
    Shape("non-ASCII text", "unicode"),
    Shape("a new field order in every event", "shuffled"),
    Shape("six optional fields", "optional"),
    Shape("arrays", recode=as_array),
    Shape("gzip", recode=lambda lines: gzip.compress(lines, 6), encoding="gzip"),
    Shape("zstd", recode=as_zstd, encoding="zstd"),
    Shape("composite key", definition=query(key_by=["channel", "auction % 1000 AS lot"])),
    Shape("heavy `where`", definition=query(where=HEAVY_WHERE)),
    Shape("regular expression", definition=query(where="regexp_like(url, '^/item/[0-9]+[?]ref=(home|mail)$')")),
]


def per_byte(shape: Shape, events: Events) -> Trial:
    def check(service: Service) -> None:
        pages = list(service.pages())
        expect("the number of bids", sum(values(pages, "bids")), events.count)
        expect_near("the total", sum(values(pages, "total")), events.total * shape.price_unit)

    return queries_trial(events, [shape.definition], check, units=events.json_bytes)


def run(settings: Settings) -> None:
    table("Shapes of input", "Input", "MB/s of JSON", "Time beside plain", "CPU beside plain", "Goal")
    plain = Shape("plain")
    plain_events = generate(settings, plain.generated, settings.scaled(plain.events))
    base = per_byte(plain, plain_events)
    row(plain.name, f"{1e-6 / best(base() for _ in range(settings.runs)).seconds:,.0f}", "1.0x", "1.0x", "")
    for shape in (each for each in SHAPES if settings.wants(each.name)):
        events = plain_events
        if shape.generated != plain.generated:
            events = generate(settings, shape.generated, settings.scaled(shape.events))
        trial = per_byte(shape, events.recoded(shape.recode, shape.encoding) if shape.recode else events)
        cost, ratio = beside(settings, base, trial)
        ratios = f"{ratio.seconds:.1f}x", f"{ratio.cpu:.1f}x"
        row(shape.name, f"{1e-6 / cost.seconds:,.0f}", *ratios, at_most(ratio.seconds, 2))
