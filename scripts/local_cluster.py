#!/usr/bin/python3
"""Runs three NATS brokers and three nodes on loopback, until it is interrupted. The data stays in FOLDER."""

import argparse
import contextlib
import json
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

FIRST_NODE_PORT = 7171


def reserve_port() -> socket.socket:
    """The socket never listens. It keeps its port from everyone but a program that asks for that very one."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return holder


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Brokers:
    """nats-servers with JetStream, on ports of their own. `settings` is added to each one's configuration."""

    def __init__(self, folder: Path, count: int = 3, settings: str = "") -> None:
        self.folder = folder.resolve()
        self.holders = [reserve_port() for _ in range(2 * count)]
        ports = [holder.getsockname()[1] for holder in self.holders]
        self.ports, route_ports = ports[:count], ports[count:]
        self.urls = ",".join(f"nats://127.0.0.1:{port}" for port in self.ports)
        self.processes: dict[int, subprocess.Popen[bytes]] = {}
        routes = json.dumps([f"nats://127.0.0.1:{port}" for port in route_ports])
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for which in range(count):
            lines = [
                f"server_name: broker{which}",
                f'listen: "127.0.0.1:{self.ports[which]}"',
                f"log_file: broker{which}.log",
                f"jetstream {{ store_dir: broker{which} }}",
                f'cluster {{ name: local, listen: "127.0.0.1:{route_ports[which]}", routes: {routes} }}' * (count > 1),
                settings,
            ]
            (self.folder / f"broker{which}.conf").write_text("\n".join(lines))

    def start(self) -> None:
        """Starts those that are not running."""
        program = shutil.which("nats-server") or "/usr/sbin/nats-server"
        for which in range(len(self.ports)):
            if which not in self.processes:
                command = [program, "-c", f"broker{which}.conf"]
                self.processes[which] = subprocess.Popen(command, cwd=self.folder, process_group=0)
        for which, process in self.processes.items():
            while not is_listening(self.ports[which]):
                if process.poll() is not None:
                    raise RuntimeError(f"nats-server ended; see {self.folder}/broker{which}.log")
                time.sleep(0.01)

    def stop(self, which: int, how: signal.Signals = signal.SIGKILL) -> None:
        process = self.processes.pop(which)
        process.send_signal(how)
        process.wait()

    def close(self, how: signal.Signals = signal.SIGKILL) -> None:
        for which in list(self.processes):
            self.stop(which, how)
        for holder in self.holders:
            holder.close()


def run_nodes(binary: str, brokers: Brokers, first_port: int) -> None:
    """The nodes have process groups of their own, so that an interrupt reaches them once and before the brokers."""
    nodes = []
    try:
        for number in range(3):
            options = ["--listen", f"127.0.0.1:{first_port + number}", "--node-name", f"node{number + 1}"]
            nodes.append(subprocess.Popen([binary, "serve", "--cluster", brokers.urls, *options], process_group=0))
        print(f"Nodes are starting on ports {first_port} to {first_port + 2}, as processes", *(n.pid for n in nodes))
        print(f"Try: curl localhost:{first_port}/v1/cluster", flush=True)
        for node in nodes:
            node.wait()
    finally:
        for node in nodes:
            node.terminate()
        for node in nodes:
            node.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--port", type=int, default=FIRST_NODE_PORT, help="the first node's")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    brokers = Brokers(arguments.folder)
    try:
        with contextlib.suppress(KeyboardInterrupt):
            brokers.start()
            run_nodes(arguments.binary, brokers, arguments.port)
    finally:
        brokers.close(signal.SIGINT)


if __name__ == "__main__":
    main()
