"""From firings to feed entries: aggregates, `having`, `top`, `emit` and `into`."""

from collections import defaultdict

from model.expressions import AGGREGATES, CONDITIONS


class Output:
    def __init__(self, query):
        self.query = query
        self.passes = CONDITIONS.get(query.get("having"), lambda values: True)
        self.passing = set()  # keys, for `emit: "changes"`
        self.results = []
        self.closed = []  # last values, for `into`

    def values(self, window):
        return {name: AGGREGATES[text](window.events) for name, text in self.query["aggregates"].items()}

    def append(self, key, span, values, timing, final, **more):
        result = {"seq": len(self.results) + 1, "key": key, "window": span, "values": values}
        self.results.append(result | {"timing": timing, "final": final, "replaces": []} | more)
        return self.results[-1]

    def fire(self, window, timing, final):
        values = self.values(window)
        passes = self.passes(values)
        window.last = values if passes else None
        if self.query.get("emit") == "changes":
            if passes != (window.key in self.passing):
                self.passing ^= {window.key}
                self.append(window.key, window.span, values, timing, final, passing=passes)
        elif passes or window.standing:
            replaces = [result["seq"] for result in window.standing]
            result = self.append(window.key, window.span, values if passes else None, timing, final, replaces=replaces)
            window.standing = [result] if passes else []

    def pass_on(self, values, time):
        """An event of a query without a window."""
        self.append((), None, values, "on_time", True)
        self.closed.append({"window": None, "values": values, "time": time})

    def close(self, window):
        if window.last:
            self.closed.append({"key": window.key, "window": window.span, "values": window.last})

    def take_into(self):
        """The events for `into` since the last call."""
        rows, self.closed = self.closed, []
        if "into" not in self.query:
            return []
        if "top" in self.query:
            rows = ranked(self.query, rows)
        return list(map(self.flattened, rows))

    def flattened(self, row):
        if not row["window"]:
            return row["values"] | {"ts": row["time"]}
        names = [key.split()[-1] for key in self.query["key_by"]]
        key = dict(zip(names, row["key"], strict=True))
        return key | row["values"] | {"window": row["window"], "ts": row["window"][1] - 1}


def standing(results):
    """The table that a consumer of the feed holds."""
    replaced = {seq for result in results for seq in result["replaces"]}
    return [result for result in results if result["seq"] not in replaced and result["values"] is not None]


def ranked(query, table):
    """What `top` leaves of a table."""
    top = query["top"]
    rivals = defaultdict(list)
    for row in table:
        key = dict(zip(query["key_by"], row["key"], strict=True))
        rivals[row["window"], *(key[name] for name in top["per"])].append(row)
    sign = 1 if top["order"] == "asc" else -1
    kept = []
    for rows in rivals.values():
        rows.sort(key=lambda row: (sign * row["values"][top["by"]], row["key"]))
        kept += [row | {"values": row["values"] | {"rank": rank}} for rank, row in enumerate(rows[: top["n"]], 1)]
    return kept
