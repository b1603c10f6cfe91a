"""Windows as lists of events. Each kind tells `output` of its firings, and of the windows that close."""

from dataclasses import dataclass, field
from math import inf

from model.expressions import CONDITIONS
from model.spans import millis, spans_holding, spans_starting


@dataclass(eq=False)
class Window:
    key: tuple
    span: tuple | None = None
    events: list = field(default_factory=list)
    unfired: int = 0  # events since it last fired
    standing: list = field(default_factory=list)  # its results that nothing has replaced
    last: dict | None = None  # the values of its last firing, if they passed `having`
    filled: bool = False  # fires on time even if it never had an event
    purged: bool = False

    @property
    def due(self):
        return self.span[1] - 1

    def add(self, event):
        self.events.append(event)
        self.unfired += 1


class Windows:
    """What all kinds share: firing and triggers."""

    early = "on_time"

    def __init__(self, query, output):
        self.shape = query["window"]
        self.trigger = query.get("trigger", {})
        self.final_only = query.get("emit") == "final"
        self.output = output
        self.open = []

    def find(self, key, span=None):
        for window in self.open:
            if (window.key, window.span) == (key, span):
                return window
        self.open.append(Window(key, span))
        return self.open[-1]

    def fire(self, window, timing, closes=False):
        purge = self.trigger.get("purge", False)
        self.output.fire(window, timing, final=closes or purge)
        window.unfired = 0
        if purge:
            self.output.close(window)
            window.events, window.standing, window.last, window.purged = [], [], None, True

    def test_trigger(self, window):
        when = self.trigger.get("when")
        if window.unfired >= self.trigger.get("count", inf) or (when and CONDITIONS[when](self.output.values(window))):
            self.fire(window, self.early)

    def fire_changed(self):
        for window in self.open:
            if window.unfired and not self.final_only:
                self.fire(window, self.early)

    def advance(self, watermark, key=None):
        """Only time windows heed it."""

    def flush(self):
        self.fire_changed()


class GlobalWindows(Windows):
    def add(self, key, event):
        self.find(key).add(event)
        self.test_trigger(self.find(key))
        return True


class CountWindows(Windows):
    """A key's open window is the next that will fire."""

    def __init__(self, query, output):
        super().__init__(query, output)
        self.history = {}  # by key, since the last flush

    def add(self, key, event):
        size, slide = self.shape["size"], self.shape.get("slide", self.shape["size"])
        history = self.history.setdefault(key, [])
        history.append(event)
        end = len(history) + -len(history) % slide
        window = self.find(key)
        window.events = history[max(0, end - size) :]
        window.unfired = len(window.events)
        if len(history) == end:
            self.fire(window, "on_time")
            window.events = history[max(0, end + slide - size) :]
        return True

    def fire(self, window, timing, closes=True):
        super().fire(window, timing, closes)
        window.standing = []

    def flush(self):
        self.fire_changed()
        self.open, self.history = [], {}


class TimeWindows(Windows):
    early = "early"

    def __init__(self, query, output):
        super().__init__(query, output)
        self.lateness = millis(query.get("allowed_lateness", "0ms"))
        self.watermarks = {None: -inf}  # by key, and for all keys

    def watermark(self, key):
        return max(self.watermarks[None], self.watermarks.get(key, -inf))

    def has_closed(self, key, span):
        return span[1] - 1 + self.lateness <= self.watermark(key)

    def windows_for(self, key, event):
        spans = spans_holding(self.shape, event["time"])
        return [self.find(key, span) for span in spans if not self.has_closed(key, span)]

    def add(self, key, event):
        """False if the event is late."""
        windows = self.windows_for(key, event)
        for window in windows:
            window.add(event)
            if window.due > self.watermark(key):
                self.test_trigger(window)
            elif not self.final_only:
                self.fire(window, "late")
        in_time = bool(windows) or event["time"] + self.lateness > self.watermark(key)
        if in_time and "fill" in self.shape:
            self.fill_after(key, event["time"])
        return in_time

    def fill_after(self, key, time):
        for span in spans_starting(self.shape, time, time + millis(self.shape["fill"])):
            if span[1] - 1 + (self.lateness if self.final_only else 0) > self.watermark(key):
                self.find(key, span).filled = True

    def advance(self, watermark, key=None):
        before = {window: self.watermark(window.key) for window in self.open}
        self.watermarks[key] = max(self.watermarks.get(key, -inf), watermark)
        for window in sorted(self.open, key=lambda window: window.due):
            closes = self.has_closed(window.key, window.span)
            fires = closes if self.final_only else before[window] < window.due <= self.watermark(window.key)
            if fires and (window.events or (window.filled and not window.purged)):
                self.fire(window, "on_time", closes)
            if closes:
                self.open.remove(window)
                self.output.close(window)

    def close_through(self, most, per_key):
        """Raises the watermark, or each key's, just far enough to close its windows, and returns that of all keys."""
        for window in sorted(self.open, key=lambda window: -window.due):
            self.advance(min(window.due + self.lateness, most), window.key if per_key else None)
        return self.watermarks[None]


class SessionWindows(TimeWindows):
    def windows_for(self, key, event):
        gap = event["gap"] if "gap_by" in self.shape and event.get("gap", 0) > 0 else millis(self.shape["gap"])
        start, end = event["time"], event["time"] + gap
        longest = millis(self.shape.get("max_size", "never"))
        touched = [
            window
            for window in self.open
            if window.key == key and window.span[0] <= end and start <= window.span[1]
            if start < window.span[0] + longest
        ]
        start = min([start] + [window.span[0] for window in touched])
        end = min(max([end] + [window.span[1] for window in touched]), start + longest)
        if self.has_closed(key, (start, end)):
            return []
        merged = Window(key, (start, end))
        for window in touched:
            merged.events += window.events
            merged.unfired += window.unfired
            merged.standing += window.standing
            self.open.remove(window)
        self.open.append(merged)
        return [merged]


def windows_of(query, output):
    kinds = {"global": GlobalWindows, "count": CountWindows, "session": SessionWindows}
    return kinds.get(query["window"]["type"], TimeWindows)(query, output)
