"""Plays a case through the engine and the model, and finds where they part."""

import json
from math import inf, isclose

from model.output import ranked, standing
from model.query import Query


def same(actual, expected):
    """Equal, but for the rounding of floats."""
    if isinstance(expected, dict):
        return (
            isinstance(actual, dict)
            and actual.keys() == expected.keys()
            and all(same(actual[name], value) for name, value in expected.items())
        )
    if isinstance(actual, float) and expected is not None:
        return isclose(actual, expected, abs_tol=1e-9)
    return actual == expected


def check_rows(what, actual, expected):
    for position in range(max(len(actual), len(expected))):
        got, want = (rows[position] if position < len(rows) else None for rows in (actual, expected))
        assert same(got, want), f"{what}, row {position}:\n  engine: {got}\n  model:  {want}"


def by_window(rows):
    """The order among keys and windows is the engine's to choose; the firings of one window keep theirs."""
    return sorted(rows, key=lambda row: (repr(row["key"]), row["window"] or ()))


def as_table(rows):
    return by_window({name: row[name] for name in ("key", "window", "values")} for row in rows)


def in_any_order(rows):
    return sorted(rows, key=lambda row: repr([row.get(name) for name in ("window", "k", "g", "l", "r", "id")]))


class Comparison:
    def __init__(self, engine, query, start):
        engine.define(query)
        self.engine, self.query, self.model = engine, query, Query(query, start)
        self.results = []  # the engine's
        self.seq_of = {}  # from the model's numbers to the engine's
        self.passed_on = -inf

    def check(self, step):
        model, output = self.model, self.model.output
        model.late, known = [], len(output.results)
        no_time_passed = step["service"] == model.now
        model.apply(step)
        effect = self.engine.apply(step)
        self.results += effect.results
        check_rows("late feed", effect.late, model.late)
        if "top" in self.query:
            expected = ranked(self.query, standing(output.results))
            check_rows("ranking", as_table(standing(self.results)), as_table(expected))
        elif "join" in self.query and "window" not in self.query:
            self.check_pairs()
        else:
            self.check_results(effect.results, output.results[known:])
        if step["kind"] == "watermark" and no_time_passed and not model.per_key:
            ends = [row["window"][1] for row in effect.results if row["window"]]
            assert ends == sorted(ends), "the results of one watermark are not in order of window end"
        self.check_open_windows(effect.windows)
        check_rows("into", in_any_order(effect.into), in_any_order(output.take_into()))
        if model.windows or model.join:  # a plain filter passes stragglers on too
            assert all(event["ts"] > self.passed_on for event in effect.into), "`into` broke its own watermark"
        self.passed_on = effect.passed_on

    def check_results(self, actual, expected):
        actual, expected = by_window(actual), by_window(expected)
        self.seq_of |= {want["seq"]: got["seq"] for want, got in zip(expected, actual, strict=False)}
        renumbered = [
            want | {"seq": self.seq_of.get(want["seq"]), "replaces": {self.seq_of.get(n) for n in want["replaces"]}}
            for want in expected
        ]
        check_rows("results", [got | {"replaces": set(got["replaces"])} for got in actual], renumbered)

    def check_pairs(self):
        actual, expected = ([row["values"] for row in rows] for rows in (self.results, self.model.output.results))
        check_rows("pairs", in_any_order(actual), in_any_order(expected))

    def check_open_windows(self, actual):
        """Whether an empty window counts as open is the engine's to choose."""
        windows = [window for window in self.model.windows.open if window.events] if self.model.windows else []
        expected = [{"key": w.key, "window": w.span, "values": self.model.output.values(w)} for w in windows]
        check_rows("open windows", as_table(row for row in actual if row["values"]["n"]), as_table(expected))


def difference(engine, query, steps):
    """The first one, in words, or None."""
    comparison = Comparison(engine, query, steps[0])
    try:
        for step in steps:
            comparison.check(step)
    except AssertionError as failure:
        return str(failure)
    return None


def simpler(steps):
    """Each way to leave out one step or one event. The first step starts the query, and stays."""
    for index in reversed(range(1, len(steps))):
        if steps[index]["kind"] != "upstream_joins":
            yield steps[:index] + steps[index + 1 :]
    for index, step in enumerate(steps):
        for event in step.get("events", []):
            fewer = step | {"events": [other for other in step["events"] if other is not event]}
            yield [*steps[:index], fewer, *steps[index + 1 :]]


def smallest_report(engine, query, steps):
    """Shrinks a case that differs, and tells it."""
    while smaller := next((fewer for fewer in simpler(steps) if difference(engine, query, fewer)), None):
        steps = smaller
    return "\n".join([*map(json.dumps, [query, *steps]), difference(engine, query, steps)])
