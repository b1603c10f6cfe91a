"""The whole of a query: the clock, the way of each event through the stages, and the late feed."""

from math import inf

from model.expressions import FILTERS
from model.join import Join
from model.output import Output
from model.spans import millis
from model.watermarks import Watermarks
from model.windows import TimeWindows, windows_of


def streams_of(query):
    return query["stream"] + ([query["join"]["stream"]] if "join" in query else [])


class Query:
    def __init__(self, query, start):
        self.query = query
        self.now = start["service"]
        self.output = Output(query)
        self.windows = windows_of(query, self.output) if "window" in query else None
        self.join = Join(query["join"], self.pass_pair) if "join" in query else None
        self.settings = query.get("watermark", {})
        self.sources = Watermarks(self.settings, streams_of(query), self.now) if self.settings else None
        self.per_key = self.settings.get("scope") == "key"
        self.watermark = -inf
        self.remembered = {}  # for `dedupe`: the last watermark at which each key is known
        self.fire_at = inf  # for `trigger.every`
        self.late = []

    def apply(self, step):
        self.run_clock(step)
        getattr(self, f"on_{step['kind']}")(step)
        self.follow_sources()

    # ---- Time ----

    def run_clock(self, step):
        """Stops at each deadline on the way."""
        while self.now < step["service"]:
            deadlines = [step["service"], self.fire_at, *(self.sources.deadlines(self.now) if self.sources else [])]
            self.now = min(deadline for deadline in deadlines if deadline > self.now)
            if not self.sources:
                self.raise_watermark(step["wall"] - (step["service"] - self.now) - 1)
            self.follow_sources()
            if self.now == self.fire_at:
                self.fire_at = inf
                self.windows.fire_changed()

    def follow_sources(self):
        if self.sources and not self.per_key:
            self.raise_watermark(self.sources.at(self.now))

    def raise_watermark(self, watermark):
        self.watermark = max(self.watermark, watermark)
        if self.join:
            self.join.advance(self.watermark)
        if self.windows:
            self.windows.advance(self.join.passed_on(self.watermark) if self.join else self.watermark)

    def raise_key_watermarks(self, events, arrival_cap):
        for event in sorted(events, key=lambda event: -event["ts"]):
            self.windows.advance(min(event["ts"], arrival_cap) - self.sources.delay - 1, self.key_of(event))

    # ---- Steps ----

    def on_tick(self, step):
        """Only time has passed."""

    def on_watermark(self, step):
        self.sources.promise(step)
        if self.per_key:
            self.raise_watermark(step["time"])

    def on_upstream_joins(self, step):
        self.sources.hear(step["stream"], step["source"], step["service"]).upstream = True

    def on_fire(self, step):
        if self.windows:
            self.windows.fire_changed()

    def on_flush(self, step):
        if self.sources and isinstance(self.windows, TimeWindows):
            self.watermark = self.windows.close_through(step["wall"] - self.sources.delay - 1, self.per_key)
        if self.windows:
            self.windows.flush()

    def on_batch(self, step):
        if "every" in self.query.get("trigger", {}):
            self.fire_at = min(self.fire_at, self.now + millis(self.query["trigger"]["every"]))
        if self.sources:
            self.take_timestamped(step)
        else:
            for event in step["events"]:
                self.take(step["stream"], event | {"time": step["wall"]})

    # ---- The way of an event ----

    def take_timestamped(self, step):
        max_future = inf if step.get("from_upstream") else millis(self.settings["max_future"])
        arrival_cap = inf if max_future == inf else step["wall"]
        usable = []
        self.sources.begin_batch(step)
        for event in step["events"]:
            if event.get("ts", -inf) > step["wall"] + max_future:
                self.set_aside(event, "future")
                continue
            if "ts" in event:
                usable.append(event)
                self.take(step["stream"], event | {"time": event["ts"]})
            else:
                self.set_aside(event, "invalid")
            self.sources.observe(step, event, arrival_cap)
            self.follow_sources()
            if self.per_key and self.sources.advance == "event":
                self.raise_key_watermarks(usable[-1:], arrival_cap)
        self.sources.end_batch(step)
        if step.get("from_upstream"):
            self.sources.promise(step)
        if self.per_key:
            self.raise_key_watermarks(usable, arrival_cap)

    def set_aside(self, event, reason):
        if self.is_wanted(event):
            self.late.append((event["id"], reason))

    def is_wanted(self, event):
        return "where" not in self.query or FILTERS[self.query["where"]](event)

    def is_duplicate(self, event):
        if "dedupe" not in self.query or event.get("token") is None:
            return False
        if event["token"] in self.remembered and self.watermark <= self.remembered[event["token"]]:
            return True
        lateness = millis(self.query.get("allowed_lateness", "0ms"))
        self.remembered[event["token"]] = event["time"] + millis(self.query["dedupe"]["within"]) + lateness
        return False

    def key_of(self, event):
        return tuple(event.get(name) for name in self.query["key_by"])

    def take(self, stream, event):
        if not self.is_wanted(event) or self.is_duplicate(event):
            return
        if self.join:
            in_time = event["time"] > self.watermark
            if in_time:
                self.join.add(stream, event)
        elif self.windows:
            in_time = self.windows.add(self.key_of(event), event)
        else:
            in_time = True
            self.pass_on(event, event["time"])
        if not in_time:
            self.late.append((event["id"], "late"))

    def pass_pair(self, left, right):
        time = max(left["time"], (right or left)["time"])
        if self.windows:
            assert self.windows.add((left.get("k"),), {"time": time}), "a pair is never late"
        else:
            self.pass_on({"left.id": left["id"], "right.id": right and right["id"]}, time)

    def pass_on(self, fields, time):
        self.output.pass_on({name: fields.get(path) for name, path in self.query["select"].items()}, time)
