"""A real HTTP server on loopback that records what is posted to it, and answers as a test tells it to."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from conftest import eventually

HANG = "hang"


class Delivery(NamedTuple):
    path: str
    headers: dict
    body: bytes
    port: int  # the sender's, which tells connections apart

    @property
    def id(self):
        return self.headers["webhook-id"]

    def json(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        receiver = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        answer = receiver.script.pop(0) if receiver.script else receiver.usual
        headers = {name.lower(): value for name, value in self.headers.items()}
        receiver.deliveries.append(Delivery(self.path, headers, body, self.client_address[1]))
        if answer == HANG:
            receiver.closing.wait()
            self.close_connection = True
        elif callable(answer):
            answer(self)
        else:
            status, extra = answer if isinstance(answer, tuple) else (answer, {})
            self.send_response(status)
            for name, value in (extra | {"Content-Length": "0"}).items():
                self.send_header(name, value)
            self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """Gives the answers of `script` in turn and then `usual`: a status, a status and headers, HANG, or a function.
    Its port is reserved from the start, and refuses connections until `open`."""

    def __init__(self, *script, usual=200, tls=None):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.script, self.usual, self.tls = list(script), usual, tls
        self.deliveries = []
        self.closing = threading.Event()
        self.thread = threading.Thread(target=self.serve_forever, args=[0.01])
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"

    def open(self):
        self.server_activate()
        if self.tls:
            self.socket = self.tls.wrap_socket(self.socket, server_side=True)
        self.thread.start()

    def close(self):
        self.closing.set()
        if self.thread.is_alive():
            self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A sender that hangs up is part of many tests."""

    def wait_for(self, count):
        eventually(lambda: len(self.deliveries) >= count)
        return self.deliveries

    def entries(self):
        return [entry for delivery in self.deliveries for entry in delivery.json()["data"]]

    def seqs(self):
        return [entry["seq"] for entry in self.entries()]
