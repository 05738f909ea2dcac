"""The scenario that clients/test compares between languages. Usage: scenario.py ADDRESS OUTDIR"""

import hashlib
import json
import sys
from pathlib import Path

import numpy as np
import pytest

from tensorwire import Client, TensorwireError


def held(record):
    """With its vectors as float32."""
    vectors = {"vector", "tokens", "grid", "q_tokens"}
    is_array = {name for name in vectors if isinstance(record.get(name), list)}
    return record | {name: np.float32(record[name]) for name in is_array}


def described(row):
    array = getattr(row, "array", row)
    labels = getattr(row, "labels", [])
    return {"shape": array.shape, "labels": labels, "cells": array.ravel().tolist()}


address, out = sys.argv[1], Path(sys.argv[2])
with Client(address) as client:
    embedding = (np.arange(384, dtype=np.float32) - 192) / 256
    text = client.encode(embedding, "tensor<bfloat16>(x[384])", format="hex")
    (out / "embedding.hex").write_bytes(text.encode())

    mixed = np.arange(12, dtype=np.float32).reshape(3, 4) * 0.5 - 2
    labels = ["a", "two words", "東京"]
    text = client.encode(mixed, "tensor<float>(token{},x[4])", labels=labels, format="json")
    (out / "mixed.json").write_bytes(text.encode())
    back = client.decode(text, format="json")
    np.testing.assert_array_equal(back.array, mixed, strict=True)
    assert (back.mapped_dimensions, back.indexed_dimensions) == (("token",), ("x",))
    assert back.labels == labels

    large = (np.arange(4096 * 4096) % 65521 - 32760).astype(np.float32).reshape(4096, 4096)
    encoded = client.encode(large, "float")
    (out / "large.sha256").write_text(hashlib.sha256(encoded).hexdigest())
    np.testing.assert_array_equal(client.decode(encoded).array, large, strict=True)

    rows = np.float32([[1, 2], [300, 0], [-3, 4]])
    results = client.encode_batch(rows, "tensor<int8>(x[2])", format="hex")
    lines = [item.reason if isinstance(item, TensorwireError) else item for item in results]
    (out / "batch.txt").write_text("".join(f"{line}\n" for line in lines))

    with pytest.raises(TensorwireError) as refused:
        client.encode(np.float32([0.7]), "int8")
    (out / "refused.txt").write_text(refused.value.reason)

    given = Path(__file__).parents[2] / "scenario"
    rows = list(map(held, map(json.loads, (given / "rows.jsonl").read_bytes().splitlines())))
    updates = client.encode_documents(rows, "items", update=True, rejects=True)
    (out / "updates.jsonl").write_bytes(updates.lines)
    puts = client.encode_documents(rows, "items", rejects=True)
    (out / "documents.jsonl").write_bytes(puts.lines)
    requests = zip(puts.ids, puts.methods, puts.paths, map(bytes.decode, puts.bodies), strict=True)
    lines = (dict(zip(["id", "method", "path", "body"], own, strict=True)) for own in requests)
    (out / "requests.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    rejects = [[bad.row, bad.id, bad.field, bad.reason] for bad in puts.rejects]
    (out / "rejects.json").write_text(json.dumps(rejects))

    inputs = client.encode_query(held(json.loads((given / "query.json").read_bytes())), "items")
    (out / "query.json").write_text(json.dumps(inputs))

    hits = client.decode_documents((given / "result.json").read_bytes(), "items")
    fields = [
        {name: values[n] for name, values in hits.fields.items() if values[n] is not None}
        for n in range(len(hits))
    ]
    tensors = {
        name: [None if hits.missing[name][n] else described(row) for n, row in enumerate(rows)]
        for name, rows in hits.tensors.items()
    }
    found = {"ids": hits.ids, "relevance": hits.relevance.tolist(), "fields": fields}
    (out / "hits.json").write_text(json.dumps(found | {"tensors": tensors}))
