"""Documents, hits and queries through a server with examples/app, beside hand-written code."""

import ctypes
import io
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

import grpc
import numpy as np
import orjson
from numpy.typing import NDArray

from tensorwire import Client
from tensorwire.v1 import codec_pb2, codec_pb2_grpc

Row = dict[str, Any]
Clock = Callable[[], float]

CELLS, DOCUMENTS, ROUNDS = 768, 1000, 31
EMBEDDING = f"tensor<bfloat16>(x[{CELLS}])"
LABELS = list(map(str, range(128)))
WORDS = "the quick brown fox jumps over a lazy dog and then runs into some forest".split()  # noqa: SIM905

random = np.random.default_rng(0)


def passages(count: int, **columns: Callable[[], Any]) -> list[Row]:
    def text(size: int) -> str:
        return " ".join(random.choice(WORDS, size // 2))[:size]

    return [
        {"id": f"passage-{n}", "title": text(40), "text": text(500), "year": 1990 + n % 35}
        | {name: make() for name, make in columns.items()}
        for n in range(count)
    ]


def vector() -> NDArray[np.float32]:
    return random.standard_normal(CELLS, np.float32)


def token_vectors() -> NDArray[np.float32]:
    return random.standard_normal((random.integers(32, 129), 128), np.float32)


def terms() -> dict[str, float]:
    words = random.choice(30_522, 120, replace=False)
    return {f"w{n}": w for n, w in zip(words, random.random(120, np.float32).tolist(), strict=True)}


def put(row: Row, **tensors: Any) -> Row:
    fields = {"title": row["title"], "text": row["text"], "year": row["year"], **tensors}
    return {"put": "id:docs:passage::" + row["id"], "fields": fields}


def feed(documents: Iterable[Row]) -> bytes:
    file = io.BytesIO()
    for document in documents:
        file.write(orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE))
    return file.getvalue()


def hex_by_hand(rows: list[Row]) -> bytes:
    matrix = np.array([row["vector"] for row in rows])
    halves, bits = matrix.view("<u2")[:, 1::2].astype(">u2"), np.packbits(matrix > 0, axis=1)
    return feed(
        put(row, embedding={"values": half.data.hex()}, bits={"values": packed.data.hex()})
        for row, half, packed in zip(rows, halves, bits, strict=True)
    )


def numbers_by_hand(rows: list[Row]) -> bytes:
    def one(row: Row) -> str:
        bits = np.packbits(row["vector"] > 0).view(np.int8)
        embedding = {"values": row["vector"].tolist()}
        return json.dumps(put(row, embedding=embedding, bits={"values": bits.tolist()})) + "\n"

    return "".join(map(one, rows)).encode()


def colbert_by_hand(rows: list[Row]) -> bytes:
    def tokens(vectors: NDArray[np.float32]) -> Row:
        blocks = np.packbits(vectors > 0).data.hex(" ", 16).split()
        return {"blocks": dict(zip(LABELS, blocks, strict=False))}

    return feed(put(row, tokens=tokens(row["token_vectors"])) for row in rows)


def sparse_by_hand(rows: list[Row]) -> bytes:
    return feed(put(row, terms={"cells": row["terms"]}) for row in rows)


def hits_by_hand(body: bytes) -> tuple[list[str], NDArray[np.float32]]:
    hits = json.loads(body)["root"]["children"]
    embeddings = np.array([hit["fields"]["embedding"]["values"] for hit in hits], np.float32)
    return [hit["fields"]["title"] for hit in hits], embeddings


def result(rows: list[Row]) -> bytes:
    def hit(row: Row) -> Row:
        cells = (row["vector"].view(np.uint32) >> 16 << 16).view(np.float32)
        document = put(row, embedding={"type": EMBEDDING, "values": cells.tolist()})
        fields = {"sddocname": "passage", "documentid": document["put"], **document["fields"]}
        return {"id": document["put"], "relevance": 0.5, "source": "docs", "fields": fields}

    return orjson.dumps({"root": {"id": "toplevel", "children": list(map(hit, rows))}})


def meaning(client: Client, lines: bytes) -> Any:
    """Each side spells its tensors in its own way."""
    hits = client.decode_documents(lines, "passages")
    tensors = [
        [own and (own.labels, own.array.tobytes()) for own in rows]
        if isinstance(rows, list)
        else rows.tobytes()
        for rows in hits.tensors.values()
    ]
    return hits.ids, hits.fields, tensors


def medians(rounds: int, clocks: list[Clock], *works: Callable[[], Any]) -> list[list[float]]:
    """For each work, by each clock. They take turns, so that a busy spell falls on all."""
    taken: list[list[list[float]]] = [[[] for _ in clocks] for _ in works]
    for _ in range(rounds):
        for work, own in zip(works, taken, strict=True):
            starts = [clock() for clock in clocks]
            work()
            for clock, start, seconds in zip(clocks, starts, own, strict=True):
                seconds.append(clock() - start)
    return [list(map(statistics.median, own)) for own in taken]


def cpu_of(pid: int) -> Clock:
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        sys.exit(f"the CPU time of process {pid} cannot be read")
    return lambda: time.clock_gettime(clock.value)


def main(address: str, pid: int) -> None:
    client, clocks = Client(address), [time.process_time, cpu_of(pid)]

    def documents(rows: list[Row], peer: Callable[[list[Row]], bytes], rounds: int) -> list[float]:
        """Our CPU, the server's and the peer's, for one document."""

        def ours() -> bytes:
            return client.encode_documents(rows, "passages").lines

        assert meaning(client, ours()) == meaning(client, peer(rows))
        own, theirs = medians(rounds, clocks, ours, lambda: peer(rows))
        return [seconds / len(rows) for seconds in (*own, theirs[0])]

    rows = passages(DOCUMENTS, vector=vector)
    caller, server, by_hand = documents(rows, hex_by_hand, 3 * ROUNDS)
    print("caller", caller, by_hand)
    print("both", caller + server, by_hand)
    print("numbers", *documents(rows, numbers_by_hand, 7)[::2])
    rows = passages(DOCUMENTS, token_vectors=token_vectors)
    print("colbert", *documents(rows, colbert_by_hand, ROUNDS)[::2])
    print("sparse", *documents(passages(DOCUMENTS, terms=terms), sparse_by_hand, ROUNDS)[::2])

    body = result(passages(100, vector=vector))

    def hits() -> tuple[list[str], Any]:
        found = client.decode_documents(body, "passages")
        return found.fields["title"], found.tensors["embedding"]

    np.testing.assert_equal(hits(), hits_by_hand(body))
    (ours,), (theirs,) = medians(3 * ROUNDS, [time.perf_counter], hits, lambda: hits_by_hand(body))
    print("hits", ours, theirs)

    stub, asked = codec_pb2_grpc.CodecServiceStub(grpc.insecure_channel(address)), vector()

    def query() -> Any:
        return client.encode_query({"vector": asked}, "passages")["input.query(q)"]

    def bare() -> Any:
        tensor = codec_pb2.Tensor(element_type=codec_pb2.ELEMENT_TYPE_FLOAT32, data=asked.tobytes())
        request = codec_pb2.EncodeRequest(
            tensor=tensor, type=f"tensor<float>(x[{CELLS}])", format=codec_pb2.FORMAT_HEX
        )
        return stub.Encode(request, timeout=300).text

    assert query() == bare()
    (ours,), (theirs,) = medians(100 * ROUNDS, [time.perf_counter], query, bare)
    print("query", ours, theirs)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
