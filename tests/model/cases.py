"""Random queries and inputs. Each family stresses one feature, and mixes in others that it must compose with.

Where the rules leave the engine a choice, the cases avoid it. So the clock moves in whole seconds, which hides the
phase of timers of up to a second, and other timers fall between two seconds.
"""

import random
from datetime import UTC, datetime

from model.expressions import AGGREGATES, CONDITIONS, FILTERS
from model.query import streams_of

HOUR = 3_600_000
START = 1_767_225_600_000  # with an hour of service, as the query driver's clocks start
ZONES = ["America/New_York", "Europe/London", "Asia/Kolkata", "Australia/Lord_Howe", "America/Santiago", "Asia/Beirut"]


class Case:
    def __init__(self, family, seed):
        self.rng = random.Random(f"{family}-{seed}")
        self.tick = self.rng.choice([1, 1, 1000])  # the unit of event time; 1 ms lands on every boundary
        self.time = self.rng.choice([-40 * self.tick, START - 1000 * HOUR])
        self.ordered = False
        self.null_keys = True
        self.sources = ["default"]
        self.signals = ["watermark", "fire", "flush"]
        self.upstream = []  # the sources that are queries
        self.holds = False
        self.key_lag = {}
        self.query = {"name": "q", "stream": ["s"]}
        FAMILIES[family](self)
        self.steps = self.random_steps()

    def chance(self, share):
        return self.rng.random() < share

    def ticks(self, low, high):
        return f"{self.rng.randint(low, high) * self.tick}ms"

    # ---- Parts of a query ----

    def event_time(self):
        self.query["time"] = {"field": "ts", "unit": "ms"}
        self.query["watermark"] = {
            "delay": f"{self.rng.choice([0, 0, 1, 2, 6]) * self.tick}ms",
            "advance": self.rng.choice(["batch", "batch", "event"]),
            "idle_timeout": "never",
            "max_future": "300000ms",
        }

    def shape(self, kind):
        period = self.rng.randint(2, 8)
        length = f"{period * self.tick}ms"
        if kind == "session":
            return {"type": kind, "gap": self.ticks(1, 8)} | ({"gap_by": "gap"} if self.chance(0.3) else {})
        if kind == "count":
            slide = {"slide": self.rng.randint(1, 7)} if self.chance(0.6) else {}
            return {"type": kind, "size": self.rng.randint(1, 6)} | slide
        if kind == "global":
            return {"type": kind}
        lengths = {
            "tumbling": {"size": length},
            "sliding": {"size": self.ticks(1, 24), "slide": length},
            "cumulating": {"size": f"{period * self.rng.randint(1, 5) * self.tick}ms", "step": length},
        }
        offset = {"offset": self.ticks(1 - period, period - 1)} if self.chance(0.4) else {}
        return {"type": kind} | lengths[kind] | offset

    def window(self, *kinds):
        self.query["window"] = self.shape(self.rng.choice(kinds or ["tumbling", "sliding", "cumulating", "session"]))
        self.query["key_by"] = self.rng.choice([[], ["k"], ["k"], ["k", "g"]])
        chosen = self.rng.sample(list(AGGREGATES), self.rng.randint(0, 3))
        self.query["aggregates"] = {"n": "count(*)"} | {f"a{i}": text for i, text in enumerate(chosen)}

    def lateness(self):
        self.query["allowed_lateness"] = f"{self.rng.choice([0, 0, 1, 5, 30]) * self.tick}ms"

    def time_window(self, *kinds):
        self.event_time()
        self.window(*kinds)
        self.lateness()

    def maybe(self, field, choices, share=0.25):
        if self.chance(share):
            self.query[field] = self.rng.choice(list(choices))

    def trigger(self):
        choices = {"count": self.rng.randint(1, 4), "every": "1000ms", "when": self.rng.choice(list(CONDITIONS))}
        self.query["trigger"] = dict(self.rng.sample(list(choices.items()), self.rng.randint(1, 2)))
        self.query["trigger"]["purge"] = self.chance(0.3)

    def final_or_triggered(self):
        if self.chance(0.3):
            self.trigger()
        else:
            self.maybe("emit", ["final"])

    def several_sources(self):
        self.sources = ["a", "b", "c"][: self.rng.randint(2, 3)]
        self.query["watermark"]["idle_timeout"] = self.rng.choice(["never", "1500ms", "4500ms"])

    # ---- Input ----

    def random_event(self, number):
        rng = self.rng
        self.time += rng.choice([0, 0, 1, 1, 1, 2, 3, 12]) * self.tick
        behind = 0 if self.ordered else rng.choice([0, 0, 0, 1, 2, rng.randint(0, 12), rng.randint(0, 40)])
        key = rng.choice("xyz")
        time = self.time - (behind + self.key_lag.get(key, 0)) * self.tick
        event = {"id": number, "k": key, "g": rng.randint(1, 2), "ts": time, "v": rng.randint(-9, 30)}
        event |= {"gap": rng.randint(-1, 9) * self.tick, "token": rng.randint(1, 8)}
        if self.chance(0.3):
            event["mark"] = self.time - rng.randint(0, 5) * self.tick
        if self.chance(0.02):
            event["ts"] = START + 100 * HOUR
        for name, share in {"ts": 0.02, "v": 0.1, "token": 0.2, "k": 0.05 * self.null_keys}.items():
            if self.chance(share):
                del event[name]
        return event

    def random_steps(self):
        steps = [{"kind": "tick", "wall": START, "service": HOUR}]
        steps += [steps[0] | {"kind": "upstream_joins", "stream": "s", "source": name} for name in self.upstream]
        numbers = iter(range(1, 10_000))
        timestamped = "watermark" in self.query
        for _ in range(self.rng.randint(5, 30)):
            pause = self.rng.choice([0, 0, 0, 1, 1, 2, 6]) * 1000
            downtime = 60_000 if timestamped and self.time < START - HOUR and self.chance(0.05) else 0
            step = {"wall": steps[-1]["wall"] + pause + downtime, "service": steps[-1]["service"] + pause}
            step["kind"] = self.rng.choice(["batch"] * 16 + ["tick"] * 2 + self.signals)
            if step["kind"] in ("batch", "watermark"):
                step |= {"stream": self.rng.choice(streams_of(self.query)), "source": self.rng.choice(self.sources)}
            if step["kind"] == "batch":
                step["events"] = [self.random_event(next(numbers)) for _ in range(self.rng.randint(0, 6))]
                step["hold"] = self.holds and self.chance(0.25)
            if step["kind"] == "watermark" or step.get("source") in self.upstream:
                step["time"] = self.time + self.rng.randint(-8, 4) * self.tick
            step["reload"] = self.chance(0.15)
            steps.append(step)
        return list(map(self.as_sent, steps + self.closing_steps(steps[-1]) if timestamped else steps))

    def as_sent(self, step):
        """Another query sends only batches, each with its watermark."""
        if step.get("source") not in self.upstream or step["kind"] == "upstream_joins":
            return step
        return {"events": []} | step | {"kind": "batch", "from_upstream": True}

    def closing_steps(self, last):
        promise = {"kind": "watermark", "wall": last["wall"], "service": last["service"]}
        promise["time"] = self.time + 200 * self.tick
        return [promise | {"stream": s, "source": source} for s in streams_of(self.query) for source in self.sources]


# ---- Families ----


def time_windows(case):
    case.time_window()
    case.maybe("where", FILTERS)
    case.maybe("having", CONDITIONS)
    case.maybe("emit", ["final"])


def triggers(case):
    case.time_window()
    case.trigger()
    case.maybe("having", CONDITIONS)


def untimed_windows(case):
    case.window("count", "global")
    case.signals = ["fire", "flush"]
    if case.query["window"]["type"] == "global" and case.chance(0.8):
        case.trigger()
    case.maybe("where", FILTERS)
    case.maybe("having", CONDITIONS)


def processing_time(case):
    case.tick = 1000
    case.query["time"] = "processing"
    case.window()
    case.signals = ["fire"]
    case.maybe("having", CONDITIONS)
    if case.chance(0.3):
        case.query["trigger"] = {"count": 2, "purge": case.chance(0.5)}


def sources(case):
    case.time_window()
    case.several_sources()
    case.holds = case.chance(0.3)
    if case.chance(0.5):
        case.query["watermark"]["sources"] = case.sources[: case.rng.randint(1, 3)]
    if case.chance(0.2):
        case.query["watermark"]["advance"] = "200ms"


def marks_in_a_field(case):
    case.time_window()
    case.query["watermark"] |= {"field": "mark"}


def quiet_streams(case):
    case.tick = 1000
    case.time_window()
    case.query["watermark"]["quiet_after"] = case.rng.choice(["1500ms", "3500ms"])
    if case.chance(0.4):
        case.several_sources()


def live_traffic(case):
    """Timestamps near the server's clock, and ahead of it."""
    case.tick, case.time = 1000, START - 40_000
    case.time_window()
    case.signals = ["fire", "flush"]
    case.query["watermark"]["max_future"] = case.rng.choice(["20000ms", "300000ms"])


def unions(case):
    case.time_window()
    case.query["stream"] = ["s", "t", "u"][: case.rng.randint(2, 3)]
    case.query["watermark"]["idle_timeout"] = case.rng.choice(["never", "1500ms", "4500ms"])
    if case.chance(0.4):
        case.several_sources()


def dedupe(case):
    if case.chance(0.7):
        case.time_window()
    else:
        case.event_time()
        case.query["select"] = {"id": "id", "v": "v"}
    case.query["dedupe"] = {"by": ["token"], "within": case.ticks(0, 20)}
    case.maybe("where", FILTERS)


def interval_joins(case):
    case.event_time()
    lower = case.rng.randint(-8, 4)
    join(case, within=[f"{lower * case.tick}ms", case.ticks(lower, lower + 10)])


def window_joins(case):
    case.event_time()
    overlapping = {"type": "sliding", "size": case.ticks(6, 20), "slide": case.ticks(2, 6)}
    join(case, window=case.rng.choice([case.shape("tumbling"), overlapping]))


def join(case, **reach):
    kind = case.rng.choice(["inner", "left", "anti"])
    case.query["join"] = {"stream": "t", "on": case.rng.choice([["k"], ["k", "g"]]), "type": kind} | reach
    case.query["select"] = {"l": "left.id"} | ({} if kind == "anti" else {"r": "right.id"})
    case.signals = ["watermark"]
    case.maybe("into", ["next"])
    if case.chance(0.3):
        case.several_sources()


def windows_over_joins(case):
    case.rng.choice([interval_joins, window_joins])(case)
    del case.query["select"]
    case.query["window"] = case.shape(case.rng.choice(["tumbling", "sliding", "session"]))
    case.query["window"].pop("gap_by", None)
    case.query |= {"key_by": ["left.k AS k"], "aggregates": {"n": "count(*)"}}


def rankings(case):
    case.time_window("tumbling", "sliding", "cumulating")
    case.null_keys = False
    case.query["key_by"] = ["k", "g"]
    order, per = case.rng.choice(["asc", "desc"]), case.rng.choice([[], ["g"]])
    case.query["top"] = {"n": case.rng.randint(1, 3), "by": "n", "order": order, "per": per}
    case.maybe("into", ["next"])
    case.maybe("having", CONDITIONS)
    case.maybe("emit", ["final"])


def changes(case):
    case.event_time()
    case.window("tumbling", "sliding", "session", "count")
    case.query |= {"emit": "changes", "having": case.rng.choice(list(CONDITIONS))}
    case.signals = ["watermark"]


def filled_windows(case):
    case.time_window("tumbling", "sliding")
    case.query["window"]["fill"] = case.ticks(1, 20)
    case.signals = ["watermark", "fire"]
    case.maybe("having", CONDITIONS)
    case.maybe("into", ["next"])
    case.final_or_triggered()


def capped_sessions(case):
    case.time_window("session")
    case.query["window"]["max_size"] = case.ticks(8, 20)
    case.ordered = True
    case.final_or_triggered()
    case.signals = ["fire"]


def calendars(case):
    size, hours = case.rng.choice([("1d", 1), ("1d", 3), ("1w", 12), ("1mo", 48), ("1y", 240)])
    case.tick = hours * HOUR // 2
    month, day = case.rng.choice([(2, 26), (3, 8), (3, 29), (4, 4), (9, 5), (10, 3), (10, 24), (11, 1)])
    case.time = int(datetime(2024 if hours < 100 else 2012, month, day, tzinfo=UTC).timestamp()) * 1000
    case.time_window("tumbling")
    case.query["window"] = {"type": "tumbling", "size": size, "zone": case.rng.choice(ZONES)}


def key_scope(case):
    case.time_window()
    case.query["key_by"] = ["k"]
    case.query["watermark"]["scope"] = "key"
    case.key_lag = {"y": 15, "z": 300}
    case.maybe("having", CONDITIONS)
    case.final_or_triggered()


def chains(case):
    case.rng.choice([time_windows, time_windows, sources, unions, dedupe, quiet_streams])(case)
    case.query["into"] = "next"


def fed_by_queries(case):
    case.time_window()
    case.several_sources()
    case.upstream = case.sources[: case.rng.randint(1, 2)]


FAMILIES = {
    family.__name__: family
    for family in (
        *(time_windows, triggers, untimed_windows, processing_time),
        *(sources, marks_in_a_field, quiet_streams, live_traffic),
        *(unions, dedupe, interval_joins, window_joins, windows_over_joins, rankings, changes),
        *(filled_windows, capped_sessions, calendars, key_scope, chains, fed_by_queries),
    )
}
