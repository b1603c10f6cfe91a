"""After each step, the server has fired what Flink's window operator fired, and found the same events late."""

import random

import pytest
from replies import millis

from conformance.recordings import recorded
from conformance.window_cases import AGGREGATES

CASES = recorded("examples.jsonl", "windows*")


def as_recorded(result):
    row = {"number": result["seq"], "k": result["key"]["k"], "values": [result["values"][name] for name in AGGREGATES]}
    if window := result["window"]:
        row |= {"start": millis(window["start"]), "end": millis(window["end"]), "timing": result["timing"]}
    return row | {"replaces": sorted(result.get("replaces", []))}


def by_window(rows):
    """Flink leaves the order among keys and windows open; the firings of one window keep theirs."""
    return sorted(rows, key=lambda row: (row["k"], row.get("start", 0), row.get("end", 0)))


def check_step(step, results, late, seq_of):
    """`seq_of` maps the numbers of Flink's results to ours, and learns this step's."""
    expected, actual = by_window(step.get("results", [])), by_window(map(as_recorded, results))
    seq_of |= {want["number"]: got["number"] for want, got in zip(expected, actual, strict=False)}
    assert actual == [
        want | {"number": seq_of.get(want["number"]), "replaces": sorted(seq_of[n] for n in want.get("replaces", []))}
        for want in expected
    ], step
    assert [entry["event"]["id"] for entry in late] == step.get("late", []), step
    ends = [result["window"]["end"] for result in results if result["window"] and result["timing"] == "on_time"]
    assert ends == sorted(ends), step


def check_feed(query, results):
    assert [result["seq"] for result in results] == list(range(1, len(results) + 1))
    replaced = {seq for result in results for seq in result.get("replaces", [])}
    assert not any(result["final"] for result in results if result["seq"] in replaced)
    if query.get("allowed_lateness", "0s") in ("0s", "0ms"):
        final = query["window"]["type"] != "global" or query["trigger"]["purge"]
        assert all(result["final"] == final for result in results)
    assert all(result["timing"] == "on_time" for result in results if not result["window"])


def replay(server, case, crashes_after=()):
    server.call("POST", "/v1/queries", case["query"] | {"name": "q", "stream": "s"})
    server.await_running()
    results, late, seq_of = [], [], {}
    for number, step in enumerate(case["steps"]):
        source = step.get("source", "default")
        if "events" in step:
            server.post(*step["events"], source=source)
        else:
            server.call("POST", f"/v1/streams/s/watermark?source={source}", {"time": step["watermark"]})
        if number in crashes_after:
            server.crash_and_restart()
        fired = server.get(f"/v1/queries/q/results?after={len(results)}")["results"]
        missed = server.get(f"/v1/queries/q/late?after={len(late)}")["late"]
        check_step(step, fired, missed, seq_of)
        results += fired
        late += missed
    assert (server.results(), server.late()) == (results, late), "a feed changed after it was read"
    check_feed(case["query"], results)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_agrees_with_flink(server, case):
    replay(server, case)


@pytest.mark.parametrize("case", CASES[::4], ids=lambda case: case["name"])
def test_agrees_with_flink_through_crashes(server, case):
    replay(server, case, random.Random(case["name"]).choices(range(len(case["steps"])), k=4))
