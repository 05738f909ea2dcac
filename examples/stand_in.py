"""What the tutorial's test has in Vespa's place: it keeps puts, and ranks them as the schema says."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import numpy as np
from numpy.typing import NDArray


def floats(digits: str, width: int) -> NDArray[np.float32]:
    cells = np.frombuffer(bytes.fromhex(digits), f">u{width}").astype(np.uint32)
    return np.asarray(cells << (32 - 8 * width), np.uint32).view(np.float32)


class StandIn(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.documents: dict[str, Any] = {}

    def search(self, query: dict[str, Any]) -> dict[str, Any]:
        vector = floats(query["input.query(q)"], 4)
        assert bytes.fromhex(query["input.query(q_bits)"]) == np.packbits(vector > 0).tobytes()
        hits: list[dict[str, Any]] = []
        for id, fields in self.documents.items():
            cells = floats(fields["embedding"]["values"], 2)
            summary = {
                "text": fields["text"],
                "embedding": fields["embedding"] | {"values": cells.tolist()},
            }
            hits.append({"id": id, "relevance": float(vector @ cells), "fields": summary})
        hits.sort(key=lambda hit: -hit["relevance"])
        return {"root": {"children": hits[: query["hits"]]}}


class Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_POST(self) -> None:
        body, reply = self.rfile.read(int(self.headers["Content-Length"])), {}
        match self.path.split("/")[1:]:
            case ["search", ""]:
                reply = self.server.search(json.loads(body))
            case ["document", "v1", namespace, kind, "docid", key]:
                self.server.documents[f"id:{namespace}:{kind}::{key}"] = json.loads(body)["fields"]
            case ["feed"]:
                puts = map(json.loads, body.splitlines())
                self.server.documents.update((put["put"], put["fields"]) for put in puts)
            case _:
                return self.send_error(404)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())
