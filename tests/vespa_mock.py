"""Stands for Vespa on loopback. Vespa's command feeds only by HTTP/2."""

import gzip
import json
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from socketserver import BaseRequestHandler, ThreadingTCPServer
from typing import Any
from urllib.parse import unquote, urlsplit

from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import DataReceived, RequestReceived, StreamEnded


class Mock(ThreadingTCPServer):
    """Takes every operation but those for the paths in `refused`."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.received: dict[tuple[str, str], Any] = {}
        self.refused: set[str] = set()

    def take(self, headers: dict[str, str], body: bytes) -> str:
        """Gives the status."""
        path = unquote(urlsplit(headers[":path"]).path)
        if path in self.refused:
            return "400"
        if body:
            text = gzip.decompress(body) if headers.get("content-encoding") == "gzip" else body
            self.received[headers[":method"], path] = json.loads(text)["fields"]
        return "200"


class Handler(BaseRequestHandler):
    server: Mock

    def handle(self) -> None:
        connection = H2Connection(H2Configuration(client_side=False, header_encoding="utf-8"))
        connection.initiate_connection()
        headers, bodies = {}, defaultdict(bytes)
        while data := self.request.recv(1 << 16):
            for event in connection.receive_data(data):
                if isinstance(event, RequestReceived):
                    headers[event.stream_id] = dict(event.headers)
                elif isinstance(event, DataReceived):
                    bodies[event.stream_id] += event.data
                    connection.acknowledge_received_data(len(event.data), event.stream_id)
                elif isinstance(event, StreamEnded):
                    status = self.server.take(headers[event.stream_id], bodies[event.stream_id])
                    connection.send_headers(event.stream_id, [(":status", status)])
                    connection.send_data(event.stream_id, b"{}", end_stream=True)
            self.request.sendall(connection.data_to_send())


@contextmanager
def serving() -> Iterator[Mock]:
    with Mock() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
