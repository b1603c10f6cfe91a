"""Random cases for WindowOracle.java: window kinds, watermarks and lateness, step by step."""

import random
from typing import Any

Json = dict[str, Any]
FAMILIES = ["tumbling", "sliding", "cumulating", "session", "session-dynamic", "session-late", "count", "global"]
AGGREGATES = {"n": "count(*)", "sum": "sum(v)", "min": "min(v)", "max": "max(v)", "distinct": "count_distinct(v)"}


def random_window(rng: random.Random, family: str, tick: int) -> Json:
    def ticks(low: int, high: int) -> str:
        return f"{rng.randint(low, high) * tick}ms"

    if family == "session":
        return {"type": "session", "gap": ticks(1, 8)}
    if family == "session-late":
        return {"type": "session", "gap": ticks(3, 8)}
    if family == "session-dynamic":
        return {"type": "session", "gap_by": "gap"}
    if family == "count":
        return {"type": "count", "size": rng.randint(1, 6)} | (
            {"slide": rng.randint(1, 7)} if rng.random() < 0.6 else {}
        )
    if family == "global":
        return {"type": "global"}
    period = rng.randint(2, 10)
    window = {"type": family, "size": f"{period * tick}ms"}
    if family == "sliding":  # the slide may not divide the size, and may exceed it
        window |= {"size": ticks(1, 24), "slide": f"{period * tick}ms"}
    if family == "cumulating":
        window |= {"size": f"{period * rng.randint(1, 5) * tick}ms", "step": f"{period * tick}ms"}
    if rng.random() < 0.4:
        window["offset"] = ticks(1 - period, period - 1)
    return window


def random_query(rng: random.Random, family: str, tick: int) -> Json:
    query: Json = {"time": {"field": "ts", "unit": "ms"}, "key_by": ["k"], "aggregates": AGGREGATES}
    query["window"] = random_window(rng, family, tick)
    if family == "global":
        query["trigger"] = {"count": rng.randint(1, 5), "purge": rng.random() < 0.5}
    elif family != "count":
        query["watermark"] = {"delay": f"{rng.choice([0, 0, 1, 2, 6]) * tick}ms", "idle_timeout": "never"}
        query["watermark"] |= {"advance": "event"} if rng.random() < 0.35 else {}
        query["watermark"] |= {"sources": ["a", "b", "c"][: rng.randint(2, 3)]} if rng.random() < 0.35 else {}
        lateness = rng.choice([25, 60] if family == "session-late" else [0, 0, 1, 5, 15])
        query["allowed_lateness"] = f"{lateness * tick}ms"
    return query


class Events:
    """A stream that moves forward, with stragglers."""

    def __init__(self, rng: random.Random, family: str, tick: int) -> None:
        self.rng, self.family, self.tick = rng, family, tick
        self.now = rng.choice([-40 * tick, 0, 1_700_000_000_000])
        self.keys = ["x", "y", "z"][: rng.randint(1, 3)]
        self.made: list[Json] = []

    def next(self) -> Json:
        rng = self.rng
        self.now += rng.choice([0, 0, 1, 1, 1, 2, 3, 12]) * self.tick
        if self.family == "session-late":  # to bridge sessions that have fired
            behind = rng.choice([0, rng.randint(0, 40)])
        else:
            behind = rng.choice([0, 0, 0, 1, 2, rng.randint(0, 12), rng.randint(0, 40)])
        key, time = rng.choice(self.keys), self.now - behind * self.tick
        event = {"id": len(self.made) + 1, "k": key, "ts": time, "v": rng.randint(-9, 30)}
        if self.family == "session-dynamic":
            event["gap"] = self.safe_gap(key, time)
        self.made.append(event)
        return event

    def safe_gap(self, key: str, start: int) -> int:
        """Flink loses a merged session's events when a new event's window equals it, so that is avoided."""
        earlier = [event for event in self.made if event["k"] == key]
        end = start + self.rng.randint(1, 9) * self.tick
        while any(e["ts"] == start for e in earlier) and any(e["ts"] + e["gap"] == end for e in earlier):
            end += self.tick
        return end - start


def random_case(rng: random.Random, family: str, step_count: int) -> Json:
    tick = rng.choice([1, 1, 1000])  # 1 ms ticks land on every boundary
    query, events = random_query(rng, family, tick), Events(rng, family, tick)
    sources = [{"source": name} for name in query.get("watermark", {}).get("sources", [])] or [{}]
    steps: list[Json] = []
    for _ in range(step_count):
        step: Json = dict(rng.choice(sources))
        if "watermark" in query and rng.random() < 0.1:
            step["watermark"] = events.now + rng.randint(-8, 4) * tick
        else:
            step["events"] = [events.next() for _ in range(rng.randint(1, 6))]
        steps.append(step)
    if "watermark" in query:
        steps += [{"watermark": events.now + 200 * tick, **source} for source in sources]
    return {"query": query, "steps": steps}
