"""Three NATS brokers and up to three nodes, all on this machine: throughput, each process's CPU, and failover."""

import http.client
import json
import shutil
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from events import Events, generate
from load import SOURCES, post_each, query, values
from report import at_least, at_most, expect, millions, row, table
from service import Service, await_true, cpu_seconds_of
from settings import HERE, Settings

sys.path.append(str(HERE.parent))
from local_cluster import Brokers  # noqa: E402

STREAMS = [f"bids{number}" for number in range(24)]
JOURNALS = 12
# As the store publishes.
MESSAGE_BYTES = 256 << 10
MESSAGES_IN_FLIGHT = 8


@dataclass
class Run:
    seconds: float
    node_cpu: list[float]
    broker_cpu: float


@contextmanager
def running_brokers(settings: Settings) -> Iterator[Brokers]:
    brokers = Brokers(Path(tempfile.mkdtemp(dir=settings.scratch)))
    try:
        brokers.start()
        yield brokers
    finally:
        brokers.close()
        shutil.rmtree(brokers.folder)


def status_of(node: Service, method: str, path: str, body: str | None = None) -> int:
    with closing(node.connect()) as connection:
        try:
            connection.request(method, path, body)
            return connection.getresponse().status
        except (OSError, http.client.HTTPException):
            return 0


def is_settled(node: Service, count: int) -> bool:
    if status_of(node, "GET", "/healthz") != 200:
        return False
    shown = node.call("GET", "/v1/cluster")
    shares = [len(each["journals"]) for each in shown["nodes"]]
    return shares == [JOURNALS // count] * count and all(each["state"] == "serving" for each in shown["journals"])


@contextmanager
def running_nodes(brokers: Brokers, count: int) -> Iterator[list[Service]]:
    with ExitStack() as stack:
        nodes = [stack.enter_context(Service("--cluster", brokers.urls)) for _ in range(count)]
        await_true("the cluster", lambda: all(is_settled(node, count) for node in nodes))
        yield nodes


@contextmanager
def measured(nodes: Sequence[Service], brokers: Brokers | None) -> Iterator[Run]:
    def broker_cpu() -> float:
        return sum(cpu_seconds_of(process.pid) for process in brokers.processes.values()) if brokers else 0

    run = Run(time.perf_counter(), [node.cpu_seconds() for node in nodes], broker_cpu())
    yield run
    run.seconds = time.perf_counter() - run.seconds
    run.node_cpu = [node.cpu_seconds() - before for node, before in zip(nodes, run.node_cpu, strict=True)]
    run.broker_cpu = broker_cpu() - run.broker_cpu


# ---- Throughput ----


def time_nodes(events: Events, nodes: Sequence[Service], brokers: Brokers | None) -> Run:
    """The bodies go to the streams in turn, and to the nodes without regard to who owns what."""
    for name in STREAMS:
        nodes[0].define(query(name=name, stream=name, key_by=["channel"], watermark={"delay": "1h"}))
    posts = [(STREAMS[number % len(STREAMS)], body) for number, body in enumerate(events.bodies)]

    def post_to(number: int) -> None:
        own = [post for at, post in enumerate(posts) if (at + at // len(STREAMS)) % len(nodes) == number]
        post_each(nodes[number], events, [own[first :: len(SOURCES)] for first in range(len(SOURCES))])

    with measured(nodes, brokers) as run, ThreadPoolExecutor() as pool:
        list(pool.map(post_to, range(len(nodes))))
    for name in STREAMS:
        nodes[0].flush(name)
    expect("the number of bids", sum(sum(values(nodes[0].pages(name), "bids")) for name in STREAMS), events.count)
    return run


class Publisher:
    """The least of the NATS protocol that sends requests and reads JetStream's answers."""

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=30)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.lines = self.socket.makefile("rb")
        self.inbox = f"inbox{self.socket.getsockname()[1]}_{port}"
        self.socket.sendall(f'CONNECT {{"verbose": false}}\r\nSUB {self.inbox} 1\r\n'.encode())

    def send(self, subject: str, body: bytes) -> None:
        self.socket.sendall(b"".join((f"PUB {subject} {self.inbox} {len(body)}\r\n".encode(), body, b"\r\n")))

    def await_answer(self) -> None:
        for line in self.lines:
            if line.startswith(b"MSG"):
                break
            if line.startswith(b"PING"):
                self.socket.sendall(b"PONG\r\n")
        expect("JetStream's error", json.loads(self.lines.readline()).get("error"), None)


def time_bare_publishing(events: Events, brokers: Brokers) -> Run:
    """The same bytes into as many streams as there are journals, each from a connection of its own."""
    with running_nodes(brokers, 1):
        pass  # by now the brokers have a leader
    publishers = [Publisher(brokers.ports[number % len(brokers.ports)]) for number in range(JOURNALS)]
    for number, publisher in enumerate(publishers):
        config = {"name": f"bare{number}", "storage": "file", "num_replicas": 3}
        publisher.send(f"$JS.API.STREAM.CREATE.bare{number}", json.dumps(config).encode())
        publisher.await_answer()

    def publish(number: int) -> None:
        offsets = range(number * MESSAGE_BYTES, events.json_bytes, JOURNALS * MESSAGE_BYTES)
        with events.path.open("rb", buffering=0) as file, closing(publishers[number].socket):
            for sent, offset in enumerate(offsets):
                if sent >= MESSAGES_IN_FLIGHT:
                    publishers[number].await_answer()
                file.seek(offset)
                publishers[number].send(f"bare{number}", file.read(MESSAGE_BYTES))
            for _ in offsets[:MESSAGES_IN_FLIGHT]:
                publishers[number].await_answer()

    with measured([], brokers) as run, ThreadPoolExecutor(JOURNALS) as pool:
        list(pool.map(publish, range(JOURNALS)))
    return run


def compare_throughput(settings: Settings) -> None:
    events = generate(settings, "plain", settings.scaled(4_000_000))

    def in_folder() -> Run:
        with Service() as service:
            return time_nodes(events, [service], None)

    def in_brokers(count: int) -> Run:
        with running_brokers(settings) as brokers:
            if count == 0:
                return time_bare_publishing(events, brokers)
            with running_nodes(brokers, count) as nodes:
                return time_nodes(events, nodes, brokers)

    def show(name: str, runs: Sequence[Run], bare: Run | None = None) -> Run:
        run = min(runs, key=lambda each: each.seconds)
        total = sum(run.node_cpu) + run.broker_cpu
        rates = millions(events.count / run.seconds), f"{events.json_bytes / run.seconds / 1e6:.0f}"
        ratio = bare.seconds / run.seconds if bare else 0
        goal = (f"{ratio:.2f}x", at_least(ratio, 0.5)) if bare else ("", "")
        shares = ", ".join(f"{cpu / total:.0%}" for cpu in run.node_cpu)
        row(name, *rates, *goal, f"{total:.1f} s", shares, f"{run.broker_cpu / total:.0%}")
        return run

    columns = "Events/s", "MB/s", "Of bare", "Goal", "CPU", "Each node's share", "Brokers' share"
    table(f"Throughput into {len(STREAMS)} streams", "Setup", *columns)
    show("one server, local folder", [in_folder() for _ in range(settings.runs)])
    bare = show("bare JetStream, 3 replicas", [in_brokers(0) for _ in range(settings.runs)])
    for count in (1, 2, 3):
        show(f"{count} node" + "s" * (count > 1), [in_brokers(count) for _ in range(settings.runs)], bare)


# ---- Failover ----


def time_outage(settings: Settings, events: Events, node_signal: signal.Signals | None, kills_broker: bool) -> float:
    """From the fault until every stream has taken a write through a node that is unharmed."""
    with running_brokers(settings) as brokers, running_nodes(brokers, 3) as nodes:
        time_nodes(events, nodes, brokers)
        began = time.perf_counter()
        if node_signal:
            nodes[0].process.send_signal(node_signal)
        if kills_broker:
            brokers.stop(0)

        def await_write(stream: str) -> None:
            await_true(stream, lambda: status_of(nodes[1], "POST", f"/v1/streams/{stream}/events", "{}") == 200)

        if node_signal == signal.SIGTERM:
            await_true("the handover", lambda: has_no_journal(nodes[0], nodes[1]))
        with ThreadPoolExecutor(len(STREAMS)) as pool:
            list(pool.map(await_write, STREAMS))
        return time.perf_counter() - began


def has_no_journal(node: Service, witness: Service) -> bool:
    return not any(each["journals"] for each in witness.call("GET", "/v1/cluster")["nodes"] if each["url"] == node.url)


FAULTS = [
    ("a node gets SIGTERM", signal.SIGTERM, False),
    ("a node gets SIGKILL", signal.SIGKILL, False),
    ("a node gets SIGSTOP", signal.SIGSTOP, False),
    ("a broker gets SIGKILL", None, True),
    ("a node and a broker get SIGKILL", signal.SIGKILL, True),
]


def compare_failover(settings: Settings) -> None:
    events = generate(settings, "plain", settings.scaled(1_000_000))
    table("Until every stream takes writes again", "Fault", "Quickest", "Slowest", "Goal")
    for name, node_signal, kills_broker in FAULTS:
        if settings.wants(name):
            times = [time_outage(settings, events, node_signal, kills_broker) for _ in range(settings.runs)]
            goal = "" if kills_broker else at_most(max(times), 10, " s")
            row(name, f"{min(times):.1f} s", f"{max(times):.1f} s", goal)


def run(settings: Settings) -> None:
    if settings.wants("throughput"):
        compare_throughput(settings)
    if any(settings.wants(name) for name, _, _ in FAULTS):
        compare_failover(settings)
