"""The ghz scenarios. `python3 scenarios.py FOLDER` writes each as a file for `ghz --config`.

They are generated because ghz takes bytes only as base64 inside JSON, megabytes of it for a stream.
"""

import argparse
import base64
import json
import random
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

EMBEDDING = 768
BATCH_ITEMS, BATCH_ITEM_CELLS = 1000, 384
ROWS, ROW_CELLS = 256, 384
DOCUMENTS, HITS = 256, 100
STREAM_CELLS = 4 << 20
CHUNK = 256 << 10
# In the order of their codes in the binary format.
CELL_TYPES = ("double", "float", "bfloat16", "int8")

Message = dict[str, Any]


@dataclass(frozen=True)
class Scenario:
    name: str
    method: str
    cells: int
    concurrency: int
    messages: list[Message]
    service: str = "CodecService"

    def write(self, folder: Path) -> Path:
        config = {
            "name": self.name,
            "call": f"tensorwire.v1.{self.service}/{self.method}",
            "concurrency": self.concurrency,
            "duration": "10s",
            # Otherwise ghz cuts off the last calls, and counts them as failed.
            "duration-stop": "wait",
            "disable-template-functions": True,
            "disable-template-data": True,
            "data": self.messages,
        }
        path = folder / f"{self.name}.json"
        path.write_text(json.dumps(config))
        return path


def text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def numbers(code: str, count: int) -> bytes:
    """`count` numbers, a multiple of 128, packed as `struct` packs `code`."""
    order, kind = code[0], code[1]
    draw = random.Random(0)
    some = [draw.randint(-127, 127) if kind == "b" else draw.uniform(-1, 1) for _ in range(128)]
    packed = struct.pack(f"{order}128{kind}", *some)
    return packed * (count // 128)


def array(cell_type: str, count: int) -> tuple[str, bytes]:
    """What a model gives for such cells: its element type, and the elements."""
    element_type, code = {"double": ("FLOAT64", "<d"), "int8": ("INT8", "<b")}.get(
        cell_type, ("FLOAT32", "<f")
    )
    return f"ELEMENT_TYPE_{element_type}", numbers(code, count)


def binary(cell_type: str, count: int) -> bytes:
    """A `tensor<cell_type>(x[count])` in Vespa's binary format."""
    cells = numbers({"double": ">d", "int8": ">b"}.get(cell_type, ">f"), count)
    if cell_type == "bfloat16":
        cells = b"".join(cells[at : at + 2] for at in range(0, len(cells), 4))
    tag = b"\x02" if cell_type == "double" else bytes([6, CELL_TYPES.index(cell_type)])
    # A size of 128 or more takes four bytes, with the top bit set.
    return tag + b"\x01\x01x" + struct.pack(">I", count | 1 << 31) + cells


def encode_request(cell_type: str, count: int) -> Message:
    element_type, data = array(cell_type, count)
    return {
        "type": f"tensor<{cell_type}>(x[{count}])",
        "tensor": {"element_type": element_type, "data": text(data)},
    }


def decode_request(cell_type: str, count: int) -> Message:
    element_type, _ = array(cell_type, count)
    return {"encoded": text(binary(cell_type, count)), "element_type": element_type}


def chunks(data: bytes) -> list[Message]:
    return [{"chunk": text(data[at : at + CHUNK])} for at in range(0, len(data), CHUNK)]


def with_mappings() -> Iterator[Scenario]:
    """For the mapping `passages` of examples/app, where a vector fills two fields or two inputs."""

    def scenario(name: str, cells: int, concurrency: int, **request: Any) -> Scenario:
        method, messages = name.title().replace("-", ""), [{"mapping": "passages"} | request]
        return Scenario(name, method, cells, concurrency, messages, "DocumentService")

    def vectors(count: int) -> list[Message]:
        element_type, data = array("float", count * EMBEDDING)
        column = {"name": "vector", "element_type": element_type, "data": text(data)}
        return [column | {"lengths": [EMBEDDING] * count}]

    fields, cells = {"title": "A title", "text": "word " * 100, "year": 2024}, EMBEDDING * 9 // 8
    lines = text("\n".join(json.dumps({"id": key} | fields) for key in range(DOCUMENTS)).encode())
    columns = vectors(DOCUMENTS)
    yield scenario("encode-documents", DOCUMENTS * cells, 4, records=lines, columns=columns)
    yield scenario("encode-query", cells, 50, columns=vectors(1))
    values = struct.unpack(f"<{EMBEDDING}f", numbers("<f", EMBEDDING))
    summary = fields | {"embedding": {"values": values}}
    hits = [
        {"id": f"id:docs:passage::{key}", "relevance": 1, "fields": summary} for key in range(HITS)
    ]
    body = text(json.dumps({"root": {"children": hits}}).encode())
    yield scenario("decode-documents", HITS * EMBEDDING, 4, body=body)


def scenarios() -> Iterator[Scenario]:
    yield from with_mappings()
    for method, request in (("Encode", encode_request), ("Decode", decode_request)):
        for cell_type in CELL_TYPES:
            name = f"{method.lower()}-{cell_type}"
            yield Scenario(name, method, EMBEDDING, 50, [request(cell_type, EMBEDDING)])

    batch = {"requests": [encode_request("float", BATCH_ITEM_CELLS)] * BATCH_ITEMS}
    yield Scenario("encode-batch", "EncodeBatch", BATCH_ITEMS * BATCH_ITEM_CELLS, 4, [batch])

    element_type, data = array("bfloat16", ROWS * ROW_CELLS)
    row = {"type": f"tensor<bfloat16>(x[{ROW_CELLS}])", "format": "FORMAT_HEX"}
    rows: Message = {
        "header": row | {"tensor": {"element_type": element_type}},
        "row_count": ROWS,
        "data": text(data),
    }
    yield Scenario("encode-rows", "EncodeRows", ROWS * ROW_CELLS, 4, [rows])
    digits = numbers(">f", ROW_CELLS // 2 * ROWS).hex().encode()
    rows = {"header": row, "data": text(digits), "lengths": [4 * ROW_CELLS] * ROWS}
    yield Scenario("decode-rows", "DecodeRows", ROWS * ROW_CELLS, 4, [rows])

    element_type, data = array("float", STREAM_CELLS)
    header = {"type": f"tensor<float>(x[{STREAM_CELLS}])", "tensor": {"element_type": element_type}}
    messages = [{"header": header}, *chunks(data)]
    yield Scenario("encode-stream", "EncodeStream", STREAM_CELLS, 2, messages)
    messages = chunks(binary("float", STREAM_CELLS))
    yield Scenario("decode-stream", "DecodeStream", STREAM_CELLS, 2, messages)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for scenario in scenarios():
        print(scenario.write(folder))
