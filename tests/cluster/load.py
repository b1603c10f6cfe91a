"""Producers that retry with idempotency keys and readers that follow the feeds, each on whichever node answers."""

import http.client
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from conftest import Reply, counting, eventually

EVENTS_PER_BATCH = 50
REQUEST_TIMEOUT = 2  # seconds, after which a frozen node is given up on


class Flow:
    """Batch N holds the events of second N, so that each window shows whether its batch counted exactly once."""

    def __init__(self, load, name):
        self.load, self.name = load, name
        self.acknowledged = 0
        self.read = []

    def produce(self):
        while not self.load.ending.wait(0.02):
            number = self.acknowledged
            batch = [{"ts": number, "v": number, "padding": "x" * 100}] * EVENTS_PER_BATCH
            self.load.insist("POST", f"/v1/streams/{self.name}/events", batch, {"Idempotency-Key": str(number)})
            self.acknowledged += 1

    def follow(self):
        while not self.load.ending.wait(0.05):
            page = self.load.insist("GET", f"/v1/queries/{self.name}/results?after={len(self.read)}&wait=1s")
            self.read += page["results"]

    def check(self, node):
        node.call("POST", f"/v1/queries/{self.name}/flush")
        results = node.results(self.name)
        expected = [(n + 1, {"n": EVENTS_PER_BATCH, "v": n}) for n in range(self.acknowledged)]
        assert [(result["seq"], result["values"]) for result in results] == expected
        assert self.read
        assert self.read == results[: len(self.read)]
        assert node.late(self.name) == []
        assert node.get(f"/v1/streams/{self.name}")["events"] == self.acknowledged * EVENTS_PER_BATCH


class Load:
    """As a context it runs, with a flow in every journal, and at its end checks them all."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.ending, self.failing = threading.Event(), threading.Event()
        node = cluster.running()[0]
        journals, names = len(node.get("/v1/cluster")["journals"]), {}
        for name in (f"flow{number}" for number in range(1000) if len(names) < journals):
            names.setdefault(node.call("PUT", f"/v1/streams/{name}", {})["journal"], name)
        self.flows = [Flow(self, name) for name in names.values()]
        for flow in self.flows:
            window, aggregates = {"type": "tumbling", "size": "1s"}, {"n": "count(*)", "v": "max(v)"}
            node.call(
                "POST", "/v1/queries", counting(name=flow.name, stream=flow.name, window=window, aggregates=aggregates)
            )

    def insist(self, method, path, body=None, headers=None):
        while not self.failing.is_set():
            connection = None
            try:
                connection = random.choice(self.cluster.nodes).send(method, path, body, headers)
                connection.sock.settimeout(REQUEST_TIMEOUT)
                reply = Reply.read(connection)
                if reply.status == 200:
                    return reply.json()
                reply.problem(503)
                assert reply.headers["Retry-After"]
            except (OSError, http.client.HTTPException):
                pass
            finally:
                if connection:
                    connection.close()
            time.sleep(0.05)
        raise AssertionError("the test has failed elsewhere")

    def await_progress(self):
        before = [flow.acknowledged for flow in self.flows]

        def has_moved():
            for task in self.tasks:
                assert not task.done(), task.result()
            return all(flow.acknowledged >= count + 5 for flow, count in zip(self.flows, before, strict=True))

        eventually(has_moved, 90)

    def __enter__(self):
        self.pool = ThreadPoolExecutor(2 * len(self.flows))
        self.tasks = [self.pool.submit(work) for flow in self.flows for work in (flow.produce, flow.follow)]
        return self

    def __exit__(self, failure, *_):
        try:
            if not failure:
                self.await_progress()
                self.cluster.settle()
                self.ending.set()
                for task in self.tasks:
                    task.result(60)
                for flow in self.flows:
                    flow.check(random.choice(self.cluster.running()))
        finally:
            self.ending.set()
            self.failing.set()
            self.pool.shutdown()
