"""Just enough HTTP on a bare socket, for where http.client would be what is measured."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from service import PATIENCE, Service


class Wire:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.input = connection.makefile("rb")

    def close(self) -> None:
        self.input.close()
        self.connection.close()

    def send(self, method: str, path: str, body: bytes = b"", accept: str = "*/*") -> None:
        head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nAccept: {accept}\r\nContent-Length: {len(body)}\r\n\r\n"
        self.connection.sendall(head.encode() + body)

    def line(self) -> bytes:
        if not (line := self.input.readline()):
            raise SystemExit("The server closed a connection.")
        return line

    def head(self) -> dict[bytes, bytes]:
        return dict(line.lower().partition(b":")[::2] for line in iter(self.line, b"\r\n"))

    def message(self) -> bytes:
        """The body of the next request or reply."""
        return self.input.read(int(self.head()[b"content-length"]))

    def chunk(self) -> bytes:
        return self.input.read(int(self.line(), 16) + 2)[:-2]

    def delivery(self) -> bytes:
        body = self.message()
        self.connection.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
        return body


@contextmanager
def event_stream(service: Service) -> Iterator[Wire]:
    wire = Wire(service.socket())
    wire.send("GET", "/v1/queries/q/results", accept="text/event-stream")
    wire.head()
    yield wire
    wire.close()


@contextmanager
def webhook(service: Service) -> Iterator[Wire]:
    """A receiver of all results, of which there must be one already."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        created = service.call("POST", "/v1/queries/q/webhooks", {"url": url, "from": "earliest"})
        wire = Wire(listener.accept()[0])
        yield wire
        service.request("DELETE", f"/v1/queries/q/webhooks/{created['id']}")
        wire.close()
