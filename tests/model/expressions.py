"""The expressions that generated queries use, each with its meaning in Python."""

import statistics


def present(events, field="v"):
    return [event[field] for event in events if event.get(field) is not None]


def in_time_order(events):
    return sorted(events, key=lambda event: (event["time"], event["id"]))


def or_null(function, least=1):
    return lambda events: function(present(events)) if len(present(events)) >= least else None


def nth_in_time(index):
    return lambda events: (present(in_time_order(events)) or [None])[index]


def percentile(values, share):
    values = sorted(values)
    below, part = divmod(share * (len(values) - 1), 1)
    low, high = values[int(below)], values[min(int(below) + 1, len(values) - 1)]
    return low + (high - low) * part


def above(value, bound):
    return value is not None and value > bound


# Over the events of a window.
AGGREGATES = {
    "count(*)": len,
    "count(v)": lambda events: len(present(events)),
    "sum(v)": or_null(sum),
    "min(v)": or_null(min),
    "max(v)": or_null(max),
    "avg(v)": or_null(statistics.fmean),
    "variance(v)": or_null(statistics.variance, least=2),
    "stddev(v)": or_null(statistics.stdev, least=2),
    "count_distinct(v)": lambda events: len(set(present(events))),
    "first(v)": nth_in_time(0),
    "last(v)": nth_in_time(-1),
    "arg_max(k, id)": lambda events: (present(sorted(events, key=lambda event: event["id"]), "k") or [None])[-1],
    "median(v)": or_null(statistics.median),
    "percentile(v, 0.9)": or_null(lambda values: percentile(values, 0.9)),
    "count(*) FILTER (WHERE v > 10)": lambda events: sum(above(event.get("v"), 10) for event in events),
    "max(v) - min(v)": or_null(lambda values: max(values) - min(values)),
}

# Over an event.
FILTERS = {
    "v > 0": lambda event: above(event.get("v"), 0),
    "id % 3 <> 0": lambda event: event["id"] % 3 != 0,
}

# Over a window's values, of which `n` counts its events. The last can stop being true.
CONDITIONS = {
    "n >= 2": lambda values: values["n"] >= 2,
    "n > 3": lambda values: values["n"] > 3,
    "n % 2 = 1": lambda values: values["n"] % 2 == 1,
}
