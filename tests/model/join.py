"""A join that keeps every event, and tries each pair."""

from math import inf

from model.spans import millis, spans_holding


class Join:
    def __init__(self, settings, emit):
        """`emit` is given a left event, and its partner or None."""
        self.settings = settings
        self.emit = emit
        self.lefts, self.rights = [], []
        self.unmatched = []  # left events that may yet find a partner

    def reach(self, left):
        """The times at which a right event matches this one."""
        if "window" in self.settings:
            spans = spans_holding(self.settings["window"], left["time"])
            return range(spans[0][0], spans[-1][1])
        lower, upper = map(millis, self.settings["within"])
        return range(left["time"] + lower, left["time"] + upper + 1)

    def pair(self, left, right):
        if any(left.get(name) is None or left[name] != right.get(name) for name in self.settings["on"]):
            return
        if right["time"] in self.reach(left):
            self.unmatched = [waiting for waiting in self.unmatched if waiting is not left]
            if self.settings["type"] != "anti":
                self.emit(left, right)

    def add(self, stream, event):
        if stream == self.settings["stream"]:
            self.rights.append(event)
            for left in self.lefts:
                self.pair(left, event)
        else:
            self.lefts.append(event)
            if self.settings["type"] != "inner":
                self.unmatched.append(event)
            for right in self.rights:
                self.pair(event, right)

    def advance(self, watermark):
        for left in list(self.unmatched):
            if self.reach(left)[-1] <= watermark:
                self.unmatched.remove(left)
                self.emit(left, None)

    def passed_on(self, watermark):
        """The watermark for what comes out, which an unmatched event may trail."""
        if self.settings["type"] == "inner" or watermark == -inf:
            return watermark
        if "window" in self.settings:
            return spans_holding(self.settings["window"], watermark + 1)[0][0] - 1
        return watermark - max(0, millis(self.settings["within"][1]))
