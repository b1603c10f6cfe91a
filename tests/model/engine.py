"""The real engine, run by player.c, with its output put in the model's terms."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from conftest import BINARY, environment
from replies import millis


@dataclass
class Effect:
    """What one step gave."""

    results: list
    late: list
    into: list
    windows: list  # those still open
    passed_on: int  # the watermark for `into`


def read_row(row):
    span = row["window"] and (millis(row["window"]["start"]), millis(row["window"]["end"]))
    return row | {"key": tuple(row["key"].values()), "window": span}


def read_into(event):
    if "window_start" in event:
        event["window"] = (millis(event.pop("window_start")), millis(event.pop("window_end")))
    return event | {"ts": millis(event["ts"]) if isinstance(event["ts"], str) else event["ts"]}


class Engine:
    def __init__(self):
        program, pipe = Path(BINARY).with_name("model-player"), subprocess.PIPE
        self.process = subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True, env=environment())

    def close(self):
        self.process.communicate()
        assert self.process.returncode == 0

    def ask(self, request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline()
        if not reply:
            raise RuntimeError(f"the engine died on {request}")
        return json.loads(reply)

    def define(self, query):
        error = self.ask({"kind": "define", "text": json.dumps(query)})["error"]
        assert not error, error

    def apply(self, step):
        reply = self.ask(step | {"events": None, "text": json.dumps(step["events"]) if "events" in step else None})
        results, late, into = (map(json.loads, reply[name].splitlines()) for name in ("results", "late", "into"))
        return Effect(
            results=[{"replaces": []} | read_row(result) for result in results],
            late=[(entry["event"]["id"], entry["reason"]) for entry in late],
            into=[read_into(event) for event in into],
            windows=[read_row(window) for window in reply["windows"]],
            passed_on=reply["passed_on"],
        )
