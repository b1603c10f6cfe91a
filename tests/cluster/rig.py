"""A cluster on loopback."""

import base64
import contextlib
import itertools
import json
import signal
import socket
import threading

from conftest import PATIENCE, Server, eventually
from local_cluster import Brokers


class Cluster:
    def __init__(self, folder, brokers=3, settings=""):
        self.folder = folder
        self.brokers = Brokers(folder / "brokers", brokers, settings)
        self.nodes = []
        self.cables = []

    def add(self, *options, urls=None, name=None):
        """Starts a node, and does not wait until it is ready."""
        folder = self.folder / f"n{len(self.nodes)}"
        folder.mkdir()
        own = ["--cluster", urls or self.brokers.urls, "--replicas", len(self.brokers.ports), "--threads", 2]
        node = Server(folder, [*own, "--node-name", name or folder.name, *options])
        node.name = name or folder.name
        self.nodes.append(node)
        node.start()
        return node

    def add_behind_cables(self, *options):
        node_cables = [Cable(port) for port in self.brokers.ports]
        self.cables += node_cables
        node = self.add(*options, urls=",".join(f"nats://127.0.0.1:{cable.port}" for cable in node_cables))
        node.cables = node_cables
        return node

    def start(self, nodes=3, *options):
        self.brokers.start()
        for _ in range(nodes):
            self.add(*options)
        self.settle()
        return self

    def running(self):
        return [node for node in self.nodes if node.process]

    def settle(self, nodes=None):
        """Waits until those nodes are ready, and agree that they serve all journals in even shares."""
        nodes = nodes or self.running()

        def is_settled(node):
            reply = node.request("GET", "/v1/cluster")
            if reply.status != 200 or node.request("GET", "/healthz").status != 200:
                return False
            shares = {each["name"]: len(each["journals"]) for each in reply.json()["nodes"]}
            return (
                set(shares) == {each.name for each in nodes}
                and max(shares.values()) - min(shares.values()) <= 1
                and all(journal["state"] == "serving" for journal in reply.json()["journals"])
            )

        eventually(lambda: all(map(is_settled, nodes)), 60)

    def owner(self, path):
        name = self.running()[0].get(path)["owner"]
        return next(node for node in self.running() if node.name == name)

    def others(self, node):
        return [each for each in self.running() if each is not node]

    def publish(self, subject, text):
        """Returns JetStream's answer."""
        address = ("127.0.0.1", self.brokers.ports[0])
        with socket.create_connection(address, PATIENCE) as broker, broker.makefile("rb") as lines:
            broker.sendall(f"CONNECT {{}}\r\nSUB back 1\r\nPUB {subject} back {len(text)}\r\n{text}\r\n".encode())
            next(line for line in lines if line.startswith(b"MSG"))
            return json.loads(lines.readline())

    def secret(self):
        found = self.publish("$JS.API.STREAM.MSG.GET.TIDEMARK_CLUSTER", '{"last_by_subj": "TIDEMARK_CLUSTER.map"}')
        return json.loads(base64.b64decode(found["message"]["data"]))["secret"]

    def close(self):
        """The brokers outlive the nodes, each of which must end cleanly."""
        with contextlib.ExitStack() as stack:
            stack.callback(self.brokers.close)
            for cable in self.cables:
                stack.callback(cable.close)
            for node in self.running():
                node.process.send_signal(signal.SIGCONT)
                node.process.terminate()
                stack.callback(node.stop)


class Spread(Server):
    """Sends each request to the next node, with `prefix` before the names of the query "q" and of every stream."""

    def __init__(self, nodes, prefix):
        self.nodes, self.prefix = itertools.cycle(nodes), prefix

    def send(self, method, path, body=None, headers=None):
        if path == "/v1/queries":
            body = body | {"name": self.prefix + body["name"], "stream": self.prefix + body["stream"]}
            if "join" in body:
                body["join"] = body["join"] | {"stream": self.prefix + body["join"]["stream"]}
        for kind in ("/v1/queries/", "/v1/streams/"):
            path = path.replace(kind, kind + self.prefix)
        return next(self.nodes).send(method, path, body, headers)


class Cable:
    """Relays TCP to a port on loopback. While it is cut, bytes go nowhere and nobody is told."""

    def __init__(self, target):
        self.target = target
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.is_cut = False
        self.sockets = []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                try:
                    far = socket.create_connection(("127.0.0.1", self.target))
                except OSError:
                    near.close()
                    continue
                self.sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if not self.is_cut:
                    sink.sendall(data)
            if not self.is_cut:
                sink.shutdown(socket.SHUT_RDWR)

    def cut(self):
        self.is_cut = True

    def mend(self):
        """What was lost cannot be made up for, so the connections of before are ended."""
        while self.sockets:
            with contextlib.suppress(OSError), self.sockets.pop() as each:
                each.shutdown(socket.SHUT_RDWR)
        self.is_cut = False

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.mend()
