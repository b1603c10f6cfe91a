"""Joins and rankings give the rows that Flink SQL gave."""

from collections import Counter

import pytest
from replies import millis

from conformance.recordings import recorded


def as_row(result):
    return result["key"] | result["values"] | ({"end": millis(result["window"]["end"])} if result["key"] else {})


def unordered(rows):
    return Counter(frozenset(row.items()) for row in rows)


@pytest.mark.parametrize("case", recorded("sql*"), ids=lambda case: case["name"])
def test_agrees_with_flink_sql(server, case):
    server.call("POST", "/v1/queries", case["query"] | {"name": "q", "stream": "s"})
    server.await_running()
    for step in case["steps"]:
        server.post(*step["events"], stream=step["stream"])
    end = max(event["ts"] for step in case["steps"] for event in step["events"]) + 3_600_000
    for stream in "st":
        server.call("POST", f"/v1/streams/{stream}/watermark", {"time": end})
    assert case["rows"]
    assert unordered(map(as_row, server.results())) == unordered(case["rows"])
    assert server.late() == []
