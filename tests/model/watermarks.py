"""What the sources of a query have promised, and the watermark that follows from it."""

from dataclasses import dataclass
from math import inf

from model.spans import millis

HOLD_GRACE = 3_600_000
NOBODY = ""  # stands for the sources of a stream that has had no batch


@dataclass
class Source:
    heard: int  # on the service clock
    seen: float = -inf  # what its events would promise, were they published
    promised: float = -inf
    holding: bool = False
    upstream: bool = False  # another query


class Watermarks:
    def __init__(self, settings, streams, now):
        self.settings = settings
        self.delay = millis(settings["delay"])
        self.idle_timeout = millis(settings["idle_timeout"])
        self.quiet_after = millis(settings.get("quiet_after", "never"))
        self.advance = settings.get("advance", "batch")
        awaited = settings.get("sources") or ([NOBODY] if len(streams) > 1 else [])
        self.sources = {(stream, name): Source(now) for stream in streams for name in awaited}
        self.publish_at = inf
        self.last_heard = now

    def hear(self, stream, name, now):
        self.sources.pop((stream, NOBODY), None)
        source = self.sources.setdefault((stream, name), Source(now))
        source.heard = self.last_heard = now
        return source

    def observe(self, step, event, arrival_cap):
        """An event without a timestamp may still carry a watermark."""
        time = event.get("ts")
        if "field" in self.settings:
            mark = min(event.get(self.settings["field"], -inf), arrival_cap)
        else:
            mark = -inf if time is None else min(time, arrival_cap) - self.delay - 1
        if step.get("from_upstream") or (time is None and mark == -inf):
            return
        source = self.hear(step["stream"], step["source"], step["service"])
        source.seen = max(source.seen, mark)
        if self.advance == "event":
            self.publish()

    def begin_batch(self, step):
        if step.get("hold"):
            self.hear(step["stream"], step["source"], step["service"]).holding = True

    def end_batch(self, step):
        source = self.sources.get((step["stream"], step["source"]))
        if source and source.holding and not step.get("hold"):
            self.hear(step["stream"], step["source"], step["service"]).holding = False
        if self.advance in ("batch", "event"):
            self.publish()
        else:
            self.publish_at = min(self.publish_at, step["service"] + millis(self.advance))

    def promise(self, step):
        source = self.hear(step["stream"], step["source"], step["service"])
        source.promised = max(source.promised, step["time"])

    def publish(self):
        self.publish_at = inf
        for source in self.sources.values():
            if not source.holding:
                source.promised = max(source.promised, source.seen)

    def idle_at(self, source):
        if source.upstream:
            return inf
        return source.heard + max(self.idle_timeout, HOLD_GRACE if source.holding else 0)

    def quiet_at(self):
        holding = any(source.holding for source in self.sources.values())
        return self.last_heard + max(self.quiet_after, HOLD_GRACE if holding else 0)

    def deadlines(self, now):
        """A quiet stream's watermark moves all the time; half seconds are fine enough for the generated windows."""
        return [self.publish_at, max(self.quiet_at(), now + 500), *map(self.idle_at, self.sources.values())]

    def at(self, now):
        """The watermark that the sources allow. The caller keeps it from going back."""
        if now >= self.publish_at:
            self.publish()
        highest = max((source.promised for source in self.sources.values()), default=-inf)
        if now >= self.quiet_at():
            return highest + now - self.last_heard
        return min((source.promised for source in self.sources.values() if now < self.idle_at(source)), default=highest)
