"""A join that keeps every event, and tries each pair."""

from model.spans import millis, spans_holding


class Join:
    def __init__(self, settings, emit):
        """`emit` is given a left event, and its partner or None."""
        self.settings = settings
        self.emit = emit
        self.lefts, self.rights = [], []
        self.unmatched = []  # left events, each with a window in which it may yet find a partner

    def spans(self, left):
        """The ranges of time in which a right event matches this one."""
        if "window" in self.settings:
            return spans_holding(self.settings["window"], left["time"])
        lower, upper = map(millis, self.settings["within"])
        return [(left["time"] + lower, left["time"] + upper + 1)]

    def pair(self, left, right):
        if any(left.get(name) is None or left[name] != right.get(name) for name in self.settings["on"]):
            return
        for span in self.spans(left):
            if span[0] <= right["time"] < span[1]:
                self.unmatched = [waiting for waiting in self.unmatched if waiting != (left, span)]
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
                self.unmatched += [(event, span) for span in self.spans(event)]
            for right in self.rights:
                self.pair(event, right)

    def advance(self, watermark):
        for left, span in list(self.unmatched):
            if span[1] - 1 <= watermark:
                self.unmatched.remove((left, span))
                self.emit(left, None)
